"""Any scale's decisions and marks, as a page shows them and asks for them."""

from collections import Counter
from dataclasses import dataclass

from mootcourt.records import Case, Verdict
from mootcourt.scales import Question, Scale
from mootcourt.scales.binary import Decision
from mootcourt.scales.gold import criteria_of
from mootcourt.storage.reviews import LABEL

OTHER_KEYS = "jknxz"  # the review page's own


@dataclass(frozen=True, slots=True)
class Choice:
    value: str
    keys: list[str]
    tone: str


@dataclass(frozen=True, slots=True)
class Asked:
    """One question of the review form."""

    name: str  # LABEL, or a criterion's
    title: str
    description: str
    choices: list[Choice]


@dataclass(frozen=True, slots=True)
class Mark:
    criterion: str
    given: str | None
    tone: str
    gold: str | None
    of_rival: str | int | None


def decision_tone(scale: Scale, decision: str | None) -> str:
    """A colour class of the stylesheet. A class's own name could be any word, so it never serves as one."""
    if decision is None or scale.ends is None:
        return "accent" if decision else "warn"
    return (("plain", "good", "bad") if scale.gates else ("plain", "blue", "plum"))[scale.lean(decision)]


def mark_tone(scale: Scale, part: Question, mark: str | None) -> str:
    if isinstance(part, Decision) or mark is None:
        return decision_tone(scale, mark)
    return "accent" if part.passing is None else "good" if mark in part.passing else "bad"


def marks_of(scale: Scale, case: Case, verdict: Verdict) -> list[Mark]:
    view, rivals = scale.of_a_view, verdict.details.get("rival_marks", {})
    given = ((part, part.given(verdict)) for part in criteria_of(view))
    return [
        Mark(part.name, mark, mark_tone(view, part, mark), part.gold(case), rivals.get(part.name))
        for part, mark in given
    ]


def questions_of(scale: Scale) -> list[Asked]:
    """Where criteria add up to a pass or a fail, a reviewer may also give that alone."""
    asked = [
        Asked(LABEL if isinstance(part, Decision) else part.name, part.name, part.description, _choices(scale, part))
        for part in scale.parts
    ]
    if scale.ends and criteria_of(scale):
        taken = {key for each in asked for choice in each.choices for key in choice.keys}
        overall = [Choice(end, [*{end[0]} - taken], decision_tone(scale, end)) for end in scale.ends]
        asked.append(Asked(LABEL, "Or only the overall verdict", "", overall))
    return asked


def _choices(scale: Scale, part: Question) -> list[Choice]:
    """A score's key is its own digit. Any other choice has its initial, if that is its alone, and its place."""
    numeric = all(choice.isdecimal() for choice in part.choices)
    initials = Counter(OTHER_KEYS + "".join(choice[0].lower() for choice in part.choices))

    def keys(place: int, choice: str) -> list[str]:
        if numeric:
            return [choice] if len(choice) == 1 else ["0"] if choice == "10" and "0" not in part.choices else []
        initial = choice[0].lower()
        letter = [initial] if initial.isascii() and initial.isalpha() and initials[initial] == 1 else []
        return letter + ([str(place)] if place < 10 else [])

    return [Choice(each, keys(at, each), mark_tone(scale, part, each)) for at, each in enumerate(part.choices, 1)]
