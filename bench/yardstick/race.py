"""Times sexpgpu beside PyTorch eager, torch.compile and JAX on the same weights and records.

Contenders run in turn, each in its own process. Exits 1 unless the losses agree and the
geometric mean of (fastest peer's step time / sexpgpu's) reaches --need.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import experiment
import peer
from workloads import CPU, WARMUP, parse

LOSS_TOLERANCE = {"f32": 5e-4, "bf16": 2e-3}  # on text; ten times that on images
# By default glibc hands large blocks back to the kernel each step, which costs the peers up to a third of their speed.
KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "MALLOC_TOP_PAD_": "268435456",
}
MEASURED = "import resource,subprocess,sys; c=subprocess.call(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss); sys.exit(c)"


def launch(command: list[str], **env: str) -> tuple[list[str], float]:
    """Runs a command; returns its output lines and its peak resident megabytes."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURED, *command],
        capture_output=True,
        text=True,
        env=os.environ | env,
    )
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\nfailed: {' '.join(command)}")
    *lines, peak_kb = done.stdout.splitlines()
    return lines, int(peak_kb) / 1024


def run_peer(name: str, workload: str, args: argparse.Namespace) -> dict[str, float]:
    lines, peak = launch(
        [sys.executable, peer.__file__, name, workload, args.precision, args.device], **KEEP_MEMORY
    )
    figures: dict[str, float] = json.loads(lines[-1])
    return figures | {"peak_mb": peak}


def run_ours(workload: str, args: argparse.Namespace) -> dict[str, float]:
    w = parse(workload)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = experiment.write(
            folder, args.binary, w, WARMUP + w.steps, args.precision, args.device
        )
        started = time.perf_counter()
        _, peak = launch([*command, "--out", "none"], SEXPGPU_CACHE=str(folder / "cold-cache"))
        wall = time.perf_counter() - started
        ends = experiment.metric(folder, "time/elapsed-s")
        if len(ends) != WARMUP + w.steps or not wall - 2.0 <= ends[-1] <= wall:
            sys.exit(
                f"{workload}: {len(ends)} steps ending at {ends[-1]:.3f} s do not match the {wall:.3f} s measured"
            )
        return peer.summary(experiment.metric(folder, "train/loss"), ends) | {"peak_mb": peak}


def race(workload: str, args: argparse.Namespace) -> float:
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in ("sexpgpu", *args.peers)}
    for _ in range(args.rounds):
        for name, results in runs.items():
            results.append(
                run_ours(workload, args) if name == "sexpgpu" else run_peer(name, workload, args)
            )
    best = {name: min(results, key=lambda r: r["step_ms"]) for name, results in runs.items()}
    for name, r in best.items():
        rate = parse(workload).flops() / r["step_ms"] / 1e6
        print(
            f"{workload:12} {name:14} {r['step_ms']:10.3f} ms/step {rate:9.0f} GFLOP/s"
            f" {r['first_step_s']:7.2f} s to first step {r['peak_mb']:7.0f} MB  loss {r['loss']:.5f}",
            flush=True,
        )
    ours = best.pop("sexpgpu")
    fastest = min(best.values(), key=lambda r: r["step_ms"])
    tolerance = LOSS_TOLERANCE[args.precision] * (1 if parse(workload).is_text else 10)
    for key, limit in {"loss": tolerance, "last_loss": 5 * tolerance}.items():
        if not math.isclose(ours[key], fastest[key], rel_tol=limit):
            sys.exit(f"{workload}: {key} {ours[key]} differs from the peer's {fastest[key]}")
    return fastest["step_ms"] / ours["step_ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument(
        "workloads", nargs="*", default=list(CPU), help="e.g. char or char,dim=96,heads=3"
    )
    parser.add_argument("--precision", choices=list(LOSS_TOLERANCE), default="f32")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--peers", type=lambda text: text.split(","), default=peer.PEERS)
    parser.add_argument("--rounds", type=int, default=1, help="each contender's best round counts")
    parser.add_argument("--need", type=float, default=0.0, help="least geometric mean ratio")
    parser.add_argument("--need-each", type=float, default=0.0, help="least ratio on any workload")
    args = parser.parse_intermixed_args()
    ratios = {workload: race(workload, args) for workload in args.workloads}
    mean = statistics.geometric_mean(ratios.values())
    print(
        f"{mean:.2f}x the fastest peer in {args.precision}:",
        " ".join(f"{r:.2f}" for r in ratios.values()),
    )
    sys.exit(mean < args.need or min(ratios.values()) < args.need_each)


if __name__ == "__main__":
    main()
