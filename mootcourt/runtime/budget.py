"""What a job has spent, and whether it may make one more call."""

import asyncio
from dataclasses import asdict, dataclass, replace
from typing import cast

from mootcourt.errors import BudgetSpent
from mootcourt.records import Answer, Reply, Verdict
from mootcourt.runtime.summary import UsageSummary


@dataclass(slots=True)
class Usage:
    """What this process has paid for."""

    calls: int = 0  # replies paid for, usable or not
    reused: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None  # None until a model with prices answers

    def add(self, reply: Reply, cost: float | None) -> None:
        self.merge(Usage(1, 0, reply.input_tokens, reply.output_tokens, reply.cached_tokens, cost))

    def merge(self, more: "Usage") -> None:
        self.calls += more.calls
        self.reused += more.reused
        self.input_tokens += more.input_tokens
        self.output_tokens += more.output_tokens
        self.cached_tokens += more.cached_tokens
        if more.cost is not None:
            self.cost = (self.cost or 0) + more.cost

    def take(self) -> "Usage":
        """What has been used so far. The count then starts again."""
        taken = replace(self)
        Usage.__init__(self)
        return taken

    def summary(self) -> UsageSummary:
        return cast(UsageSummary, asdict(self))


@dataclass(slots=True)
class Spending:
    """What answers cost, whether this run paid for them or found them stored. Repaired attempts are not counted."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0.0  # None once a model without prices has answered

    def add(self, answer: Answer) -> None:
        self.merge(Spending(1, answer.tokens, 0 if answer.error else answer.cost))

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
            if not self._in_flight:
                raise BudgetSpent(f"Another call could pass --max-cost {self._max_cost:g}.")
            self._waiting.append(settled := asyncio.get_running_loop().create_future())
            await asyncio.shield(settled)
        if self._max_calls is not None and self._admitted >= self._max_calls:
            raise BudgetSpent(f"Reached --max-calls {self._max_calls}.")
        self._admitted += 1
        self._in_flight += 1

    def settle(self, cost: float | None) -> None:
        self._in_flight -= 1
        if cost is not None:
            self._spent += cost
            self.dearest, self._priced = max(self.dearest, cost), True
        while self._waiting:
            self._waiting.pop().set_result(None)

    def _affordable(self, max_cost: float) -> bool:
        if not self._priced:  # the first call goes alone, to learn what one costs
            return max_cost > 0 and not self._in_flight
        return self._spent + (self._in_flight + 1) * self.dearest <= max_cost
