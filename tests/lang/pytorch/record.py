"""Writes cases.sx: what PyTorch, in float64, gives for each operator and layer.

Usage: python tests/lang/pytorch/record.py

A case is an expression in both languages. Its gradients are those of the sum of the result times
1, 1.25 ... 2.5, 1... in each float input that it names. The gradient of `cumprod` is left out at
infinities and NaN, where PyTorch's divides by them.
"""

import math
import re
from pathlib import Path
from typing import Any

import decoders
import torch
from torch import nn

INF, NAN = math.inf, math.nan
TENTH = 13421773 / 2**27  # the f32 nearest to 0.1
torch.manual_seed(0)
torch.set_default_dtype(torch.float64)


def floats(*shape: int) -> Any:
    return torch.randint(-40, 41, shape) / 16


INPUTS = {
    "edges": [-INF, -100, -3, -1, -0.5, -(2**-20), 0, 2**-20, 0.5, 1, 1.5, 2.5, 3, 100, INF, NAN],
    "left": [-INF, -2, -1, 0, 0, 0, 1, 2, 2.5, INF, INF, 1, NAN],
    "right": [-INF, 3, -1, 0, 2, -1, 0, 2, -2, INF, 1, NAN, 1],
    "ties": [[1, 3, 3], [2, 2, 2], [0, -1, 0]],
    "wild": [[-INF, 0, 1], [INF, 2, 0], [1, NAN, 2], [-INF, -INF, -INF], [-500, 500, 499]],
    "one": [[1.5]],
    "u": floats(3),
    "v": floats(4),
    "a": floats(2, 3),
    "b": floats(3, 4),
    "c": floats(2, 3),
    "s": [[1.5, -0.25, 2], [0.75, 1, -2.25], [-1, 0.5, 0.125]],
    "t": floats(2, 3, 2),
    "chances": [[0.25, 0.75, 0], [0, 0, 1]],
    "words": floats(2, 4, 3),
    "images": floats(2, 2, 4, 3),
    "kernels": floats(2, 1, 2, 2),
    "heads": floats(1, 3, 2, 2),
    "tokens": [[[0.5, -0.25, 1, 0.125], [-0.75, 0.375, 0, 0.625], [0.25, 1, -0.5, -0.875]]],
}
INTEGERS = {"ids": [2, 0], "picks": [[2, 2], [0, 1]], "whole": [-7, -1, 0, 3, 8]}
BYTES = [[0, 200, 255], [3, 199, 1]]  # whose differences and squares wrap around

LAYERS = {
    "dense": ("(linear 3 2)", nn.Linear(3, 2)),
    "table": ("(embedding 3 2)", nn.Embedding(3, 2)),
    "rms": ("(rms-norm 3)", nn.RMSNorm(3, 1e-5)),
    "centring": ("(layer-norm 3)", nn.LayerNorm(3)),
    "norm1d": ("(batch-norm 3)", nn.BatchNorm1d(3)),
    "norm2d": ("(batch-norm 2)", nn.BatchNorm2d(2)),
    "conv": ("(conv2d 2 2 2 :padding 1 :stride 2)", nn.Conv2d(2, 2, 2, 2, 1)),
    "memory": ("(lstm 3 2)", nn.LSTM(3, 2, batch_first=True)),
    "backwards": ("(lstm 3 2 :reverse true)", nn.LSTM(3, 2, batch_first=True)),
    "gated": ("(gru 3 2)", nn.GRU(3, 2, batch_first=True)),
}
with torch.random.fork_rng():  # so that a new layer here leaves the other cases' numbers alone
    LAYERS |= {
        "wide": ("(mlp 3)", decoders.mlp(3)),
        "swished": ("(swiglu 3 5)", decoders.swiglu(3, 5)),
        "turning": ("(rotary-attention 4 1)", decoders.rotary_attention(4, 1, 1, True)),
        "grouped": (
            "(rotary-attention 4 2 :kv-heads 1 :bias false :base 50 :window 2)",
            decoders.rotary_attention(4, 2, 1, False, 50, 2),
        ),
        "packed": ("(packed-attention 4 2)", decoders.packed_attention(4, 2)),
        "block": (
            "(transformer-block :norm (lambda () (layer-norm 3)) :attn (linear 3 3) :mlp (swiglu 3 2))",
            decoders.block(lambda: nn.LayerNorm(3), nn.Linear(3, 3), decoders.swiglu(3, 2)),
        ),
        "modern": ("(gpt :vocab 3 :layers 1 :dim 4 :heads 2)", decoders.gpt(3, 4, 2)),
        "classic": (
            "(gpt2 :vocab 3 :layers 1 :dim 4 :heads 2 :context 3)",
            decoders.gpt2(3, 4, 2, 3),
        ),
        "tied": (
            "(llama :vocab 3 :layers 1 :dim 4 :heads 2 :kv-heads 1 :hidden 3 :tied true)",
            decoders.tied_llama(3, 4, 2, 1, 3),
        ),
    }

