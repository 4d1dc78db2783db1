"""Ranking one group with a run's judge. Every command, trainer and service that gives rewards does it here."""

import asyncio
from collections.abc import Sequence
from functools import cache
from string import ascii_uppercase
from typing import Self

from mootcourt.agents.role import Sitting
from mootcourt.errors import InputError
from mootcourt.jobs.judges import build_judge
from mootcourt.ranking import graph
from mootcourt.ranking.graph import Comparison
from mootcourt.ranking.group import Ranking, rank_comparisons, rank_scores
from mootcourt.ranking.schedules import SCHEDULES
from mootcourt.records import GOOD, TIE, A, B, Case, Field, Group, Judge, PromptVersion, Shape, Verdict, content_hash
from mootcourt.run import Run
from mootcourt.specs.rank import LONE_REWARDS, MAX_RANKED

QUICK_UP_TO = 12  # a larger group's arithmetic would hold up the event loop
_WINNERS = {A: graph.FIRST, B: graph.SECOND, TIE: graph.TIE, None: None}


class Ranker:
    """Make one for a run. Its spec needs the judge's options, `reward` and `schedule`."""

    def __init__(self, run: Run, judge: Judge) -> None:
        self.run, self._judge = run, judge

    @classmethod
    async def of(cls, run: Run) -> Self:
        return cls(run, await build_judge(run, both_orders=False))

    async def __call__(self, group: Group, *, reward: str | None = None, schedule: str | None = None) -> Ranking:
        reward = reward or self.run.spec.reward
        check_group(group, reward, self.run.plan.prompts["judge"])
        # The texts decide who meets whom, and on which side. Their order in the group decides nothing.
        seed = content_hash([self.run.spec.seed, group.prompt])
        texts = sorted(set(group.responses), key=lambda text: content_hash([seed, text]))
        numbers = {text: number for number, text in enumerate(texts)}
        copy_of = [numbers[response] for response in group.responses]
        stand_ins = [copy_of.index(number) for number in range(len(texts))]
        if reward in LONE_REWARDS:
            ranking = await self._one_by_one(group, reward)
        elif reward == "listwise":
            ranking = await self._all_at_once(group, texts, copy_of)
        else:
            ranking = await self._in_pairs(group, texts, copy_of, reward, schedule or self.run.spec.schedule, seed)
            ranking.comparisons = [(stand_ins[a], stand_ins[b], winner) for a, b, winner in ranking.comparisons]
        if len(texts) < len(copy_of):
            ranking.same_as = [stand_ins[number] for number in copy_of]
        return ranking

    async def _one_by_one(self, group: Group, reward: str) -> Ranking:
        texts = list(dict.fromkeys(group.responses))
        verdicts = await self._judge_all([_case(group, text) for text in texts])
        scores = {text: _score(verdict, reward) for text, verdict in zip(texts, verdicts, strict=True)}
        errors = [verdict.error for verdict in verdicts if verdict.error]
        ranking = rank_scores([scores[response] for response in group.responses], judged=len(texts), errors=errors)
        ranking.reasons = [verdict.error or verdict.reason for verdict in verdicts]
        return ranking

    async def _all_at_once(self, group: Group, texts: list[str], copy_of: list[int]) -> Ranking:
        if len(texts) == 1:
            return rank_scores([0.0] * len(copy_of), judged=0, errors=[])
        sitting, shown = Sitting(self.run, self.run.plan.prompts["judge"]), list(zip(ascii_uppercase, texts))  # noqa: B905
        answer = await sitting.ask(
            "judge", _places_shape(len(texts)), template="listwise", group=group, responses=shown
        )
        if answer.error:
            return rank_scores([None] * len(copy_of), judged=1, errors=[f"judge: {answer.error}"])
        places = [int(answer.fields[f"place_{ascii_uppercase[number]}"]) for number in copy_of]
        net_wins = [float(sum((place < other) - (place > other) for other in places)) for place in places]
        ranking = rank_scores([*net_wins], judged=1, errors=[])
        ranking.reasons = [answer.fields["reason"]]
        return ranking

    async def _in_pairs(
        self, group: Group, texts: list[str], copy_of: list[int], reward: str, schedule: str, seed: str
    ) -> Ranking:
        made: list[Comparison] = []
        verdicts: list[Verdict] = []
        while pairs := SCHEDULES[schedule](len(texts), made):
            given = await self._judge_all([_case(group, texts[first], texts[second]) for first, second in pairs])
            made += [(*pair, _WINNERS[verdict.decision]) for pair, verdict in zip(pairs, given, strict=True)]
            verdicts += given
        if len(copy_of) <= QUICK_UP_TO:
            ranking = rank_comparisons(len(texts), made, reward, seed, copy_of)
        else:
            ranking = await asyncio.to_thread(rank_comparisons, len(texts), made, reward, seed, copy_of)
        ranking.reasons = [verdict.error or verdict.reason for verdict in verdicts]
        if ranking.error:
            ranking.error += f" {next(verdict.error for verdict in verdicts if verdict.error)}"
        return ranking

    async def _judge_all(self, cases: Sequence[Case]) -> list[Verdict]:
        """No more at once than the models take, so that a large group's prompts are not all in memory."""
        verdicts, queue = dict[int, Verdict](), enumerate(cases)

        async def take_cases() -> None:
            for at, case in queue:
                verdicts[at] = await self._judge(case)

        width = max((model.concurrency for model in self.run.pinned.values()), default=1)
        await asyncio.gather(*(take_cases() for _ in range(min(width, len(cases)))))
        return [verdicts[at] for at in range(len(cases))]


def check_group(group: Group, reward: str, prompt: PromptVersion) -> None:
    most = len(ascii_uppercase) if reward == "listwise" else MAX_RANKED
    if len(group.responses) > most:
        raise InputError(f"Group {group.id} has {len(group.responses):,} responses; {reward} ranks at most {most}.")
    if reward == "listwise" and (prompt.kind != "judge" or prompt.rubric):
        raise InputError(f"{prompt.ref} scores one response at a time, so it cannot give a listwise ranking.")
    for need in prompt.needs:
        if getattr(group, need) is None:
            raise InputError(f"The judge {prompt.ref} needs a '{need}' with each prompt.")


def _case(group: Group, response: str, rival: str | None = None) -> Case:
    return Case(group.prompt, response, rival, group.context, group.reference)


def _score(verdict: Verdict, reward: str) -> float | None:
    if verdict.decision is None:
        return None
    return verdict.score if reward == "pointwise" and verdict.score is not None else float(verdict.decision == GOOD)


@cache
def _places_shape(size: int) -> Shape:
    """A choice for each response, so that every reply that parses is a ranking."""
    places = tuple(str(place + 1) for place in range(size))
    asked = (
        Field(f"place_{letter}", "choice", f"In which place does response {letter} come?", places)
        for letter in ascii_uppercase[:size]
    )
    return Shape("ranking", (Field("reason", "text", "Say briefly what sets the responses apart."), *asked))
