"""The steps of workloads.sx in PyTorch and JAX: peers.py PEER WORKLOAD WEIGHTS STEPS.

Prints, as JSON, each step's loss and the time at which it ended.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from safetensors.numpy import load_file

Weights = dict[str, Any]
Step = Callable[[], float]
GATES = ("rnn.weight_ih", "rnn.weight_hh", "rnn.bias_ih", "rnn.bias_hh")


def laplacian(padded: Any, x: Any) -> Any:
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * x


def squared_distances(a: Any, b: Any) -> Any:
    return (a * a).sum(-1)[:, None] + (b * b).sum(-1) - 2 * a @ b.T


def torch_step(workload: str, weights: Weights, compiled: bool) -> Step:
    import torch
    import torch.nn.functional as F

    p = {name: torch.tensor(value) for name, value in weights.items()}
    for name in p.keys() & {"conv1.weight", "conv2.weight"}:
        p[name] = p[name].to(memory_format=torch.channels_last)
    learned = [value.requires_grad_() for name, value in p.items() if "running" not in name]

    def lstm_step() -> Any:
        state = [torch.zeros(1, 64, 256)] * 2
        gates = [p[name] for name in GATES]
        return torch.lstm(p["x"], state, gates, True, 1, 0.0, True, False, True)[0]

    def stage(x: Any, n: int) -> Any:
        norm = [p[f"norm{n}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
        return F.batch_norm(F.conv2d(x, p[f"conv{n}.weight"], padding=1), *norm, training=True)

    def resnet_block() -> Any:
        x = p["x"].movedim(-1, 1)
        return F.relu(x + stage(F.relu(stage(x, 1)), 2))

    def city_block() -> Any:
        if compiled:
            return (p["a"][:, None] - p["b"]).abs().sum(-1) / 16
        return torch.cdist(p["a"], p["b"], 1) / 16

    def euclidean() -> Any:
        if compiled:
            return squared_distances(p["a"], p["b"]).clamp(min=0).sqrt() / 16
        return torch.cdist(p["a"], p["b"]) / 16

    model = {
        "lstm-step": lstm_step,
        "resnet-block": resnet_block,
        "bilinear": lambda: torch.einsum("bm,omn,bn->bo", p["x"], p["w"], p["y"]) / 128,
        "stencil": lambda: laplacian(F.pad(p["x"], (1, 1, 1, 1)), p["x"]),
        "euclidean": euclidean,
        "city-block": city_block,
    }[workload]

    def loss() -> Any:
        return model().square().mean()

    forward = torch.compile(loss, dynamic=False) if compiled else loss
    optimizer = torch.optim.SGD(learned, lr=1, fused=True)

    def step() -> float:
        value = forward()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()
        return float(value.detach())

    return step


def jax_step(workload: str, weights: Weights) -> Step:
    import jax
    import jax.numpy as jnp

    def lstm_step(p: Weights) -> Any:
        weight_ih, weight_hh, bias_ih, bias_hh = (p[name] for name in GATES)

        def turn(state: Any, projected: Any) -> Any:
            i, f, g, o = jnp.split(projected + state[0] @ weight_hh.T, 4, -1)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        projected = p["x"].swapaxes(0, 1) @ weight_ih.T + (bias_ih + bias_hh)
        return jax.lax.scan(turn, (jnp.zeros((64, 256)),) * 2, projected)[1]

    def stage(p: Weights, x: Any, n: int) -> Any:  # it keeps no running statistics
        layouts = ("NHWC", "OIHW", "NHWC")
        y = jax.lax.conv_general_dilated(
            x, p[f"conv{n}.weight"], (1, 1), "SAME", dimension_numbers=layouts
        )
        scale = p[f"norm{n}.weight"] * jax.lax.rsqrt(y.var((0, 1, 2)) + 1e-5)
        return (y - y.mean((0, 1, 2))) * scale + p[f"norm{n}.bias"]

    models: dict[str, Callable[[Weights], Any]] = {
        "lstm-step": lstm_step,
        "resnet-block": lambda p: jax.nn.relu(
            p["x"] + stage(p, jax.nn.relu(stage(p, p["x"], 1)), 2)
        ),
        "bilinear": lambda p: jnp.einsum("bm,omn,bn->bo", p["x"], p["w"], p["y"]) / 128,
        "stencil": lambda p: laplacian(jnp.pad(p["x"], 1), p["x"]),
        "euclidean": lambda p: jnp.sqrt(squared_distances(p["a"], p["b"]).clip(0)) / 16,
        "city-block": lambda p: jnp.abs(p["a"][:, None] - p["b"]).sum(-1) / 16,
    }

    def descend(p: Weights) -> Any:
        loss, gradients = jax.value_and_grad(lambda p: jnp.square(models[workload](p)).mean())(p)
        return loss, {name: p[name] - gradients[name] for name in p}

    jitted = jax.jit(descend, donate_argnums=0)
    state = {name: jnp.array(value) for name, value in weights.items()}

    def step() -> float:
        nonlocal state
        loss, state = jax.block_until_ready(jitted(state))
        return float(loss)

    return step


def main() -> None:
    peer, workload, path, steps = sys.argv[1:]
    weights = load_file(path)
    if peer == "jax":
        step = jax_step(workload, weights)
    else:
        step = torch_step(workload, weights, peer == "torch-compile")
    print(json.dumps([(step(), time.perf_counter()) for _ in range(int(steps))]))


if __name__ == "__main__":
    main()
