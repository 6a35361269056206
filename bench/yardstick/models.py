"""The standard models as pure functions of named parameters, for PyTorch and JAX alike.

Names, shapes and arithmetic here are the contract for `gpt`, `gpt2`, `linear` and `conv2d`.
`ops` supplies each framework's own fastest form of the operators.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from workloads import Workload

Params = dict[str, Any]


def shapes(w: Workload) -> dict[str, tuple[int, ...]]:
    out: dict[str, tuple[int, ...]] = {}

    def linear(name: str, n_in: int, n_out: int) -> None:
        out[f"{name}.weight"], out[f"{name}.bias"] = (n_out, n_in), (n_out,)

    def norm(name: str) -> None:
        out[f"{name}.weight"] = (w.dim,)
        if w.kind == "gpt2":
            out[f"{name}.bias"] = (w.dim,)

    if w.kind == "mlp":
        linear("0", 784, w.dim)
        linear("2", w.dim, w.dim)
        linear("4", w.dim, 10)
    elif w.kind == "cnn":
        out |= {
            "0.weight": (32, 1, 3, 3),
            "0.bias": (32,),
            "3.weight": (64, 32, 3, 3),
            "3.bias": (64,),
        }
        linear("7", 3136, 128)
        linear("9", 128, 10)
    else:
        out["embed.weight"] = (w.vocab, w.dim)
        if w.kind == "gpt2":
            out["position.weight"] = (w.context, w.dim)
        for i in range(w.layers):
            norm(f"blocks.{i}.norm1")
            norm(f"blocks.{i}.norm2")
            if w.kind == "gpt2":
                linear(f"blocks.{i}.attn.qkv", w.dim, 3 * w.dim)
            else:
                for part in "qkv":
                    linear(f"blocks.{i}.attn.{part}", w.dim, w.dim)
            linear(f"blocks.{i}.attn.out", w.dim, w.dim)
            linear(f"blocks.{i}.mlp.up", w.dim, 4 * w.dim)
            linear(f"blocks.{i}.mlp.down", 4 * w.dim, w.dim)
        norm("norm")
        if w.kind == "gpt":
            linear("head", w.dim, w.vocab)
    return out


def initial(w: Workload, seed: int = 0) -> dict[str, np.ndarray]:
    """Weights for comparisons: activations near unit size and nothing exactly 0 or 1, so a dropped term shows."""
    rng = np.random.default_rng(seed)
    out = {}
    for name, shape in shapes(w).items():
        spread = 0.1 if len(shape) == 1 else float(np.prod(shape[1:])) ** -0.5
        centre = 1.0 if "norm" in name and name.endswith("weight") else 0.0
        out[name] = centre + spread * rng.standard_normal(shape, dtype=np.float32)
    return out


def rotary_tables(w: Workload) -> tuple[np.ndarray, np.ndarray]:
    half = w.dim // w.heads // 2
    angle = np.arange(w.context)[:, None, None] * 10000.0 ** (-np.arange(half) / half)
    return np.cos(angle), np.sin(angle)  # [context, 1, half]


def loss(w: Workload, ops: Any, p: Params, batch: Params) -> Any:
    def linear(name: str, x: Any) -> Any:
        return ops.linear(x, p[f"{name}.weight"], p[f"{name}.bias"])

    def norm(name: str, x: Any) -> Any:
        if w.kind == "gpt2":
            return ops.layer_norm(x, p[f"{name}.weight"], p[f"{name}.bias"])
        return ops.rms_norm(x, p[f"{name}.weight"])

    def rotate(x: Any) -> Any:
        half = x.shape[-1] // 2
        a, b = x[..., :half], x[..., half:]
        return ops.like(ops.concat([a * ops.cos - b * ops.sin, b * ops.cos + a * ops.sin]), x)

    if not w.is_text:
        x = ops.real(batch["image"]) / 255
        if w.kind == "mlp":
            x = linear("4", ops.relu(linear("2", ops.relu(linear("0", x.reshape(w.batch, 784))))))
        else:
            x = x.reshape(w.batch, 1, 28, 28)
            for name in "03":
                x = ops.max_pool(ops.relu(ops.conv(x, p[f"{name}.weight"], p[f"{name}.bias"])))
            x = linear("9", ops.relu(linear("7", x.reshape(w.batch, 3136))))
        return ops.cross_entropy(x, batch["label"])

    inputs, targets = batch["tokens"][:, :-1], batch["tokens"][:, 1:]
    x = ops.embed(p["embed.weight"], inputs)
    if w.kind == "gpt2":
        x = x + p["position.weight"]
    by_head = (w.batch, w.context, w.heads, w.dim // w.heads)
    for i in range(w.layers):
        block = f"blocks.{i}"
        h = norm(f"{block}.norm1", x)
        if w.kind == "gpt2":
            q, k, v = (t.reshape(by_head) for t in ops.thirds(linear(f"{block}.attn.qkv", h)))
        else:
            q, k, v = (linear(f"{block}.attn.{part}", h).reshape(by_head) for part in "qkv")
            q, k = rotate(q), rotate(k)
        x = x + linear(f"{block}.attn.out", ops.attention(q, k, v).reshape(x.shape))
        x = x + linear(
            f"{block}.mlp.down", ops.gelu(linear(f"{block}.mlp.up", norm(f"{block}.norm2", x)))
        )
    x = norm("norm", x)
    logits = ops.linear(x, p["embed.weight"], None) if w.kind == "gpt2" else linear("head", x)
    return ops.cross_entropy(logits.reshape(-1, w.vocab), targets.reshape(-1))
