"""Judge a task's rows with one contender's final prompt; or, with only a folder and a part, compare all so far.

python -m benchmarks.strong.score WORK PART TASK CONTENDER JUDGE_MODEL
python -m benchmarks.strong.score WORK PART

A row's credit is 1 less its loss: accuracy, but for a score, where each point off costs a share. A failure earns 0.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr, ttest_1samp
from sklearn.metrics import cohen_kappa_score

from benchmarks.strong.judging import cases_of, judge_of, open_court, prompt_of, start_of
from benchmarks.strong.tasks import STARTS
from mootcourt.scales import scale_of


def judge_rows(work, part, task, contender, model):
    with open_court(work, task, model) as court:
        judge = judge_of(court, work, task, contender)
        (work / f"{task}-{contender}.prompt").write_text(prompt_of(judge))
        judged = court.label(work / f"{task}-{part}.jsonl", judge=judge, method="single")
    columns = [f"moot_{each.name}" for each in scale_of(judge).parts]
    marks = [[None if row["moot_error"] else str(row[name]) for name in columns] for row in _records(judged)]
    (work / f"{task}-{part}-{contender}.marks.json").write_text(json.dumps(marks))
    print(task, contender, judged.attrs["usage"])


def _records(frame):
    return frame.convert_dtypes().astype(object).where(frame.notna(), None).to_dict("records")


def difference(first, second):
    """In points, with a paired 95% interval."""
    gaps = 100 * (np.asarray(first, float) - np.asarray(second, float))
    low, high = ttest_1samp(gaps, 0).confidence_interval() if gaps.any() else (0, 0)
    return f"{gaps.mean():+.1f} ({low:+.1f} to {high:+.1f}) on {len(gaps)} rows"


def compare(work, part):
    credits = {}
    for task in STARTS:
        for file in sorted(work.glob(f"{task}-{part}-*.marks.json")):
            contender = file.name.removeprefix(f"{task}-{part}-").removesuffix(".marks.json")
            with open_court(work, task, "none") as court:
                start = start_of(court, task)
            cases, parts = cases_of(work / f"{task}-{part}.jsonl", start), scale_of(start).parts
            gold, given = [[each.gold(case) for each in parts] for case in cases], json.loads(file.read_text())
            credit = credits.setdefault(contender, {})[task] = [
                np.mean(
                    [
                        0 if mark is None else 1 - each.loss(right, mark)
                        for each, right, mark in zip(parts, *row, strict=True)
                    ]
                )
                for row in zip(gold, given, strict=True)
            ]
            prompt = (work / f"{task}-{contender}.prompt").read_text()
            figures = (
                _figure(each, [row[at] for row in gold], [row[at] for row in given]) for at, each in enumerate(parts)
            )
            print(
                f"{task:10}{contender:14}{np.mean(credit):7.1%}  {len(prompt.encode()):5} bytes  {', '.join(figures)}"
            )
    for ours in (name for name in credits if name.startswith("ours")):
        for other in sorted(credits.keys() - {ours}):
            if shared := sorted(credits[ours].keys() & credits[other].keys()):
                pooled = ([credit for task in shared for credit in credits[name][task]] for name in (ours, other))
                print(f"{ours} - {other} on {', '.join(shared)}: {difference(*pooled)}")


def _figure(question, gold, given):
    gold, given = zip(
        *((right, mark) for right, mark in zip(gold, given, strict=True) if mark is not None), strict=True
    )
    if question.height(question.choices[0]) is None:
        return f"{question.name} kappa {cohen_kappa_score(gold, given):.2f}"
    return f"{question.name} Spearman {spearmanr(np.array(gold, float), np.array(given, float)).statistic:.2f}"


if __name__ == "__main__":
    (judge_rows if sys.argv[3:] else compare)(Path(sys.argv[1]), *sys.argv[2:])
