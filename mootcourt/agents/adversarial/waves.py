"""Calls that go to the model together. A wave with too few answers stops the run, and so decides nothing.

Calls count whether they were paid for or reused. A resumed run and a replay therefore take the same path.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from mootcourt.agents.adversarial.reading import BYTES_PER_TOKEN
from mootcourt.agents.role import Asker
from mootcourt.errors import Stopped
from mootcourt.records import Answer, Shape
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Run

SHRINK = 3  # a job that was too much for its model is made this many times smaller
SMALLEST_JOB = 1500  # bytes of rows
# An answer's error is only text, in the words of a server's back end or of the embedded one.
_TOO_LONG = re.compile("too long|model's context")
_TOO_HARD = re.compile(f"{_TOO_LONG.pattern}|The reply|The model got stuck")

T = TypeVar("T")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Task(Generic[T]):
    """One call to a writing role. `read` gives None for a reply that has the right shape and is still of no use."""

    asker: Asker
    shape: Shape
    values: Mapping[str, object]  # for its template
    size: int  # the bytes of the rows among them
    read: Callable[[Answer], T | None]
    template: str | None = None


class Waves:
    def __init__(self, run: Run, context_tokens: int) -> None:
        self.run, self.spent, self.errors = run, Spending(), Counter[str]()
        self.waits = 0
        self.dearest: dict[str, float] = {}  # call so far, by role
        # The bytes of rows that a role is given at once.
        self.room = defaultdict[str, int](lambda: int(context_tokens * BYTES_PER_TOKEN))
        self._stops = 0

    async def together(self, stage: str, items: Sequence[Item], work: Callable[[Item], Awaitable[T]]) -> list[T]:
        results: dict[int, T] = {}

        async def work_on(position: int, item: Item) -> None:
            results[position] = await work(item)

        try:
            await self.run.each(stage, items, work_on)
        except Stopped as stopped:
            if not self.run.replaying:  # failures before it must not stop the resumed run a second time
                await self._note_stop(self._stops + 1, str(stopped))
            raise
        return [results[at] for at in range(len(items))]

    def count(self, answers: Iterable[Answer], waits: int = 1) -> None:
        """Give them in a fixed order, not that of arrival, so that sums come out the same."""
        self.waits += waits
        for answer in answers:
            self.spent.add(answer)
            self.dearest[answer.role] = max(self.dearest.get(answer.role, 0), answer.cost or 0)
            if answer.error:
                self.errors[f"{answer.role}: {answer.error}"] += 1

    async def write(self, role: str, tasks_for: Callable[[int], Sequence[Task[T]]], *, needed: bool) -> list[T]:
        """The usable replies. `tasks_for` gets the room for rows, in bytes, and less of it after each failure.

        If even the smallest job is too hard for the model, there are none, unless they are `needed`.
        """
        room, answers, waits, again = self.room[role], list[Answer](), 0, ""
        while True:
            tasks = tasks_for(room)
            asked, read = await self._ask(role, tasks, again)
            results = [result for result in read if result is not None]
            answers, waits = answers + asked, waits + 1
            errors, size = " ".join(answer.error or "" for answer in asked), max(task.size for task in tasks)
            can_shrink = min(room, size) > SMALLEST_JOB
            beyond_it = not (needed or can_shrink) and _TOO_HARD.search(errors)
            if beyond_it or (results and not (can_shrink and _TOO_LONG.search(errors))):
                if results and room < self.room[role]:
                    self.run.notify(f"The {role} could not manage so many rows at once, so it is given fewer.")
                self.room[role] = room
                self.count(answers, waits)
                return results
            if can_shrink and _TOO_HARD.search(errors):
                room = min(room, size) // SHRINK
            else:
                again = await self.stop(f"No reply of the {role} could be used (see --role-model). {asked[0].error}")
                room, answers, waits = self.room[role], [], 0

    async def try_once(self, role: str, tasks: Sequence[Task[T]]) -> list[T | None]:
        """For work that the run can do without."""
        if not tasks:
            return []
        answers, results = await self._ask(role, tasks, "")
        self.count(answers)
        return results

    async def stop(self, message: str) -> str:
        """Raises Stopped. When the run is resumed it returns instead, with a draw under which to ask again.

        A run keeps its failures, since it has acted on most of them. So these need a new name in the journal.
        """
        self._stops += 1
        if await self._note_stop(self._stops, message):
            raise Stopped(f"{message}\nNothing was concluded. The same command tries those calls again, and goes on.")
        return f"/after stop {self._stops}"

    async def _note_stop(self, number: int, message: str) -> bool:
        """Whether the journal did not have it yet."""
        is_new = False

        async def note() -> str:
            nonlocal is_new
            is_new = True
            return message

        await self.run.remember("stop", [self.run.id, number], note)
        return is_new

    async def _ask(self, role: str, tasks: Sequence[Task[T]], again: str) -> tuple[list[Answer], list[T | None]]:
        async def ask(task: Task[T]) -> tuple[Answer, T | None]:
            asker = replace(task.asker, draw=task.asker.draw + again)
            answer = await asker.ask(role, task.shape, template=task.template, **task.values)
            result = None if answer.error else task.read(answer)
            if result is None and not answer.error:
                answer = replace(answer, error="The reply holds nothing of what was asked for.")
            return answer, result

        replies = await self.together(role, tasks, ask)
        return [answer for answer, _ in replies], [result for _, result in replies]
