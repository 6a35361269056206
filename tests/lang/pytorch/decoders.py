"""The transformers and their parts, which PyTorch has no modules for, from those that it has.

Parameters have the names that sexpgpu/nn gives them.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional


class Layer(nn.ModuleDict):  # type: ignore[misc]
    """Named parts, and a function of them and the inputs."""

    def __init__(self, function: Any, **parts: Any) -> None:
        super().__init__(parts)
        self.function = function

    def forward(self, *inputs: Any) -> Any:
        return self.function(self, *inputs)


def attend(q: Any, k: Any, v: Any, window: int | None = None) -> Any:
    """Causal attention on [batch time heads d]."""
    mask = torch.ones(q.shape[1], q.shape[1], dtype=torch.bool).tril()
    mask = mask.triu(1 - window) if window else mask
    by_head = [x.swapaxes(1, 2) for x in (q, k, v)]
    return functional.scaled_dot_product_attention(*by_head, mask, enable_gqa=True).swapaxes(1, 2)


def rotary(x: Any, base: float = 10000) -> Any:
    """Each pair is a complex number, turned by a product."""
    _, time, _, d = x.shape
    angles = torch.arange(time)[:, None, None] * base ** (-torch.arange(0, d, 2) / d)
    turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], -1)


def mlp(dim: int) -> Any:
    return Layer(
        lambda it, x: it.down(functional.gelu(it.up(x), approximate="tanh")),
        up=nn.Linear(dim, 4 * dim),
        down=nn.Linear(4 * dim, dim),
    )


def swiglu(dim: int, hidden: int) -> Any:
    return Layer(
        lambda it, x: it.down(functional.silu(it.gate(x)) * it.up(x)),
        gate=nn.Linear(dim, hidden, False),
        up=nn.Linear(dim, hidden, False),
        down=nn.Linear(hidden, dim, False),
    )


def rotary_attention(
    dim: int, heads: int, kv_heads: int, bias: bool, base: float = 10000, window: int | None = None
) -> Any:
    d = dim // heads

    def forward(it: Any, x: Any) -> Any:
        q, k, v = (it[name](x).unflatten(-1, (-1, d)) for name in "qkv")
        return it.out(attend(rotary(q, base), rotary(k, base), v, window).flatten(2))

    widths = {"q": dim, "k": kv_heads * d, "v": kv_heads * d, "out": dim}
    return Layer(forward, **{name: nn.Linear(dim, width, bias) for name, width in widths.items()})


def packed_attention(dim: int, heads: int) -> Any:
    def forward(it: Any, x: Any) -> Any:
        return it.out(attend(*it.qkv(x).unflatten(-1, (3, heads, -1)).unbind(2)).flatten(2))

    return Layer(forward, qkv=nn.Linear(dim, 3 * dim), out=nn.Linear(dim, dim))


def block(norm: Any, attn: Any, feed_forward: Any) -> Any:
    def forward(it: Any, x: Any) -> Any:
        x = x + it.attn(it.norm1(x))
        return x + it.mlp(it.norm2(x))

    return Layer(forward, norm1=norm(), attn=attn, norm2=norm(), mlp=feed_forward)


def gpt(vocab: int, dim: int, heads: int) -> Any:
    attn = rotary_attention(dim, heads, heads, True)
    return Layer(
        lambda it, ids: it.head(it.norm(it.blocks(it.embed(ids)))),
        embed=nn.Embedding(vocab, dim),
        blocks=nn.Sequential(block(lambda: nn.RMSNorm(dim, 1e-5), attn, mlp(dim))),
        norm=nn.RMSNorm(dim, 1e-5),
        head=nn.Linear(dim, vocab),
    )


def gpt2(vocab: int, dim: int, heads: int, context: int) -> Any:
    def forward(it: Any, ids: Any) -> Any:
        x = it.embed(ids) + it.position(torch.arange(ids.shape[1]))
        return it.norm(it.blocks(x)) @ it.embed.weight.T

    return Layer(
        forward,
        embed=nn.Embedding(vocab, dim),
        position=nn.Embedding(context, dim),
        blocks=nn.Sequential(
            block(lambda: nn.LayerNorm(dim), packed_attention(dim, heads), mlp(dim))
        ),
        norm=nn.LayerNorm(dim),
    )


def tied_llama(vocab: int, dim: int, heads: int, kv_heads: int, hidden: int) -> Any:
    attn = rotary_attention(dim, heads, kv_heads, False)
    return Layer(
        lambda it, ids: it.norm(it.blocks(it.embed(ids))) @ it.embed.weight.T,
        embed=nn.Embedding(vocab, dim),
        blocks=nn.Sequential(block(lambda: nn.RMSNorm(dim, 1e-5), attn, swiglu(dim, hidden))),
        norm=nn.RMSNorm(dim, 1e-5),
    )
