"""Whether a verdict of the first release, which was written without a seal, agrees with the answers that it holds."""

import re
from collections.abc import Sequence
from statistics import fmean

from mootcourt.jobs.replay.stored import Details, StoredAnswer, StoredVerdict, same_score

# The words of stored rows, which stay as they are whatever today's scales are called.
LEAN = {"good": 1, "bad": -1, "A": 1, "tie": 0, "B": -1}
RULING_ROLES = ("judge", "reflect")
_CALIBRATED = re.compile(r"Calibrated to (\w+) \(threshold [^)]*\); the model said (\w+): ")


def before_calibration(decision: str | None, reason: str) -> tuple[str | None, str]:
    """What the model said. The decision is None if the reason tells of another one."""
    while found := _CALIBRATED.match(reason):
        decision, reason = found[2] if found[1] == decision else None, reason[found.end() :]
    return decision, reason


def disagreement(verdict: StoredVerdict) -> str | None:
    """The first of its fields that the rest of it does not bear out."""
    answers, details = verdict["answers"], verdict["details"]
    if (verdict["decision"] is None) == (verdict["error"] is None):
        return "decision"
    if verdict["error"]:
        return "error" if answers and not any(answer["error"] for answer in answers) else None
    said, reason = before_calibration(verdict["decision"], verdict["reason"])
    if said not in LEAN:
        return "decision"
    if not all(_marks_were_given(marks, answers) for marks in (details.get("marks"), details.get("rival_marks"))):
        return "marks"
    if (lean := _lean_of(answers, details)) is not None and not _fits(said, lean):
        return "decision"
    if not answers:
        return None
    if "rival_marks" not in details and not same_score(verdict["score"], _score_of(answers, details)):
        return "score"
    given = (str(answer["fields"].get("reason")) for answer in answers if not answer["error"])
    quotes = str.endswith if "orders" in details else str.__eq__
    return None if said == "tie" or any(quotes(reason, each) for each in given) else "reason"


def _fits(decision: str, lean: float) -> bool:
    return LEAN[decision] == (lean > 0) - (lean < 0) or (decision == "bad" and lean == 0)


def _lean_of(answers: Sequence[StoredAnswer], details: Details) -> float | None:
    """Above 0 for good or A. None where the verdict was a column of the user's."""
    if "rival_marks" in details:
        return details["rubric_score"] - details["rival_rubric_score"]
    if "rewards" in details:
        return details["rewards"][0] - details["rewards"][1]
    if not answers:
        return details.get("reward")
    leans = (sum(LEAN.get(_choice(ruling), 0) for ruling in rulings) for rulings in _rulings(answers, details))
    return sum(side * ((lean > 0) - (lean < 0)) for side, lean in zip((1, -1), leans, strict=False))


def _score_of(answers: Sequence[StoredAnswer], details: Details) -> float | None:
    scores = []
    for rulings in _rulings(answers, details):
        odds = [ruling["probabilities"].get("winner") or ruling["probabilities"].get("verdict") for ruling in rulings]
        if not odds or not all(odds):
            return None
        scores.append(fmean(each.get("good", 0) + each.get("A", 0) + each.get("tie", 0) / 2 for each in odds if each))
    return scores[0] if len(scores) == 1 else (scores[0] + 1 - scores[1]) / 2


def _rulings(answers: Sequence[StoredAnswer], details: Details) -> list[list[StoredAnswer]]:
    """The answers that decided: one list, or for a pair one for each order in which it was shown."""
    split = details.get("swapped_from")
    orders = [answers] if split is None else [answers[:split], answers[split:]]
    return [[each for each in (order if "votes" in details else order[-1:]) if not each["error"]] for order in orders]


def _choice(answer: StoredAnswer) -> str:
    return str(answer["fields"].get("winner", answer["fields"].get("verdict")))


def _marks_were_given(marks: dict[str, int] | None, answers: Sequence[StoredAnswer]) -> bool:
    given = [(name, str(mark)) for name, mark in (marks or {}).items()]
    return not given or any(all(each["fields"].get(name) == mark for name, mark in given) for each in answers)
