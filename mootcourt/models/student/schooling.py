"""Which rows of a file the judge must answer, so that the student may answer the rest.

Each round sends the judge some rows. While the student has much to learn, they are those that it doubts most. Once a
spot check is the cheaper way to finish, its guesses are fixed and the rows are drawn at random. Whatever the student
believes about itself steers only the cost: the promise rests on the spot check alone.
"""

from collections.abc import Hashable, Sequence
from math import ceil, floor, inf
from typing import Generic, TypeVar

import numpy as np
from scipy import sparse

from mootcourt.models.student.learner import learn
from mootcourt.stats.selective import RISK
from mootcourt.stats.spot_check import SpotCheck

FIRST_ROWS = 32
FEWEST_IN_A_ROUND = 16
ROUND_GROWTH = 0.12  # a round adds this share to the rows judged, so the rounds grow as the log of the file's size
MOST_TO_LEARN_FROM = 6000
LEAST_SKILL = 0.05
LEAST_DOUBT = 0.5  # of the share of mistakes allowed: no judge is as regular as a student takes it to be
FAITH_IN_DOUBTS = 4.0  # the student's own forecast of its mistakes counts as much as finding this many
# A check is not planned on guesses that are wrong more often than this, or than so many times the share allowed.
# Rows that the judge answered would otherwise pay for wild guesses on the last few.
WORST_RATE, WORST_RATE_TO_ALLOWED = 0.3, 3
RISK_FOR_LATER = 0.1  # each check leaves this share of the remaining risk, in case it is given up for another
# Only random rows show mistakes that the student is sure of, and once a check has begun it cannot learn from them.
# So a check may be planned to take only this many draws more than there have been random rows.
LONGEST_UNREHEARSED = 130
PLANS = 24
_UNASKED, _FAILED = -1, -2

Label = TypeVar("Label", bound=Hashable)


class Schooling(Generic[Label]):
    """Ask the judge for `wanted` and pass its answers to `hear`, until nothing is wanted. Then take `guesses`."""

    def __init__(self, features: sparse.csr_matrix, agreement: float, seed: int) -> None:
        self._features, rows = features, features.shape[0]
        self._allowed = floor((1 - agreement) * rows + 1e-9)
        self._least_doubt = LEAST_DOUBT * (1 - agreement)
        self._worst_rate = min(WORST_RATE, WORST_RATE_TO_ALLOWED * (1 - agreement))
        self._shuffled = np.random.default_rng(abs(seed)).permutation(rows)
        self._numbers: dict[Label, int] = {}
        self._answers = np.full(rows, _UNASKED)
        self._random = np.zeros(rows, bool)  # the rows that were drawn at random
        self._guesses, self._doubts = np.zeros(rows, int), np.ones(rows)  # and the chance that each is wrong
        self._testing = False  # whether the wanted rows test those guesses, in a check or a rehearsal
        self._found = self._forecast = FAITH_IN_DOUBTS  # mistakes, in all such rows so far
        self._risk = RISK  # that no check has used yet
        self.check: SpotCheck | None = None
        self.wanted: list[int] = self._at_random(FIRST_ROWS)

    def hear(self, labels: Sequence[Label | None]) -> None:
        """The judge's answer to each wanted row. None is a failed call: it teaches nothing, and never agrees."""
        for row, label in zip(self.wanted, labels, strict=True):
            self._answers[row] = _FAILED if label is None else self._numbers.setdefault(label, len(self._numbers))
            wrong = bool(self._answers[row] != self._guesses[row])
            if self._testing:
                self._found += wrong
                self._forecast += self._doubts[row]
            if self.check:
                self.check.drawn(wrong)
        if self.check and self.check.allowed > self._allowed - self._failed():  # more failed than it left room for
            self.check = None
        self.wanted = [] if self.check and self.check.passed else self._next_round()

    def guesses(self) -> dict[int, tuple[Label, float]]:
        """The student's answer to each row that the judge was not asked, and the chance that it is the judge's."""
        labels, rows = list(self._numbers), [] if self.wanted else self._unasked().tolist()
        return {row: (labels[self._guesses[row]], 1 - float(self._doubts[row])) for row in rows}

    def _next_round(self) -> list[int]:
        unasked, under_way = self._unasked(), self.check
        self.check, self._testing = None, False  # a check lasts only while every round is drawn for it
        if self._failed() > self._allowed or len(unasked) <= FEWEST_IN_A_ROUND:
            return unasked.tolist()
        size = max(FEWEST_IN_A_ROUND, ceil(ROUND_GROWTH * (len(self._answers) - len(unasked))))
        answered = self._shuffled[self._answers[self._shuffled] >= 0][:MOST_TO_LEARN_FROM]
        learnt = learn(self._features, answered, self._answers[answered], self._random[answered])
        if learnt is None or learnt.skill < LEAST_SKILL:
            return self._at_random(2 * size)
        doubts = 1 - (1 - self._least_doubt) * learnt.chances.max(1)
        doubted = unasked[np.argsort(-doubts[unasked].round(6), kind="stable")]
        calls, lessons = self._cheapest_finish(doubts[doubted])
        if under_way and self._likely_draws(under_way, self._doubts[unasked]) <= calls:
            return self._draw_for(under_way)
        if lessons:
            return doubted[: min(size, lessons)].tolist()
        self._guesses, self._doubts, self._testing = learnt.best(), doubts, True
        if (rehearsal := ceil(calls - LONGEST_UNREHEARSED - self._random.sum())) > 0:
            return self._at_random(max(FEWEST_IN_A_ROUND, min(size, rehearsal)))
        check = self._new_check(len(unasked))
        self._risk *= RISK_FOR_LATER
        return self._draw_for(check)

    def _cheapest_finish(self, doubts: np.ndarray) -> tuple[float, int]:
        """The calls that it takes with a new check, and how many of them go first to the most doubted rows."""
        left = len(doubts)
        plans: list[tuple[float, int]] = [(left, left)]
        for lessons in (0, *np.geomspace(FEWEST_IN_A_ROUND, left, PLANS, endpoint=False).astype(int).tolist()):
            plans.append((lessons + self._likely_draws(self._new_check(left - lessons), doubts[lessons:]), lessons))
        return min(plans)

    def _new_check(self, guesses: int) -> SpotCheck:
        # A failed row lacks the judge's answer too, so it counts as a mistake. Leave room for more to fail.
        for_failures = 3 * self._failed() + self._allowed // 100
        allowed = max(0, min(self._allowed - for_failures, floor(self._worst_rate * guesses)))
        return SpotCheck(guesses, allowed, self._risk * (1 - RISK_FOR_LATER))

    def _likely_draws(self, check: SpotCheck, doubts: np.ndarray) -> float:
        error_rate = doubts.mean() * self._found / self._forecast
        return check.likely_draws(error_rate) if error_rate < self._worst_rate else inf

    def _draw_for(self, check: SpotCheck) -> list[int]:
        self.check, self._testing = check, True
        return self._at_random(max(FEWEST_IN_A_ROUND, check.fewest_draws(), ceil(ROUND_GROWTH * check.checked)))

    def _at_random(self, count: int) -> list[int]:
        rows = self._shuffled[self._answers[self._shuffled] == _UNASKED][:count]
        self._random[rows] = True
        return rows.tolist()

    def _unasked(self) -> np.ndarray:
        return np.flatnonzero(self._answers == _UNASKED)

    def _failed(self) -> int:
        return int(np.sum(self._answers == _FAILED))
