"""Each job that calls a model, from the command line and from Python, on small, large and awkward inputs."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import MOOT, cost_of, made_up_rows, scripted_server, server_stats, write_jsonl

IN_PYTHON = """
import json, sys, pandas
from mootcourt import Court
method, file, options = json.loads(sys.argv[1])
getattr(Court(quiet=True), method)(pandas.read_json(file, lines=True), **options)
"""


def labelled(count, words):
    """Four responses to each prompt."""
    prompts = [row["prompt"] for row in made_up_rows(count // 4 + 1, seed=2)]
    for at, row in enumerate(made_up_rows(count, words=words)):
        yield {**row, "prompt": prompts[at // 4], "label": at * 7 // 3 % 2}


def jobs(exemplars):
    """(what, command, rows, words in a response, options)"""
    yield "label", "label", 1500, 80, {}
    yield "label, 60 kB rows", "label", 200, 10_000, {}
    yield "label, 100,000 exemplars", "label", 1000, 80, {"exemplars": str(exemplars)}
    yield "eval", "eval", 3000, 80, {}
    yield "methods", "methods", 300, 80, {}
    yield "audit", "audit", 10_000, 80, {}
    yield "optimize", "optimize", 10_000, 80, {"name": "tuned", "rounds": 3}
    yield "rank", "rank", 2000, 80, {}
    yield "pairs", "pairs", 1000, 80, {}


def measure(url, name, count, words, options, *, in_python):
    with TemporaryDirectory() as folder:
        Path(folder, "moot.toml").write_text(f'model = "scripted"\nbase_url = "{url}"\n')
        file = str(write_jsonl(Path(folder, "rows.jsonl"), labelled(count, words)))
        flags = [f"--{option}={value}" for option, value in options.items()]
        command = [*MOOT, name, file, *flags, *(["--out=out.jsonl"] if name in ("label", "rank", "pairs") else [])]
        if in_python:
            command = [sys.executable, "-c", IN_PYTHON, json.dumps([name.replace("eval", "evaluate"), file, options])]
        before, cost = server_stats(url)["requests"], cost_of(command, folder)
        return cost, server_stats(url)["requests"] - before


if __name__ == "__main__":
    print("| Job | CPU s for 60 rows | Rows | Calls | CPU s | Peak MB | CPU s from Python |")
    with scripted_server() as url, TemporaryDirectory() as shared:
        many = write_jsonl(Path(shared, "exemplars.jsonl"), made_up_rows(100_000, seed=1))
        for what, name, count, words, options in jobs(many):
            small, _ = measure(url, name, 60, words, options, in_python=False)
            large, calls = measure(url, name, count, words, options, in_python=False)
            python, _ = measure(url, name, count, words, options, in_python=True)
            print(
                f"| {what} | {small.cpu_seconds:.1f} | {count:,} | {calls:,} | {large.cpu_seconds:.1f} "
                f"| {large.peak_megabytes:.0f} | {python.cpu_seconds:.1f} |"
            )
