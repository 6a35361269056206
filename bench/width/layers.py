"""A training step on each layer and optimizer, beside eager PyTorch from the same weights."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from commands import HERE, Case, Timing, metrics_of
from compare import Steps
from safetensors.torch import save_file
from torch import nn, optim

STEPS = 6
IMAGE = (35, 29, 29)


class Layer(NamedTuple):
    shape: tuple[int, ...]
    ours: str  # a layer, or an expression in x
    peer: Callable[[Any], Any]
    optimizer: str = "(sgd :lr 1)"
    peer_optimizer: Callable[[Any], Any] = partial(optim.SGD, lr=1, fused=True)
    tolerance: float = 1e-3  # of the loss


def ids(count: int, limit: int) -> Any:
    return 7919 * torch.arange(count) % limit


def attend(x: Any) -> Any:
    return F.scaled_dot_product_attention(*[x.transpose(1, 2)] * 3, is_causal=True)


def crop(x: Any) -> Any:
    size = x.shape[-1]
    images = zip(F.pad(x, [4] * 4), torch.randint(9, (len(x), 2)).tolist())
    return torch.stack([image[:, i : i + size, j : j + size] for image, (i, j) in images])


def layers(scale: int) -> dict[str, Layer]:
    """What grows is the axis that a layer works along, or the number of images."""
    n, t, batch = 771 * scale | 1, 51 * scale | 1, 5 * scale | 1
    rows, line, images = (257, n), (257 * n,), (batch, *IMAGE)
    photos = (batch, 3, 91, 91)

    def conv(shape: tuple[int, ...], outputs: int, size: int, **options: int) -> Layer:
        keys = "".join(f" :{key} {value}" for key, value in options.items())
        peer = nn.Conv2d(shape[1], outputs, size, **options).to(memory_format=torch.channels_last)
        return Layer(shape, f"(conv2d {shape[1]} {outputs} {size}{keys})", peer)

    def distances(mode: str) -> Layer:
        ours = "(pairwise-distances x (+ 1 (slice x 0 0 51)))"
        return Layer((n, 67), ours, lambda x: torch.cdist(x, 1 + x[:51], compute_mode=mode))

    return {
        "relu": Layer(rows, "relu", F.relu),
        "elu": Layer(rows, "elu", F.elu),
        "gelu": Layer(rows, "gelu", nn.GELU("tanh")),
        "gelu-exact": Layer(rows, "(gelu x :exact true)", F.gelu),
        "silu": Layer(rows, "silu", F.silu),
        "mish": Layer(rows, "mish", F.mish),
        "softplus": Layer(rows, "softplus", F.softplus),
        "glu": Layer((257, n + 1), "glu", F.glu),
        "sin": Layer(rows, "sin", torch.sin),
        "atan": Layer(rows, "atan", torch.atan),
        "pow": Layer(rows, "(pow (abs x) 1.7)", lambda x: x.abs() ** 1.7),
        "dropout": Layer(rows, "(dropout x 0.1)", nn.Dropout(0.1), tolerance=0.05),
        "rms-norm": Layer(rows, f"(rms-norm {n})", nn.RMSNorm(n, 1e-5)),
        "layer-norm": Layer(rows, f"(layer-norm {n})", nn.LayerNorm(n)),
        "batch-norm": Layer(images, "(batch-norm 35)", nn.BatchNorm2d(35)),
        "softmax": Layer(rows, "softmax", nn.Softmax(-1)),
        "softmax-columns": Layer(rows, "(softmax x 0)", nn.Softmax(0)),
        "softmax-short": Layer((23 * n, 11), "softmax", nn.Softmax(-1)),
        "softmax-line": Layer(line, "softmax", nn.Softmax(-1)),
        "cross-entropy": Layer(
            rows, f"(cross-entropy x (ids 257 {n}))", partial(F.cross_entropy, target=ids(257, n))
        ),
        "embedding": Layer(
            (7 * n, 37),
            f"(gather x (ids {n * 5} {n * 7}))",
            partial(F.embedding, ids(n * 5, n * 7)),
        ),
        "take-along-axis": Layer(
            rows,
            f"(take-along-axis x (reshape (ids {257 * 33} {n}) [257 33]) 1)",
            partial(torch.gather, dim=1, index=ids(257 * 33, n).view(257, 33)),
        ),
        "transpose": Layer(
            rows, f"(* x (transpose (reshape x [{n} 257])))", lambda x: x * x.view(n, 257).T
        ),
        "stack": Layer(
            (t, 3001),
            "(stack (map tanh (unstack x)))",
            lambda x: torch.stack([*map(F.tanh, x.unbind())]),
        ),
        "mean-narrow": Layer((85 * n, 3), "(- x (mean x 0))", lambda x: x - x.mean(0)),
        "noise": Layer(
            rows, "(+ x (normal (shape x)))", lambda x: x + torch.randn_like(x), tolerance=0.05
        ),
        "cumsum": Layer(rows, "(cumsum x 1)", lambda x: x.cumsum(1)),
        "cumprod": Layer(rows, "(cumprod (+ 1 (/ x 999)) 1)", lambda x: (1 + x / 999).cumprod(1)),
        "sort": Layer((33, n), "sort", lambda x: x.sort(stable=True)[0]),
        "top-k": Layer((33, n), "(first (top-k x 5))", lambda x: x.topk(5)[0]),
        "distances": distances("use_mm_for_euclid_dist"),
        "distances-exact": distances("donot_use_mm_for_euclid_dist"),
        "linear": Layer(rows, f"(linear {n} 131)", nn.Linear(n, 131)),
        "attention": Layer((3, 2 * t + 1, 5, 40), "(attention x x x :causal true)", attend),
        "lstm": Layer((13, t, 67), "(lstm 67 131)", nn.LSTM(67, 131, batch_first=True)),
        "gru": Layer((13, t, 67), "(gru 67 131)", nn.GRU(67, 131, batch_first=True)),
        "conv": conv(images, 67, 3, padding=1),
        "conv-1x1": conv(images, 67, 1),
        "conv-strided": conv(images, 67, 3, padding=1, stride=2),
        "conv-dilated": conv(images, 67, 3, padding=2, dilation=2),
        "conv-depthwise": conv(images, 35, 3, padding=1, groups=35),
        "conv-grouped": conv(images, 65, 3, padding=1, groups=5),
        "conv-stem": conv(photos, 35, 7, padding=3, stride=2),
        "conv-patches": conv(photos, 67, 7, stride=7),
        "max-pool": Layer(images, "(max-pool2d 2)", nn.MaxPool2d(2)),
        "max-pool-overlap": Layer(
            images, "(max-pool2d 3 :stride 2 :padding 1)", nn.MaxPool2d(3, 2, 1)
        ),
        "avg-pool": Layer(images, "(avg-pool2d 3 :stride 2 :padding 1)", nn.AvgPool2d(3, 2, 1)),
        "random-crop": Layer(photos, "(random-crop x :padding 4)", crop, tolerance=0.1),
    }


def optimizers(scale: int) -> dict[str, Layer]:
    def step(ours: str, peer: Any, **settings: float) -> Layer:
        shape = (771, 1283 * scale | 1)
        return Layer(shape, "(+ x 0)", lambda x: x, ours, partial(peer, fused=True, **settings))

    muon = partial(optim.Muon, lr=0.02, weight_decay=0)  # in bf16
    return {
        "sgd": step("(sgd :lr 1 :momentum 0.9)", optim.SGD, lr=1, momentum=0.9),
        "adam": step("(adam)", optim.Adam),
        "adamw": step("(adamw)", optim.AdamW),
        "muon": Layer((131, 259 * scale | 1), "(+ x 0)", lambda x: x, "(muon)", muon),
    }


def quickest(steps: Steps) -> float:
    return min(b[1] - a[1] for a, b in pairwise(steps))


def race(table: Callable[[int], dict[str, Layer]], name: str, folder: Path, scale: int) -> Timing:
    torch.manual_seed(0)
    layer = table(scale)[name]
    x = torch.randn(layer.shape, requires_grad=True)
    is_images = layer.shape[1:] == IMAGE
    parts = layer.peer if isinstance(layer.peer, nn.Module) else nn.Module()
    weights = {f"layer.{key.removesuffix('_l0')}": w for key, w in parts.state_dict().items()}
    weights = {key: w.contiguous() for key, w in weights.items() if w.is_floating_point()}

    has_x = "x" in layer.ours.replace(")", " ").split()
    if is_images:  # channels last, as inside a network
        x = x.detach().movedim(1, -1).contiguous().requires_grad_()
    save_file(weights | {"x": x}, folder / "weights.safetensors")
    lines = metrics_of(
        folder,
        [HERE / "layers.sx", "--weights", folder / "weights.safetensors", "--steps", STEPS],
        sizes=f"[{' '.join(map(str, x.shape))}]",
        images=str(is_images).lower(),
        layer=f"(lambda (x) {layer.ours})" if has_x else layer.ours,
        optimizer=layer.optimizer,
    )
    ours = [(line["train/loss"], line["time/elapsed-s"]) for line in lines]

    optimizer = layer.peer_optimizer([x, *parts.parameters()])
    theirs = []
    for _ in range(STEPS):
        y = layer.peer(x.movedim(-1, 1) if is_images else x)
        loss = (y[0] if isinstance(y, tuple) else y).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        theirs.append((loss.item(), time.perf_counter()))
    if not math.isclose(ours[1][0], theirs[1][0], rel_tol=layer.tolerance):
        sys.exit(f"{name}: the losses differ: {ours[1][0]} against {theirs[1][0]}")
    return quickest(ours), quickest(theirs)


CASES: dict[str, Case] = {
    f"{kind}/{name}": partial(race, table, name)
    for kind, table in {"optimizer": optimizers, "layer": layers}.items()
    for name in table(1)
}
