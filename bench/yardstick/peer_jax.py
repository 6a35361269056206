"""One training step in JAX: the whole step under one jit, its buffers donated."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import models
import numpy as np
from workloads import BETAS, CLIP, DECAY, EPS, Workload


def operators(w: Workload, low: Any) -> SimpleNamespace:
    def linear(x: Any, weight: Any, bias: Any) -> Any:
        y = (x.astype(low).reshape(-1, x.shape[-1]) @ weight.astype(low).T).reshape(
            *x.shape[:-1], -1
        )
        return y if bias is None else y + bias.astype(low)

    def rms_norm(x: Any, gain: Any) -> Any:
        return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5) * gain

    def conv(x: Any, kernel: Any, bias: Any) -> Any:
        return (
            jax.lax.conv(x.astype(low), kernel.astype(low), (1, 1), "SAME")
            + bias.astype(low)[:, None, None]
        )

    def attention(q: Any, k: Any, v: Any) -> Any:
        if jax.default_backend() == "gpu" and low == jnp.bfloat16:
            return jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn")
        q, k, v = (t.swapaxes(1, 2) for t in (q, k, v))
        scores = (q @ k.swapaxes(2, 3)).astype(jnp.float32) * q.shape[-1] ** -0.5
        causal = jnp.tril(jnp.ones((w.context, w.context), bool))
        return (jax.nn.softmax(jnp.where(causal, scores, -jnp.inf)).astype(low) @ v).swapaxes(1, 2)

    def cross_entropy(logits: Any, targets: Any) -> Any:
        logits = logits.astype(jnp.float32)
        return (
            jax.nn.logsumexp(logits, -1) - jnp.take_along_axis(logits, targets[:, None], -1)[:, 0]
        ).mean()

    tables = models.rotary_tables(w) if w.kind == "gpt" else (np.zeros(1), np.zeros(1))
    cos, sin = (jnp.asarray(t, jnp.float32) for t in tables)
    return SimpleNamespace(
        cos=cos,
        sin=sin,
        linear=linear,
        rms_norm=rms_norm,
        conv=conv,
        attention=attention,
        cross_entropy=cross_entropy,
        relu=jax.nn.relu,
        gelu=jax.nn.gelu,
        real=lambda x: x.astype(jnp.float32),
        like=lambda x, other: x.astype(other.dtype),
        concat=lambda parts: jnp.concatenate(parts, -1),
        thirds=lambda x: jnp.split(x, 3, -1),
        embed=lambda table, ids: table[ids],
        layer_norm=lambda x, gain, bias: rms_norm(x - x.mean(-1, keepdims=True), gain) + bias,
        max_pool=lambda x: x.reshape(*x.shape[:2], x.shape[2] // 2, 2, x.shape[3] // 2, 2).max(
            (3, 5)
        ),
    )


def trainer(
    w: Workload, weights: dict[str, np.ndarray], precision: str
) -> Callable[[list[Any]], float]:
    ops = operators(w, jnp.bfloat16 if precision == "bf16" else jnp.float32)

    @partial(jax.jit, donate_argnums=0)
    def update(state: Any, microbatches: list[Any]) -> Any:
        params, first, second, count = state
        value, grads = jax.value_and_grad(
            lambda p: sum(models.loss(w, ops, p, batch) for batch in microbatches) / w.microbatches
        )(params)
        if w.optimizer == "sgd":
            return (
                {k: p - w.lr * grads[k] for k, p in params.items()},
                first,
                second,
                count,
            ), value
        count = count + 1
        scale = jnp.minimum(1, CLIP / (jnp.sqrt(sum((g * g).sum() for g in grads.values())) + 1e-6))
        for k, p in params.items():
            g = grads[k] * scale
            first[k] = BETAS[0] * first[k] + (1 - BETAS[0]) * g
            second[k] = BETAS[1] * second[k] + (1 - BETAS[1]) * g * g
            direction = (
                first[k]
                / (1 - BETAS[0] ** count)
                / (jnp.sqrt(second[k] / (1 - BETAS[1] ** count)) + EPS)
            )
            params[k] = p * (1 - w.lr * DECAY * (p.ndim >= 2)) - w.lr * direction
        return (params, first, second, count), value

    def moments() -> dict[str, Any]:
        return {k: jnp.zeros(v.shape) for k, v in weights.items() if w.optimizer == "adamw"}

    state = (
        {k: jnp.asarray(v) for k, v in weights.items()},
        moments(),
        moments(),
        jnp.zeros((), jnp.float32),
    )

    def step(microbatches: list[Any]) -> float:
        nonlocal state
        state, value = update(state, microbatches)
        return float(jax.block_until_ready((state, value))[1])

    return step
