"""Times the training steps of workloads.sx beside PyTorch and JAX, from the same weights.

Usage: compare.py build/bin/sexpgpu [WORKLOAD...], with the Python that bench/race installs.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

HERE = Path(__file__).parent
PEERS = ("torch-eager", "torch-compile", "jax")
WARMUP = 3

# Steps to time, and the GFLOP of a step's matrix products.
WORKLOADS = {
    "lstm-step": (15, 6 * 64 * 64 * 512 * 1024 / 1e9),
    "resnet-block": (15, 6 * 2 * 32**3 * 576 * 64 / 1e9),
    "bilinear": (30, 6 * 512 * 64 * 128 * 128 / 1e9),
    "stencil": (200, 0.0),
    "euclidean": (60, 6 * 1024 * 1024 * 128 / 1e9),
    "city-block": (8, 0.0),
}

# Otherwise glibc hands large blocks back to the kernel each step, which slows the peers.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}

Steps = list[tuple[float, float]]  # each one's loss, and the time at which it ended


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, errors="replace", env=os.environ | KEEP_MEMORY
    )
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\nfailed: {' '.join(words)}")
    return done.stdout


def milliseconds(steps: Steps) -> float:
    return 1e3 * statistics.median(b[1] - a[1] for a, b in pairwise(steps[WARMUP:]))


def race(binary: str, workload: str, peers: list[str], rounds: int, folder: Path) -> None:
    count, gflop = WORKLOADS[workload]
    count += WARMUP
    run = [binary, "run", HERE / "workloads.sx", "--set", f"workload={workload}"]
    weights, metrics = folder / "model.safetensors", folder / "timed.jsonl"
    output_of(*run, "--set", "steps=1", "--out", folder)
    run += ["--set", f"steps={count}", "--weights", weights, "--metrics", f"jsonl:{metrics}"]

    def steps_of(name: str) -> Steps:
        if name != "sexpgpu":
            script = [sys.executable, "-B", HERE / "peers.py"]
            return list(json.loads(output_of(*script, name, workload, weights, count)))
        output_of(*run, "--out", "none")
        lines = map(json.loads, metrics.read_text().splitlines())
        return [(line["train/loss"], line["time/elapsed-s"]) for line in lines]

    times = dict.fromkeys(["sexpgpu", *peers], math.inf)
    losses = {}
    for name in [*times] * rounds:
        steps = steps_of(name)
        times[name] = min(times[name], milliseconds(steps))
        losses[name] = steps[WARMUP][0]
        if not math.isclose(losses[name], losses["sexpgpu"], rel_tol=1e-3):
            sys.exit(f"{workload}: the losses differ: {losses}")
    columns = [f"{workload:12}", *(f"{name} {time:.2f} ms" for name, time in times.items())]
    own = times.pop("sexpgpu")
    columns += [f"{min(times.values()) / own:.2f}x"]
    columns += [f"{1e3 * gflop / own:.0f} GFLOP/s"] if gflop else []
    print(*columns, sep="  ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--peers", type=lambda text: text.split(","), default=PEERS)
    parser.add_argument("--rounds", type=int, default=1, help="each contender's best round counts")
    arguments = parser.parse_intermixed_args()
    for workload in arguments.workloads:
        with tempfile.TemporaryDirectory() as folder:
            race(arguments.binary, workload, arguments.peers, arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()
