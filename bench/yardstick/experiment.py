"""Writes a workload as a sexpgpu experiment, with the peers' own weights and records."""

from __future__ import annotations

import json
from pathlib import Path

import models
from safetensors.numpy import save_file
from workloads import BETAS, CLIP, DECAY, EPS, Workload

CNN = """(sequential (conv2d 1 32 3 :padding 1) relu (max-pool2d 2)
              (conv2d 32 64 3 :padding 1) relu (max-pool2d 2)
              flatten (linear 3136 128) relu (linear 128 10))"""


def source(w: Workload, steps: int, precision: str) -> str:
    if w.is_text:
        layers = w.kind
        fields = f'(field :tokens :from "tokens" :dtype :i32 :shape [{w.context + 1}])'
        inputs = f"(slice (field batch :tokens) 1 0 {w.context})"
        targets = f"(slice (field batch :tokens) 1 1 {w.context + 1})"
        context = f" :context {w.context}" if w.kind == "gpt2" else ""
        model = (
            f"({w.kind} :vocab {w.vocab} :layers {w.layers} :dim {w.dim} :heads {w.heads}{context})"
        )
    else:
        layers = "sequential linear relu" + (
            " conv2d max-pool2d flatten" if w.kind == "cnn" else ""
        )
        fields = '(field :image :from "image" :dtype :u8 :shape [28 28]) (field :label :from "label" :dtype :i32 :shape [])'
        shape = "1 28 28" if w.kind == "cnn" else "784"
        inputs = f"(reshape (/ (cast (field batch :image) :f32) 255) [-1 {shape}])"
        targets = "(field batch :label)"
        mlp = f"(sequential (linear 784 {w.dim}) relu (linear {w.dim} {w.dim}) relu (linear {w.dim} 10))"
        model = CNN if w.kind == "cnn" else mlp
    is_adam = w.optimizer == "adamw"
    settings = (
        f" :betas [{BETAS[0]} {BETAS[1]}] :eps {EPS} :weight-decay {DECAY}" if is_adam else ""
    )
    clip = f" :clip-norm {CLIP}" if is_adam else ""
    return f"""(require "sexpgpu/nn" cross-entropy {layers})
(require "sexpgpu/optim" {w.optimizer})

(defvar train-loader
  (loader :sources [(files ["records.safetensors"])]
          :fields [{fields}]
          :batch-size {w.batch}))

(defun prepare (batch)
  (list :inputs {inputs}
        :targets {targets}))

(defvar model
  {model})

(defun objective (prediction targets) (cross-entropy prediction targets))

(defvar optimizer ({w.optimizer} :lr {w.lr}{settings}))

(defrun :steps {steps} :microbatches {w.microbatches} :precision :{precision} :seed 1{clip})
"""


def write(
    folder: Path, binary: str, w: Workload, steps: int, precision: str, device: str
) -> list[str]:
    """Lays the experiment out in `folder` and returns the command that runs it."""
    (folder / "run.sx").write_text(source(w, steps, precision))
    save_file(w.records(steps * w.microbatches * w.batch), folder / "records.safetensors")
    save_file(models.initial(w), folder / "initial.safetensors")
    flags = {
        "--device": device,
        "--weights": folder / "initial.safetensors",
        "--metrics": f"jsonl:{folder}/metrics.jsonl",
    }
    return [
        binary,
        "run",
        str(folder / "run.sx"),
        *(str(word) for flag in flags.items() for word in flag),
    ]


def metric(folder: Path, name: str) -> list[float]:
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [row[name] for row in rows if "train/loss" in row]
