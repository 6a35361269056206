"""One rank of PyTorch DDP on gloo, under mpirun: peer_ddp.py PEER WORKLOAD MEETING_FILE."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time

import models
import peer
import peer_torch
import torch
import torch.distributed as dist
from workloads import CLIP, WARMUP, Workload, parse


def module_for(w: Workload, mode: str | None) -> torch.nn.Module:
    weights = models.initial(w)
    ops = peer_torch.operators(w, torch.float32, "cpu")
    params = {name: torch.nn.Parameter(torch.tensor(value)) for name, value in weights.items()}
    module = torch.nn.Module()
    module.params = torch.nn.ParameterList(params.values())
    module.forward = lambda batch: models.loss(w, ops, params, batch)
    shared = torch.nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)
    return torch.compile(shared, dynamic=False, mode=mode) if mode else shared


def measure(w: Workload, mode: str | None) -> dict[str, float]:
    module = module_for(w, mode)
    params = list(module.parameters())
    optimizer = peer_torch.optimizer_for(w, params)
    each = w.microbatches // dist.get_world_size()
    first = each * dist.get_rank()
    losses, ends = [], []
    started = time.perf_counter()
    for microbatches in w.batches(WARMUP + w.steps):
        total = torch.zeros(())
        for turn, batch in enumerate(microbatches[first : first + each]):
            with contextlib.nullcontext() if turn == each - 1 else module.no_sync():
                loss = module({k: torch.from_numpy(v) for k, v in batch.items()}) / each
                loss.backward()
            total += loss.detach()
        if w.optimizer == "adamw":
            torch.nn.utils.clip_grad_norm_(params, CLIP, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        dist.all_reduce(total)
        losses.append(float(total) / dist.get_world_size())
        ends.append(time.perf_counter() - started)
    return peer.summary(losses, ends)


if __name__ == "__main__":
    name, workload, meeting_file = sys.argv[1:]
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{key}"]) for key in ("RANK", "SIZE"))
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=ranks)
    figures = measure(parse(workload), peer.TORCH_MODES[name])
    if rank == 0:
        print(json.dumps(figures))
    dist.destroy_process_group()