# Our name and PyTorch's, tried on every edge.
POINTWISE = """
    abs abs; - neg; exp exp; expm1 expm1; log log; log1p log1p; log2 log2; log10 log10; sqrt sqrt
    rsqrt rsqrt; square square; sin sin; cos cos; tan tan; asin asin; acos acos; atan atan
    sinh sinh; cosh cosh; tanh tanh; erf erf; sigmoid sigmoid; floor floor; ceiling ceil
    round round; truncate trunc; sign sign; nan? isnan; infinite? isinf; finite? isfinite
    logical-not logical_not; relu F.relu; leaky-relu F.leaky_relu; elu F.elu; silu F.silu
    mish F.mish; softplus F.softplus; log-sigmoid F.logsigmoid; hard-sigmoid F.hardsigmoid
    hard-swish F.hardswish"""
BINARY = """
    + add; - sub; * mul; / div; pow pow; maximum maximum; minimum minimum; logaddexp logaddexp
    atan2 atan2; = eq; /= ne; < lt; <= le; > gt; >= ge; logical-and logical_and
    logical-or logical_or; logical-xor logical_xor"""
REDUCTIONS = """
    sum sum; mean mean; prod prod; max amax; min amin; argmax argmax; argmin argmin; any any
    all all; logsumexp logsumexp; norm linalg.vector_norm"""
ALONG_AN_AXIS = """
    softmax softmax; log-softmax log_softmax; cumsum cumsum"""
EQUATIONS = """
    ij,jk->ik a b; ij,jk a b; ij,ij a c; ij,ij->i a c; ij,kj->ki a c; ij->ji a; ij-> a; ii s
    ii->i s; iji->j t; i,j->ij u v; bij,bkj->bik t t; bij,ic->cbj t b; ij,jk,k,lj->li a b v c
    ...i,...i->... words u; ...ij,jk words b; b...->... t; ij,ij->j a one; i,ij,j u s u"""

