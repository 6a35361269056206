"""Measures how fast `sexpgpu run` writes a checkpoint, against a plain write of the same bytes.

Usage: python3 bench/checkpoint/speed.py [FOLDER]

FOLDER, the temporary folder by default, is on the disk to measure. It needs 4 GB free.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
SEXPGPU = ROOT / "build/bin/sexpgpu"
ROUNDS = 5

# GPT-2 124M's blocks under AdamW, on the quickstart's small batches.
EDITS = {
    ":layers 2 :dim 32 :heads 2": ":layers 12 :dim 768 :heads 12",
    "sgd :lr 0.5": "sgd :lr 1e-4",
    "sgd": "adamw",
    ":seed 1": ":seed 1 :checkpoint-every 2",
}


def checkpoint_seconds(folder: Path) -> float:
    """What a checkpoint adds to the step after it, deleting the oldest included."""
    shutil.copytree(ROOT / "examples/data", folder / "data")
    text = (ROOT / "examples/minimal.sx").read_text()
    for old, new in EDITS.items():
        text = text.replace(old, new)
    (folder / "e.sx").write_text(text)
    command = [str(SEXPGPU), "run", "e.sx", "--out", "out", "--steps", str(2 * ROUNDS + 1)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    lines = (folder / "out/metrics.jsonl").read_text().splitlines()
    ends: list[float] = [json.loads(line)["time/elapsed-s"] for line in lines]
    steps = [end - start for start, end in zip(ends, ends[1:])]
    return median(steps[1::2]) - median(steps[0::2])


def plain_seconds(path: Path, data: bytes) -> float:
    start = time.perf_counter()
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    path.unlink()
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if len(sys.argv) > 1 else None) as name:
        folder = Path(name)
        ours = checkpoint_seconds(folder)
        data = max(folder.glob("out/checkpoint-*")).read_bytes()
        plain = median(plain_seconds(folder / "plain", data) for _ in range(ROUNDS))
    for label, seconds in {"checkpoint": ours, "write, sync and delete": plain}.items():
        print(f"{label:24}{len(data) / 1e9:5.2f} GB{seconds:7.2f} s")


if __name__ == "__main__":
    main()
