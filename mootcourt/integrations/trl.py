"""A reward function for TRL's GRPOTrainer: `GRPOTrainer(..., reward_funcs=judge_reward("helpfulness"))`."""

import asyncio
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from mootcourt.errors import InputError, MootError
from mootcourt.integrations.rollouts import BlockingRewards, column_for, group_of, shown_columns
from mootcourt.jobs.rank.live import LiveRewards
from mootcourt.jobs.rank.summary import Consistency
from mootcourt.ranking.group import Ranking
from mootcourt.records import Group
from mootcourt.specs.rank import LONE_REWARDS, MAX_RANKED

if TYPE_CHECKING:
    from trl import GRPOTrainer

    from mootcourt.specs.options import JudgeChoice

T = TypeVar("T")


class Asked(NamedTuple):
    """What the rollouts of one group share, as a trainer holds it."""

    prompt: object
    context: object
    reference: object
    extra: Mapping[str, object]
    tools: object


Rollout = tuple[Asked, object]  # with its completion


def judge_reward(
    judge: "JudgeChoice | None" = None, *, group_size: int | None = None, name: str | None = None, **options: object
) -> "JudgeReward":
    """`options` are those of `moot rank`, with `on_failure`, `outage_wait`, `keep_calls`, `db` and `models`.

    The judge's version is fixed now. `group_size` is needed only outside a GRPOTrainer.
    """
    blocking = BlockingRewards(options if judge is None else {"judge": judge, **options})
    rewards = blocking.rewards
    # TRL averages the logs of functions that have one name.
    return JudgeReward(rewards, name or f"{rewards.judge.name}_{rewards.run.spec.reward}", group_size, blocking.close)


