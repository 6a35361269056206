"""Writes pytorch.txt: small experiments, and the parameters that PyTorch ends with in float64.

Usage: python tests/experiment/make_pytorch_cases.py
"""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, optim
from torch.nn import functional
from torch.optim.lr_scheduler import CosineAnnealingLR, LambdaLR, LinearLR, SequentialLR

Parameters = dict[str, Tensor]


def wave(shape: list[int], speed: float) -> Tensor:
    """As `wave` in recipe_test.cpp."""
    counts = torch.arange(math.prod(shape), dtype=torch.float64)
    return torch.sin(speed * (counts + 1) ** 2 / 64).reshape(shape)


def case(
    title: str,
    shapes: dict[str, list[int]],
    loss: tuple[str, Callable[..., Tensor]],
    optimizer: tuple[str, Callable[[Parameters], Iterable[Any]]],
    steps: int,
) -> str:
    """`loss` and `optimizer` are each written twice: in the language, and for PyTorch."""
    speeds = {name: 3 + 2 * i for i, name in enumerate(shapes)}
    parameters = {name: wave(shapes[name], speeds[name]).requires_grad_() for name in shapes}
    steppers = list(optimizer[1](parameters))
    for step in range(1, steps + 1):
        for parameter in parameters.values():
            parameter.grad = None
        value = loss[1](step, *parameters.values())
        value.backward()
        for stepper in steppers:
            stepper.step()

    names = " ".join(shapes)
    parts = " ".join(
        f"({name} (parameter (wave [{' '.join(map(str, shape))}] {speeds[name]})))"
        for name, shape in shapes.items()
    )
    lines = [
        f"=== {title}",
        f"(deflayer box () ({parts}) (lambda (_) [{names}]))",
        "(defvar model (box))",
        f"(defun objective ([{names}] targets) {loss[0]})",
        f"(defvar optimizer {optimizer[0]})",
        f"(defrun :steps {steps})",
        "---",
        f"train/loss {value.item():.7g}",
    ]
    for name, parameter in parameters.items():
        lines.append(" ".join([name, *(f"{x:.7g}" for x in parameter.flatten().tolist())]))
    return "\n".join(lines) + "\n"


class Muon:
    """The rule of github.com/KellerJordan/Muon. PyTorch's own iterates in bfloat16."""

    def __init__(self, weights: list[Tensor], decay: float = 0, split: int = 1) -> None:
        self.momenta = [(weight, torch.zeros_like(weight)) for weight in weights]
        self.decay = decay
        self.split = split

    @staticmethod
    def direction(matrix: Tensor) -> Tensor:
        rows, columns = matrix.shape
        x = matrix.T if rows > columns else matrix
        x = x / (x.norm() + 1e-7)
        for _ in range(5):
            gram = x @ x.T
            x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
        return (x.T if rows > columns else x) * math.sqrt(max(1, rows / columns))

    def step(self) -> None:
        for weight, momentum in self.momenta:
            momentum.lerp_(weight.grad, 0.05)
            blocks = weight.grad.lerp(momentum, 0.95).flatten(1).chunk(self.split)
            update = torch.cat([self.direction(block) for block in blocks]).view_as(weight)
            weight.data.mul_(1 - 0.02 * self.decay).sub_(0.02 * update)


def by_rank(parameters: Parameters) -> list[dict[str, Any]]:
    return [
        {"params": [p for p in parameters.values() if p.dim() >= 2]},
        {"params": [p for p in parameters.values() if p.dim() < 2], "weight_decay": 0},
    ]


def scheduled_adamw(parameters: Parameters) -> list[Any]:
    adamw = optim.AdamW(parameters.values(), 0.05, weight_decay=0.1)
    return [adamw, LambdaLR(adamw, lambda done: (done + 1) ** -0.5)]


def warmed_up_sgd(fall: Callable[[Any], Any], start: int) -> Callable[[Parameters], list[Any]]:
    """The rate peaks at step 4, and follows `fall` from step `start`."""

    def make(parameters: Parameters) -> list[Any]:
        sgd = optim.SGD(parameters.values(), 0.02)
        return [sgd, SequentialLR(sgd, [LinearLR(sgd, 1 / 4, 1, 3), fall(sgd)], [start - 1])]

    return make


