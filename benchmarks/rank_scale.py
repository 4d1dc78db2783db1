"""Time and memory of `moot rank --verdicts` on simulated groups of 8.

python -m benchmarks.rank_scale [GROUPS ...]
"""

import random
import sys
import tempfile
from itertools import combinations
from pathlib import Path

from benchmarks.harness import MOOT, cost_of

SIZE = 8


def write_verdicts(path, groups):
    generator = random.Random(0)
    with path.open("w") as file:
        for group in range(groups):
            quality = [generator.gauss(0, 1) for _ in range(SIZE)]
            for one, other in combinations(range(SIZE), 2):
                winner = "first" if quality[one] - quality[other] > generator.gauss(0, 0.3) else "second"
                file.write(f'{{"group":{group},"first":"r{one}","second":"r{other}","winner":"{winner}"}}\n')


if __name__ == "__main__":
    print("| Groups | Verdicts | Seconds | CPU seconds | Peak MB |\n" + "| --- " * 5 + "|")
    for groups in map(int, sys.argv[1:] or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            write_verdicts(Path(folder, "verdicts.jsonl"), groups)
            cost = cost_of([*MOOT, "rank", "--verdicts", "verdicts.jsonl", "--out", "rewards.jsonl"], folder)
        seconds = f"{cost.seconds:.1f} | {cost.cpu_seconds:.1f}"
        print(f"| {groups:,} | {28 * groups:,} | {seconds} | {cost.peak_megabytes:.0f} |")
