"""Times two ranks of one thread beside one, and beside PyTorch DDP on gloo, on this machine alone."""

from __future__ import annotations

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path

import experiment
import peer
from race import KEEP_MEMORY, LOSS_TOLERANCE, launch
from workloads import WARMUP, parse

MPIRUN = (
    "mpirun -n 2 --allow-run-as-root --mca plm isolated --mca pml ob1 --mca btl self,vader"
    " --mca oob_tcp_if_include lo"
).split()
LOCAL = {"GLOO_SOCKET_IFNAME": "lo", "HWLOC_COMPONENTS": "-gl,-opencl", "OMP_NUM_THREADS": "1"}
CONTENDERS = ["two-ranks", "one-rank", "torch-eager", "torch-compile"]


def measure(contender: str, binary: str, workload: str, folder: Path) -> dict[str, float]:
    if contender in peer.TORCH_MODES:
        script = str(Path(__file__).with_name("peer_ddp.py"))
        command = [sys.executable, "-B", script, contender, workload, str(folder / "meeting")]
        lines, _ = launch([*MPIRUN, *command], **LOCAL, **KEEP_MEMORY)
        figures: dict[str, float] = json.loads(lines[-1])
        return figures
    w = parse(workload)
    command = experiment.write(folder, binary, w, WARMUP + w.steps, "f32", "cpu")
    launcher = MPIRUN if contender == "two-ranks" else []
    launch([*launcher, *command, "--threads", "1", "--out", "none"], **LOCAL)
    return peer.summary(*(experiment.metric(folder, m) for m in ("train/loss", "time/elapsed-s")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("contenders", nargs="*", default=CONTENDERS, help=" ".join(CONTENDERS))
    parser.add_argument("--workload", default="medium,microbatches=4")
    args = parser.parse_intermixed_args()
    first = None
    for contender in args.contenders:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(contender, args.binary, args.workload, Path(folder))
        first = first or figures
        print(
            f"{contender:14} {figures['step_ms']:9.1f} ms/step"
            f" {figures['step_ms'] / first['step_ms']:5.2f}x  loss {figures['last_loss']:.5f}",
            flush=True,
        )
        if not math.isclose(
            figures["last_loss"], first["last_loss"], rel_tol=LOSS_TOLERANCE["f32"]
        ):
            sys.exit("the losses differ")


if __name__ == "__main__":
    main()
