"""Regression gates. A row without a verdict is tried both ways, so it can neither pass a gate nor breach one.

A row's outcome is 1, 0, or NaN where it is unknown.
"""

import numpy as np

from mootcourt.formats import counted, percent, points
from mootcourt.stats.figures import Check, Gate, Outcome
from mootcourt.stats.intervals import share
from mootcourt.stats.paired import share_difference

ROUNDING = 1e-9  # a figure that equals its limit meets it


def check_share(name: str, outcomes: np.ndarray, clusters: np.ndarray, least: float) -> Check:
    """For --fail-under."""
    known = ~np.isnan(outcomes)
    value, interval = share(outcomes[known], clusters[known]).stored if known.any() else (None, None)
    worst, best = (float(np.nan_to_num(outcomes, nan=guess).mean()) for guess in (0, 1))
    outcome, unknown = _outcome(worst, best, least), int(np.sum(~known))
    message = f"{name} is {percent(value, interval) or 'unknown'}, and must be at least {100 * least:g}%."
    if outcome == "undecided":
        message += f" With {counted(unknown, 'row')} not judged, it could be as low as {percent(worst)}."
    return Check(
        outcome=outcome,
        value=value,
        value_interval=interval,
        limit=least,
        worst=worst,
        best=best,
        unknown=unknown,
        message=message,
    )


def check_drop(old: np.ndarray, new: np.ndarray, added: np.ndarray, clusters: np.ndarray, most_points: float) -> Check:
    """For --fail-if-worse. `old` and `new` line up, and `added` holds the rows that only the new side has."""
    known = ~np.isnan(old) & ~np.isnan(new)
    value, interval = share_difference(old[known], new[known], clusters[known]).stored if known.any() else (None, None)
    best = float(np.mean(np.nan_to_num(new, nan=1) - np.nan_to_num(old, nan=0)))
    losses = np.nan_to_num(new, nan=0) - np.nan_to_num(old, nan=1)
    # An added row that fails might have passed before. One that passes makes up for no other row.
    worst = float(min(losses.mean(), np.append(losses, np.nan_to_num(added) - 1).mean()))
    outcome, unknown = _outcome(worst, best, -most_points / 100), int(np.sum(~known)) + len(added)
    change = "is not compared" if value is None else f"changed by {points(value, interval, ' points')}"
    message = f"The pass rate {change}; the limit is a fall of {most_points:g}."
    if outcome == "undecided":
        message += f" With {counted(unknown, 'row')} failed or unpaired, it could have fallen by {-100 * worst:.1f}."
    # The noise is beside the point once the fall is clear.
    if interval and interval[1] >= 0 and (noise := round(50 * (interval[1] - interval[0]), 1)) > most_points:
        message += f" That limit is within the noise of {noise:g} points, so chance alone can breach it."
    return Check(
        outcome=outcome,
        value=value,
        value_interval=interval,
        limit=-most_points / 100,
        worst=worst,
        best=best,
        unknown=unknown,
        message=message,
    )


def gate_of(checks: list[Check], failed: int = 0, stopped: str | None = None) -> Gate:
    """The `outcome` is that of the limits. The gate has `passed` only if the job was also whole, as for status 0."""
    outcomes = {check["outcome"] for check in checks}
    outcome: Outcome = "breached" if "breached" in outcomes else "passed" if outcomes == {"passed"} else "undecided"
    causes = [f"{counted(failed, 'row')} failed."] if failed else []
    causes += [f"The job stopped early. {stopped}"] if stopped else []
    lead = f"Gate {outcome}."
    if outcome == "passed" and causes:
        lead = "Gate not passed, though its limit holds whatever the missing verdicts are."
    message = " ".join([lead, *causes, *(check["message"] for check in checks)])
    return Gate(passed=outcome == "passed" and not causes, outcome=outcome, message=message, checks=checks)


def _outcome(worst: float, best: float, least: float) -> Outcome:
    return "breached" if best < least - ROUNDING else "passed" if worst >= least - ROUNDING else "undecided"
