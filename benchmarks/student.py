"""The student of `moot label --agreement`, with gold labels standing in for the judge.

    python -m benchmarks.student FOLDER [--seeds N] [--bargain PYTHON] [--scale]

FOLDER holds greetings/{labelled.jsonl,pairs_train.json}, begin/{dev,test}.jsonl and wice/dev.jsonl.
PYTHON is the interpreter of an environment that has `bargain`.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import numpy as np

from mootcourt.models.student.features import describe
from mootcourt.models.student.learner import learn
from mootcourt.models.student.schooling import Schooling
from mootcourt.records import Case
from mootcourt.stats.selective import RISK

AGREEMENT = 0.95
FIRST_SEED = 1000  # the student's constants were chosen with seeds below 1000, and without WiCE
PEER_SEEDS = 20
NOISY_JUDGES = {
    "random labels": lambda _, draw: draw < 0.5,
    "random labels, 6% bad": lambda _, draw: draw < 0.06,  # always saying good just breaks the promise
    "greetings, 4% of labels flipped": lambda labels, draw: labels ^ (draw < 0.04),  # so does the best student
}


def lines(*paths):
    return [json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines()]


def files(folder):
    """By name, each file's cases and labels."""
    greetings = lines(folder / "greetings/labelled.jsonl")
    begin = lines(folder / "begin/dev.jsonl", folder / "begin/test.jsonl")
    pairs = json.loads((folder / "greetings/pairs_train.json").read_text(encoding="utf-8"))
    wice = lines(folder / "wice/dev.jsonl")
    sides = ("chosen", "rejected")
    return {
        "greetings": ([Case(row["query"], row["response"]) for row in greetings], [row["label"] for row in greetings]),
        "BEGIN": (
            [Case(row["prompt"], row["response"], context=row["context"]) for row in begin],
            [row["label"] for row in begin],
        ),
        "greetings pairs": (
            [Case(row["conversations"][0]["value"], row[side]["value"]) for row in pairs for side in sides],
            [1, 0] * len(pairs),
        ),
        "WiCE": (
            [Case("", row["response"], context="\n".join(row["context"])) for row in wice],
            [int(row["label"] == "supported") for row in wice],
        ),
    }


def ours(features, labels, seed):
    """The calls, and the output's mistakes."""
    schooling, calls = Schooling(features, AGREEMENT, seed), 0
    while schooling.wanted:
        calls += len(schooling.wanted)
        schooling.hear([labels[row] for row in schooling.wanted])
    return calls, sum(guess != labels[row] for row, (guess, _) in schooling.guesses().items())


def bargain(python, features, labels, taught, seeds):
    """The same for each seed, with our learner taught on random rows. Those count as calls, and as agreeing."""
    trials = {"labels": [], "guesses": [], "chances": []}
    for seed in seeds:
        shown, rest = np.split(np.random.default_rng(seed).permutation(len(labels)), [taught])
        guesses = learn(features, shown, labels[shown], np.ones(taught, bool))
        for kept, values in zip(trials.values(), (labels, guesses.best(), guesses.chances.max(1)), strict=True):
            kept.append(values[rest])
    with tempfile.TemporaryDirectory() as folder:
        target = 1 - (1 - AGREEMENT) * len(labels) / (len(labels) - taught)
        np.savez(path := Path(folder, "trials.npz"), target=target, risk=RISK, **trials)
        printed = subprocess.check_output([python, "-I", Path(__file__).parent / "peers/with_bargain.py", path])
    return [(taught + calls, wrong) for calls, wrong in map(json.loads, printed.splitlines())]


def report(name, rows, outcomes):
    calls, wrong = np.array(outcomes).T / rows
    low, high = np.quantile(calls, [0.1, 0.9])
    broken = int(np.sum(wrong > 1 - AGREEMENT + 1e-9))
    cells = [name, f"{calls.mean():.1%}", f"{low:.0%} to {high:.0%}", f"{1 - wrong.mean():.1%}"]
    print("|", " | ".join(cells), f"| {broken} of {len(calls)} |", flush=True)


def at_scale(folder, rows):
    """Simulated: each row joins halves of two real responses with one label."""
    (cases, labels), chance = files(folder)["greetings pairs"], Random(0)
    firsts = chance.choices(range(len(cases)), k=rows)
    seconds = [chance.randrange(first % 2, len(cases), 2) for first in firsts]
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    halves = ((cases[first].response, cases[second].response) for first, second in zip(firsts, seconds, strict=True))
    joined = (Case("", one[: len(one) // 2] + other[len(other) // 2 :]) for one, other in halves)
    calls, wrong = ours(describe(joined), [labels[first] for first in firsts], FIRST_SEED)
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return f"| {rows:,} | {time.process_time() - began:.1f} | {megabytes:.0f} | {calls:,} | {1 - wrong / rows:.1%} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--bargain", metavar="PYTHON")
    parser.add_argument("--scale", action="store_true", help="measure time and memory instead")
    arguments = parser.parse_args()
    if arguments.scale:
        print("| Rows | CPU seconds | Added MB | Calls | Agreement |\n" + "| --- " * 5 + "|")
        for rows in (10_000, 30_000, 100_000):
            with ProcessPoolExecutor(1) as process:
                print(process.submit(at_scale, arguments.folder, rows).result(), flush=True)
        return
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    print("| File | Calls | In 8 of 10 seeds | Agreement | Seeds below the promise |\n" + "| --- " * 5 + "|")
    for name, (cases, labels) in files(arguments.folder).items():
        features, rows = describe(cases), len(cases)
        report(name, rows, [ours(features, labels, seed) for seed in seeds])
        if name == "greetings":
            for title, noisy in NOISY_JUDGES.items():
                draws = ((seed, np.random.default_rng([seed, 1]).random(rows)) for seed in seeds)
                report(title, rows, [ours(features, noisy(labels, draw).tolist(), seed) for seed, draw in draws])
        for taught in ((50, 100, 200) if rows < 5000 else (200, 400, 800)) if arguments.bargain else ():
            outcomes = bargain(arguments.bargain, features, np.array(labels), taught, seeds[:PEER_SEEDS])
            report(f"{name}: BARGAIN, taught on {taught}", rows, outcomes)


if __name__ == "__main__":
    main()
