"""`moot train sft`: fine-tune a policy on good responses."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from mootcourt.data.training_rows import policy_turns, training_row
from mootcourt.jobs.estimate import EstimateSummary
from mootcourt.jobs.report import Report
from mootcourt.readouts.summaries import TrainSummary
from mootcourt.records import Case
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.specs.base import Source
from mootcourt.specs.train import SftSpec
from mootcourt.storage.store import Store
from mootcourt.training.convergence import conclusion, curve_problem
from mootcourt.training.estimate import estimate_training
from mootcourt.training.fitting import make_trainer, trainer_config
from mootcourt.training.folder import check_folder
from mootcourt.training.policy import Policy, find_grader, held_out_prompts
from mootcourt.training.rows import Selection, evaluation_groups, labelled_cases, shares_a_response

CLOSING_TOKENS = 8  # room for what a chat template puts after the response


async def perform(workspace: Workspace, data: Source, spec: SftSpec) -> Report[TrainSummary] | Report[EstimateSummary]:
    plan, selection, policy = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    if spec.dry_run:
        return Report(await estimate_training(workspace, plan, selection.rows))
    assert policy
    style = "trl" if policy.tokenizer.chat_template else "trl-plain"

    def build(folder: Path) -> SFTTrainer:
        rows = [training_row(style, policy_turns(case), {"completion": case.response}) for case in selection.rows]
        return make_trainer(
            SFTTrainer,
            spec,
            "CAUSAL_LM",
            model=policy.network,
            args=trainer_config(SFTConfig, run, folder, max_length=None),
            train_dataset=Dataset.from_list(rows),
            processing_class=policy.tokenizer,
        )

    async with workspace.start(plan, TrainSummary()) as run:
        run.summary["rows"] = selection.counts(plan.inputs.get("held out", ()))
        curves, held_out_problem = await policy.train(run, build)
        losses = [point["loss"] for point in curves]
        run.summary |= conclusion(curve_problem("loss", losses, falls=True), held_out_problem)
    return Report(run.summary)


def _prepare(store: Store, data: Source, spec: SftSpec) -> tuple[Plan[SftSpec], Selection[Case], Policy | None]:
    check_folder(store, spec.out)
    prompts, (cases, has_labels, _) = find_grader(store, spec), labelled_cases(store, data, spec)
    selection = Selection(cases)
    selection.drop("unlabelled", lambda case: case.label is None and (has_labels or case.is_pair))
    selection.drop("bad", lambda case: not case.is_pair and BINARY.passes(case.label) is False)
    selection.drop("tied", lambda case: case.is_pair and not PAIR.lean(case.label or ""))
    selection.rows = [_winner(case) for case in selection.rows]
    selection.drop("empty", lambda case: not case.response.strip())
    excluded = evaluation_groups(spec.exclude, spec)
    selection.drop("overlapping", shares_a_response(excluded))
    held_out = held_out_prompts(selection, spec, prompts.get("grader"), excluded)
    if policy := None if spec.dry_run else Policy(spec, held_out):
        selection.drop("too_long", partial(_is_too_long, policy, spec.max_length))
    calls_models = any(prompt.kind != "reward" for prompt in prompts.values())
    return Plan("train sft", spec, selection.parts(held_out), prompts, calls_models=calls_models), selection, policy


def _is_too_long(policy: Policy, max_length: int, case: Case) -> bool:
    tokens = len(policy.tokens(case)) + len(policy.tokenizer.tokenize(case.response)) + CLOSING_TOKENS
    return tokens > min(max_length, policy.context)


def _winner(case: Case) -> Case:
    return replace(
        case, response=(case.rival or "") if PAIR.lean(case.label or "") < 0 else case.response, rival=None, label=None
    )
