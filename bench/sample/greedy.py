"""Times greedy sampling of GPT-2 124M in f32, beside transformers' `generate`.

Usage: python3 bench/sample/greedy.py [TOKENS]

Needs PyTorch and transformers, which fetches openai-community/gpt2. Each side's figure is its best
round, from the prompt to the last token, without loading the weights.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
PROMPT = "The lighthouse stood at the end of"
ROUNDS = 3


def ours(folder: str, tokens: int) -> tuple[str, float]:
    line: list[str | Path] = [ROOT / "build/bin/sexpgpu", "sample"]
    line += [ROOT / "tests/optional/published.sx", "--set", f"folder={folder}"]
    line += ["--weights", f"{folder}/model.safetensors", "--prompt", PROMPT]
    line += ["--temperature", "0", "--tokens", str(tokens)]
    ended = subprocess.run(line, check=True, capture_output=True, text=True)
    return ended.stdout.removesuffix("\n"), float(re.findall(r"in (\S+) s", ended.stderr)[0])


def main() -> None:
    tokens = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    folder = snapshot_download(
        "openai-community/gpt2", allow_patterns=["model.safetensors", "*.json", "*.txt"]
    )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder)
    prompt = tokenizer(PROMPT, return_tensors="pt")

    seconds: dict[str, list[float]] = {"sexpgpu": [], "transformers": []}
    for _ in range(ROUNDS):
        text, taken = ours(folder, tokens)
        seconds["sexpgpu"].append(taken)
        start = time.perf_counter()
        ids = model.generate(**prompt, max_new_tokens=tokens, do_sample=False)[0]
        seconds["transformers"].append(time.perf_counter() - start)
        if tokenizer.decode(ids) != text:
            sys.exit("the two texts differ")

    for name, rounds in seconds.items():
        print(f"{name:12} {tokens / min(rounds):6.1f} tokens/s")
    print(f"ratio        {min(seconds['transformers']) / min(seconds['sexpgpu']):6.2f}")


if __name__ == "__main__":
    main()
