"""`moot train reward`: a reward model, stored as a judge."""

import asyncio
from collections import Counter
from typing import TYPE_CHECKING

from mootcourt.data.cases import load_cases
from mootcourt.errors import InputError
from mootcourt.jobs.report import Report
from mootcourt.judges.parts import judge_part
from mootcourt.judges.trained import reward_judge
from mootcourt.models.reward import RewardModel, pack
from mootcourt.prompts.judges import BUILTIN_JUDGES
from mootcourt.readouts.summaries import TrainSummary
from mootcourt.records import Case, PromptVersion
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.scales.pair import PAIR
from mootcourt.specs.base import Source
from mootcourt.specs.train import RewardModelSpec
from mootcourt.stats.figures import Measured
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.artifacts import add_artifact
from mootcourt.storage.history import LATEST, add_version, check_name, find_version
from mootcourt.storage.store import Store
from mootcourt.training.convergence import conclusion
from mootcourt.training.folder import check_folder
from mootcourt.training.linear import fit_linear
from mootcourt.training.rows import Selection, evaluation_groups, labelled_cases, shares_a_response

if TYPE_CHECKING:
    from mootcourt.training.neural import Backbone

MOST_HELD_OUT = 1000  # prompts


async def perform(workspace: Workspace, data: Source, spec: RewardModelSpec) -> Report[TrainSummary]:
    selection, held_out, backbone = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    plan = Plan("train reward", spec, selection.parts(held_out), calls_models=False)
    async with workspace.start(plan, TrainSummary()) as run:
        run.summary["rows"] = selection.counts(held_out)
        model: RewardModel
        if backbone is None:
            model, settled = await asyncio.to_thread(fit_linear, selection.rows)
            problem = None if settled else "The solver reached its limit of iterations."
        else:
            model, problem = await backbone.train(run, selection.rows)
        version = await run.journal.after_writes(_store, run, model, selection.rows)
        run.summary |= {"judge": version.ref, **await _measure(run, version)}
        run.summary |= conclusion(problem, _held_out_problem(run.summary))
    return Report(run.summary)


def _prepare(
    store: Store, data: Source, spec: RewardModelSpec
) -> tuple[Selection[Case], list[Case], "Backbone | None"]:
    _check_name(store, spec.name)
    check_folder(store, spec.out)
    cases, has_labels, scale = labelled_cases(store, data, spec)
    if not has_labels:
        raise InputError(
            "A reward model learns from chosen and rejected responses, or from labelled ones, and these rows have "
            "neither. Run `moot label` or `moot pairs` first, or name the column with --column label=NAME."
        )
    selection = Selection(cases)
    selection.drop("overlapping", shares_a_response(evaluation_groups(spec.exclude, spec)))
    selection.drop("unlabelled", lambda case: case.label is None)
    selection.drop(
        "tied", lambda case: case.is_pair and (not PAIR.lean(case.label or "") or case.response == case.rival)
    )
    if spec.held_out is None:
        held_out = selection.keep_back(spec.seed, most=MOST_HELD_OUT)
        seen = shares_a_response(selection.rows)
        selection.left_out += Counter(repeated=sum(map(seen, held_out)))
        held_out = [case for case in held_out if not seen(case)]
    else:
        needs = (*_needs(selection.rows), "label")
        held_out = list(load_cases(spec.held_out, spec.for_other_files(), needs=needs, scale=scale))
        selection.drop("overlapping", shares_a_response(held_out))
    backbone = None
    if not spec.linear:
        from mootcourt.training.neural import Backbone

        backbone = Backbone(spec, selection)
    if not cases[0].is_pair and len(labels := {case.label for case in selection.rows}) < 2:
        raise InputError(f"Every row to train on is labelled {labels.pop()}. A reward model needs good and bad ones.")
    return selection, held_out, backbone


def _check_name(store: Store, name: str) -> None:
    known = find_version(store, check_name(name), LATEST)
    if name in BUILTIN_JUDGES or (known and known.kind != "reward"):
        raise InputError(f"--name: '{name}' is a judge's prompt. Give the reward model a name of its own.")


def _needs(cases: list[Case]) -> tuple[str, ...]:
    """A model that always had a context would misjudge a row without one."""
    return tuple(part for part in ("context", "reference") if all(getattr(case, part) for case in cases))


def _store(run: Run[RewardModelSpec], model: RewardModel, cases: list[Case]) -> PromptVersion:
    kind = "A linear reward model" if run.spec.linear else f"A reward model on {run.spec.backbone}"
    trained = f"trained on {len(cases):,} {'pairs' if cases[0].is_pair else 'labelled rows'}"
    artifact = add_artifact(run.store, pack(model))
    version = PromptVersion(run.spec.name, f"{kind}.", "", needs=_needs(cases), kind="reward", artifact=artifact)
    return add_version(run.store, version, {"reason": trained}, run_id=run.id)


async def _measure(run: Run, version: PromptVersion) -> Measured:
    if "held out" not in run.parts:
        return {}
    scorecard = Scorecard(scale_of(version, next(iter(run.parts["held out"])).is_pair))
    await run.add_part("held out", run.parts["held out"], version)
    await judge_part(run, "held out", reward_judge(run, version), lambda _, *judged: scorecard.add(*judged))
    return scorecard.summary()


def _held_out_problem(summary: TrainSummary) -> str | None:
    if "accuracy" not in summary and summary["rows"]["left_out"].get("repeated"):
        return "Every row that was kept back repeats a training response, so the model is unmeasured. Give --held-out."
    if "accuracy" not in summary:
        return "No held-out row was scored, so the model is unmeasured. Give ten prompts or more, or --held-out."
    if summary["accuracy_interval"][0] <= (summary["baselines"]["majority"] or 0):
        return "On the held-out rows it is not clearly better than always giving the commonest label."
    return None
