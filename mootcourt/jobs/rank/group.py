"""Ranking one group with a run's judge. Every command, trainer and service that gives rewards does it here."""

import asyncio
from collections.abc import Sequence
from functools import cache
from math import comb
from string import ascii_uppercase as LETTERS
from typing import Self

from mootcourt.agents.role import Asker
from mootcourt.data.needs import lacking
from mootcourt.errors import InputError
from mootcourt.judges.build import build_judge
from mootcourt.ranking.gold import Gold, agreement
from mootcourt.ranking.graph import WINNER_BY_LEAN, Comparison
from mootcourt.ranking.group import QUICK_UP_TO, Ranking, rank_comparisons, rank_scores
from mootcourt.ranking.schedules import SCHEDULES
from mootcourt.records import Case, Field, Group, Judge, PromptVersion, Shape, Verdict, content_hash
from mootcourt.runtime.branches import together
from mootcourt.runtime.run import Run
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.pair import PAIR
from mootcourt.specs.rank import LONE_REWARDS, MAX_RANKED, RewardOptions


class Lineup:
    """A group's distinct responses. The texts decide who meets whom on which side; their order decides nothing."""

    def __init__(self, group: Group, seed: int) -> None:
        self.group, self.seed = group, content_hash([seed, group.prompt])
        self.texts = sorted(set(group.responses), key=lambda text: content_hash([self.seed, text]))
        numbers = {text: number for number, text in enumerate(self.texts)}
        self.copy_of = [numbers[response] for response in group.responses]
        self.stand_ins = [self.copy_of.index(number) for number in range(len(self.texts))]

    def case(self, first: int, second: int | None = None) -> Case:
        rival = None if second is None else self.texts[second]
        return self.group.case(self.texts[first], rival)


class Ranker:
    """Make one for a run. The reward is that of its spec, unless a call names another."""

    def __init__(self, run: Run[RewardOptions], judge: Judge) -> None:
        self.run, self._judge = run, judge

    @classmethod
    async def of(cls, run: Run[RewardOptions]) -> Self:
        return cls(run, await build_judge(run, both_orders=False))

    async def __call__(self, group: Group, *, reward: str | None = None, gold: Gold | None = None) -> Ranking:
        reward = reward or self.run.spec.reward
        check_group(group, reward, self.run.plan.prompts["judge"])
        lineup = Lineup(group, self.run.spec.seed)
        if reward in LONE_REWARDS:
            ranking = await self._one_by_one(lineup, reward)
        elif reward == "listwise":
            ranking = await self._all_at_once(lineup)
        else:
            ranking = await self._in_pairs(lineup, reward, gold)
        if gold:
            ranking.agreement[reward] = agreement(ranking.rewards, gold)
        if len(lineup.texts) < len(group.responses):
            ranking.same_as = [lineup.stand_ins[number] for number in lineup.copy_of]
        return ranking

    async def _one_by_one(self, lineup: Lineup, reward: str) -> Ranking:
        verdicts = await self._judge_all([lineup.case(number) for number in range(len(lineup.texts))])
        scale = scale_of(self.run.plan.prompts["judge"])
        unscored = (each.decision and each.score is None and "rubric_score" not in each.details for each in verdicts)
        if reward == "pointwise" and any(unscored):
            self.run.notify(
                "The model gives no probabilities or confidence, so the pointwise reward is 0 or 1, as binary is."
            )
        rewards = [_score(verdicts[number], reward, scale) for number in lineup.copy_of]
        ranking = rank_scores(rewards, judged=len(verdicts), errors=[each.error for each in verdicts if each.error])
        ranking.reasons = [verdicts[number].error or verdicts[number].reason for number in lineup.copy_of]
        return ranking

    async def _all_at_once(self, lineup: Lineup) -> Ranking:
        size, copy_of = len(lineup.texts), lineup.copy_of
        if size == 1:
            return rank_scores([0.0] * len(copy_of), judged=0)
        shown = {"group": lineup.group, "responses": list(zip(LETTERS[:size], lineup.texts, strict=True))}
        asker = Asker(self.run, self.run.plan.prompts["judge"])
        answer = await asker.ask("judge", _places_shape(size), template="listwise", **shown)
        if answer.error:
            return rank_scores([None] * len(copy_of), judged=1, errors=[f"judge: {answer.error}"])
        places = [int(answer.text(f"place_{LETTERS[number]}")) for number in copy_of]
        net_wins = [float(sum((place < other) - (place > other) for other in places)) for place in places]
        ranking = rank_scores(net_wins, judged=1)
        ranking.reasons = [answer.text("reason")]
        return ranking

    async def _in_pairs(self, lineup: Lineup, reward: str, gold: Gold | None) -> Ranking:
        size, made, verdicts = len(lineup.texts), list[Comparison](), list[Verdict]()
        while pairs := SCHEDULES[self.run.spec.schedule](size, made):
            given = await self._judge_all([lineup.case(*pair) for pair in pairs])
            made += [(*pair, _winner(verdict)) for pair, verdict in zip(pairs, given, strict=True)]
            verdicts += given
        ranking = await rank_off_the_loop(size, made, reward, lineup.seed, lineup.copy_of, gold)
        ranking.comparisons = [(lineup.stand_ins[a], lineup.stand_ins[b], winner) for a, b, winner in made]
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

        await together(*(take_cases() for _ in range(min(self.run.rows_at_once(), len(cases)))))
        return [verdicts[at] for at in range(len(cases))]


