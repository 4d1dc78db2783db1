"""Which rows of a file the judge must answer, so that the student may answer the rest.

Each round sends the judge some rows. While the student has much to learn, they are those that it doubts most. Once a
spot check is the cheaper way to finish, its guesses are fixed and the rows are drawn at random. Whatever the student
believes about itself steers only the cost: the promise rests on the spot check alone.
"""

from collections.abc import Hashable, Sequence
from math import ceil, floor
from typing import Generic, TypeVar

import numpy as np
from scipy import sparse

from mootcourt.models.student.learner import learn
from mootcourt.stats.selective import SpotCheck

FIRST_ROWS = 40
FEWEST_IN_A_ROUND = 16
ROUND_GROWTH = 0.12  # a round adds this share to the rows judged, so the rounds grow as the log of the file's size
MOST_TO_LEARN_FROM = 6000
LEAST_SKILL = 0.05
# Rows that the judge answered would otherwise pay for wild guesses on the last few.
WORST_RATE, WORST_RATE_TO_ALLOWED = 0.3, 3
FAITH_IN_DOUBTS = 10.0  # the student's own forecast of its mistakes counts as much as finding this many
LEAST_DOUBT = 0.4  # of the share of mistakes allowed: no judge is as regular as a student takes it to be
PLANS = 24
_UNASKED, _FAILED = -1, -2

Label = TypeVar("Label", bound=Hashable)


class Schooling(Generic[Label]):
    """Ask the judge for `wanted` and pass its answers to `hear`, until nothing is wanted. Then take `guesses`."""

    def __init__(self, features: sparse.csr_matrix, agreement: float, seed: int) -> None:
        self._features, rows = features, features.shape[0]
        self._allowed = floor((1 - agreement) * rows + 1e-9)
        self._least_doubt = LEAST_DOUBT * (1 - agreement)
        self._shuffled = np.random.default_rng(abs(seed)).permutation(rows)
        self._numbers: dict[Label, int] = {}
        self._answers = np.full(rows, _UNASKED)
        self._fixed: np.ndarray | None = None
        self._doubts = np.ones(rows)  # the chance that each row's guess is wrong
        self._forecast = 0.0  # of the mistakes among the rows checked
        self._bet: float | None = None  # set while the wanted rows are a spot check
        self._random = np.zeros(rows, bool)  # the rows that were drawn at random
        self.check = SpotCheck(min(WORST_RATE, WORST_RATE_TO_ALLOWED * (1 - agreement)))
        self.wanted: list[int] = self._at_random(FIRST_ROWS)

    def hear(self, labels: Sequence[Label | None]) -> None:
        """The judge's answer to each wanted row. None is a failed call: it teaches nothing, and never agrees."""
        left = len(self._unasked())
        for before, (row, label) in enumerate(zip(self.wanted, labels, strict=True)):
            self._answers[row] = _FAILED if label is None else self._numbers.setdefault(label, len(self._numbers))
            if self._fixed is None:
                continue
            wrong = bool(self._answers[row] != self._fixed[row])
            if self._bet is None:
                self.check.taken_out(wrong)
            else:
                self.check.drawn(wrong, left=left - before, bet=self._bet)
                self._forecast += self._doubts[row]
        self._bet = None
        self.wanted = self._next_round()

    def guesses(self) -> dict[int, tuple[Label, float]]:
        """The student's answer to each row that the judge was not asked, and the chance that it is the judge's."""
        if self.wanted or self._fixed is None:
            return {}
        labels = list(self._numbers)
        return {row: (labels[self._fixed[row]], 1 - float(self._doubts[row])) for row in self._unasked().tolist()}

    def _next_round(self) -> list[int]:
        unasked = self._unasked()
        if self._spare() < 0 or len(unasked) <= FEWEST_IN_A_ROUND:
            return unasked.tolist()
        if self.check.lacking(self._spare()) <= 0:
            return []
        size = max(FEWEST_IN_A_ROUND, ceil(ROUND_GROWTH * (len(self._answers) - len(unasked))))
        answered = self._shuffled[self._answers[self._shuffled] >= 0][:MOST_TO_LEARN_FROM]
        guesses = learn(self._features, answered, self._answers[answered], self._random[answered])
        if guesses is None or guesses.skill < LEAST_SKILL:
            return self._at_random(2 * size)
        answers = guesses.best() if self._fixed is None else self._fixed
        self._doubts = 1 - (1 - self._least_doubt) * guesses.chance_of(answers)
        doubted = unasked[np.argsort(-self._doubts[unasked].round(6), kind="stable")]
        more, draws, bet = self._cheapest_finish(doubted)
        if more:
            return doubted[: min(size, more)].tolist()
        self._fixed, self._bet = answers, bet
        return self._at_random(max(FEWEST_IN_A_ROUND, min(size, ceil(draws / 3))))

    def _cheapest_finish(self, doubted: np.ndarray) -> tuple[int, float, float]:
        """How many more of the most doubted rows to give the judge, then the draws and the bet of the check."""
        correction = (self.check.wrong + FAITH_IN_DOUBTS) / (self._forecast + FAITH_IN_DOUBTS)
        mistakes_from = correction * np.cumsum(self._doubts[doubted][::-1])[::-1]
        plans = [(len(doubted), 0.0, 0.0)]
        for more in (0, *np.geomspace(FEWEST_IN_A_ROUND, len(doubted), PLANS, endpoint=False).astype(int).tolist()):
            plans.append((more, *self.check.plan(self._spare(), len(doubted) - more, mistakes_from[more])))
        return min(plans, key=lambda plan: plan[0] + plan[1])

    def _spare(self) -> int:
        """How many mistakes the promise allows. A failed row lacks the judge's answer too, so it uses one."""
        return self._allowed - int(np.sum(self._answers == _FAILED))

    def _unasked(self) -> np.ndarray:
        return np.flatnonzero(self._answers == _UNASKED)

    def _at_random(self, count: int) -> list[int]:
        rows = self._shuffled[self._answers[self._shuffled] == _UNASKED][:count]
        self._random[rows] = True
        return rows.tolist()
