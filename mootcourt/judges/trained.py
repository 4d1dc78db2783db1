"""A trained reward model as a judge."""

import asyncio
from dataclasses import replace
from functools import cached_property
from math import isfinite, tanh

from mootcourt.data.turns import as_reply
from mootcourt.errors import CallFailed
from mootcourt.models.reward import RewardModel, unpack
from mootcourt.records import Case, Judge, PromptVersion, Verdict, content_hash
from mootcourt.runtime.branches import together
from mootcourt.runtime.run import Run
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import winner_by
from mootcourt.storage.artifacts import read_artifact

# Training data rarely holds an empty response, so a model's view of one is an accident that a policy would exploit.
EMPTY_REWARD = -30.0


def reward_judge(run: Run, prompt: PromptVersion) -> Judge:
    """Make one for a run, and share it: it holds the weights, and cases that arrive together share a batch."""
    return _RewardJudge(run, prompt)


def reward_verdict(reward: float, rival: float | None = None) -> Verdict:
    if rival is None:
        reason = f"The trained model's reward is {reward:+.2f}; above 0 is good."
        return Verdict(BINARY.ends[reward <= 0], _probability(reward), reason, details={"reward": reward})
    reason = f"The trained model's rewards are {reward:+.2f} for A and {rival:+.2f} for B."
    return Verdict(
        winner_by(reward - rival), _probability(reward - rival), reason, details={"rewards": [reward, rival]}
    )


class _RewardJudge:
    def __init__(self, run: Run, prompt: PromptVersion) -> None:
        self._run, self._prompt = run, prompt
        self._waiting: list[tuple[Case, asyncio.Future[float | str]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, case: Case) -> Verdict:
        case = as_reply(case)
        responses = [case.response] if case.rival is None else [case.response, case.rival]
        bare = replace(case, rival=None, label=None, note=None, id=None)
        outcomes = await together(*(self._reward(replace(bare, response=text)) for text in responses))
        if errors := [outcome for outcome in outcomes if isinstance(outcome, str)]:
            return Verdict(error=errors[0])
        return reward_verdict(*map(float, outcomes))

    @cached_property
    def _model(self) -> "asyncio.Task[RewardModel]":
        return asyncio.create_task(asyncio.to_thread(lambda: unpack(read_artifact(self._run.store, self._prompt))))

    async def _reward(self, case: Case) -> float | str:
        """The reward, or why there is none."""
        if not case.response.strip():
            return EMPTY_REWARD
        if (await asyncio.shield(self._model)).exact:
            return await self._in_batch(case)
        return await self._run.remember("reward model", [self._prompt.artifact, case], lambda: self._in_batch(case))

    async def _in_batch(self, case: Case) -> float | str:
        outcome: asyncio.Future[float | str] = asyncio.get_running_loop().create_future()
        self._waiting.append((case, outcome))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await outcome

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            distinct = {content_hash(case): case for case, _ in batch}  # a group's pairs repeat each response
            try:
                rewards = await asyncio.to_thread(self._model.result().rewards, list(distinct.values()))
            except Exception as error:  # handed to the callers, who would otherwise wait for ever
                for _, outcome in batch:
                    if not outcome.done():
                        outcome.set_exception(error)
                continue
            found = dict(zip(distinct, rewards, strict=True))
            for case, outcome in batch:
                if not outcome.done():
                    outcome.set_result(_usable(found[content_hash(case)]))


def _usable(reward: float | CallFailed) -> float | str:
    if isinstance(reward, CallFailed):
        return str(reward)
    return reward if isfinite(reward) else f"The reward model gave {reward}."


def _probability(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2
