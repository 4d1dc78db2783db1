"""An exact sequential test that few of some fixed guesses are wrong, from a sample drawn without replacement.

The check passes if it has found k mistakes or fewer by a set number of draws, which grows with k. The mistakes that it
finds are put right, so such a pass is wrong only if the guesses held at least `allowed + 1 + k`. For each k in turn,
the number of draws is the least that keeps the chance of passing with k or fewer, given that many, within the risk.
So the risk holds whatever the true number of mistakes is.
"""

from bisect import bisect_left
from math import comb, exp, inf, lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

MOST_WRONG = 200  # a check that finds more cannot pass, since the arithmetic grows as the square of this
RISK_KEPT_BACK = 0.6  # passes with up to k mistakes may use all the risk but for this share to the power of k + 1
_HEAD_START = 0.7  # the check passes at about this much less evidence, in nats, than a likelihood ratio would need
_FORECASTS = 100


class _Pass(NamedTuple):
    wrong: int
    draws: int
    orders: int  # of right and wrong draws that end here, and have not passed sooner


class SpotCheck:
    """Shows, but for a chance of `risk`, that at most `allowed` mistakes are left among the guesses not drawn."""

    def __init__(self, guesses: int, allowed: int, risk: float) -> None:
        self._guesses, self.allowed, self._risk = guesses, allowed, risk
        self._passes: list[_Pass] = []  # by the number of mistakes, worked out as they are found
        self.checked = self.wrong = 0
        self.passed = False

    def drawn(self, wrong: bool) -> None:
        """The outcome of one more guess, drawn at random from those left."""
        self.checked += 1
        self.wrong += wrong
        self.passed = self.passed or (self.wrong <= MOST_WRONG and self.fewest_draws() <= 0)

    def fewest_draws(self) -> int:
        """How many more it takes to pass, if none of them is wrong."""
        while len(self._passes) <= self.wrong:
            self._passes.append(self._next_pass())
        return self._passes[self.wrong].draws - self.checked

    def likely_draws(self, error_rate: float) -> float:
        """About how many more it takes if that share of them is wrong. Infinite if it would never pass."""
        more = np.geomspace(1, max(1, self._guesses - self.checked - 1), _FORECASTS)
        found, sampled = self.wrong + error_rate * more, (self.checked + more) / self._guesses
        too_many = self.allowed + 1 + found
        evidence = rel_entr(found, too_many * sampled) + rel_entr(too_many - found, too_many * (1 - sampled))
        enough = (found < np.minimum(too_many * sampled, MOST_WRONG)) & (evidence >= -log(self._risk) - _HEAD_START)
        return float(np.min(more[enough], initial=inf))

    def _next_pass(self) -> _Pass:
        wrong, last = len(self._passes), self._passes[-1].draws if self._passes else 0
        certain = self._guesses - self.allowed  # after so many draws, all that are left may be wrong
        if last >= certain:
            return _Pass(wrong, last, 0)
        # To pass first with this many mistakes, it must have found them all by the last chance to pass with fewer.
        sooner = sum(each.orders * comb(last - each.draws, wrong - each.wrong) for each in self._passes)
        orders, too_many = comb(last, wrong) - sooner, self.allowed + 1 + wrong
        spent = sum(self._chance(each, too_many) for each in self._passes)
        unspent = self._risk * (1 - RISK_KEPT_BACK ** (wrong + 1)) - spent

        def safe(draws: int) -> bool:
            return self._chance(_Pass(wrong, draws, orders), too_many) <= unspent

        return _Pass(wrong, bisect_left(range(certain), True, last + 1, key=safe), orders)

    def _chance(self, end: _Pass, mistakes: int) -> float:
        """That the check ends there, if the guesses hold that many mistakes."""
        rest = _log_choose(self._guesses - end.draws, mistakes - end.wrong)
        return exp(log(end.orders) + rest - _log_choose(self._guesses, mistakes))


def _log_choose(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1) if chosen <= count else -inf
