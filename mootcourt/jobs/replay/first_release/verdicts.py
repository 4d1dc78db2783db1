"""Whether a verdict agrees with its row, and with the answers that it holds."""

import re
from collections.abc import Mapping, Sequence
from math import isclose
from statistics import fmean
from typing import TypeVar

from pydantic import JsonValue
from sqlalchemy import Row

from mootcourt.jobs.replay.stored import StoredAnswer, StoredRun, StoredVerdict, require
from mootcourt.records import Details
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.storage.inputs import StoredRows

T = TypeVar("T")

LEAN = {choice: scale.lean(choice) for scale in (BINARY, PAIR) for choice in scale.parts[0].choices}
DECISION_FIELDS = (PAIR.parts[0].name, BINARY.parts[0].name)
RULING_ROLES = ("judge", "reflect")
_CALIBRATED = re.compile(r"Calibrated to (\w+) \(threshold [^)]*\); the model said (\w+): ")


def before_calibration(decision: str | None, reason: str) -> tuple[str | None, str]:
    """What the model said. The decision is None if the reason tells of another one."""
    while found := _CALIBRATED.match(reason):
        decision, reason = found[2] if found[1] == decision else None, reason[found.end() :]
    return decision, reason


def check_result(place: str, row: Row, given: Sequence[JsonValue]) -> None:
    """`row` is of the table `results`, with its `case`. `given` holds the part's `given_decisions`."""
    require(row.case, f"{place} is stored, but the part has no such row.")
    for name, value in _columns_of(row.verdict, row.case["label"]).items():
        alike = _same_score(row.score, row.verdict["score"]) if name == "score" else getattr(row, name) == value
        require(alike, f"{place} differs in {name}: its column has {getattr(row, name)!r}, not {value!r}.")
    wrong = "decision" if given and given[row.position] != row.decision else _disagreement(row.verdict)
    require(not wrong, f"{place} differs in {wrong} from what it was made from.")


def score_from(odds: Mapping[str, float]) -> float:
    """A tie counts for half."""
    return sum(chance * (1 + LEAN.get(choice, -1)) / 2 for choice, chance in odds.items())


def _columns_of(verdict: StoredVerdict, gold: str | None) -> dict[str, object]:
    details = verdict["details"]
    split = len(details.get("votes", ())) > 1 or len(set(details.get("orders", ()))) > 1
    flags = {"overridden": bool(details.get("overridden")), "contested": split or bool(details.get("unsure"))}
    return {"decision": verdict["decision"], "score": verdict["score"], "gold": gold, **flags}


def given_decisions(run: StoredRun, part: str, parts: dict[str, StoredRows]) -> list[JsonValue]:
    """Where the first release took a part's verdicts from the user, and asked no model."""
    if compared := parts.get(f"{part} verdicts"):
        verdicts = compared.first_body().get("verdicts")
        return [each[0] for each in verdicts if isinstance(each, list)] if isinstance(verdicts, list) else []
    if part == "data" and run.settings.get("predictions") and "sheet" in parts:
        decisions = parts["sheet"].first_body().get("decisions")
        return decisions if isinstance(decisions, list) else []
    return []


def _disagreement(verdict: StoredVerdict) -> str | None:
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
    if "rival_marks" not in details and not _same_score(verdict["score"], _score_of(answers, details)):
        return "score"
    given = (str(answer["fields"].get("reason")) for answer in answers if not answer["error"])
    quotes = str.endswith if "orders" in details else str.__eq__
    return None if not LEAN[said] or any(quotes(reason, each) for each in given) else "reason"


def _fits(decision: str, lean: float) -> bool:
    return LEAN[decision] == (lean > 0) - (lean < 0) or (lean == 0 and decision == BINARY.ends[1])  # a split fails


def _lean_of(answers: Sequence[StoredAnswer], details: Details) -> float | None:
    """Above 0 for a pass, or a win by the first. None where the verdict was a column of the user's."""
    if "rival_marks" in details:
        return details["rubric_score"] - details["rival_rubric_score"]
    if "rewards" in details:
        return details["rewards"][0] - details["rewards"][1]
    if not answers:
        return details.get("reward")
    leans = (
        sum(LEAN.get(str(_decisive(each["fields"])), 0) for each in rulings) for rulings in _rulings(answers, details)
    )
    return sum(side * ((lean > 0) - (lean < 0)) for side, lean in zip((1, -1), leans, strict=False))


def _score_of(answers: Sequence[StoredAnswer], details: Details) -> float | None:
    scores = []
    for rulings in _rulings(answers, details):
        odds = [_decisive(ruling["probabilities"]) for ruling in rulings]
        if not odds or not all(odds):
            return None
        scores.append(fmean(score_from(each) for each in odds if each))
    return scores[0] if len(scores) == 1 else (scores[0] + 1 - scores[1]) / 2


def _rulings(answers: Sequence[StoredAnswer], details: Details) -> list[list[StoredAnswer]]:
    """The answers that decided: one list, or for a pair one for each order in which it was shown."""
    split = details.get("swapped_from")
    orders = [answers] if split is None else [answers[:split], answers[split:]]
    return [[each for each in (order if "votes" in details else order[-1:]) if not each["error"]] for order in orders]


def _decisive(by_field: Mapping[str, T]) -> T | None:
    return next((by_field[name] for name in DECISION_FIELDS if name in by_field), None)


def _marks_were_given(marks: Mapping[str, object] | None, answers: Sequence[StoredAnswer]) -> bool:
    given = [(name, str(mark)) for name, mark in (marks or {}).items()]
    return not given or any(all(each["fields"].get(name) == mark for name, mark in given) for each in answers)


def _same_score(first: float | None, second: float | None) -> bool:
    return first is second if first is None or second is None else isclose(first, second, abs_tol=1e-9)
