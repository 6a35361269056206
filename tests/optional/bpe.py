"""Checks that a loader gives the ids of transformers' GPT-2 tokenizer.

Usage: python3 tests/optional/bpe.py [TEXT_FILE...]

Needs transformers, which fetches openai-community/gpt2's vocabulary. Besides the files given, such
as examples/data/tinyshakespeare.txt, it checks other scripts and seeded random text.
"""

import json
import random
import subprocess
import sys
import tempfile
import unicodedata
from array import array
from pathlib import Path

from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

HERE = Path(__file__).resolve().parent
SEXPGPU = HERE.parents[1] / "build/bin/sexpgpu"
MODEL = "openai-community/gpt2"

SCRIPTS = """indivisible
Ça coûte 12,50 €, naïve Zoë's cafe\u0301. Straße, İstanbul, Tiếng Việt: I'LL say we'll, they've.
Привет, мир! Γειά σου κόσμε. שלום עולם. مرحبا بالعالم ١٢٣. नमस्ते दुनिया। สวัสดีชาวโลก
你好，世界。\u3000こんにちは世界、안녕하세요 ½ Ⅷ x² 😀👍🏽 👩\u200d👩\u200d👧 🇩🇪 𝔘𝔫𝔦
tabs\t\tand   spaces \u00a0\u2028\u0085\u180e\x1c\x00  \n\n <|endoftext|>end<|endoftext  """


def random_text() -> str:
    """Any assigned character, among those that decide where words end."""
    generator = random.Random(0)
    characters = [chr(code) for code in range(0x110000) if code != ord("\r")]
    assigned = [it for it in characters if unicodedata.category(it) not in ("Cn", "Co", "Cs")]
    spaces = [it for it in assigned if it.isspace()]
    common = [" ", " ", "\n", "'", "'s", "'ll", "a", "the", "7", ".", "<|endoftext|>"]
    pools = [assigned, spaces, common, common]
    return "".join(generator.choice(generator.choice(pools)) for _ in range(1_000_000))


def differences(text: str, ids: list[int]) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "text.txt").write_bytes(text.encode())
        (folder / "reference").write_bytes(array("I", ids).tobytes())
        settings = {
            "text": folder / "text.txt",
            "reference": folder / "reference",
            "ids": hf_hub_download(MODEL, "vocab.json"),
            "merges": hf_hub_download(MODEL, "merges.txt"),
        }
        command = [str(SEXPGPU), "run", str(HERE / "bpe.sx"), "--out", str(folder / "run")]
        command += [f"--set={key}={value}" for key, value in settings.items()]
        ended = subprocess.run(command, capture_output=True, text=True)
        if ended.returncode != 0:
            raise SystemExit(ended.stderr)
        last = (folder / "run/metrics.jsonl").read_text().splitlines()[-1]
        return float(json.loads(last)["eval/differences"])


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    if differences("indivisible", [521, 452, 12844]) == 0:
        raise SystemExit("a wrong id went unnoticed")
    texts = {"other scripts": SCRIPTS, "random text": random_text()}
    texts |= {path: Path(path).read_text("utf-8-sig") for path in sys.argv[1:]}
    for name, text in texts.items():
        ids = tokenizer.encode(text, verbose=False)
        if share := differences(text, ids):
            raise SystemExit(f"{name}: {share:.4%} of the ids differ")
        print(f"{name}: all {len(ids)} ids are the same")


if __name__ == "__main__":
    main()
