"""One or several criteria, marked in one call. Whether the response passes is our arithmetic, not the model's."""

import pkgutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from importlib import import_module
from math import prod

import orjson

from mootcourt.errors import InputError
from mootcourt.records import Answer, Case, Criterion, Details, Field, Rubric, Verdict
from mootcourt.scales.binary import BAD, BINARY, GOOD
from mootcourt.scales.ordinal import checked_pass_mark, scale_ends
from mootcourt.scales.pair import Pair, winner_by
from mootcourt.scales.question import NotOnScale, Question
from mootcourt.scales.scale import CONFIDENCE, SURE, Scale, Side

MOST_CRITERIA = 20
DIGITS = 9  # so that 3.4999999999999996 meets a pass mark of 3.5
NEGLIGIBLE = 1e-5


class Criteria(Scale):
    """A response passes if each criterion that can fail passes, and the weighted score reaches the pass mark."""

    template = "rubric"
    reason = Field("reason", "text", "Give the evidence for each answer, briefly.")

    def __init__(self, rubric: Rubric) -> None:
        """Raises NotOnScale for a rubric that makes no sense."""
        self.rubric = rubric
        if not 0 < len(rubric.criteria) <= MOST_CRITERIA:
            raise NotOnScale(f"a judge has 1 to {MOST_CRITERIA} criteria")
        scale_ends([rubric.lowest, rubric.highest])
        self.parts = tuple(_question(criterion, rubric) for criterion in rubric.criteria)
        weighted = zip(self.parts, (criterion.weight for criterion in rubric.criteria), strict=True)
        self._weights = {part: weight for part, weight in weighted if part.height(part.choices[0]) is not None}
        if rubric.pass_mark is not None:
            checked_pass_mark(rubric.pass_mark, rubric.lowest, rubric.highest)
            if not self._weights:
                raise NotOnScale(
                    'pass_mark is for scores. To say which classes pass, give a criterion passes = ["..."]'
                )
        self.gates = rubric.pass_mark is not None or any(part.passing for part in self.parts)
        self.ends = (GOOD, BAD) if self.gates else None

    @property
    def has_total(self) -> bool:
        """Some criteria are scores, so a verdict has their weighted mean."""
        return bool(self._weights)

    @property
    def mark_names(self) -> list[str]:
        """What a verdict has besides its decision."""
        return [*(["rubric_score"] if self.has_total else []), *(part.name for part in self.parts)]

    @cached_property
    def for_pairs(self) -> Scale:
        if not (self.gates or self.has_total):
            raise InputError(
                "This judge does not say which of its classes are better, so it cannot compare or reward responses. "
                'Give a criterion the classes that pass, as in passes = ["supported"].'
            )
        return _ScoredApart(self)

    def decode(self, answer: Answer) -> Verdict:
        verdict = super().decode(answer)
        if verdict.score is None:
            return verdict
        stated = verdict.details["score_from"] == "confidence"
        confidence = (answer.number(CONFIDENCE.name) or 0) / 100 if stated else self._confidence(answer)
        return verdict.noting(unsure=True) if confidence < SURE else verdict

    def decide(self, marks: Mapping[str, str]) -> tuple[str, Details]:
        details = Details(marks={part.name: part.cell(marks[part.name]) for part in self.parts})
        if self.has_total:
            details["rubric_score"] = self._total(sum(self._points(part, marks[part.name]) for part in self._weights))
        if self.gates:
            reached = self.rubric.pass_mark is None or details["rubric_score"] >= self.rubric.pass_mark
            return GOOD if reached and self._none_fails(marks) else BAD, details
        if len(self.parts) == 1:
            return marks[self.parts[0].name], details
        return ", ".join(f"{part.name}: {marks[part.name]}" for part in self.parts), details

    def score(self, answer: Answer) -> float:
        """The chance of passing, taking the criteria as independent; or, where nothing passes, the confidence."""
        if not self.gates:
            return self._confidence(answer)
        odds = {
            part: {mark: chance for mark, chance in answer.probabilities[part.name].items() if _passes(part, mark)}
            for part in self.parts
        }
        if self.rubric.pass_mark is None:
            return prod(sum(passing.values()) for passing in odds.values())
        sums = {0.0: 1.0}  # the chance of each sum of points, with no criterion failed so far
        for part in self.parts:
            grown = defaultdict[float, float](float)
            for points, chance in sums.items():
                for mark, share in odds[part].items():
                    grown[round(points + self._points(part, mark), DIGITS + 3)] += chance * share
            cut = min(NEGLIGIBLE, max(grown.values(), default=0))
            sums = {points: chance for points, chance in grown.items() if chance >= cut}
        return min(1.0, sum(chance for points, chance in sums.items() if self._total(points) >= self.rubric.pass_mark))

    def brief(self, side: Side, after_ruling: bool) -> str:
        if not after_ruling:
            return "for the response" if side == "positive" else "against the response"
        return "for the first ruling" if side == "positive" else "against the first ruling, for the likeliest other"

    def worth(self, verdict: Verdict) -> float | None:
        """The weighted score where there is one, but nothing for a response that fails a criterion."""
        if not verdict.decision or "rubric_score" not in verdict.details:
            return super().worth(verdict)
        height = (verdict.details["rubric_score"] - self.rubric.lowest) / (self.rubric.highest - self.rubric.lowest)
        return height if self._none_fails(verdict.marks) else 0.0

    @property
    def measured(self) -> dict[str, Question]:
        return (BINARY.measured if self.gates else {}) | {part.name: part for part in self.parts}

    @property
    def deciding(self) -> tuple[Question, ...]:
        totalled = () if self.rubric.pass_mark is None else self._weights
        return tuple(part for part in self.parts if part.passing or part in totalled)

    @property
    def voted_on(self) -> tuple[Question, ...]:
        return self.parts if self.rubric.pass_mark is None else BINARY.parts

    def elect(self, cast: Sequence[Verdict]) -> Verdict:
        """With a pass mark, the middle vote stands whole, so that its marks agree with the majority."""
        if self.rubric.pass_mark is None:
            return super().elect(cast)
        ranked = sorted(cast, key=lambda vote: (vote.decision == GOOD, vote.details["rubric_score"]))
        return ranked[(len(ranked) - 1) // 2]

    def _none_fails(self, marks: Mapping[str, str | int]) -> bool:
        return all(_passes(part, str(marks[part.name])) for part in self.parts)

    def _points(self, part: Question, mark: str) -> float:
        return self._weights.get(part, 0) * (part.height(mark) or 0)

    def _total(self, points: float) -> float:
        """The weighted mean on the rubric's own scale."""
        span = self.rubric.highest - self.rubric.lowest
        return round(self.rubric.lowest + span * points / sum(self._weights.values()), DIGITS)

    def _confidence(self, answer: Answer) -> float:
        return min(part.confidence(answer.text(part.name), answer.probabilities[part.name]) for part in self.parts)


class _ScoredApart(Pair):
    """Each response of a pair is marked alone, and the one that is worth more wins."""

    def __init__(self, criteria: Criteria) -> None:
        self._criteria = criteria

    @property
    def of_a_view(self) -> Criteria:
        return self._criteria

    def views(self, case: Case, both_orders: bool) -> list[Case]:
        return [replace(case, response=text or "", rival=None, label=None) for text in (case.response, case.rival)]

    def join(self, verdicts: Sequence[Verdict]) -> Verdict:
        first, second = verdicts
        answers = first.answers + second.answers
        if first.error or second.error:
            return Verdict(error=first.error or second.error, answers=answers)
        details = Details(marks=first.marks, rival_marks=second.marks)
        if self._criteria.has_total:
            details["rubric_score"], details["rival_rubric_score"] = (each.details["rubric_score"] for each in verdicts)
        if first.contested or second.contested:
            details["unsure"] = True
        # Two responses with the same marks tie, however sure the model was of each.
        of_a, of_b = (self._criteria.worth(replace(each, score=None)) or 0 for each in verdicts)
        reason = f"A {_standing(first)}: {first.reason}\nB {_standing(second)}: {second.reason}"
        return Verdict(winner_by(of_a - of_b), None, reason, None, answers, details)


def criteria_scale(rubric: Rubric) -> Criteria:
    written = orjson.dumps(rubric)
    if written not in _built:
        _built[written] = Criteria(rubric)
    return _built[written]


_built: dict[bytes, Criteria] = {}


def _standing(verdict: Verdict) -> str:
    total = verdict.details.get("rubric_score")
    return f"is {verdict.decision}" if total is None else f"scores {total:.3g}"


def _passes(part: Question, mark: str) -> bool:
    return part.passing is None or mark in part.passing


def _question(criterion: Criterion, rubric: Rubric) -> Question:
    _import_every_kind()
    settings = criterion.settings
    if not settings.keys() & Question.kinds:
        settings = {"scale": [rubric.lowest, rubric.highest], **settings}
    kind = next(Question.kinds[key] for key in settings if key in Question.kinds)
    try:
        return kind(criterion.name, criterion.description, settings)
    except NotOnScale as problem:
        raise NotOnScale(f"criterion '{criterion.name}': {problem}") from None


@cache
def _import_every_kind() -> None:
    """So that a new kind of criterion is one new file, with no list to add it to."""
    for module in pkgutil.iter_modules(import_module(__package__).__path__):
        import_module(f"{__package__}.{module.name}")