OTHERS = """
(gelu edges :exact true) | F.gelu(edges)
(gelu edges) | F.gelu(edges, approximate="tanh")
(clip edges -1 1.5) | clamp(edges, -1, 1.5)
(clip a nil u) | clamp(a, None, u)
(lerp a c u) | lerp(a, c, u)
(floor (log2 (cumprod (+ 8192 (* 0 (stop-gradient v))) 0))) | arange(1.0, 5) * 13
(pow edges 3) | edges ** 3
(pow edges 0.5) | pow(edges, tensor(0.5))
(pow 2 a) | 2 ** a
(mod a 0.75) | remainder(a, 0.75)
(mod (stop-gradient left) (stop-gradient right)) | remainder(left, right).detach()
(mod a u) | remainder(a, u)
(mod (stop-gradient edges) (- infinity)) | remainder(edges.detach(), -INF)
(mod (tensor [1 -3e9 (pow 2.0 100)]) tenth) | tensor([1, -3e9, 2.0**100]) % TENTH
(floor-divide (tensor [1 -1 1e3 1e5]) tenth) | tensor([1, -1, 1e3, 1e5]) // TENTH
(floor-divide (tensor [-1.0 0 1]) infinity) | tensor([-1.0, 0, 1]) // INF
(mod whole -3) | remainder(whole, -3)
(floor-divide whole 3) | whole // 3
(floor-divide a 0.75) | floor(a / 0.75)
(where (> a 0) a u) | where(a > 0, a, u)
(* a (stop-gradient a)) | a * a.detach()
(cast a :i32) | a.int()
(glu words 1) | F.glu(words, 1)

(variance a -1) | var(a, -1, correction=0)
(variance t [0 -1] :correction 1 :keepdims true) | var(t, [0, -1], keepdim=True)
(std ties -1 :correction 1) | std(ties, -1)
(std one) | std(one, correction=0)
(norm ties -1 :p 1) | linalg.vector_norm(ties, 1, -1)
(norm a :p 3) | linalg.vector_norm(a, 3)
(norm ties 0 :p infinity) | linalg.vector_norm(ties, INF, 0)
(norm ties -1 :p 0) | linalg.vector_norm(ties, 0, -1)
(norm ties -1 :p 0.5) | linalg.vector_norm(ties, 0.5, -1)
(norm ties 0 :p (- infinity)) | linalg.vector_norm(ties, -INF, 0)
(norm (* 0 a)) | linalg.vector_norm(0 * a)
(sum t [0 -1]) | t.sum([0, -1])
(max ties) | ties.amax()
(min whole) | whole.amin()
(argmax ties) | ties.argmax()
(argmax ties :keepdims true) | ties.argmax(keepdim=True)
(argmin whole) | whole.argmin()
(cumprod ties -1) | ties.cumprod(-1)
(cumprod v 0) | v.cumprod(0)
(cumprod one 0) | one.cumprod(0)
(cumprod (stop-gradient wild) -1) | wild.detach().cumprod(-1)
(prod a) | a.prod()
(masked-mean a (> c 0)) | a[c > 0].mean()

(norm bytes -1) | linalg.vector_norm(bytes.double(), dim=-1)
(norm (* whole 100000)) | linalg.vector_norm(whole.double() * 100000)
(softmax bytes) | softmax(bytes.double(), -1)
(log-softmax bytes) | log_softmax(bytes.double(), -1)
(logsumexp bytes 0) | logsumexp(bytes, 0)
(logaddexp bytes (flip bytes 0)) | logaddexp(bytes.double(), bytes.flip(0).double())
(sinh (mod bytes 7)) | sinh(bytes % 7)
(cosh (mod bytes 7)) | cosh(bytes % 7)
(pairwise-distances bytes bytes) | cdist(bytes.double(), bytes.double())
(log-sigmoid bytes) | F.logsigmoid(bytes.double())
(hard-swish bytes) | F.hardswish(bytes.double())
(dot bytes bytes) | (bytes.int() * bytes).sum(-1)
(outer (at bytes 0) (at bytes 1)) | outer(bytes[0].int(), bytes[1].int())
(rms bytes) | rms(bytes.double())

(tabulate [3 2] (lambda (i j) (at a j (- i 1) :outside 2))) | F.pad(a, (1, -1), value=2).T
(sum-over [3] (lambda (k) (* (at u k) (at b k)))) | u @ b
(max-over [3 3] (lambda (i j) (at ties i j))) | ties.amax()
(second (scan (lambda (p x) [(* p x) (* p x)]) (ones [2]) a :axis -1)) | a.cumprod(-1)
(first (scan (lambda (p x) [(- x p) nil]) u s :reverse true)) | s[0] - s[1] + s[2] - u

(reshape t [-1 4]) | t.reshape(-1, 4)
(flatten t) | t.flatten(1)
(transpose t [-1 0 1]) | t.permute(-1, 0, 1)
(swap-axes t 0 -2) | t.swapaxes(0, -2)
(move-axis t -1 0) | t.movedim(-1, 0)
(expand-dims a -2) | a.unsqueeze(-2)
(squeeze one -1) | one.squeeze(-1)
(broadcast-to u [2 1 3]) | u.expand(2, 1, 3)
(slice b -1 1 -1) | b[:, 1:-1]
(slice b 1 0 :step 3) | b[:, ::3]
(pad a -1 1 2) | F.pad(a, (1, 2))
(pad a 0 1 0 :value (- infinity)) | F.pad(a, (0, 0, 1, 0), value=-INF)
(flip t -2) | t.flip(-2)
(roll b -1 -1) | b.roll(-1, -1)
(roll one 5) | one.roll(5, 0)
(tile a 2 -1) | a.tile(1, 2)
(repeat-interleave a 2 -1) | a.repeat_interleave(2, -1)
(concat [wild a s] -2) | cat([wild, a, s], -2)
(stack [a c] -1) | stack([a, c], -1)
(second (split b 2 -1)) | b.chunk(2, -1)[1]
(last (split b [1 3] 1)) | b.split([1, 3], 1)[-1]
(last (unstack t -2)) | t.unbind(-2)[-1]
(tril wild -1) | wild.tril(-1)
(triu t 1) | t.triu(1)
(diagonal t 0 1) | t.diagonal(0, 0, 1)

(gather b picks) | b[picks]
(gather t picks :axis -2) | t[:, picks]
(scatter-add s ids a) | s.index_add(0, ids, a)
(take-along-axis a picks -1) | a.gather(-1, picks)
(take-along-axis b (expand-dims ids -1) 0) | take_along_dim(b, ids[:, None], 0)
(one-hot picks 3) | F.one_hot(picks, 3).double()
(at t -1 1) | t[-1, 1]
(sort wild) | wild.sort(stable=True).values
(sort ties 0 :descending true) | ties.sort(dim=0, descending=True, stable=True).values
(argsort wild :descending true) | wild.argsort(descending=True, stable=True)
(argsort ties) | ties.argsort(stable=True)
(first (top-k v 2)) | v.topk(2).values
(second (top-k v 2)) | v.topk(2).indices

(matmul a b) | a @ b
(matmul u b) | u @ b
(matmul words u) | words @ u
(matmul a t) | a @ t
(matmul picks picks) | picks @ picks
(dot a u) | linalg.vecdot(a, u)
(outer u v) | outer(u, v)

(arange 4) | arange(4)
(arange 1 -1 -0.75) | arange(1, -1, -0.75)
(linspace -1 2 4) | linspace(-1, 2, 4)
(linspace 3 5 1) | linspace(3, 5, 1)
(eye 2 3) | eye(2, 3)
(iota [2 3]) | arange(6).reshape(2, 3)
(positions t -2) | arange(3).reshape(1, 3, 1)
(tensor [[1 2.5]]) | tensor([[1, 2.5]])
(full [2 1] -7 :dtype :i32) | full([2, 1], -7)
(zeros [1 2]) | zeros(1, 2)
(ones [2] :dtype :bool) | ones(2, dtype=bool)
(full-like a 2) | full_like(a, 2)
(zeros-like wild) | zeros_like(wild)
(ones-like ids) | ones_like(ids)

(cross-entropy a ids) | F.cross_entropy(a, ids)
(cross-entropy a ids :ignore 0) | F.cross_entropy(a, ids, ignore_index=0)
(nll-loss a ids) | F.nll_loss(a, ids)
(binary-cross-entropy (* 50 a) chances) | F.binary_cross_entropy_with_logits(50 * a, chances)
(binary-cross-entropy a chances :positive-weight 3) | weighted_binary(a, chances)
(kl-divergence a (stop-gradient chances)) | F.kl_div(a, chances.detach(), reduction="batchmean")
(mse-loss a c) | F.mse_loss(a, c)
(l1-loss ties s) | F.l1_loss(ties, s)
(huber-loss ties (transpose ties) :delta 1) | F.huber_loss(ties, ties.T)
(accuracy a ids) | (a.argmax(-1) == ids).double().mean()
(normalize a) | F.normalize(a, dim=-1)
(cosine-similarity a u) | F.cosine_similarity(a, u, -1)
(pairwise-distances a (concat [a s])) | cdist(a, cat([a, s]))

(dense words) | dense(words)
(project words s u) | F.linear(words, s, u)
(chain [tanh dense] a) | dense(a.tanh())
(with-decay a c 0.25 2) | a.add(c, alpha=0.25)
(table picks) | table(picks)
(rms words) | rms(words)
(centring words) | centring(words)
(centring ties) | centring(ties)
(norm1d s) | norm1d(s)
(norm1d t) | norm1d(t)
(norm2d images) | norm2d(images)
(conv images) | conv(images)
(convolve images kernels :groups 2) | F.conv2d(images, kernels, groups=2)
(max-pool (round images) 2 :padding 1) | F.max_pool2d(images.round(), 2, padding=1)
(max-pool images 2 :stride 1) | F.max_pool2d(images, 2, 1)
((max-pool2d 2) images) | F.max_pool2d(images, 2)
((avg-pool2d 2 :padding 1) images) | F.avg_pool2d(images, 2, padding=1)
((sequential centring relu dense) words) | dense(centring(words).relu())
(avg-pool images 2) | F.avg_pool2d(images, 2)
(memory words) | memory(words)[0]
(memory (slice words 1 0 1)) | memory(words[:, :1])[0]
(backwards words) | backwards(words.flip(1))[0].flip(1)
(stack (second (memory words :state (unstack (slice t 1 0 2))))) | cat(memory(words, halves(t))[1])
(gated words) | gated(words)[0]
(second (gated words :state (slice a 1 0 2))) | gated(words, a[None, :, :2])[1][0]
(attention heads heads (square heads) :causal true) | attend(heads, heads, heads**2)
(rotary heads) | rotary(heads)
(rotary (expand-dims tokens 2) :base 50) | rotary(tokens[:, :, None], 50)
(document-numbers picks 2) | (picks == 2).cumsum(-1)
(wide words) | wide(words)
(swished words) | swished(words)
(turning tokens) | turning(tokens)
(grouped tokens) | grouped(tokens)
(packed tokens) | packed(tokens)
(packed (slice tokens 1 0 1)) | packed(tokens[:, :1])
(split-heads tokens 2) | tokens.unflatten(-1, (2, -1))
(through-blocks [grouped] tokens (tensor [[1 0 1]]) 0) | apart(grouped, tokens, [1, 2])
(block words) | block(words)
(modern picks) | modern(picks)
(classic picks) | classic(picks)
(tied picks) | tied(picks)

((grad (lambda (x) (sum (* (softmax x) c)))) a) | slope((softmax(a, -1) * c).sum(), a)
((grad (lambda (x) (sum (sigmoid (matmul x b))))) a) | slope(sigmoid(a @ b).sum(), a)
(apply * ((value-and-grad logsumexp) u)) | u.logsumexp(0) * slope(u.logsumexp(0), u)
((grad (lambda (x) (sum (gated x)))) words) | slope(gated(words)[0].sum(), words)
((grad (lambda (x) (sum (sin (norm1d x))))) s) | slope(sin(norm1d(s)).sum(), s)
((grad (lambda (x) (sum (square (conv x))))) images) | slope((conv(images) ** 2).sum(), images)
"""


