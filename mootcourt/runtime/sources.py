"""Where a run gets the replies that its journal lacks. Batches and dry runs have files of their own."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from math import inf
from typing import NoReturn, TypeVar

from mootcourt.errors import BudgetSpent, CallFailed, Outage, ReplayDiverged, Stopped
from mootcourt.records import Model, Reply, Request
from mootcourt.runtime.budget import Budget
from mootcourt.runtime.plan import PinnedModel

T = TypeVar("T")


class Unanswered(Stopped):
    """The source has no reply for now. The row is set aside, and the other rows go on."""


class Unrecorded(Unanswered, ReplayDiverged):
    """The journal lacks a call. In a run that was stopped, that is where it ends."""


class Source(ABC):
    pays = True  # otherwise the run takes no other run's replies, and adds none to the journal
    revisits_rows = False

    @abstractmethod
    async def reply(self, role: str, request: Request, model: PinnedModel) -> Reply:
        """Raises CallFailed when this request cannot be answered, and Stopped when none can."""

    async def compute(self, role: str, work: Callable[[], Awaitable[T]]) -> T:
        """Work that is no request to a model, such as an embedding."""
        return await work()

    async def begin_pass(self) -> None:  # noqa: B027
        """Called before each pass over a stage's rows."""

    async def catch_up(self, row: str, unanswered: Unanswered) -> None:
        """A pass has set rows aside, `row` first. Return to have another pass over them, or raise."""
        raise unanswered

    async def finish(self) -> None:  # noqa: B027
        """Called when the run has reached its end."""


class Live(Source):
    """The models themselves, within the budget."""

    def __init__(self, models: Iterable[Model], budget: Budget, *, outage_fails_calls: bool = False) -> None:
        self._outage_fails_calls = outage_fails_calls
        self.models, self.budget = {model.identity: model for model in models}, budget

    async def reply(self, role: str, request: Request, model: PinnedModel) -> Reply:
        await self.budget.admit()
        cost = None
        try:
            reply = await self.models[model.identity].complete(request)
            cost = inf if (known := model.cost(reply)) is None else known
            return reply
        except Outage as outage:
            if self._outage_fails_calls:
                raise CallFailed(str(outage)) from None
            raise
        finally:
            self.budget.settle(cost)


class Recorded(Source):
    """The run's own journal, and nothing else: a replay."""

    pays = False

    def __init__(self, *, finished: bool) -> None:
        self._finished = finished

    async def reply(self, role: str, request: Request, model: PinnedModel) -> NoReturn:
        key, ending = request.key(model.identity), request.messages[-1]["content"][-200:]
        raise Unrecorded(f"the {role} call {key[:12]} is not in the run's journal. Its prompt ends: {ending!r}")

    async def compute(self, role: str, work: object) -> NoReturn:
        raise Unrecorded(f"the {role} step is not in the run's journal.")

    async def catch_up(self, row: str, unanswered: Unanswered) -> NoReturn:
        raise ReplayDiverged(f"{row}: {unanswered}") if self._finished else BudgetSpent("The run stopped here.")
