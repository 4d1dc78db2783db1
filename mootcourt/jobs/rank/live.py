"""Rewards on demand, for as long as a trainer or a service lasts. One run holds them, with one prompt version."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from math import inf
from typing import Any, Self

from mootcourt.errors import CallFailed
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.rank.group import Ranker
from mootcourt.jobs.rank.summary import Consistency
from mootcourt.ranking.group import Ranking, mean_of
from mootcourt.records import Group, content_hash
from mootcourt.run import Plan, Run
from mootcourt.specs.rank import LONE_REWARDS, TrainerRewardSpec
from mootcourt.storage.prune import delete_calls, prunable_calls
from mootcourt.workspace import Workspace

SUMMARY_SECONDS = 1.0
RECENT_PROMPTS = 4096
PRUNE_EVERY = 100  # calls, at least


class LiveRewards:
    """The run's spec must be a TrainerRewardSpec. Await its methods on `loop`, the one that started the run."""

    def __init__(self, run: Run, ranker: Ranker) -> None:
        self.run, self.loop, self._ranker = run, asyncio.get_running_loop(), ranker
        self.judge = run.plan.prompts["judge"]
        self._consistency = Consistency()
        self._recent = OrderedDict[str, tuple[float, int]]()  # by prompt: the sum and count of its lone rewards
        self._summary_due: asyncio.TimerHandle | None = None
        self._pruned_at = 0

    @classmethod
    async def on(cls, run: Run) -> Self:
        return cls(run, await Ranker.of(run))

    async def rank(self, group: Group, *, reward: str | None = None) -> Ranking:
        ranking = await self._ranker(group, reward=reward)
        if ranking.error and not self._consistency.errors:
            self.run.notify(f"A response got no reward; the run's summary counts any more. {ranking.error}")
        self._consistency.add(ranking)
        if not self.run.progress.total:  # a job with steps of its own shows those
            self.run.progress.done += 1
        if self._summary_due is None:
            self._summary_due = self.loop.call_later(SUMMARY_SECONDS, self.summarise)
        await self._prune()
        return ranking

    async def rank_all(self, groups: Sequence[Group]) -> list[Ranking]:
        return await asyncio.gather(*map(self.rank, groups))

    async def score_alone(self, group: Group) -> tuple[float, bool]:
        """The reward of a group's only response, and whether it is a stand-in for a failed judgment."""
        reward = self.run.spec.reward if self.run.spec.reward in LONE_REWARDS else "binary"
        ranking = await self.rank(group, reward=reward)
        prompt, score = content_hash(group.prompt), ranking.rewards[0]
        total, count = self._recent.get(prompt, (0.0, 0))
        if score is None:
            self.allow_failure(ranking)
            return total / count if count else 0.5, True
        self._recent[prompt] = (total + score, count + 1)
        if len(self._recent) > RECENT_PROMPTS:
            self._recent.popitem(last=False)
        return score, False

    def filled(self, ranking: Ranking) -> list[float] | None:
        """A missing reward becomes the mean of the others, so that its advantage is zero. None if all are missing."""
        self.allow_failure(ranking)
        if not (known := [reward for reward in ranking.rewards if reward is not None]):
            return None
        neutral = mean_of(known)
        return [neutral if reward is None else reward for reward in ranking.rewards]

    def allow_failure(self, ranking: Ranking) -> None:
        if ranking.error and self.run.spec.on_failure == "raise":
            raise CallFailed(ranking.error)

    def summarise(self) -> dict[str, Any]:
        """Bring `rewards` in the run's summary up to date."""
        if self._summary_due:
            self._summary_due.cancel()
        self._summary_due = None
        self.run.summary["rewards"] = summary = {"reward": self.run.spec.reward, **self._consistency.summary()}
        return summary

    async def _prune(self) -> None:
        run, keep = self.run, self.run.spec.keep_calls
        made = run.usage.calls + self._consistency.counts["failed"]
        if keep is not None and made - self._pruned_at >= max(keep // 4, PRUNE_EVERY):
            self._pruned_at = made
            await run.journal.flush()
            old = await asyncio.to_thread(prunable_calls, run.store, run.id, [run.id], keep=keep, before=inf)
            await asyncio.to_thread(delete_calls, run.store, old)


@asynccontextmanager
async def live_rewards(workspace: Workspace, kind: str, spec: TrainerRewardSpec) -> AsyncIterator[LiveRewards]:
    """Start a run of their own for the rewards."""
    async with workspace.start(await asyncio.to_thread(_plan, workspace, kind, spec)) as run:
        rewards = await LiveRewards.on(run)
        try:
            yield rewards
        finally:
            rewards.summarise()


def _plan(workspace: Workspace, kind: str, spec: TrainerRewardSpec) -> Plan:
    plan = plan_judging(kind, spec, resolve_judge(workspace.store, spec), {}, workspace.store)
    return replace(plan, retries_failures="always")
