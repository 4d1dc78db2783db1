"""From no labels to a tuned judge on BEGIN: draft, review 60 random rows with gold as the reviewer, and optimise.

python -m benchmarks.strong.cold_start DATA WORK JUDGE_MODEL WRITER_MODEL CHECKER_MODEL FIRST_GRADER SECOND_GRADER

The two graders judge the same 100 other rows, one with the draft and one with the tuned judge.
"""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import write_jsonl
from benchmarks.strong.judging import open_court
from benchmarks.strong.score import difference
from benchmarks.strong.tasks import PURPOSES, read_jsonl

TEXTS = ("prompt", "context", "response")


def main(data, work, judge, writer, checker, *graders):
    rows = read_jsonl(data / "begin/test.jsonl")
    random.Random(0).shuffle(rows)
    test, contexts = rows[:100], {row["context"] for row in rows[:100]}
    pool = [row for row in rows if row["context"] not in contexts]
    logs = write_jsonl(work / "cold-logs.jsonl", ({name: row[name] for name in TEXTS} for row in pool))
    reviewed = ({**{name: row[name] for name in TEXTS}, "review": row["label"]} for row in pool[:60])
    reviews = write_jsonl(work / "cold-reviews.jsonl", reviewed)
    named = {"name": "cold", "purpose": PURPOSES["begin"]}

    with open_court(work, "cold", judge) as court, ThreadPoolExecutor() as threads:

        def right(version, grader):
            judged = court.label(test, judge=version, method="single", model=grader)
            print(version, judged.attrs["accuracy"], judged.attrs["accuracy_interval"], judged.attrs["baselines"])
            return (judged.moot_verdict == "good") == judged.label

        print(court.draft(logs, **named | {"model": writer}).summary)
        drafted = threads.submit(right, "cold@1", graders[0])
        court.reviews.import_(reviews, reviewer="gold", judge="cold", random=True)
        roles = {"reflector": writer, "generator": writer, "checker": checker}
        tuned = court.optimize(logs, reviews=True, role_model=roles, **named)
        print(tuned["judge"], tuned["conclusion"], tuned["usage"])
        print("tuned - draft:", difference(right(tuned["judge"], graders[1]), drafted.result()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), *sys.argv[3:])
