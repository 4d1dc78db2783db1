"""The end of an optimisation: its first version against its best, on rows that steered nothing."""

from collections.abc import Sequence
from typing import Any

from mootcourt.agents.tuning.log import figures_of
from mootcourt.formats import p_value
from mootcourt.records import GOOD, Case, Verdict
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.paired import SIGNIFICANT, compare_outcomes
from mootcourt.stats.scorecard import Scorecard

LEAST_WINS = 6  # with no loss, the fewest that are significant
BLUNT = 0.05  # a test that cannot show a gain of this size says so


def sealed_test(
    cases: Sequence[Case], first: Sequence[Verdict], best: Sequence[Verdict], changed: bool
) -> dict[str, Any]:
    """The summary's part. A row on which either version failed counts for neither."""
    both = [row for row in zip(cases, first, best, strict=True) if row[1].decision and row[2].decision]
    if not both:
        return {"conclusion": "No significant gain: no test row got a verdict from both versions."}
    rows, first, best = (list(column) for column in zip(*both, strict=True))
    clusters, scorecard = [cluster_of(case) for case in rows], Scorecard(PAIR if rows[0].is_pair else BINARY)
    for case, verdict in zip(rows, best, strict=True):
        scorecard.add(case, verdict)
    before, after = (
        [one.decision == case.label for case, one in zip(rows, side, strict=True)] for side in (first, best)
    )
    paired, labels = compare_outcomes(before, after, clusters), {case.label for case in rows}
    # With one label, a judge gains by giving it to every row.
    one_label = len(labels) == 1 and not rows[0].is_pair
    differs = paired.p_value < SIGNIFICANT and not one_label
    test = {
        "rows": len(rows),
        "first": figures_of(rows, first),
        "best": figures_of(rows, best),
        **paired.difference.named("gain"),
        "fixed": paired.second_only,
        "broken": paired.first_only,
        "p_value": paired.p_value,
        "significant": differs and paired.difference.value > 0,
        "worse": differs and paired.difference.value < 0,
    }
    limits = []
    if one_label:
        unseen = "bad responses it passes" if labels == {GOOD} else "good responses it rejects"
        limits.append(
            f"Every test row is {rows[0].label}, so it cannot measure precision, F1 or how many real {unseen}."
        )
    elif len(rows) < LEAST_WINS or 1 < len(set(clusters)) < LEAST_WINS:
        limits.append(f"The test is too small to show any gain: it needs at least {LEAST_WINS} different prompts.")
    elif (least := LEAST_WINS / len(rows)) > BLUNT and not differs:
        limits.append(
            f"With {len(rows):,} test rows, only a gain of {100 * least:.0f} points can be significant, and it takes "
            "more if any row is broken."
        )
    if len(rows) < len(cases):
        limits.append(f"{len(cases) - len(rows):,} test rows failed, and are left out of the test.")
    return {**scorecard.summary(), "test": test, "conclusion": _conclusion(test, changed, one_label), "limits": limits}


def _conclusion(test: dict[str, Any], changed: bool, one_label: bool) -> str:
    if not changed:
        return "No significant gain: no edit was accepted."
    low, high = (100 * bound for bound in test["gain_interval"])
    rows = f"{test['fixed']:,} rows fixed and {test['broken']:,} broken"
    figures = f"{100 * test['gain']:+.1f} points ({low:+.1f} to {high:+.1f}; {rows}; {p_value(test['p_value'])})"
    if test["significant"]:
        return f"A significant gain on the sealed test: {figures}."
    if test["worse"]:
        return f"No significant gain: the sealed test shows a loss of {figures}."
    if one_label:
        return f"No significant gain can be shown on rows of one label. Their accuracy changed by {figures}."
    return f"No significant gain on the sealed test: {figures}."
