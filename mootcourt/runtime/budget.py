"""What a job has spent, and whether it may make one more call."""

import asyncio
from dataclasses import dataclass, replace
from math import inf

from mootcourt.errors import BudgetSpent
from mootcourt.records import Answer, Reply, Verdict
from mootcourt.runtime.plan import PinnedModel
from mootcourt.runtime.summary import Spent, UsageSummary
from mootcourt.storage.paid import cost_of


@dataclass(slots=True)
class Usage:
    """What this process has paid for."""

    calls: int = 0  # replies paid for, usable or not
    reused: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    known_cost: float = 0.0
    unknown_costs: int = 0  # calls to a model without prices, or whose server did not count their tokens
    at_list_prices: bool = False

    @property
    def cost(self) -> float | None:
        return cost_of(self.calls, self.known_cost, self.unknown_costs)["cost"]

    def add(self, reply: Reply, model: PinnedModel) -> None:
        tokens, cost = (reply.input_tokens, reply.output_tokens, reply.cached_tokens), model.cost(reply)
        self.merge(Usage(1, 0, *tokens, cost or 0, cost is None, model.list_priced))

    def merge(self, more: "Usage") -> None:
        self.calls += more.calls
        self.reused += more.reused
        self.input_tokens += more.input_tokens
        self.output_tokens += more.output_tokens
        self.cached_tokens += more.cached_tokens
        self.known_cost += more.known_cost
        self.unknown_costs += more.unknown_costs
        self.at_list_prices |= more.at_list_prices

    def take(self) -> "Usage":
        """What has been used so far. The count then starts again."""
        taken = replace(self)
        Usage.__init__(self)
        return taken

    def summary(self) -> UsageSummary:
        summary: UsageSummary = {
            "calls": self.calls,
            "reused": self.reused,
            "tokens": self.input_tokens + self.output_tokens,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cached_tokens": self.cached_tokens,
            **cost_of(self.calls, self.known_cost, self.unknown_costs),
        }
        if self.at_list_prices:
            summary["list_prices"] = True
        return summary


@dataclass(slots=True)
class Spending:
    """What answers cost, whether this run paid for them or found them stored."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0.0  # None once a model without prices has answered

    def add(self, answer: Answer) -> None:
        self.merge(Spending(answer.calls, answer.tokens, answer.cost))

    def summary(self) -> Spent:
        return {"calls": self.calls, "tokens": self.tokens, "cost": self.cost}

    def add_verdict(self, verdict: Verdict) -> None:
        for answer in {answer.key: answer for answer in verdict.answers}.values():
            self.add(answer)

    def merge(self, more: "Spending") -> None:
        self.calls += more.calls
        self.tokens += more.tokens
        self.cost = None if self.cost is None or more.cost is None else self.cost + more.cost


class Budget:
    """Calls in flight count against the limits, each as if it cost as much as the dearest so far."""

    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        self._max_calls, self._max_cost = max_calls, max_cost
        self._admitted = self._in_flight = 0
        self._spent = self.dearest = 0.0
        self._priced = False
        self._waiting: list[asyncio.Future[None]] = []

    async def admit(self) -> None:
        """Raises BudgetSpent. Follow each admission with `settle`."""
        while self._max_cost is not None and not self._affordable(self._max_cost):
            if self._spent == inf:
                raise BudgetSpent(
                    "The server does not report its usage, so --max-cost cannot be kept. Use --max-calls."
                )
            if not self._in_flight:
                raise BudgetSpent(f"Another call could pass --max-cost {self._max_cost:g}.")
            self._waiting.append(settled := asyncio.get_running_loop().create_future())
            await asyncio.shield(settled)
        if self._max_calls is not None and self._admitted >= self._max_calls:
            raise BudgetSpent(f"Reached --max-calls {self._max_calls}.")
        self._admitted += 1
        self._in_flight += 1

    def settle(self, cost: float | None) -> None:
        """None for a call that got no reply, and infinity for a reply whose cost is unknown."""
        self._in_flight -= 1
        if cost is not None:
            self._spent += cost
            self.dearest, self._priced = max(self.dearest, cost), True
        while self._waiting:
            self._waiting.pop().set_result(None)

    def give_back(self, calls: int) -> None:
        """They were admitted, but never made."""
        self._admitted = max(0, self._admitted - calls)

    def _affordable(self, max_cost: float) -> bool:
        if not self._priced:  # the first call goes alone, to learn what one costs
            return max_cost > 0 and not self._in_flight
        return self._spent + (self._in_flight + 1) * self.dearest <= max_cost
