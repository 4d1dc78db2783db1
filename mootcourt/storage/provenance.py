"""What a judge learned from, and what learned from a judge."""

from sqlalchemy import Row, select

from mootcourt.records import MeasuredMethod, PromptVersion
from mootcourt.storage.history import resolve_version
from mootcourt.storage.inputs import StoredRows, run_parts
from mootcourt.storage.store import Store
from mootcourt.storage.tables import parts, runs, versions

LEARNED_PARTS = ("training", "train", "validation")  # a reward model's, and the optimiser's


def training_rows(store: Store, prompt: PromptVersion) -> list[StoredRows]:
    """The rows behind this version and its ancestors, as far as their runs are still stored."""
    made = select(versions.c.name, versions.c.number, versions.c.hash, versions.c.parent, versions.c.run_id)
    known = {f"{version.name}@{version.number}": version for version in store.read(made)}
    # By content too, so that exporting a judge to a file does not hide where it came from.
    waiting = [ref for ref, version in known.items() if ref == prompt.ref or version.hash == prompt.hash]
    run_ids = set()
    while waiting:
        if version := known.pop(waiting.pop(), None):
            run_ids.add(version.run_id)
            waiting.append(version.parent)
    named = (part for run_id in sorted(run_ids - {None}) for part in run_parts(store, run_id).items())
    return list({rows.dataset: rows for name, rows in named if name in LEARNED_PARTS}.values())


def tuning_method(store: Store, prompt: PromptVersion) -> MeasuredMethod | None:
    """The method of the optimisation that made this version."""
    made = select(runs.c.settings).join(versions, versions.c.run_id == runs.c.id).where(runs.c.kind == "optimize")
    found = store.read(made.where(versions.c.name == prompt.name, versions.c.hash == prompt.hash).limit(1))
    return method_of(found[0]) if found else None


def method_of(run: Row) -> MeasuredMethod:
    used = run.settings
    return MeasuredMethod(
        used["method"], tuple(used.get("without", ())), used.get("votes"), tuple(used.get("juror", ()))
    )


def judge_of(store: Store, run_id: str, part: str) -> PromptVersion | None:
    """Whose verdicts a run's part holds."""
    ((ref,),) = store.read(select(parts.c.judge).where(parts.c.run_id == run_id, parts.c.name == part))
    return resolve_version(store, ref) if ref else None


def policies_trained_on(store: Store, prompt: PromptVersion) -> list[dict[str, str | None]]:
    """The run and folder of each policy that this judge rewarded."""
    found = store.read(select(runs.c.id, runs.c.prompts, runs.c.summary).where(runs.c.kind == "train grpo"))
    rewarded = (run for run in found if PromptVersion.from_json(run.prompts["judge"]).hash == prompt.hash)
    return [{"run": run.id, "folder": run.summary.get("folder")} for run in rewarded]
