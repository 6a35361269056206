"""Measures how fast `sexpgpu run` reads each kind of data, and in how much memory.

Usage: python3 bench/data/rates.py [--text BOOK.txt --vocabulary FOLDER] [--gigabytes 10]

The files are written to a temporary folder and read at once, so from the page cache if they fit.
The vocabulary's folder holds GPT-2's encoder.json and vocab.bpe.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import tempfile
import time
from array import array
from pathlib import Path

HERE = Path(__file__).resolve().parent
SEXPGPU = HERE.parents[1] / "build/bin/sexpgpu"
STEP_TOKENS = 64 * 1024  # as in rates.sx
BLOCK_STEPS = 16
KEPT_TEXT = 32 << 20  # up to this, a text is all tokenized before the first step


def run(path: Path, steps: int, **settings: object) -> tuple[list[float], int]:
    """The time at the end of each step, and the most kilobytes that were resident."""
    metrics = path.with_name("metrics.jsonl")
    command = [str(SEXPGPU), "run", str(HERE / "rates.sx"), "--steps", str(steps), "--out", "none"]
    command += ["--threads", "1", "--metrics", f"jsonl:{metrics}"]
    for name, value in {"path": path, **settings}.items():
        command += ["--set", f"{name}={value}"]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        resident = 0
        while process.poll() is None:  # wait4's figure would count this script's memory too
            status = Path(f"/proc/{process.pid}/status").read_text()
            resident = max([resident, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.02)
        if process.returncode != 0:
            log.seek(0)
            raise SystemExit(log.read())
    lines = metrics.read_text().splitlines()
    metrics.unlink()
    return [json.loads(line)["time/elapsed-s"] for line in lines], resident


def report(name: str, path: Path, steps: int, **settings: object) -> None:
    run(path, 1, **settings)  # fills the kernel cache
    times, resident = run(path, steps, **settings)
    rate = (steps - 1) * STEP_TOKENS / (times[-1] - times[0])
    print(f"{name:32}{rate / 1e6:12.1f}{times[0]:15.2f}{resident / 1024:10.0f}", flush=True)


def repeat(path: Path, block: bytes, count: int) -> Path:
    with path.open("wb") as file:
        for _ in range(count):
            file.write(block)
        os.fsync(file.fileno())  # or writing it would compete with the run
    return path


def measure_ids(folder: Path, gigabytes: float) -> None:
    ids = random.Random(0).choices(range(50257), k=BLOCK_STEPS * STEP_TOKENS)
    lines = "".join(json.dumps({"ids": ids[i : i + 1024]}) + "\n" for i in range(0, len(ids), 1024))
    zstd = subprocess.run(["zstd"], input=lines.encode(), capture_output=True, check=True).stdout
    blocks = {"jsonl": lines.encode(), "jsonl.gz": gzip.compress(lines.encode()), "jsonl.zst": zstd}
    for encoding, block in blocks.items():
        report(encoding, repeat(folder / "ids", block, 32), 32 * BLOCK_STEPS, encoding=encoding)

    block = array("H", ids).tobytes()
    count = max(1, int(gigabytes * 1e9 / len(block)))
    path = repeat(folder / "ids", block, count)
    steps = min(count * BLOCK_STEPS, 8000)
    report(f"u16, {gigabytes:g} GB", path, steps, encoding="u16")
    report(f"u16, {gigabytes:g} GB, shuffled", path, steps, encoding="u16", shuffle="true")


def measure_text(folder: Path, text: bytes, vocabulary: Path) -> None:
    """Every word of a short text is soon a recent one, so a long text gives a fairer rate."""
    text = text[:KEPT_TEXT].decode(errors="ignore").encode()
    path = repeat(folder / "text", text, 1 + KEPT_TEXT // len(text))
    report("text, GPT-2 BPE", path, 100, encoding="text", vocabulary=vocabulary)

    path = repeat(path, text, KEPT_TEXT // len(text))
    times, _ = run(path, 1, encoding="text", vocabulary=vocabulary)
    print(f"BPE, start-up included: {path.stat().st_size / times[0] / 1e6:.1f} MB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=10, help="of the token file")
    parser.add_argument("--text", type=Path)
    parser.add_argument("--vocabulary", type=Path)
    arguments = parser.parse_args()
    if (arguments.text is None) != (arguments.vocabulary is None):
        parser.error("--text and --vocabulary go together")
    print(f"{'':32}{'M tokens/s':>12}{'first step, s':>15}{'peak MiB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        measure_ids(Path(folder), arguments.gigabytes)
        if arguments.text:
            measure_text(Path(folder), arguments.text.read_bytes(), arguments.vocabulary.resolve())


if __name__ == "__main__":
    main()
