"""What the trainers' adapters share: reading a trainer's rollouts, and a run that lasts as long as the process."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cache
from typing import TypeVar, cast

from mootcourt.court import Court
from mootcourt.data.cells import is_blank, text_of
from mootcourt.data.limits import RowProblem
from mootcourt.data.messages import tools_of, turns_of
from mootcourt.data.names import RANKS, name_key
from mootcourt.data.needs import needed_columns
from mootcourt.data.turns import passages_of, reply_text, simplest
from mootcourt.errors import InputError
from mootcourt.jobs.rank.group import check_group
from mootcourt.jobs.rank.live import LiveRewards, live_rewards
from mootcourt.records import Group
from mootcourt.runtime.connections import Named
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.rank import TrainerRewardSpec

T = TypeVar("T")


def group_of(
    name: str,
    prompt: object,
    completions: Sequence[object],
    context: object = None,
    reference: object = None,
    extra: Mapping[str, object] | None = None,
    tools: object = None,
) -> Group:
    """The prompt and each completion may be text or a list of messages. `tools` are definitions, in any API's form."""
    try:
        turns = turns_of(_unpacked(prompt))
        return Group(
            name,
            simplest(turns) if turns else text_of(prompt),
            list(map(_reply_text, completions)),
            context=passages_of(_unpacked(context)),
            reference=passages_of(_unpacked(reference)),
            extra={column: text_of(value) for column, value in (extra or {}).items() if not is_blank(value)},
            tools=tools_of(_unpacked(tools)),
        )
    except RowProblem as problem:
        raise InputError(f"Group {name}: {problem}.") from None


def column_for(role: str, columns: Mapping[str, T], spec: FileSpec) -> T | None:
    """The value of the column that is mapped to the role, or else has one of its usual names."""
    if (name := spec.column.get(role)) is not None and (not name or name in columns):
        return columns.get(name)
    if name and spec.insists_on(role):
        raise InputError(f"The dataset has no column '{name}', which is mapped to {role}.")
    return next((columns[name] for rank in RANKS[role] for name in columns if name_key(name) in rank), None)


def shown_columns(columns: Mapping[str, T], rewards: LiveRewards) -> dict[str, T]:
    """Those that `show` names, and those that the judge was tuned with."""
    spec = rewards.run.spec
    named = [name for name in spec.show if name in columns or spec.was_given("show")]  # a default serves many datasets
    wanted = dict.fromkeys([*named, *needed_columns(rewards.judge.needs)])
    if absent := [name for name in wanted if name not in columns]:
        raise InputError(f"{rewards.judge.ref} is to be shown the column '{absent[0]}', and the dataset has none.")
    return {name: columns[name] for name in wanted}


def _unpacked(value: object) -> object:
    """verl holds a list as a NumPy array."""
    return value.tolist() if hasattr(value, "tolist") else value


def _reply_text(completion: object) -> str:
    turns = turns_of(completion)
    return reply_text(turns) if turns else text_of(completion)


class BlockingRewards:
    """LiveRewards with a court of their own. The run ends with `close`, or with the process."""

    def __init__(self, options: Mapping[str, object]) -> None:
        settings = dict(options)
        self._court = Court(
            cast("str | None", settings.pop("db", None)), models=cast("Named", settings.pop("models", {}))
        )
        self.wait_for = self._court.wait_for
        self._exits: AsyncExitStack | None = AsyncExitStack()
        workspace = self._court.aio.workspace
        try:
            starting = live_rewards(workspace, "rewards", workspace.spec(TrainerRewardSpec, settings))
            self.rewards: LiveRewards = self.wait_for(self._exits.enter_async_context(starting))
            # A judge that cannot give this reward is refused now, and not after the policy has been loaded.
            check_group(Group("", "", [], context="", reference=""), self.rewards.run.spec.reward, self.rewards.judge)
        except BaseException:
            self.close()
            raise
        _closed_at_exit(os.getpid()).add(self)

    def close(self) -> None:
        exits, self._exits = self._exits, None
        _closed_at_exit(os.getpid()).discard(self)
        if exits:
            with self._court:
                self.wait_for(exits.aclose())


@cache
def _closed_at_exit(process: int) -> set[BlockingRewards]:
    """A thread waits for the main one to end, since a forked trainer process runs no `atexit` handler."""
    still_open: set[BlockingRewards] = set()

    def close_all() -> None:
        threading.main_thread().join()
        while still_open:
            still_open.pop().close()

    threading.Thread(target=close_all, name=f"moot-exit-{process}", daemon=False).start()
    return still_open