HELPERS = {
    "F": nn.functional,
    "INF": INF,
    "TENTH": TENTH,
    "attend": decoders.attend,
    "rotary": decoders.rotary,
    "apart": lambda layer, x, lengths: torch.cat([layer(run) for run in x.split(lengths, 1)], 1),
    "halves": lambda x: x[:, :2].split(1),
    "slope": lambda y, x: torch.autograd.grad(y, x, create_graph=True)[0],
    "weighted_binary": nn.BCEWithLogitsLoss(pos_weight=torch.tensor(3.0)),
}


def rows(table: str) -> list[list[str]]:
    return [row.split() for row in re.split("[;\n]", table) if row.strip()]


def cases() -> list[tuple[str, str]]:
    found = [(f"({ours} edges)", f"{theirs}(edges)") for ours, theirs in rows(POINTWISE)]
    for ours, theirs in rows(BINARY):
        found.append((f"({ours} left right)", f"{theirs}(left, right)"))
        found.append((f"({ours} a one)", f"{theirs}(a, one)"))
    for ours, theirs in rows(REDUCTIONS):
        found.append((f"({ours} ties -1)", f"{theirs}(ties, dim=-1)"))
        found.append((f"({ours} wild 1)", f"{theirs}(wild, dim=1)"))
        found.append((f"({ours} t -3 :keepdims true)", f"{theirs}(t, dim=-3, keepdim=True)"))
        found.append((f"({ours} one 0)", f"{theirs}(one, dim=0)"))
    for ours, theirs in rows(ALONG_AN_AXIS):
        for x, axis in [("ties", 0), ("wild", -1), ("t", -2), ("one", 1)]:
            found.append((f"({ours} {x} {axis})", f"{theirs}({x}, {axis})"))
    for equation, *names in rows(EQUATIONS):
        found.append(
            (
                f'(einsum "{equation}" {" ".join(names)})',
                f'einsum("{equation}", {", ".join(names)})',
            )
        )
    for line in filter(None, OTHERS.splitlines()):
        ours, theirs = line.split(" | ")
        found.append((ours, theirs))
    return found


