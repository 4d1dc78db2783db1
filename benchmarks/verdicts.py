"""`court.judge`: CPU for one blocking verdict beside DSPy's `Predict`, and memory and open files over 100,000 calls.

python -m venv peers && peers/bin/pip install dspy
python -m benchmarks.verdicts --peers peers/bin/python
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT, made_up_rows, scripted_server, server_stats

WARM_UP, TIMED = 100, 1500
THREADS = 16


def ours(url, **options):
    from mootcourt import Court

    judge = Court(quiet=True, model="scripted", base_url=url).judge("helpfulness", method="single", **options)
    return lambda row: judge(**row).decision


def dspy(url, instructions, lean):
    from benchmarks.peers.dspy_setup import agents

    predict = agents(url, instructions, lean=lean)("prompt, response -> reason: str, verdict: {verdict}", "Judge.")
    return lambda row: predict(**row).verdict


CLIENTS = {
    "mootcourt": lambda url, instructions: ours(url),
    "mootcourt, storing nothing": lambda url, instructions: ours(url, keep_calls=0),
    "DSPy": lambda url, instructions: dspy(url, instructions, lean=False),
    "DSPy, lean": lambda url, instructions: dspy(url, instructions, lean=True),
}


def time_client(name, url, instructions):
    """In a process of its own. All of its threads count."""
    decide, rows = CLIENTS[name](url, instructions), list(made_up_rows(WARM_UP + TIMED))
    assert all(map(decide, rows[:WARM_UP]))
    started = time.process_time()
    assert all(map(decide, rows[WARM_UP:]))
    print((time.process_time() - started) / TIMED)


def cpu(arguments):
    from benchmarks.speed import INSTRUCTIONS

    seconds = {name: [] for name in CLIENTS if arguments.peers or "DSPy" not in name}
    with scripted_server() as url:
        for name in list(seconds) * arguments.repeats:
            python, before = arguments.peers if "DSPy" in name else sys.executable, server_stats(url)["requests"]
            command = [python, "-m", "benchmarks.verdicts", "--client", name, url, INSTRUCTIONS]
            with TemporaryDirectory() as folder:
                environment = {**os.environ, "PYTHONPATH": str(ROOT), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
                seconds[name].append(float(subprocess.check_output(command, cwd=folder, env=environment)))
            assert server_stats(url)["requests"] - before == WARM_UP + TIMED
    for name, repeats in seconds.items():
        print(f"{name}: {median(repeats) * 1000:.2f} ms CPU a verdict")


def growth(arguments):
    with scripted_server() as url, TemporaryDirectory() as folder, ThreadPoolExecutor(THREADS) as threads:
        os.chdir(folder)
        decide, rows = ours(url, keep_calls=arguments.keep_calls), made_up_rows(100_000)
        for thousands in range(1, 101):
            assert all(threads.map(decide, islice(rows, 1000)))
            if thousands in (10, 50, 100):
                peak, files = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, list(Path("/dev/fd").iterdir())
                stored = Path("moot.db").stat().st_size / 1e6
                print(f"{thousands},000 calls: {peak:.0f} MB, {len(files)} open files, a database of {stored:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cpu, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute(), help="the Python that has DSPy")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep-calls", type=int)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--client", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.client:
        time_client(*arguments.client)
    for name in () if arguments.client else arguments.only or parts:
        parts[name](arguments)
