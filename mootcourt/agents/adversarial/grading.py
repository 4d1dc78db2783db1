"""Gold and verdicts side by side, on any scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from mootcourt.records import Case, PromptVersion, Verdict
from mootcourt.scales import Question, Scale, scale_of
from mootcourt.scales.binary import BINARY, Decision
from mootcourt.stats.classification import precision_recall_f1
from mootcourt.stats.figures import Retrieval
from mootcourt.stats.intervals import cluster_of, share
from mootcourt.storage.optimization import Figures

CLEARLY_WRONG = 0.5  # a loss: another class, or a score that is out by half of its scale

Judged = tuple[Case, Verdict]


@dataclass(frozen=True)
class Grading:
    scale: Scale
    questions: tuple[Question, ...]  # those for which the rows have gold

    @classmethod
    def of(cls, judge: PromptVersion, cases: Sequence[Case]) -> Self:
        """A judge with criteria may have gold only for its overall verdict."""
        scale = scale_of(judge, pair=cases[0].is_pair)
        for asked in (scale.parts, BINARY.parts if scale.gates else ()):
            if labelled := tuple(each for each in asked if any(each.gold(case) for case in cases)):
                return cls(scale, labelled)
        return cls(scale, scale.parts)

    def question(self, name: str | None) -> Question:
        return next((each for each in self.questions if each.name == name), self.questions[0])

    def losses(self, case: Case, verdict: Verdict) -> dict[str, float]:
        """By question, where it has both gold and an answer."""
        marks = ((each, each.gold(case), each.given(verdict)) for each in self.questions)
        return {each.name: each.loss(gold, given) for each, gold, given in marks if gold and given}

    def loss(self, case: Case, verdict: Verdict) -> float:
        """For a row with gold and a verdict that is no failure."""
        return fmean(self.losses(case, verdict).values())

    def is_mistake(self, case: Case, verdict: Verdict | None) -> bool:
        return verdict is not None and max(self.losses(case, verdict).values(), default=0) >= CLEARLY_WRONG

    def gold(self, case: Case) -> str | None:
        """In words."""
        return self._worded((each, each.gold(case)) for each in self.questions)

    def given(self, verdict: Verdict | None) -> str | None:
        return self._worded((each, each.given(verdict)) for each in self.questions) if verdict else None

    def has_one_label(self, cases: Iterable[Case]) -> bool:
        """Then a judge is perfect if it gives that label to everything. Pairs are asked in both orders."""
        rows = list(cases)
        return not rows[0].is_pair and len(set(map(self.gold, rows))) == 1

    def absent_classes(self, cases: Sequence[Case]) -> list[str]:
        """The classes that none of these rows has as its gold, in words."""
        named = (
            each for each in self.questions if each.height(each.choices[0]) is None and not isinstance(each, Decision)
        )
        return [
            f"'{choice}'" if len(self.questions) == 1 else f"{each.name} '{choice}'"
            for each in named
            for choice in each.choices
            if all(each.gold(case) != choice for case in cases)
        ]

    def figures(self, judged: Sequence[Judged]) -> Figures:
        if not judged:
            return Figures(rows=0)
        cases, lean = [case for case, _ in judged], self.scale.lean
        rates = Retrieval()
        if self.scale.ends and all(case.label for case in cases):
            high = [(lean(case.label or "") > 0, lean(verdict.decision or "") > 0) for case, verdict in judged]
            rates = precision_recall_f1(*zip(*high, strict=True))
        if self.has_one_label(cases):
            return Figures(rows=len(judged), recall=rates.get("recall"))
        losses = [self.losses(*row) for row in judged]
        names = [each.name for each in self.questions if any(each.name in row for row in losses)]
        criteria = {name: 1 - fmean(row[name] for row in losses if name in row) for name in names}
        accuracy = share([1 - self.loss(*row) for row in judged], list(map(cluster_of, cases)))
        return Figures(
            rows=len(judged),
            accuracy=accuracy.value,
            accuracy_interval=[accuracy.low, accuracy.high],
            precision=rates.get("precision"),
            recall=rates.get("recall"),
            f1=rates.get("f1"),
            criteria=criteria if len(self.questions) > 1 else {},
        )

    def _worded(self, marks: Iterable[tuple[Question, str | None]]) -> str | None:
        several = len(self.questions) > 1
        return ", ".join(f"{each.name} {mark}" if several else mark for each, mark in marks if mark) or None


def with_gold(case: Case, question: Question, mark: str) -> Case:
    return replace(case, label=mark) if isinstance(question, Decision) else replace(case, marks={question.name: mark})