def array(x: Any) -> str:
    """[dtype shape elements...]"""
    kind = ":f32" if x.is_floating_point() else ":bool" if x.dtype == torch.bool else ":i32"
    elements = " ".join(f"{element + 0:.7g}" for element in x.float().flatten().tolist())
    return f"[{kind} [{' '.join(map(str, x.shape))}] {elements}]"


def reach(layer: str, path: str) -> str:
    """Our expression for the parameter at a dotted path."""
    for step in path.split("."):
        layer = f"(nth {step} {layer})" if step.isdigit() else f"(part {layer} :{step})"
    return layer


def main() -> None:
    scope: dict[str, Any] = {**vars(torch), **HELPERS}
    variables: dict[str, dict[str, Any]] = {}  # for each name, its tensors by our expressions
    lines = ["; Written by record.py.", '(require "sexpgpu/nn")', '(require "sexpgpu/optim")']
    lines += ["(defvar inf infinity)", "(defvar -inf (- infinity))", f"(defvar tenth {TENTH})"]
    for name, values in INTEGERS.items():
        scope[name] = torch.tensor(values)
        lines.append(f"(defvar {name} (tensor {str(values).replace(',', '')}))")
    scope["bytes"] = torch.tensor(BYTES, dtype=torch.uint8)
    lines.append(f"(defvar bytes (tensor {str(BYTES).replace(',', '')} :dtype :u8))")
    for name, numbers in INPUTS.items():
        scope[name] = torch.as_tensor(numbers, dtype=torch.float64).requires_grad_()
        variables[name] = {name: scope[name]}
        lines.append(
            f"(defvar {name} (parameter (zeros [{' '.join(map(str, scope[name].shape))}])))"
        )
    for name, (ours, layer) in LAYERS.items():
        scope[name] = layer
        variables[name] = {}
        for part, weight in layer.named_parameters():
            # Large weights in a deep layer make terms that cancel, and f32 loses their digits.
            weight.data = floats(*weight.shape) / (4 if "." in part else 2)
            variables[name][reach(name, part.removesuffix("_l0"))] = weight
        lines.append(f"(defvar {name} {ours}) ; a layer")

    lines.append("(defvar inputs [")
    lines += [f"  [{ours} {array(x)}]" for own in variables.values() for ours, x in own.items()]
    lines += ["])", "(defvar cases ["]
    for ours, theirs in cases():
        result = eval(theirs, scope)
        lines.append(f"  ['{ours}\n   {array(result)}")
        named = [name for name in dict.fromkeys(re.findall(r"\w+", theirs)) if name in variables]
        used = {label: x for name in named for label, x in variables[name].items()}
        if result.requires_grad:
            weights = (1 + torch.arange(result.numel()) % 7 / 4).reshape(result.shape)
            gradients = torch.autograd.grad(
                result, list(used.values()), weights, materialize_grads=True
            )
            lines += [f"   '{label} {array(g)}" for label, g in zip(used, gradients)]
        lines[-1] += "]"
    lines.append("])")
    Path(__file__).with_name("cases.sx").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
