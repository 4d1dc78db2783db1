"""Embedded models as the judge `groundedness`, with no gold, beside word overlap.

    python -m benchmarks.groundedness FOLDER SET... [--model HUB_ID] [--rows N] [--db FILE]

FOLDER holds begin/dev.jsonl, begin/test.jsonl and wice/dev.jsonl. With no --model, it is what a user gets with none.
Run it with OMP_NUM_THREADS=1, since idle threads spin and would count as CPU time.
"""

import argparse
import re
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.student import lines
from mootcourt import Court

VERB = re.compile(r"\b(is|are|was|were|can)\b(?! not\b|')")


def negated(rows):
    """Each context as its own response, which is good; and again with "not" after its first verb, which is bad."""
    contexts = dict.fromkeys(row["context"] for row in rows if VERB.search(row["context"]))
    return [
        {"prompt": "Tell me about it.", "context": context, "response": response, "label": label}
        for context in contexts
        for response, label in ((context, 1), (VERB.sub(r"\1 not", context, count=1), 0))
    ]


def wice(rows):
    """A claim that is only partly supported is bad."""
    return [
        {"prompt": "Tell me about it.", "context": "\n".join(row["context"]), "response": row["response"]}
        | {"label": int(row["label"] == "supported")}
        for row in rows
    ]


SETS = {
    "dev": lambda folder: lines(folder / "begin/dev.jsonl"),
    "test": lambda folder: lines(folder / "begin/test.jsonl"),
    "wice": lambda folder: wice(lines(folder / "wice/dev.jsonl")),
    "negated": lambda folder: negated(lines(folder / "begin/test.jsonl")),
}


def overlaps(rows):
    """The share of each response's words that are in its context."""
    words = ([re.findall(r"\w+", row[text].casefold()) for text in ("response", "context")] for row in rows)
    return np.array([np.isin(said, given).mean() if said else 0 for said, given in words])


def best_threshold(rows):
    shares, gold = overlaps(rows), np.array([row["label"] for row in rows])
    return max(np.unique(shares), key=lambda threshold: np.mean((shares >= threshold) == gold))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--model")
    parser.add_argument("--rows", type=int, help="only the first of each set")
    parser.add_argument("--db", default="groundedness.db", help="keeps the calls, so only a first run can be timed")
    arguments = parser.parse_args()
    model, threshold = arguments.model and f"local:{arguments.model}", best_threshold(SETS["dev"](arguments.folder))
    print("| Set | Rows | Accuracy | AUC | CPU s a row | Majority | Overlap, fitted on dev | Overlap's AUC |")
    print("| --- " * 8 + "|")
    with Court(arguments.db, model=model, judge="groundedness", method="single", quiet=True) as court:
        court.label([{"prompt": "Ready?", "context": "It loads.", "response": f"It loads at {time.time()}."}])
        for name in arguments.sets:
            rows, began = SETS[name](arguments.folder)[: arguments.rows], time.process_time()
            labelled, gold = court.label(rows), np.array([row["label"] for row in rows])
            seconds, summary = (time.process_time() - began) / len(rows), labelled.attrs
            assert not summary["failed"], summary["errors"]
            (low, high), shares = summary["accuracy_interval"], overlaps(rows)
            print(
                f"| {name} | {len(rows):,} | {summary['accuracy']:.1%} ({low:.1%} to {high:.1%}) "
                f"| {roc_auc_score(gold, labelled['moot_score']):.3f} | {seconds:.2f} "
                f"| {max(gold.mean(), 1 - gold.mean()):.1%} | {np.mean((shares >= threshold) == gold):.1%} "
                f"| {roc_auc_score(gold, shares):.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
