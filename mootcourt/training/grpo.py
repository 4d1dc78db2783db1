"""`moot train grpo`: train a policy against a judge."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from mootcourt.data.groups import load_groups
from mootcourt.errors import InputError, Stopped
from mootcourt.formats import counted
from mootcourt.integrations.trl import Asked, JudgeReward
from mootcourt.jobs.estimate import EstimateSummary
from mootcourt.jobs.judging.fair_gold import without_gold
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.rank.group import check_group, judgments_for
from mootcourt.jobs.rank.live import LiveRewards
from mootcourt.jobs.report import Report
from mootcourt.readouts.summaries import Rewards, TrainSummary
from mootcourt.records import Group, PromptVersion
from mootcourt.runtime.plan import MAIN_MODEL, Plan
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import Source
from mootcourt.specs.rank import LONE_REWARDS
from mootcourt.specs.train import GrpoSpec
from mootcourt.storage.store import Store
from mootcourt.training.convergence import FEWEST_STEPS, conclusion, curve_problem
from mootcourt.training.estimate import estimate_training
from mootcourt.training.fitting import make_trainer, trainer_config
from mootcourt.training.folder import check_folder, claim_folder, last_step
from mootcourt.training.policy import CHAT_SETTINGS, Policy, find_grader, held_out_prompts
from mootcourt.training.rows import Selection, evaluation_groups, prompt_key

TOLERATED_FAILURES = 0.1
MOST_UNREWARDED_BATCHES = 3
# Sequence ratios stay close to 1, so GSPO (arXiv:2507.18071) clips them far more tightly than GRPO clips a token's.
GSPO = {"importance_sampling_level": "sequence", "loss_type": "grpo", "epsilon": 3e-4, "epsilon_high": 4e-4}


async def perform(workspace: Workspace, data: Source, spec: GrpoSpec) -> Report[TrainSummary] | Report[EstimateSummary]:
    plan, selection, policy = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    if spec.grade:
        _refuse_own_judge(workspace, plan)
    if spec.dry_run:
        return Report(await estimate_training(workspace, plan, selection.rows))
    assert policy
    settings = {
        "num_generations": spec.samples,
        "per_device_train_batch_size": spec.batch_size * spec.samples,
        "max_completion_length": spec.max_tokens,
        "temperature": spec.temperature,
        "beta": spec.kl,
        "chat_template_kwargs": CHAT_SETTINGS,
        **(GSPO if spec.gspo else {}),
    }

    def build(folder: Path) -> GRPOTrainer:
        rows = [{"prompt": policy.prompt(group), "position": at} for at, group in enumerate(selection.rows)]
        return make_trainer(
            GRPOTrainer,
            spec,
            "CAUSAL_LM",
            model=policy.network,
            reward_funcs=_reward_function(rewards, selection.rows),
            args=trainer_config(GRPOConfig, run, folder, **settings),
            train_dataset=Dataset.from_list(rows),
            processing_class=policy.tokenizer,
        )

    async with workspace.start(plan, TrainSummary()) as run:
        run.summary |= {
            "judge": run.plan.prompts["judge"].ref,
            "rows": selection.counts(plan.inputs.get("held out", ())),
        }
        rewards = await LiveRewards.on(run)
        await rewards.resume_after(last_step(claim_folder(run), run.id))
        judgments = counted(judgments_for(spec, spec.samples), "judgment")
        run.notify(f"Rewarding by {spec.reward}, which takes up to {judgments} for each prompt.")
        try:
            curves, held_out_problem = await policy.train(run, build)
        finally:
            judged = rewards.summarise()
        if problem := _judge_problem(judged):
            run.summary["failed"] = run.summary.get("failed", 0) + judged["failed"]
        run.summary |= conclusion(problem, _curve_problem(spec, curves), held_out_problem)
    return Report(run.summary)


def _prepare(store: Store, data: Source, spec: GrpoSpec) -> tuple[Plan[GrpoSpec], Selection[Group], Policy | None]:
    check_folder(store, spec.out)
    judge, grader = resolve_judge(store, spec), find_grader(store, spec)
    groups = {
        prompt_key(group): group for group in load_groups(data, without_gold(spec), needs=judge.needs, allow_empty=True)
    }
    selection = Selection([replace(group, responses=[], names=None, scores=None) for group in groups.values()])
    check_group(replace(selection.rows[0], responses=[""] * spec.samples), spec.reward, judge)
    held_out = held_out_prompts(selection, spec, grader.get("grader"), evaluation_groups(spec.exclude, spec))
    if policy := None if spec.dry_run else Policy(spec, held_out):
        selection.drop("too_long", policy.has_no_room)
    if len(selection.rows) < (step := spec.batch_size * spec.accumulate):
        raise InputError(f"A step takes {step} prompts, and there are {len(selection.rows)}. Lower --batch-size.")
    plan = plan_judging("train grpo", spec, judge, selection.parts(held_out), store)
    prompts: dict[str, PromptVersion] = {**plan.prompts, **grader}
    calls_models = plan.calls_models or any(prompt.kind != "reward" for prompt in prompts.values())
    return replace(plan, prompts=prompts, calls_models=calls_models, retries_failures="always"), selection, policy


def _refuse_own_judge(workspace: Workspace, plan: Plan[GrpoSpec]) -> None:
    """A policy learns its judge's blind spots, so that judge cannot tell whether it got better."""
    spec, judge, grader = plan.spec, plan.prompts["judge"], plan.prompts["grader"]
    if judge.hash != grader.hash:
        return
    if judge.kind != "reward":
        judging = spec.measured().juror or [spec.role_model.get("judge", MAIN_MODEL)]
        names = (spec.grader_model or MAIN_MODEL, *judging)
        grading, *training = (workspace.connect(spec, name)[0].identity for name in names)
        if grading not in training:
            return
    raise InputError(
        f"The judge that trains the policy, {judge.name}, would also grade it. "
        "Give another --grader or a --grader-model, or --no-grade."
    )


