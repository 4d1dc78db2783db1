"""Two versions on the same rows, criterion by criterion."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

from mootcourt.agents.adversarial.detector import Detector
from mootcourt.agents.adversarial.grading import Grading
from mootcourt.records import Case, PromptVersion, Verdict
from mootcourt.scales import Question
from mootcourt.storage.optimization import Evidence

FALSE_ALARMS = 0.1  # how often a draft that is as good as its parent may be called worse, on all criteria together
DECISIVE = 2.0  # standard errors: a lead after which more rows would hardly change the outcome
FEW_CLASSES = 5


class Both(NamedTuple):
    case: Case
    old: Verdict
    new: Verdict


@dataclass(frozen=True)
class Comparison:
    grading: Grading
    rows: list[Both]

    @classmethod
    def of(
        cls, grading: Grading, detector: Detector, old: PromptVersion, new: PromptVersion, cases: Iterable[Case]
    ) -> "Comparison":
        """On the rows that both versions answered."""
        asked = ((case, detector.verdict(old, case), detector.verdict(new, case)) for case in cases)
        return cls(grading, [Both(case, a, b) for case, a, b in asked if a and b and a.decision and b.decision])

    @property
    def gains(self) -> list[float]:
        loss = self.grading.loss
        return [round(loss(row.case, row.old) - loss(row.case, row.new), 9) for row in self.rows]

    @property
    def evidence(self) -> Evidence:
        gains = self.gains
        return Evidence(sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains), len(gains))

    def gains_on(self, question: Question) -> list[tuple[Both, float]]:
        name, losses = question.name, self.grading.losses
        with_gold = (row for row in self.rows if question.gold(row.case))
        return [(row, losses(row.case, row.old)[name] - losses(row.case, row.new)[name]) for row in with_gold]

    def broken(self, criteria: Collection[str]) -> list[Case]:
        """The rows on which the new version is worse: on one of these criteria, or on any if none is named."""
        asked = (each for each in self.grading.questions if not criteria or each.name in criteria)
        worse = {id(row): row.case for each in asked for row, gain in self.gains_on(each) if gain < 0}
        return list(worse.values())

    def is_decisive(self) -> bool:
        """The new version is far ahead on every criterion."""
        return all(_lead([gain for _, gain in self.gains_on(each)]) >= DECISIVE for each in self.grading.questions)

    def worse_on(self) -> list[str]:
        bar = NormalDist().inv_cdf(1 - FALSE_ALARMS / len(self.grading.questions))
        return [each.name for each in self.grading.questions if self._is_worse(each, bar)]

    def _is_worse(self, question: Question, bar: float) -> bool:
        """Rows of a rare label weigh more, and to stop giving a label is a loss however few rows have it."""
        gains = self.gains_on(question)
        rows_with = Counter(question.gold(row.case) for row, _ in gains)
        if _lead([gain / sqrt(rows_with[question.gold(row.case)]) for row, gain in gains]) < -bar:
            return True
        if len(question.choices) > FEW_CLASSES or question.height(question.choices[0]) is not None:
            return False
        found = Counter(mark for row, _ in gains if (mark := question.gold(row.case)) == question.given(row.old))
        still_found = {mark for row, _ in gains if (mark := question.gold(row.case)) == question.given(row.new)}
        return any(count > 1 and mark not in still_found for mark, count in found.items())


def _lead(gains: Sequence[float]) -> float:
    """In standard errors, if each gain could as well have been a loss."""
    spread = sqrt(sum(gain * gain for gain in gains))
    return sum(gains) / spread if spread else 0.0