async def rank_off_the_loop(
    size: int, comparisons: list[Comparison], reward: str, seed: str, copy_of: Sequence[int], gold: Gold | None
) -> Ranking:
    arguments = (size, comparisons, reward, seed, copy_of, gold)
    if len(copy_of) <= QUICK_UP_TO:
        return rank_comparisons(*arguments)
    return await asyncio.to_thread(rank_comparisons, *arguments)


def judgments_for(spec: RewardOptions, size: int, reward: str | None = None) -> int:
    """The most judgments that a group of this size can take."""
    if (reward := reward or spec.reward) in LONE_REWARDS:
        return size
    if reward == "listwise":
        return 1
    pairs = comb(size, 2)
    return {"all-pairs": pairs, "both-orders": 2 * pairs, "sparse": min(pairs, 2 * (size - 1))}[spec.schedule]


def check_group(group: Group, reward: str, prompt: PromptVersion) -> None:
    most = len(LETTERS) if reward == "listwise" else MAX_RANKED
    if len(group.responses) > most:
        raise InputError(f"Group {group.id} has {len(group.responses):,} responses; {reward} ranks at most {most}.")
    scale_of(prompt, pair=True)  # refuses a judge that does not say what is better
    if reward == "listwise" and (prompt.kind != "judge" or prompt.rubric):
        raise InputError(f"{prompt.ref} scores one response at a time, so it cannot rank a list. Use --reward dgr.")
    if reward == "binary" and not scale_of(prompt).gates:
        raise InputError(f"Nothing passes or fails under {prompt.ref}. Give it a pass_mark, or use --reward pointwise.")
    if needs := lacking(group, prompt.needs):
        raise InputError(f"The judge {prompt.ref} needs a '{needs[0]}' with each prompt.")


def _score(verdict: Verdict, reward: str, scale: Scale) -> float | None:
    """From 0 to 1."""
    if verdict.decision is None:
        return None
    return scale.worth(verdict) if reward == "pointwise" else float(bool(scale.passes(verdict.decision)))


def _winner(verdict: Verdict) -> str | None:
    return None if verdict.decision is None else WINNER_BY_LEAN[PAIR.lean(verdict.decision)]


@cache
def _places_shape(size: int) -> Shape:
    """A choice for each response, so that every reply that parses is a ranking."""
    places = tuple(str(place + 1) for place in range(size))
    asked = (
        Field(f"place_{letter}", "choice", f"In which place does response {letter} come?", places)
        for letter in LETTERS[:size]
    )
    return Shape("ranking", (Field("reason", "text", "Say briefly what sets the responses apart."), *asked))