def _reward_function(rewards: LiveRewards, groups: Sequence[Group]) -> Callable[..., list[float | None]]:
    judge_reward = JudgeReward(rewards, "moot")
    rewarded = deque[bool](maxlen=MOST_UNREWARDED_BATCHES)

    def moot(completions: Sequence[object], position: list[int], **passed: object) -> list[float | None]:
        """The judge gets each prompt as the file has it, with its context apart, and not as the policy saw it."""
        rows = [groups[at] for at in position]
        asked = [Asked(row.prompt, row.context, row.reference, row.extra, row.tools) for row in rows]
        given = judge_reward.score(asked, completions, passed)
        rewarded.append(any(reward is not None for reward in given))
        if rewarded.count(False) == MOST_UNREWARDED_BATCHES:
            raise Stopped(f"No response in the last {len(rewarded)} batches got a reward. {rewards.last_error}")
        return given

    return moot


def _judge_problem(rewards: Rewards) -> str | None:
    if rewards["failed"] <= TOLERATED_FAILURES * rewards["judgments"]:
        return None
    cause = next(iter(rewards["errors"]), "")
    return f"{rewards['failed']:,} of {rewards['judgments']:,} judgments failed, and taught nothing. {cause}"


def _curve_problem(spec: GrpoSpec, curves: list[dict[str, float]]) -> str | None:
    """A group's rewards always have the same mean, so there the sign of progress is the distance from the start."""
    name = "reward" if spec.reward in LONE_REWARDS else "kl"
    if name == "kl" and not spec.kl:
        return "With a group reward and --kl 0, no curve shows whether training had settled."
    values = [point[name] for point in curves if point.get(name) is not None]
    if len(values) < min(len(curves), FEWEST_STEPS):
        return f"Only {len(values)} of the {len(curves)} steps had a reward."
    return curve_problem("reward" if name == "reward" else "KL divergence", values)
