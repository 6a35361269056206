"""Each command and encoding, beside a peer or the machine's limit where there is one."""

import gzip
import json
import shutil
import struct
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import models
import numpy as np
import peer_torch
import rates
import torch
from compare import output_of
from safetensors.numpy import save
from safetensors.torch import load_file
from speed import plain_seconds
from workloads import Workload

HERE = Path(__file__).resolve().parent

Timing = tuple[float, float | None]  # our seconds, and the peer's
Case = Callable[[Path, int], Timing]  # of an empty folder and a scale


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def sexpgpu(*words: object, cache: str | None = None, **settings: object) -> float:
    """The seconds that a command takes."""
    before = [] if cache is None else ["env", f"SEXPGPU_CACHE={cache}"]
    sets = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    return seconds(lambda: output_of(*before, rates.SEXPGPU, *words, *sets))


def metrics_of(folder: Path, words: list[object], **settings: Any) -> list[dict[str, float]]:
    path = folder / "timed.jsonl"
    sexpgpu("run", *words, "--out", "none", "--metrics", f"jsonl:{path}", **settings)
    return [json.loads(line) for line in path.read_text().splitlines()]


def experiment(folder: Path, size: int = 1 << 20) -> Path:
    (folder / "text.txt").write_bytes(np.random.default_rng(0).integers(97, 123, size, "u1"))
    return Path(shutil.copy(HERE / "model.sx", folder))


def trained(folder: Path, **settings: Any) -> list[object]:
    """The words that name a model and its weights."""
    file = experiment(folder)
    sexpgpu("run", file, "--steps", 1, "--out", folder / "out", **settings)
    return [file, "--weights", folder / "out/model.safetensors"]


def by_depth(words: list[str], folder: Path, scale: int) -> Timing:
    return sexpgpu(words[0], experiment(folder), *words[1:], cache="", layers=13 * scale), None


def compile_widths(folder: Path, scale: int) -> Timing:
    """No two of these layers share a kernel."""
    blocks = "".join(f"(linear {n} {n + 2}) gelu " for n in range(31, 31 + 6 * scale, 2))
    model = f"(sequential (embedding 257 31) {blocks} (linear {31 + 6 * scale} 257))"
    words = ["run", experiment(folder), "--steps", 1, "--out", "none"]
    return sexpgpu(*words, cache="", model=model), None


def evaluation(folder: Path, scale: int) -> Timing:
    """The peer is PyTorch, without starting up."""
    words, batches = ["test", *trained(folder)], 77 * scale
    sexpgpu(*words, evaluated=13)  # fills the kernel cache
    w = Workload("gpt2", batch=13, steps=batches, vocab=257, layers=3, dim=54, heads=3, context=37)
    weights = load_file(folder / "out/model.safetensors")
    operators = peer_torch.operators(w, torch.float32, "cpu")
    tokens = torch.randint(256, (batches, w.batch, w.context + 1))
    peer = seconds(lambda: [models.loss(w, operators, weights, {"tokens": x}) for x in tokens])
    return sexpgpu(*words, evaluated=w.batch * batches), peer


def checkpoint(folder: Path, scale: int) -> Timing:
    """The peer writes and syncs as many bytes."""
    out = folder / "out"
    settings: dict[str, Any] = {"layers": scale, "dim": 333, "checkpoint-every": 2}
    sexpgpu("run", experiment(folder), "--steps", 7, "--out", out, **settings)
    lines = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    steps = np.diff([line["time/elapsed-s"] for line in lines if "train/loss" in line])
    data = max(out.glob("checkpoint-*")).read_bytes()
    plain = median(plain_seconds(folder / "plain", data) for _ in range(3))
    return median(steps[1::2]) - median(steps[0::2]), plain


def resume(folder: Path, scale: int) -> Timing:
    """To the end of the first step after it, beside the same for a fresh start."""
    settings: dict[str, Any] = {"layers": scale, "dim": 333}
    file = trained(folder, **settings)[0]
    sexpgpu("run", file, "--steps", 2, "--out", folder / "out", **settings)
    lines = map(json.loads, (folder / "out/metrics.jsonl").read_text().splitlines())
    first, second = (line["time/elapsed-s"] for line in lines if "train/loss" in line)
    return second, metrics_of(folder, [file, "--steps", 1], **settings)[0]["time/elapsed-s"]


def sample(folder: Path, scale: int) -> Timing:
    """The prompt and the new tokens each fill half of the context."""
    half = 101 * scale
    words = ["sample", *trained(folder, context=2 * half), "--prompt", "a" * half, "--tokens"]
    sexpgpu(*words, 1, context=2 * half)  # fills the kernel cache
    return sexpgpu(*words, half, context=2 * half), None


