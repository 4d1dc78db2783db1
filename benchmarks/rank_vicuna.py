"""Rewards against people's preferences, from real judges' recorded verdicts on the Vicuna questions.

python -m benchmarks.rank_vicuna FOLDER    # holds verdicts_5.jsonl, verdicts_8.jsonl and human.jsonl
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from mootcourt import Court
from mootcourt.ranking.gold import agreement
from mootcourt.ranking.group import rank_comparisons
from mootcourt.ranking.schedules import SCHEDULES
from mootcourt.stats.intervals import mean

COMPARED = [
    ("all-pairs", "dgr"),
    ("sparse", "bradley-terry-sides"),
    ("sparse", "bradley-terry"),
    ("sparse", "dgr"),
    ("both-orders", "dgr"),
]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def shown(summary, name):
    if summary.get(name) is None:
        return "none"
    low, high = summary[f"{name}_interval"]
    return f"{100 * summary[name]:.1f} ({100 * low:.0f}-{100 * high:.0f})"


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def by_judge(court, files, people, keep):
    return {
        f"{judge}, G={size}": summary
        for size, rows in files.items()
        for judge, summary in court.perform("rank", verdicts=list(filter(keep, rows)), preferences=people)[
            "judges"
        ].items()
    }


def reward_tables(files, people):
    with tempfile.TemporaryDirectory() as folder, Court(Path(folder, "moot.db"), quiet=True) as court:
        once = by_judge(court, files, people, lambda row: row["first"] < row["second"])
        twice = by_judge(court, files, people, lambda row: True)
    header = ["Judge", "Cyclic, one order", "Cyclic, both", "Order disagreement", "Dropped wrong", "Kept wrong"]
    rows = [
        [judge, one["cyclic_groups"], both["cyclic_groups"], shown(both, "order_disagreement")]
        + [shown(one["gold"], name) for name in ("dropped_wrong", "kept_wrong")]
        for (judge, one), both in zip(once.items(), twice.values(), strict=True)
    ]
    table(header, rows)
    for title, judges in (("One order", once), ("Both orders", twice)):
        golds = [summary["gold"]["rewards"] for summary in judges.values()]
        table([title, *judges], [[name, *(shown(gold[name], "agreement") for gold in golds)] for name in golds[0]])


def play(schedule, names, verdicts):
    """The schedule asks, and the judge's recorded verdict for that very order answers."""
    made = []
    while pairs := SCHEDULES[schedule](len(names), made):
        made += [(first, second, verdicts.get((names[first], names[second]))) for first, second in pairs]
    return made


def schedule_table(rows, people, seeds):
    groups, preferred = defaultdict(dict), defaultdict(list)
    for row in rows:
        groups[row["group"]][row["first"], row["second"]] = row["winner"]
    for row in people:
        if row["winner"] != "tie":
            preferred[row["group"]].append((row["first"], row["second"])[:: 1 if row["winner"] == "first" else -1])
    scores, calls = {each: np.zeros((len(groups), 2)) for each in COMPARED}, {}
    for at, (group, verdicts) in enumerate(groups.items()):
        for seed in seeds:
            names = sorted({name for pair in verdicts for name in pair})
            random.Random(f"{seed}/{group}").shuffle(names)
            gold = {tuple(map(names.index, pair)) for pair in preferred[group] if set(pair) <= set(names)}
            played = {schedule: play(schedule, names, verdicts) for schedule in SCHEDULES}
            for schedule, reward in COMPARED:
                rewards = rank_comparisons(len(names), played[schedule], reward).rewards
                scores[schedule, reward][at] += agreement(rewards, gold)
                calls[schedule] = len(played[schedule])
    lines, base = [], scores[COMPARED[0]]
    for (schedule, reward), score in scores.items():
        gap = mean(100 * (score[:, 0] - base[:, 0]) / base[:, 1].mean())
        agreed = f"{100 * score[:, 0].sum() / score[:, 1].sum():.1f}"
        lines.append(
            [schedule, reward, calls[schedule], agreed, f"{gap.value:+.2f} ({gap.low:+.2f} to {gap.high:+.2f})"]
        )
    table(["Schedule", "Reward", "Calls", "Agreement", "Against all pairs"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=200, help="line-ups of each group, for the schedules")
    arguments = parser.parse_args()
    files = {size: read(arguments.folder / f"verdicts_{size}.jsonl") for size in (5, 8)}
    people = [row for row in read(arguments.folder / "human.jsonl") if row["source"] == "qlora"]
    reward_tables(files, people)
    schedule_table(files[8], people, range(arguments.seeds))
