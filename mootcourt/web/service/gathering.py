"""Putting a group back together from rollouts that arrive one at a time."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace

from mootcourt.errors import InputError, MootError
from mootcourt.ranking.group import Ranking
from mootcourt.records import Group


class GroupIncomplete(MootError):
    """Its other rollouts did not come in time."""


@dataclass(slots=True)
class _Gathering:
    asked: Group  # without responses
    size: int
    responses: list[str]
    whole: asyncio.Event
    ranking: "asyncio.Task[Ranking]"


class Gatherer:
    def __init__(self, rank: Callable[[Group], Coroutine[object, object, Ranking]], timeout: float) -> None:
        self._rank, self._timeout = rank, timeout
        self._open: dict[str, _Gathering] = {}

    def __contains__(self, group_id: str) -> bool:
        return group_id in self._open

    async def join(self, rollout: Group, size: int) -> tuple[Ranking, int]:
        """Wait for the other rollouts with this one's id. Returns their ranking, and this one's place in it."""
        asked = replace(rollout, responses=[])
        if rollout.id not in self._open:
            responses, whole = list[str](), asyncio.Event()
            ranking = asyncio.create_task(self._rank_when_whole(replace(asked, responses=responses), size, whole))
            self._open[rollout.id] = _Gathering(asked, size, responses, whole, ranking)
        gathering = self._open[rollout.id]
        if (asked, size) != (gathering.asked, gathering.size):
            raise InputError(f"Group {rollout.id!r} already has rollouts with another prompt or size.")
        place = len(gathering.responses)
        gathering.responses += rollout.responses
        if place + 1 == size:
            del self._open[rollout.id]
            gathering.whole.set()
        return await asyncio.shield(gathering.ranking), place

    async def _rank_when_whole(self, group: Group, size: int, whole: asyncio.Event) -> Ranking:
        timer = asyncio.get_running_loop().call_later(self._timeout, whole.set)
        await whole.wait()
        timer.cancel()
        if len(group.responses) < size:
            del self._open[group.id]
            raise GroupIncomplete(
                f"Only {len(group.responses)} of the {size} rollouts of group {group.id!r} came within "
                f"{self._timeout:g} s (--gather-timeout). A group is never ranked in part."
            )
        return await self._rank(group)
