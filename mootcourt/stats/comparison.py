"""Two sets of verdicts on the same rows, or on two systems' responses to the same prompts."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from mootcourt.records import GOOD, A, Case, prompt_text
from mootcourt.stats.corrected import CorrectedRate
from mootcourt.stats.intervals import cluster_of, share
from mootcourt.stats.paired import SIGNIFICANT, compare_outcomes

FEWEST_GOLD = 10  # to correct a pass rate

Decided = Sequence[tuple[Case, str | None]]


def match_rows(first: Sequence[Case], second: Sequence[Case]) -> list[tuple[int, int]]:
    """Positions of rows with the same text; then, among the rest, of rows with the same prompt. Repeats go in order."""
    matched = _match(dict(enumerate(first)), dict(enumerate(second)), _text)
    taken = set(matched.values())
    left = {at: case for at, case in enumerate(first) if at not in matched}
    right = {at: case for at, case in enumerate(second) if at not in taken}
    return sorted((matched | _match(left, right, _prompt)).items())


def compare_verdicts(first: Decided, second: Decided, *, random_gold: bool = True) -> dict[str, Any]:
    """Each difference is the second's share less the first's. A row that failed on either side is only counted.

    Gold labels can correct a pass rate only if they are on a random sample of the rows.
    """
    matches = match_rows([case for case, _ in first], [case for case, _ in second])
    rows = [(first[a], second[b]) for a, b in matches if first[a][1] and second[b][1]]
    same_responses = all(_text(first[a][0]) == _text(second[b][0]) for a, b in matches)
    figures: dict[str, Any] = {
        "compares": "judges" if same_responses else "systems",
        "rows": len(rows),
        "failed_rows": [sum(not first[a][1] for a, _ in matches), sum(not second[b][1] for _, b in matches)],
        "unmatched": [len(first) - len(matches), len(second) - len(matches)],
    }
    if not rows:
        return figures | {"findings": ["No row has a verdict on both sides."]}
    clusters = np.array([cluster_of(case) for (case, _), _ in rows])
    labels = np.array([[case.label or "" for case, _ in row] for row in rows]).T
    decisions = np.array([[decision for _, decision in row] for row in rows]).T
    passed, pair = np.isin(decisions, (GOOD, A)), rows[0][0][0].is_pair
    figures["a_wins" if pair else "pass_rates"] = _side_by_side(passed, clusters)
    if same_responses:
        figures |= share(decisions[0] == decisions[1], clusters).named("agreement")
        if (known := (labels != "").all(axis=0)).any():
            figures["accuracies"] = _side_by_side((decisions == labels)[:, known], clusters[known])
    gold_rows = (labels != "").sum(axis=1)
    nothing_to_infer = same_responses and gold_rows.min() == len(rows)
    if not pair and not nothing_to_infer and random_gold and gold_rows.min() >= FEWEST_GOLD:
        good = np.where(labels == "", np.nan, labels == GOOD)
        figures["corrected_pass_rates"] = _corrected(passed, good, clusters, differ=not same_responses)
    return figures | {"gold_rows": gold_rows.tolist(), "findings": _findings(figures, gold_rows)}


def _side_by_side(outcomes: np.ndarray, clusters: np.ndarray) -> dict[str, Any]:
    paired = compare_outcomes(outcomes[0], outcomes[1], clusters)
    return {
        "rows": len(clusters),
        **share(outcomes[0], clusters).named("first"),
        **share(outcomes[1], clusters).named("second"),
        **paired.difference.named("difference"),
        "first_only": paired.first_only,
        "second_only": paired.second_only,
        "p_value": paired.p_value,
    }


def _corrected(passed: np.ndarray, good: np.ndarray, clusters: np.ndarray, *, differ: bool) -> dict[str, Any]:
    first, second = (CorrectedRate.of(*side) for side in zip(passed, good, strict=True))
    figures = first.estimate(clusters).named("first") | second.estimate(clusters).named("second")
    # On the same responses both estimate one true rate, and their difference would mean nothing.
    return figures | (second.gain_over(first, clusters).named("difference") if differ else {})


def _findings(figures: dict[str, Any], gold_rows: np.ndarray) -> list[str]:
    name = next(name for name in ("accuracies", "pass_rates", "a_wins") if name in figures)
    test = figures[name]
    ahead = "second" if test["difference"] > 0 else "first"
    better = {"accuracies": "is more accurate", "pass_rates": "passes more often", "a_wins": "picks A more often"}[name]
    if test["p_value"] < SIGNIFICANT:
        said = [f"The {ahead} {better}, by {100 * abs(test['difference']):.1f} points."]
    else:
        said = [f"These {test['rows']:,} rows do not show that either {better}."]
    if figures["compares"] == "judges":
        return said + ([] if name == "accuracies" else ["Without gold labels, nothing says which is right."])
    if interval := figures.get("corrected_pass_rates", {}).get("difference_interval"):
        truly = "second" if interval[0] > 0 else "first" if interval[1] < 0 else None
        outcome = f"the {truly} is better" if truly else "neither is clearly better"
        said.append(f"Corrected by the gold labels, {outcome}.")
    elif gold_rows.any() and name == "pass_rates":
        said.append(f"The pass rates are not corrected: that needs labels on {FEWEST_GOLD} random rows a side.")
    return said


def _match(first: dict[int, Case], second: dict[int, Case], key: Callable[[Case], Hashable]) -> dict[int, int]:
    waiting = defaultdict[Hashable, deque[int]](deque)
    for at, case in second.items():
        waiting[key(case)].append(at)
    return {at: partners.popleft() for at, case in first.items() if (partners := waiting[key(case)])}


def _prompt(case: Case) -> Hashable:
    return prompt_text(case.prompt), case.context


def _text(case: Case) -> Hashable:
    return _prompt(case), case.response, case.rival
