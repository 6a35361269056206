"""Compares sexpgpu's gradients and AdamW training with PyTorch in float64; exits 1 on a mismatch."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import experiment
import models
import numpy as np
import peer_torch
from safetensors.numpy import load_file
from workloads import Workload, parse

Tensors = dict[str, np.ndarray]
CASES = [
    "quickstart",
    "quickstart,vocab=37,dim=60,heads=3,context=19,batch=3,microbatches=3",
    "char,vocab=101,layers=2,dim=72,heads=2,context=131,batch=2",
    "mlp,dim=77,batch=13",
    "cnn,batch=5",
]
TOLERANCE = {  # the bf16 rows are two to three times PyTorch autocast's own worst error
    "f32": {"gradient": 1e-4, "loss": 1e-4, "update": 5e-3},
    "bf16": {"gradient": 0.06, "loss": 2e-3, "update": 0.12},
    "bf16 images": {"gradient": 0.2, "loss": 6e-2, "update": 0.5},
}
GRADIENT_LR = 1024.0  # one SGD step this long lifts the gradient far above the weights' rounding


def train_both(w: Workload, steps: int, args: argparse.Namespace) -> tuple[float, Tensors, Tensors]:
    """Returns the worst relative loss error, then our change of each weight and PyTorch's."""
    start = models.initial(w)
    step, params = peer_torch.trainer(w, start, "f64")
    expected = np.array([step(microbatches) for microbatches in w.batches(steps)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = experiment.write(folder, args.binary, w, steps, args.precision, args.device)
        done = subprocess.run(
            [*command, "--out", str(folder / "out")], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{done.stderr[-2000:]}\nsexpgpu failed on {w}")
        losses, final = (
            np.array(experiment.metric(folder, "train/loss")),
            load_file(folder / "out/model.safetensors"),
        )
    if final.keys() != start.keys():
        sys.exit(f"parameter names differ: {sorted(final.keys() ^ start.keys())[:6]}")
    ours = {k: final[k].astype(np.float64) - start[k] for k in start}
    theirs = {k: params[k].detach().numpy() - start[k] for k in start}
    return float(np.max(np.abs(losses / expected - 1))), ours, theirs


def flat(tensors: Tensors) -> np.ndarray:
    return np.concatenate([t.ravel() for t in tensors.values()])


def errors(w: Workload, args: argparse.Namespace) -> dict[str, float]:
    norm = np.linalg.norm
    _, ours, theirs = train_both(replace(w, optimizer="sgd", lr=GRADIENT_LR), 1, args)
    floor = 1e-3 * norm(flat(theirs))
    gradient = np.max([norm(ours[k] - theirs[k]) / max(norm(theirs[k]), floor) for k in ours])
    size = np.abs(flat(theirs))
    felt = (
        size > 1e-9 * size.max()
    )  # where the true gradient is zero (key biases), Adam only amplifies rounding
    loss, ours, theirs = train_both(replace(w, optimizer="adamw", lr=1e-3), 6, args)
    update = norm((flat(ours) - flat(theirs))[felt]) / norm(flat(theirs)[felt])
    return {"gradient": float(gradient), "loss": loss, "update": float(update)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("workloads", nargs="*", default=CASES)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_intermixed_args()
    failed = 0
    for workload in args.workloads:
        w = parse(workload)
        found = errors(w, args)
        limits = TOLERANCE[
            "bf16 images" if args.precision == "bf16" and not w.is_text else args.precision
        ]
        agrees = all(found[name] <= limit for name, limit in limits.items())
        failed += not agrees
        print(
            "ok  " if agrees else "FAIL",
            workload,
            *(f"{name} {error:.1e}" for name, error in found.items()),
            flush=True,
        )
    print(
        f"{len(args.workloads) - failed} of {len(args.workloads)} agree with PyTorch ({args.device}, {args.precision})"
    )
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
