"""Single, debate and the default on the same rows, with calls and tokens. They share their first rulings.

python -m benchmarks.strong.debate WORK PART JUDGE_MODEL ADVOCATE_MODEL REFLECT_MODEL [--methods ...] [--tasks ...]

The last two names may hold {task}, to give each task a model of its own.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.strong.debate_variants import VARIANTS
from benchmarks.strong.judging import open_court
from benchmarks.strong.score import difference
from benchmarks.strong.tasks import UNTUNED
from mootcourt.jobs.judging.plan import find_judge


def judged(options, task):
    advocate, reflect = (name.format(task=task) for name in (options.advocate, options.reflect))
    roles = {"positive": advocate, "negative": advocate, "reflect": reflect}
    frames = []
    with open_court(options.work, task, options.judge) as court:
        variant = VARIANTS[options.variant](options, find_judge(court.aio.workspace.store, UNTUNED[task]))
        for method in options.methods:
            settings = {} if method == "single" else {"role_model": roles, **variant}
            frame = court.label(
                options.work / f"{task}-{options.part}.jsonl", judge=UNTUNED[task], method=method, **settings
            )
            said = [court.runs.transcript(frame.attrs["run"], at + 1)["verdict"] for at in range(len(frame))]
            columns = {
                "right": frame.moot_verdict == frame.label,
                "failed": frame.moot_error.notna(),
                "calls": [len(verdict.answers) for verdict in said],
                "tokens": [sum(answer.tokens for answer in verdict.answers) for verdict in said],
                "unsure": [verdict.details.get("stage") == "debate" for verdict in said],
            }
            frames.append(pd.DataFrame(columns).assign(task=task, method=method))
    return pd.concat(frames)


def main(options):
    with ThreadPoolExecutor() as pool:
        rows = pd.concat(pool.map(lambda task: judged(options, task), options.tasks))
    for by in (["task", "method"], "method"):
        print(
            rows.groupby(by, sort=False)
            .agg({"right": "mean", "failed": "sum", "calls": "sum", "tokens": "sum"})
            .round(3)
        )
    right = {method: rows[rows.method == method].right.to_numpy() for method in options.methods}
    unsure = rows[rows.method == "auto"].unsure.to_numpy()
    for other in right.keys() - {"auto"}:
        print(f"auto - {other}: {difference(right['auto'], right[other])}")
    before, after = right["single"][unsure], right["auto"][unsure]
    print(
        f"{unsure.sum()} unsure rows hold {(~before).sum()} of {(~right['single']).sum()} errors; "
        f"the debate fixes {(after & ~before).sum()} and breaks {(before & ~after).sum()}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    for name in ("part", "judge", "advocate", "reflect"):
        parser.add_argument(name)
    parser.add_argument("--methods", nargs="+", default=["single", "auto", "debate"])
    parser.add_argument("--tasks", nargs="+", default=["begin", "greetings", "wice", "llmbar"])
    parser.add_argument("--variant", choices=VARIANTS, default="default")
    main(parser.parse_args())
