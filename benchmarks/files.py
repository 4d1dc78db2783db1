"""CPU time and peak memory of reading and writing tables, with no model or database.

python -m benchmarks.files
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from mootcourt.data.cases import load_cases
from mootcourt.data.write import write_rows
from mootcourt.specs.columns import ColumnSpec

FORMATS = ("jsonl", "csv", "parquet")
SIZES = (10_000, 100_000)


def generated_rows(count: int) -> Iterator[dict[str, object]]:
    """Distinct rows of about 700 characters."""
    draw = random.Random(0)
    text = " ".join("".join(draw.choices("abcdefghijklmnop,é", k=draw.randint(2, 9))) for _ in range(50_000))
    for index in range(count):
        start = draw.randrange(len(text) - 700)
        prompt, response = text[start : start + 150], text[start + 150 : start + 700]
        yield {"id": index, "prompt": f"{index} {prompt}", "response": response, "label": index % 2}


def measure(path: Path) -> None:
    """Runs in a process of its own, so that the peak is this file's."""
    folder = tempfile.TemporaryDirectory()
    out = Path(folder.name, path.name)
    copy(path, out, ColumnSpec(limit=10))  # imports are not a cost for each row
    rows, reading, writing = copy(path, out, ColumnSpec())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    print(f"| {path.suffix[1:]} | {rows:,} | {reading / rows * 1e6:.0f} | {writing / rows * 1e6:.0f} | {peak:.0f} |")


def copy(path: Path, out: Path, spec: ColumnSpec) -> tuple[int, float, float]:
    start = time.process_time()
    table = load_cases(path, spec).table
    loaded = time.process_time()
    labelled = (row | {"moot_verdict": "good", "moot_score": 0.5} for row in table.rows())
    write_rows(out, [*table.columns, "moot_verdict", "moot_score"], labelled, like=table)
    return len(table), loaded - start, time.process_time() - loaded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--make", nargs=2, metavar=("FILE", "ROWS"), help="only generate a file")
    parser.add_argument("--measure", type=Path, metavar="FILE", help="only measure this file")
    arguments = parser.parse_args()
    if arguments.make:
        write_rows(arguments.make[0], ["id", "prompt", "response", "label"], generated_rows(int(arguments.make[1])))
    elif arguments.measure:
        measure(arguments.measure)
    else:
        print("| Format | Rows | Read and check, µs a row | Write, µs a row | Peak memory, MB |", flush=True)
        print("| --- | ---: | ---: | ---: | ---: |", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for suffix in FORMATS:
                for size in SIZES:
                    path = f"{folder}/in.{suffix}"
                    for step in (["--make", path, str(size)], ["--measure", path]):
                        subprocess.run([sys.executable, "-m", "benchmarks.files", *step], check=True)


if __name__ == "__main__":
    main()
