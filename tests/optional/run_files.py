"""Checks that other programs' own readers read what a resumed run writes.

Usage: python3 tests/optional/run_files.py

Needs tensorboard and safetensors.
"""

import csv
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

ROOT = Path(__file__).resolve().parents[2]
SEXPGPU = ROOT / "build/bin/sexpgpu"

Curves = dict[str, list[tuple[int, float]]]


def train(folder: Path) -> None:
    shutil.copytree(ROOT / "examples/data", folder / "data")
    text = (ROOT / "examples/minimal.sx").read_text().replace(":seed 1", ":seed 1 :eval-every 50")
    (folder / "e.sx").write_text(text + "(defvar eval-loader train-loader)")
    command = [str(SEXPGPU), "run", "e.sx", "--out", "out", "--extend"]
    command += ["--metrics", "tensorboard:events", "--metrics", "csv:m.csv"]
    for steps in ("75", "200"):
        subprocess.run([*command, "--steps", steps], cwd=folder, check=True)
    subprocess.run([SEXPGPU, "plot", "out", "-o", "plot.svg"], cwd=folder, check=True)


def curves(rows: list[dict[str, str]]) -> Curves:
    found: Curves = {}
    for row in rows:
        for name, value in row.items():
            if name != "step" and value != "":
                found.setdefault(name, []).append((int(row["step"]), float(value)))
    return found


def check(folder: Path) -> None:
    lines = (folder / "out/metrics.jsonl").read_text().splitlines()
    expected = curves([json.loads(line) for line in lines])
    assert [step for step, _ in expected["train/loss"]] == list(range(1, 201))
    assert [step for step, _ in expected["eval/loss"]] == [50, 100, 150, 200]

    events = EventAccumulator(str(folder / "events")).Reload()
    assert sorted(events.Tags()["scalars"]) == sorted(expected)
    for name, points in expected.items():
        rounded = [(step, float(np.float32(value))) for step, value in points]
        assert [(it.step, it.value) for it in events.Scalars(name)] == rounded, name

    with (folder / "m.csv").open(newline="") as file:
        assert curves(list(csv.DictReader(file))) == expected

    checkpoint = load_file(folder / "out/checkpoint-00000200.safetensors")
    for name, weights in load_file(folder / "out/model.safetensors").items():
        assert np.array_equal(checkpoint[name], weights), name

    assert "eval/loss" in ElementTree.parse(folder / "plot.svg").getroot().itertext()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder))
        check(Path(folder))
    print("ok: events, CSV, checkpoint and plot")


if __name__ == "__main__":
    main()
