"""Times one peer on one workload and prints the figures as JSON: peer.py PEER WORKLOAD PRECISION DEVICE."""

from __future__ import annotations

import json
import sys
import time

import models
import numpy as np
from workloads import WARMUP, Workload, parse

PEERS = ("torch-eager", "torch-compile", "jax")
TORCH_MODES = {"torch-eager": None, "torch-compile": "default", "torch-graphs": "reduce-overhead"}


def measure(peer: str, w: Workload, precision: str, device: str) -> dict[str, float]:
    weights, batches = models.initial(w), w.batches(WARMUP + w.steps)
    started = time.perf_counter()
    if peer == "jax":
        import peer_jax

        step = peer_jax.trainer(w, weights, precision)
    else:
        import peer_torch

        step, _ = peer_torch.trainer(w, weights, precision, device, TORCH_MODES[peer])
    del weights
    losses, ends = [], []
    for microbatches in batches:
        losses.append(step(microbatches))
        ends.append(time.perf_counter() - started)
    return summary(losses, ends)


def summary(losses: list[float], ends: list[float]) -> dict[str, float]:
    times = 1e3 * np.diff(ends[WARMUP - 1 :])
    typical = np.median(
        [part.mean() for part in np.array_split(times, min(5, len(times)))]
    )  # bursts cannot fool it
    return {
        "step_ms": float(typical),
        "first_step_s": ends[0],
        "loss": losses[WARMUP - 1],
        "last_loss": losses[-1],
    }


if __name__ == "__main__":
    name, workload, precision, device = sys.argv[1:]
    print(json.dumps(measure(name, parse(workload), precision, device)))