class JudgeReward:
    """Call it from any thread but that of the rewards' event loop. With several processes, all must call it."""

    def __init__(
        self, rewards: LiveRewards, name: str, group_size: int | None = None, close: Callable[[], None] = lambda: None
    ) -> None:
        self.rewards, self.__name__, self.group_size, self.close = rewards, name, group_size, close

    def __call__(
        self, prompts: Sequence[object], completions: Sequence[object], **columns: object
    ) -> list[float | None]:
        by_row, spec = cast("Mapping[str, Sequence[object]]", columns), self.rewards.run.spec
        blanks: Sequence[object] = [None] * len(prompts)
        contexts, references, tools = (
            column_for(role, by_row, spec) or blanks for role in ("context", "reference", "tools")
        )
        if functions := getattr(_trainer_behind(columns), "tools", None):
            tools = [_offered(functions, each) for each in by_row.get("environments") or blanks]
        elif all(isinstance(prompt, str) for prompt in prompts):
            tools = blanks  # beside plain text, a column of that name may be anything
        shown = shown_columns(by_row, self.rewards)
        extras = ({name: values[at] for name, values in shown.items()} for at in range(len(prompts)))
        return self.score(list(map(Asked, prompts, contexts, references, extras, tools)), completions, columns)

    def score(
        self, asked: Sequence[Asked], completions: Sequence[object], passed: Mapping[str, object]
    ) -> list[float | None]:
        """`passed` holds TRL's other keywords."""
        trainer, mine = _trainer_behind(passed), list(zip(asked, completions, strict=True))

        # Each process holds a slice of the batch, and a group may lie across slices. So all see the whole batch,
        # each ranks its share of the groups, and they exchange the results.
        process, slices = _from_every_process(mine)
        twins = _processes_per_slice(trainer)
        groups = self._groups([rollout for part in slices[::twins] for rollout in part], trainer)
        step = None if (done := getattr(passed.get("trainer_state"), "global_step", None)) is None else done + 1
        rankings = self._rank_between_processes(groups, step, process, len(slices))

        if log_metric := cast("Callable[[str, float], None] | None", passed.get("log_metric")):
            for name, value in _metrics(rankings).items():
                log_metric(f"{self.__name__}/{name}", value)
        # TRL takes None for 0 when another function scores the row. For a whole group, that favours nobody.
        rewards = [each for ranking in rankings for each in self.rewards.filled(ranking) or ranking.rewards]
        start = sum(map(len, slices[::twins][: process // twins]))
        return rewards[start : start + len(mine)]

    def _groups(self, rollouts: list[Rollout], trainer: "GRPOTrainer | None") -> list[Group]:
        size, lone = _generations(trainer) or self.group_size, self.rewards.run.spec.reward in LONE_REWARDS
        if not (size or lone):
            raise InputError(
                "A group reward needs to know how many completions make a group. Pass group_size= to judge_reward."
            )
        groups, step = list[Group](), size or MAX_RANKED
        for start in range(0, len(rollouts), step):
            for (prompt, *beside), siblings in groupby(rollouts[start : start + step], itemgetter(0)):
                groups.append(group_of(str(len(groups) + 1), prompt, list(map(itemgetter(1), siblings)), *beside))
        if not lone and any(len(group.responses) != size for group in groups):
            raise InputError(
                f"Got {len(rollouts)} completions, which do not make whole groups of {size} to one prompt each. "
                "A group is never ranked in part."
            )
        return groups

    def _rank_between_processes(
        self, groups: list[Group], step: int | None, process: int, processes: int
    ) -> list[Ranking]:
        ranking = self.rewards.rank_all(groups[process::processes], step=step)
        work = asyncio.run_coroutine_threadsafe(ranking, self.rewards.loop)
        try:
            share: list[Ranking] | MootError = work.result()
        except MootError as error:  # the others must hear of it, or they would wait for ever
            share = error
        finally:
            work.cancel()
        _, reports = _from_every_process((self.rewards.judge.hash, share))
        if len({judge for judge, _ in reports}) > 1:
            raise InputError("The processes have different versions of the judge. Name one, as NAME@NUMBER.")
        shares = []
        for _, share in reports:
            if isinstance(share, MootError):
                raise share
            shares.append(share)
        return [shares[at % processes][at // processes] for at in range(len(groups))]


def _trainer_behind(passed: Mapping[str, object]) -> "GRPOTrainer | None":
    """TRL passes neither its group size nor its tools, but it does pass one of its own methods."""
    return getattr(passed.get("log_metric"), "__self__", None)


def _offered(functions: Sequence[Callable[..., object]], environment: object) -> list[object]:
    """The definitions of a rollout's tools: the trainer's plain functions, and the methods of its own environment."""
    from transformers.utils import get_json_schema

    def is_offered(function: object) -> bool:
        owner = getattr(function, "__self__", None)
        return not hasattr(owner, "reset") or environment is None or type(owner) is type(environment)

    return [get_json_schema(function) for function in functions if is_offered(function)]


def _generations(trainer: "GRPOTrainer | None") -> int | None:
    if trainer is None or not hasattr(trainer, "num_generations"):
        return None
    evaluating = not trainer.model.training and getattr(trainer, "num_generations_eval", None)
    return evaluating or trainer.num_generations


def _processes_per_slice(trainer: "GRPOTrainer | None") -> int:
    """Under tensor parallelism, several processes in a row hold the same slice."""
    parallelism = getattr(getattr(trainer, "accelerator", None), "parallelism_config", None)
    return parallelism.tp_size if parallelism else 1


def _from_every_process(value: T) -> tuple[int, list[T]]:
    """This process's number, and each process's value."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return 0, [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return distributed.get_rank(), values


def _metrics(rankings: list[Ranking]) -> dict[str, float]:
    consistency = Consistency()
    for ranking in rankings:
        consistency.add(ranking)
    summary = consistency.summary()
    return {
        "failed_judgments": summary["failed"] / max(summary["judgments"], 1),
        "failed_rollouts": summary["unranked_responses"] / max(summary["responses"], 1),
        **{name: rate for name in ("cdr", "tie_rate", "order_disagreement") if (rate := summary[name]) is not None},
    }
