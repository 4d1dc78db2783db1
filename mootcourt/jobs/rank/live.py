"""Rewards on demand, for as long as a trainer or a service lasts. One run holds them, with one prompt version."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_delay, wait_fixed

from mootcourt.errors import CallFailed, Outage, Stopped
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.rank.group import Ranker
from mootcourt.jobs.rank.summary import Consistency
from mootcourt.jobs.serving.pruning import Pruning
from mootcourt.ranking.group import Ranking, mean_of
from mootcourt.readouts.summaries import RewardedSummary, Rewards
from mootcourt.records import Group, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.rank import LONE_REWARDS, LiveRewardSpec, TrainerRewardSpec
from mootcourt.storage.groups import GROUP, delete_groups, group_places, groups_before
from mootcourt.storage.runs import read_entries

SUMMARY_SECONDS = 1.0
RECENT_PROMPTS = 4096
OUTAGE_PAUSE = 5.0  # seconds between tries


class LiveRewards:
    """Await its methods on `loop`, the one that started the run."""

    def __init__(self, run: Run[LiveRewardSpec, RewardedSummary], ranker: Ranker) -> None:
        self.run, self.loop, self._ranker = run, asyncio.get_running_loop(), ranker
        run.calls.journaled = run.spec.keep_calls != 0
        self.judge = run.plan.prompts["judge"]
        self.last_error: str | None = None
        self._consistency = Consistency()
        self._recent = OrderedDict[str, tuple[float, int]]()  # by prompt: the sum and count of its lone rewards
        self._summary_due: asyncio.TimerHandle | None = None
        self._recorded, self._pruning = 0, Pruning(run, run.spec.keep_calls)

    @classmethod
    async def on(cls, run: Run[LiveRewardSpec, RewardedSummary]) -> Self:
        return cls(run, await Ranker.of(run))

    async def rank(self, group: Group, *, reward: str | None = None) -> Ranking:
        return (await self.rank_all([group], reward=reward))[0]

    async def rank_all(
        self, groups: Sequence[Group], *, reward: str | None = None, step: int | None = None
    ) -> list[Ranking]:
        """`step` is the trainer's, and is stored with each group."""
        try:
            rankings = await asyncio.gather(*(self._rank_through_outage(group, reward) for group in groups))
        except Stopped as error:
            self.run.stopped = str(error)
            raise
        self.run.stopped = None
        for group, ranking in zip(groups, rankings, strict=True):
            self._record(group, ranking, step)
        if self._summary_due is None:
            self._summary_due = self.loop.call_later(SUMMARY_SECONDS, self.summarise)
        await self._prune()
        return rankings

    async def resume_after(self, step: int) -> None:
        """Count the stored groups of a resumed run up to its checkpoint, and forget those of the steps that it lost."""
        store, run_id = self.run.store, self.run.id

        def recount() -> None:
            self._recorded = groups_before(store, run_id, "step", step + 1).stop
            delete_groups(store, run_id, range(self._recorded, group_places(store, run_id).stop))
            for _, entry in read_entries(store, run_id, GROUP):
                self._consistency.add(Ranking(**entry["ranking"]))

        await self.run.journal.after_writes(recount)

    async def score_alone(self, group: Group) -> tuple[float, bool]:
        """The reward of a group's only response, and whether it is a stand-in for a failed judgment."""
        ranking = await self.rank(
            group, reward=self.run.spec.reward if self.run.spec.reward in LONE_REWARDS else "binary"
        )
        prompt, score = content_hash(group.prompt), ranking.rewards[0]
        total, count = self._recent.get(prompt, (0.0, 0))
        if score is None:
            self._stop_if_told_to(ranking)
            return total / count if count else 0.5, True
        self._recent[prompt] = (total + score, count + 1)
        if len(self._recent) > RECENT_PROMPTS:
            self._recent.popitem(last=False)
        return score, False

    def filled(self, ranking: Ranking) -> list[float] | None:
        """A missing reward becomes the mean of the others, so that its advantage is zero. None if all are missing."""
        self._stop_if_told_to(ranking)
        if not (known := [reward for reward in ranking.rewards if reward is not None]):
            return None
        neutral = mean_of(known)
        return [neutral if reward is None else reward for reward in ranking.rewards]

    def _stop_if_told_to(self, ranking: Ranking) -> None:
        if ranking.error and self.run.spec.on_failure == "raise":
            self.run.stopped = ranking.error
            raise CallFailed(ranking.error)

    def summarise(self) -> Rewards:
        """Bring `rewards` in the run's summary up to date."""
        if self._summary_due:
            self._summary_due.cancel()
        self._summary_due = None
        self.run.summary["rewards"] = {"reward": self.run.spec.reward, **self._consistency.summary()}
        return self.run.summary["rewards"]

    async def _rank_through_outage(self, group: Group, reward: str | None) -> Ranking:
        """A server that has never answered is more likely a wrong address, so there is no wait for one."""
        spec = self.run.spec
        patience = spec.outage_wait if isinstance(spec, TrainerRewardSpec) and self.run.usage.calls else 0
        if not patience:
            return await self._ranker(group, reward=reward)

        def announce(state: RetryCallState) -> None:
            if state.attempt_number == 1:  # with the time, since a notice is shown only once
                down = f"The judge's server is down at {time.strftime('%H:%M')}."
                self.run.notify(f"{down} Waiting up to {patience:g} s for it (--outage-wait).")

        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, Outage) and not self.run.interrupted),
            stop=stop_after_delay(patience),
            wait=wait_fixed(OUTAGE_PAUSE),
            before_sleep=announce,
            reraise=True,
        )
        return await retrying(self._ranker.__call__, group, reward=reward)

    def _record(self, group: Group, ranking: Ranking, step: int | None) -> None:
        run = self.run
        if ranking.error and self.last_error is None:
            run.notify(f"A response got no reward. Further failures are counted in the run's summary. {ranking.error}")
        self.last_error = ranking.error or self.last_error
        self._consistency.add(ranking)
        run.progress.failed += ranking.error is not None
        if not run.progress.total:  # a job with steps of its own shows those
            run.progress.done += 1
        entry = {"step": step, "time": time.time(), "group": group.id, "judge": None, "names": None}
        if run.spec.keep_calls != 0:
            run.record(GROUP, self._recorded, entry | {"ranking": ranking, "texts": group})
        self._recorded += 1

    async def _prune(self) -> None:
        run, keep = self.run, self.run.spec.keep_calls
        made = max(run.usage.calls + self._consistency.counts["failed"], self._recorded)
        old_groups = range(self._recorded - (keep or 0))
        if await self._pruning.after(made):
            await asyncio.to_thread(delete_groups, run.store, run.id, old_groups)


@asynccontextmanager
async def live_rewards(workspace: Workspace, kind: str, spec: LiveRewardSpec) -> AsyncIterator[LiveRewards]:
    """Start a run of their own for the rewards."""
    async with workspace.start(await asyncio.to_thread(_plan, workspace, kind, spec), RewardedSummary()) as run:
        rewards = await LiveRewards.on(run)
        try:
            yield rewards
        finally:
            run.summary["failed"] = run.summary.get("failed", 0) + rewards.summarise()["failed"]


def _plan(workspace: Workspace, kind: str, spec: LiveRewardSpec) -> Plan[LiveRewardSpec]:
    plan = plan_judging(kind, spec, resolve_judge(workspace.store, spec), {}, workspace.store)
    return replace(plan, retries_failures="always")