def optimizer_cases() -> list[str]:
    shapes = {"tall": [6, 2], "wide": [3, 5], "filter": [3, 2, 2], "bias": [3]}
    loss = (
        "(apply + (map (lambda (w) (sum (cos (+ (* 3 w) (* 0.2 (current-step))))))"
        " [tall wide filter bias]))",
        lambda step, *weights: sum(torch.cos(3 * w + 0.2 * step).sum() for w in weights),
    )
    optimizers: dict[str, Callable[[Parameters], Iterable[Any]]] = {
        "(sgd :lr 0.02)": lambda p: [optim.SGD(p.values(), 0.02)],
        "(sgd :lr 0.02 :momentum 0.5 :weight-decay 0.1)": lambda p: [
            optim.SGD(by_rank(p), 0.02, momentum=0.5, weight_decay=0.1)
        ],
        "(sgd :lr 0.02 :momentum 0.5 :nesterov true)": lambda p: [
            optim.SGD(p.values(), 0.02, momentum=0.5, nesterov=True)
        ],
        "(sgd :lr (cosine :peak 0.02 :floor 0.005 :warmup 4))": warmed_up_sgd(
            lambda sgd: CosineAnnealingLR(sgd, 16, 0.005), 4
        ),
        "(sgd :lr (linear-decay :peak 0.02 :floor 0.005 :warmup 4 :steps 14))": warmed_up_sgd(
            lambda sgd: LinearLR(sgd, 1, 0.25, 10), 4
        ),
        "(sgd :lr (warmup-stable-decay :peak 0.02 :warmup 4 :decay 5))": warmed_up_sgd(
            lambda sgd: LinearLR(sgd, 1, 0, 5), 15
        ),
        "(adam)": lambda p: [optim.Adam(p.values())],
        "(adam :lr 0.02 :betas [0.8 0.9] :eps 0.01 :weight-decay 0.3)": lambda p: [
            optim.Adam(by_rank(p), 0.02, (0.8, 0.9), 0.01, weight_decay=0.3)
        ],
        "(adamw :lr 0.02)": lambda p: [optim.AdamW(by_rank(p), 0.02)],
        "(adamw :lr (lambda (step) (* 0.05 (rsqrt step))) :weight-decay 0.1 :min-decay-rank 0)": (
            scheduled_adamw
        ),
        "(groups (group (muon) :rank [2 3]) (group (adam)))": lambda p: [
            Muon([p["tall"], p["wide"], p["filter"]]),
            optim.Adam([p["bias"]]),
        ],
        '(groups (group (muon :split 2 :weight-decay 0.5) :name "tall") (group frozen))': (
            lambda p: [Muon([p["tall"]], decay=0.5, split=2)]
        ),
    }
    return [case(text, shapes, loss, (text, make), 20) for text, make in optimizers.items()]


# One step of this leaves each parameter less its gradient.
DESCENT = ("(sgd :lr 1)", lambda parameters: [optim.SGD(parameters.values(), 1)])


def loss_cases() -> list[str]:
    entropy = functional.cross_entropy
    labels = torch.tensor([2, -100, 0, 4])
    kept = labels >= 0
    losses: dict[str, Callable[..., Tensor]] = {
        "(cross-entropy x (tensor [2 1 0 4]) :smoothing 0.1)": lambda _, x, y: entropy(
            x, torch.tensor([2, 1, 0, 4]), label_smoothing=0.1
        ),
        "(cross-entropy x (tensor [2 -100 0 4]) :ignore -100 :smoothing 0.2)": (
            lambda _, x, y: entropy(x, labels, label_smoothing=0.2)
        ),
        "(cross-entropy x (tensor [2 -7 0 4]) :mask (tensor [1 0 1 1]))": (
            lambda _, x, y: entropy(x, labels)
        ),
        "(cross-entropy x (softmax y))": lambda _, x, y: entropy(x, y.softmax(-1)),
        "(cross-entropy x (softmax y) :smoothing 0.1 :mask (tensor [1 0 1 1]))": (
            lambda _, x, y: entropy(x[kept], y.softmax(-1)[kept], label_smoothing=0.1)
        ),
    }
    shapes = {"x": [4, 5], "y": [4, 5]}
    return [case(text, shapes, (text, loss), DESCENT, 1) for text, loss in losses.items()]


def attention_case(options: str, mask: Tensor) -> str:
    def loss(_: int, *qkv: Tensor) -> Tensor:
        q, k, v = (x.transpose(1, 2) for x in qkv)
        out = functional.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
        return out.square().sum()

    shapes = {"q": [1, 5, 4, 2], "k": [1, 5, 2, 2], "v": [1, 5, 2, 2]}
    call = f"(attention q k v {options})"
    return case(call, shapes, (f"(sum (square {call}))", loss), DESCENT, 1)


def attention_cases() -> list[str]:
    ago = torch.arange(5)[:, None] - torch.arange(5)
    documents = torch.tensor([0, 0, 1, 1, 1])
    masks = {
        ":causal false": ago < 5,
        ":causal true :window 3": (ago >= 0) & (ago < 3),
        ":window 2": ago.abs() < 2,
        ":causal true :documents (document-numbers (tensor [[4 5 9 4 5]]) 9)": (ago >= 0)
        & (documents[:, None] == documents),
        ":mask (< (iota [1 5]) (iota [5 1]))": ago > 0,
    }
    return [attention_case(options, mask) for options, mask in masks.items()]


if __name__ == "__main__":
    cases = optimizer_cases() + loss_cases() + attention_cases()
    Path(__file__).with_name("pytorch.txt").write_text("".join(cases))
