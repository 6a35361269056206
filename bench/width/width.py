"""Times each command, encoding, optimizer and layer at a usual size and at ten times that.

Each line gives both times, their ratio, and how many times as long the peer takes at each size.
"""

import argparse
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import commands
import layers

SCALES = (1, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'layer/conv*' or plot")
    patterns = parser.parse_args().patterns
    cases = {
        name: case
        for name, case in (commands.CASES | layers.CASES).items()
        if any(fnmatch(name, pattern) for pattern in patterns)
    }
    if not cases:
        parser.error(f"no case matches; they are {' '.join(commands.CASES | layers.CASES)}")
    print(f"{'':30}{'ms':>10}{'at 10x':>10}{'growth':>8}{'peer/ours':>11}{'at 10x':>8}")
    for name, case in cases.items():
        results = []
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as folder:
                results.append(case(Path(folder), scale))
        (usual, _), (large, _) = results
        ratios = "".join(f"{peer / ours:8.2f}" for ours, peer in results if peer)
        times = f"{1e3 * usual:10.2f}{1e3 * large:10.2f}{large / usual:8.1f}"
        print(f"{name:30}{times}   {ratios}", flush=True)


if __name__ == "__main__":
    main()