def plot(folder: Path, scale: int) -> Timing:
    """The peer only parses the lines, in Python."""
    losses = np.random.default_rng(0).random(20011 * scale).tolist()
    rows = ({"step": n, "train/loss": x, "time/elapsed-s": n / 7} for n, x in enumerate(losses, 1))
    lines = [json.dumps(row) + "\n" for row in rows]
    (folder / "metrics.jsonl").write_text("".join(lines))
    ours = sexpgpu("plot", folder, "-o", folder / "plot.svg")
    return ours, seconds(lambda: list(map(json.loads, lines)))


def bundle(folder: Path, scale: int) -> Timing:
    """The peer copies the bundle, and syncs it."""
    ours = sexpgpu("bundle", experiment(folder, 30_000_001 * scale), "-o", folder / "bundle")
    copy = "cp -r bundle copy && find copy -type f -exec sync {} +"
    return ours, seconds(lambda: subprocess.run(copy, shell=True, cwd=folder, check=True))


def json_lines(ids: Any) -> bytes:
    return "".join(json.dumps({"ids": row}) + "\n" for row in ids.tolist()).encode()


def zstd(data: bytes, *flags: str) -> bytes:
    return subprocess.run(["zstd", *flags], input=data, capture_output=True, check=True).stdout


def npy(ids: Any) -> bytes:
    header = repr({"descr": "<i4", "fortran_order": False, "shape": ids.shape}).ljust(117) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + bytes(ids)


def idx(ids: Any) -> bytes:
    return struct.pack(">III", 0x802, *ids.shape) + bytes(ids.astype("u1"))


def llmc(ids: Any) -> bytes:
    return struct.pack("<iii", 20240520, 1, ids.size).ljust(1024, b"\0") + bytes(ids.astype("u2"))


def parsed(data: bytes) -> Any:
    return np.array([json.loads(line)["ids"] for line in data.splitlines()])


def as_array(dtype: str) -> Callable[[bytes], Any]:
    return lambda data: np.frombuffer(data, dtype)


# How each is written, and how Python and NumPy read it.
ENCODINGS: dict[str, tuple[Callable[[Any], bytes], Callable[[bytes], Any]]] = {
    "jsonl": (json_lines, parsed),
    "jsonl.gz": (lambda x: gzip.compress(json_lines(x), 1), lambda x: parsed(gzip.decompress(x))),
    "jsonl.zst": (lambda x: zstd(json_lines(x)), lambda x: parsed(zstd(x, "-d"))),
    "idx": (idx, as_array("u1")),
    "npy": (npy, as_array("i4")),
    "safetensors": (lambda ids: save({"ids": ids}), as_array("i4")),
    "llmc": (llmc, as_array("u2")),
    "u16": (lambda ids: bytes(ids.astype("u2")), as_array("u2")),
    "u32": (bytes, as_array("u4")),
    "u8": (lambda ids: bytes(ids.astype("u1")), as_array("u1")),
    "text": (lambda ids: bytes((97 + ids % 26).astype("u1")), as_array("u1")),
}


def read(encoding: str, shuffle: bool, folder: Path, scale: int) -> Timing:
    """One epoch, without starting up. The peer stacks batches from the same bytes, as nanoGPT does."""
    steps = scale * (5 if "jsonl" in encoding else 51)
    random = np.random.default_rng(0)
    write, decode = ENCODINGS[encoding]
    path = folder / "ids"
    path.write_bytes(write(random.integers(50257, size=(steps * 500, 133), dtype="i4")))
    start_up = min(rates.run(path, 1, encoding=encoding)[0][0] for _ in range(2))
    ends, _ = rates.run(path, steps, encoding=encoding, shuffle=str(shuffle).lower())

    def peer() -> None:
        ids = decode(path.read_bytes()).ravel()
        starts = np.arange(0, steps * rates.STEP_TOKENS, 1024)
        for batch in (random.permutation(starts) if shuffle else starts).reshape(steps, -1):
            np.stack([ids[start : start + 1024] for start in batch]).astype("i4")

    return ends[-1] - min(start_up, ends[0]), seconds(peer)


CASES: dict[str, Case] = {
    "check": partial(by_depth, ["check"]),
    "explain": partial(by_depth, ["explain"]),
    "compile/depth": partial(by_depth, ["run", "--steps", "1", "--out", "none"]),
    "compile/widths": compile_widths,
    "evaluation": evaluation,
    "checkpoint": checkpoint,
    "resume": resume,
    "sample": sample,
    "plot": plot,
    "bundle": bundle,
    **{f"read/{encoding}": partial(read, encoding, False) for encoding in ENCODINGS},
    **{f"shuffle/{encoding}": partial(read, encoding, True) for encoding in ("jsonl", "u16")},
}
