"""The timed and compared workloads: one description, read by every contender."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Workload:
    kind: str  # gpt | gpt2 | mlp | cnn
    batch: int
    steps: int  # timed steps, after WARMUP untimed ones
    vocab: int = 0
    layers: int = 0
    dim: int = 0
    heads: int = 0
    context: int = 0
    microbatches: int = 1
    optimizer: str = "adamw"  # sgd | adamw; AdamW runs also clip the gradient norm at 1
    lr: float = 1e-3

    @property
    def is_text(self) -> bool:
        return self.kind in ("gpt", "gpt2")

    def flops(self) -> float:
        """Multiply-add work of one step that no implementation can skip (causal half counted once)."""
        if self.is_text:
            weights = 12 * self.layers * self.dim**2 + self.vocab * self.dim
            per_token = 6 * weights + 6 * self.layers * self.dim * self.context
            return per_token * self.batch * self.context * self.microbatches
        if self.kind == "mlp":
            first, rest = 784 * self.dim, self.dim**2 + 10 * self.dim
        else:
            first, rest = 28 * 28 * 9 * 32, 14 * 14 * 9 * 32 * 64 + 3136 * 128 + 1280
        return (4 * first + 6 * rest) * self.batch * self.microbatches

    def records(self, count: int, seed: int = 0) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(seed)
        if self.is_text:
            return {
                "tokens": rng.integers(0, self.vocab, (count, self.context + 1), dtype=np.int32)
            }
        return {
            "image": rng.integers(0, 256, (count, 28, 28), dtype=np.uint8),
            "label": rng.integers(0, 10, (count,), dtype=np.int32),
        }

    def batches(self, steps: int) -> list[list[dict[str, np.ndarray]]]:
        """The records, cut in file order into steps of microbatches."""
        records = self.records(steps * self.microbatches * self.batch)
        cut = {
            k: v.reshape(steps, self.microbatches, self.batch, *v.shape[1:])
            for k, v in records.items()
        }
        return [
            [{k: v[s, m] for k, v in cut.items()} for m in range(self.microbatches)]
            for s in range(steps)
        ]


def parse(text: str) -> Workload:
    """A name from the tables below, with optional changes: `char` or `char,dim=96,heads=3`."""
    name, *changes = text.split(",")
    base = ALL[name]
    pairs = (change.split("=") for change in changes)
    return replace(base, **{key: type(getattr(base, key))(value) for key, value in pairs})


WARMUP = 3
BETAS, EPS, DECAY, CLIP = (0.9, 0.95), 1e-8, 0.1, 1.0

CPU = {
    "quickstart": Workload(
        "gpt", 4, 400, 32, 2, 32, 2, 16, microbatches=2, optimizer="sgd", lr=0.05
    ),
    "char": Workload("gpt2", 12, 40, 65, 4, 128, 4, 64),
    "medium": Workload("gpt", 4, 6, 4096, 6, 384, 6, 256),
    "long": Workload("gpt", 1, 6, 256, 4, 128, 2, 2048),
    "gpt2": Workload("gpt2", 4, 3, 50257, 12, 768, 12, 64),
    "mlp": Workload("mlp", 128, 200, dim=512),
    "cnn": Workload("cnn", 64, 30),
}
GPU = {
    "gpu-char": Workload("gpt2", 64, 50, 65, 6, 384, 6, 256),
    "gpu-gpt2": Workload("gpt2", 32, 20, 50304, 12, 768, 12, 1024),
}
ALL = CPU | GPU
