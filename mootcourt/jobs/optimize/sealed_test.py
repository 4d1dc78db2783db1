"""The end of an optimisation: two versions on rows that steered nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mootcourt.agents.adversarial.comparison import Comparison
from mootcourt.formats import counted, p_value, points
from mootcourt.records import Case
from mootcourt.stats.intervals import cluster_codes, cluster_of
from mootcourt.stats.paired import SIGNIFICANT, mcnemar, share_difference
from mootcourt.storage.optimization import Figures, SealedTest

LEAST_WINS = 6  # with no loss, the fewest that are significant
BLUNT = 0.05  # a test that cannot show a gain of this size says so
STEPS = 120  # the exact test needs whole numbers, so a row's gain is counted in these parts of one


def sealed_test(both: Comparison, is_fair_sample: bool) -> SealedTest:
    grading, cases = both.grading, [row.case for row in both.rows]
    old, new = [(row.case, row.old) for row in both.rows], [(row.case, row.new) for row in both.rows]
    first, best = (grading.figures(side) if is_fair_sample else Figures(rows=len(side)) for side in (old, new))
    before, after = ([1 - grading.loss(*row) for row in side] for side in (old, new))
    gain, chance = share_difference(before, after, list(map(cluster_of, cases))), _chance(cases, both.gains)
    differs = chance < SIGNIFICANT and best.accuracy is not None
    test = SealedTest(
        rows=len(cases),
        first=first,
        best=best,
        gain=round(gain.value, 12),
        gain_interval=[gain.low, gain.high],
        fixed=both.evidence.wins,
        broken=both.evidence.losses,
        p_value=chance,
        significant=differs and gain.value > 0,
        worse=differs and gain.value < 0,
    )
    for question in grading.questions if len(grading.questions) > 1 else ():
        rows, gains = [row.case for row, _ in both.gains_on(question)], [gain for _, gain in both.gains_on(question)]
        if sum(gains) < 0 and _chance(rows, gains) < SIGNIFICANT:
            test = replace(test, worse_on=[*test.worse_on, question.name])
    return test


def conclusion(test: SealedTest, changed: bool) -> str:
    if not changed:
        return "No significant gain: no draft or rewrite was accepted."
    rows = f"{counted(test.fixed, 'row')} fixed and {test.broken:,} broken"
    if test.best.accuracy is None:
        return f"No significant gain can be shown on these rows: {rows}."
    figures = f"{points(test.gain, test.gain_interval, ' points')[:-1]}; {rows}; {p_value(test.p_value)})"
    if test.significant:
        return f"A significant gain on the sealed test: {figures}."
    if test.worse:
        return f"No significant gain: the sealed test shows a loss of {figures}."
    return f"No significant gain on the sealed test: {figures}."


def limits(test: SealedTest, both: Comparison, asked: int, is_fair_sample: bool) -> list[str]:
    cases, found = [row.case for row in both.rows], []
    if not is_fair_sample:
        found.append(
            "The rows were reviewed because they were hard, so they give no accuracy. "
            "Review the random queue in `moot ui` to get one."
        )
    elif test.best.accuracy is None:
        found.append(f"Every test row is {both.grading.gold(cases[0])}, so it cannot measure how others are judged.")
    elif len(set(map(cluster_of, cases))) < LEAST_WINS:
        found.append(f"The test is too small to show any gain: it needs at least {LEAST_WINS} prompts or groups.")
    elif (least := LEAST_WINS / test.rows) > BLUNT and not (test.significant or test.worse):
        found.append(
            f"Of {test.rows:,} test rows, at least {LEAST_WINS} ({least:.0%}) must improve for a gain to be "
            "significant, and more if any is broken."
        )
    if test.significant and test.gain_interval[0] <= 0:
        found.append(
            "The gains clearly outweigh the losses that were seen. The interval still includes 0, because it allows "
            f"for a rare, large loss that {test.rows:,} rows may have missed."
        )
    if absent := both.grading.absent_classes(cases):
        found.append(f"No test row is {' or '.join(absent)}, so the test says nothing of finding such rows.")
    if test.rows < asked:
        found.append(f"The test leaves out {counted(asked - test.rows, 'row')} that failed.")
    return found


def objection(test: SealedTest, old: str) -> str | None:
    """Why the name must go on meaning the old version. Any lead of its own is enough, significant or not."""
    if test.gain < 0:
        return f"the sealed test favours {old}, by {counted(test.broken, 'row')} to {test.fixed:,}"
    return f"the sealed test shows a loss on {' and '.join(test.worse_on)}" if test.worse_on else None


def _chance(cases: Sequence[Case], gains: Sequence[float]) -> float:
    """Of so large a lead, two-sided, if the rows of each prompt or group could as well have gone the other way."""
    clusters = cluster_codes(list(map(cluster_of, cases)), len(cases))
    steps = np.rint(STEPS * np.bincount(clusters, gains)).astype(int)
    return mcnemar(steps // max(1, np.gcd.reduce(steps)))
