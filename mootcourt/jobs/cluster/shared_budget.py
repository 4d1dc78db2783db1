"""One budget for all workers."""

from collections import Counter

from ray.actor import ActorHandle

from mootcourt.errors import BudgetSpent
from mootcourt.runtime.budget import Budget


class BudgetKeeper:
    """A Ray actor. It takes over the driver's budget, with whatever has been spent on gold rows."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._in_flight = Counter[int]()

    async def admit(self, slot: int) -> str | None:
        """The reason for a refusal."""
        try:
            await self._budget.admit()
        except BudgetSpent as spent:
            return str(spent)
        self._in_flight[slot] += 1
        return None

    async def settle(self, slot: int, cost: float | None) -> None:
        self._in_flight[slot] -= 1
        self._budget.settle(cost)

    async def rejoin(self, slot: int) -> None:
        """A worker that was killed never settles its calls in flight, but they may have been charged for."""
        for _ in range(self._in_flight.pop(slot, 0)):
            self._budget.settle(self._budget.dearest or None)


class SharedBudget(Budget):
    def __init__(self, keeper: ActorHandle, slot: int) -> None:
        self._keeper, self._slot = keeper, slot

    async def admit(self) -> None:
        if refusal := await self._keeper.admit.remote(self._slot):
            raise BudgetSpent(refusal)

    def settle(self, cost: float | None) -> None:
        self._keeper.settle.remote(self._slot, cost)
