"""Compares published models with transformers: loss, greedy text, and an export after a step.

Usage: python3 tests/optional/published.py [MODEL...]

Needs PyTorch and transformers, which fetches the models: 550 MB and 270 MB.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModelForCausalLM, AutoTokenizer

HERE = Path(__file__).resolve().parent
SEXPGPU = HERE.parents[1] / "build/bin/sexpgpu"
MODELS = {
    "openai-community/gpt2": "(gpt2 :vocab 50257 :layers 12 :dim 768 :heads 12 :context 1024)",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "(llama :vocab 49152 :layers 30 :dim 576 :heads 9"
    " :kv-heads 3 :hidden 1536 :tied true :base 100000 :context 8192)",
}
PASSAGE = (
    "The lighthouse stood at the end of a long spit of shingle, and the keeper walked out to it"
    " each evening before the tide came in. He trimmed the lamp, wound the clockwork that turned"
    " the lens, and wrote the weather in a book that nobody else had ever read. In winter the sea"
    " sometimes cut him off for days, and then he lived on biscuits and tea, and counted ships."
)
PROMPTS = ["Hello, my name is", PASSAGE]
NEW_TOKENS = 60


def report(what: str, passed: bool, detail: str) -> bool:
    print(f"{'ok' if passed else 'FAILED'}: {what}: {detail}", flush=True)
    return passed


def copy_vocabulary(folder: Path, to: Path) -> None:
    """SmolLM2's lacks some bytes. No text here has them, but `gpt2-tokenizer` needs them all."""
    ids = json.loads((folder / "vocab.json").read_text())
    for byte in sorted(ByteLevel.alphabet()):
        ids.setdefault(byte, len(ids))
    (to / "vocab.json").write_text(json.dumps(ids))
    shutil.copy(folder / "merges.txt", to)


def check(name: str, scratch: Path) -> list[bool]:
    folder = Path(snapshot_download(name, allow_patterns=["model.safetensors", "*.json", "*.txt"]))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(PASSAGE, return_tensors="pt").input_ids
    (scratch / "passage.txt").write_text(PASSAGE)
    copy_vocabulary(folder, scratch)
    settings = {
        "folder": scratch,
        "text": scratch / "passage.txt",
        "size": ids.shape[1],
        "model": MODELS[name],
    }

    def sexpgpu(command: str, weights: Path, *flags: str | Path) -> str:
        line: list[str | Path] = [SEXPGPU, command, HERE / "published.sx", *flags]
        line += ["--weights", weights / "model.safetensors"]
        line += [f"--set={key}={value}" for key, value in settings.items()]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout

    def same_loss(what: str, weights: Path, model: Any) -> bool:
        ours = float(sexpgpu("test", weights).split()[1])
        theirs = model(ids, labels=ids).loss.item()
        return report(f"{name}, {what}", abs(ours - theirs) < 1e-4, f"{ours} against {theirs:.6f}")

    def same_text(prompt: str, model: Any) -> bool:
        flags = ["--prompt", prompt, "--temperature", "0", "--tokens", str(NEW_TOKENS)]
        ours = sexpgpu("sample", folder, *flags).removesuffix("\n")
        tokens = model.generate(
            **tokenizer(prompt, return_tensors="pt"),
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            eos_token_id=tokenizer.convert_tokens_to_ids("<|endoftext|>"),
        )
        theirs = tokenizer.decode(tokens[0]).removesuffix("<|endoftext|>")
        return report(f"{name}, greedy text", ours == theirs, repr(ours[len(prompt) :][:50]))

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    results = [same_loss("loss", folder, model), *(same_text(it, model) for it in PROMPTS)]

    sexpgpu("run", folder, "--out", scratch / "run")
    sexpgpu("export", scratch / "run", "-o", scratch / "export")
    model, faults = AutoModelForCausalLM.from_pretrained(
        scratch / "export", output_loading_info=True
    )
    results.append(report(f"{name}, export loads", not any(faults.values()), str(faults)))
    return [*results, same_loss("loss of the export", scratch / "run", model)]


def main() -> int:
    torch.set_grad_enabled(False)
    results = []
    for name in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            results += check(name, Path(scratch))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
