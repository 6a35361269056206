"""One training step in PyTorch, written the way its fastest users write it."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace

import models
import numpy as np
import torch
import torch.nn.functional as F
from workloads import BETAS, CLIP, DECAY, EPS, Workload

Step = Callable[[list[dict[str, np.ndarray]]], float]


def operators(w: Workload, dtype: torch.dtype, device: str) -> SimpleNamespace:
    def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        heads_first = (t.transpose(1, 2) for t in (q, k, v))
        return F.scaled_dot_product_attention(*heads_first, is_causal=True).transpose(1, 2)

    tables = models.rotary_tables(w) if w.kind == "gpt" else (np.zeros(1), np.zeros(1))
    cos, sin = (torch.tensor(t, dtype=dtype, device=device) for t in tables)
    return SimpleNamespace(
        cos=cos,
        sin=sin,
        attention=attention,
        linear=F.linear,
        relu=F.relu,
        real=lambda x: x.to(dtype),
        like=lambda x, other: x.to(other.dtype),
        concat=lambda parts: torch.cat(parts, -1),
        thirds=lambda x: x.chunk(3, -1),
        embed=lambda table, ids: F.embedding(ids, table),
        gelu=lambda x: F.gelu(x, approximate="tanh"),
        layer_norm=lambda x, gain, bias: F.layer_norm(x, gain.shape, gain, bias, 1e-5),
        rms_norm=lambda x, gain: F.rms_norm(x, gain.shape, gain, 1e-5),
        conv=lambda x, k, b: F.conv2d(x, k.to(memory_format=torch.channels_last), b, padding=1),
        max_pool=lambda x: F.max_pool2d(x, 2),
        cross_entropy=lambda logits, targets: F.cross_entropy(logits, targets.long()),
    )


def optimizer_for(w: Workload, params: list[torch.Tensor]) -> torch.optim.Optimizer:
    if w.optimizer == "sgd":
        return torch.optim.SGD(params, lr=w.lr, fused=True)
    groups = [
        {"params": [p for p in params if p.ndim >= 2], "weight_decay": DECAY},
        {"params": [p for p in params if p.ndim < 2], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=w.lr, betas=BETAS, eps=EPS, fused=True)


def trainer(
    w: Workload,
    weights: dict[str, np.ndarray],
    precision: str,
    device: str = "cpu",
    mode: str | None = None,
) -> tuple[Step, dict[str, torch.Tensor]]:
    dtype = torch.float64 if precision == "f64" else torch.float32
    params = {
        k: torch.tensor(v, dtype=dtype, device=device, requires_grad=True)
        for k, v in weights.items()
    }
    ops = operators(w, dtype, device)
    optimizer = optimizer_for(w, list(params.values()))

    def forward(batch: dict[str, torch.Tensor]) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            return models.loss(w, ops, params, batch) / w.microbatches

    if mode:
        forward = torch.compile(forward, dynamic=False, mode=mode)

    def step(microbatches: list[dict[str, np.ndarray]]) -> float:
        total = 0.0
        for batch in microbatches:
            value = forward({k: torch.from_numpy(v).to(device) for k, v in batch.items()})
            value.backward()
            total = total + value.detach()
        if w.optimizer == "adamw":
            torch.nn.utils.clip_grad_norm_(params.values(), CLIP, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return float(total)

    return step, params
