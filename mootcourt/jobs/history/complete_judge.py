"""A judge on its way out of one database, with all that the database knows of it, and on its way into another."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from mootcourt.data.leaks import Seen
from mootcourt.errors import InputError
from mootcourt.jobs.history.prompt_files import read_file
from mootcourt.records import MeasuredMethod, PromptVersion
from mootcourt.specs.judging import JudgeSpec
from mootcourt.specs.text_files import notify_of_file
from mootcourt.storage.history import find_current, find_hash, versions_of
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.provenance import training_rows, tuning_method
from mootcourt.storage.runs import find_run
from mootcourt.storage.store import Store
from mootcourt.storage.tables import parts, runs

FINISHED = ("done", "failures")


class Measurement(NamedTuple):
    """How one run used a judge."""

    run: str
    kind: str
    method: MeasuredMethod
    threshold: float | None
    model: str | None
    calibrated: bool


def completed(store: Store, version: PromptVersion, run: str | None = None) -> tuple[PromptVersion, str | None]:
    """With its training rows' keys, and with the method, threshold and model of a run. Also returns that run's id."""
    version = replace(_with_keys(store, version), method=version.method or tuning_method(store, version))
    found = _telling_run(store, version) if run is None else _measurement(store, find_run(store, run).id, version)
    if isinstance(found, str):
        raise InputError(f"Run {run} cannot complete {version.ref}: {found}.")
    if found is None:
        return version, None
    return _measured_by(store, version, found), found.run


def as_calibrated(store: Store, version: PromptVersion, spec: JudgeSpec) -> PromptVersion:
    """A stored version keeps its latest calibration on the job's model, as its export does.

    A built-in judge or a file has no number, and is always what it says.
    """
    if version.number is None or spec.exemplars is not None:
        return version
    with_gold = select(parts.c.run_id).where(parts.c.name == "gold", parts.c.judge == version.ref)
    finished = select(runs.c.id, runs.c.settings).where(runs.c.id.in_(with_gold), runs.c.status.in_(FINISHED))
    for run in store.read(finished.order_by(runs.c.updated.desc())):
        same_model = (run.settings.get("model"), run.settings.get("role_model", {})) == (spec.model, spec.role_model)
        if same_model and isinstance(found := _measurement(store, run.id, version), Measurement) and found.calibrated:
            calibrated = _measured_by(store, version, found)
            if spec.for_judge(calibrated).measured() == found.method:
                return calibrated
    return version


def from_file(store: Store, path: Path) -> tuple[PromptVersion, PromptVersion | None]:
    """The file's judge, and the stored version that was exported to the file, if this database has it."""
    version, exported_hash = read_file(path)
    if (exported := find_hash(store, exported_hash, version.name) if exported_hash else None) is None:
        if version.hash == exported_hash:
            notify_of_file(
                f"{path} holds the {'tuned ' * bool(version.learnt_from)}judge that was exported with hash "
                f"{version.hash[:8]}. Each database numbers versions from 1, so its number here may be another."
            )
        return version, None
    known = _with_keys(store, exported)
    if path.suffix.lower() == ".json":
        return replace(version, learnt_from=tuple(sorted({*version.learnt_from, *known.learnt_from}))), exported
    # A list holds only words, so the rest comes from what was exported.
    rest = replace(known, number=None, method=known.method or tuning_method(store, known))
    whole = replace(rest, name=version.name, task=version.task, question=version.question, rules=version.rules)
    return (whole if whole.hash == known.hash else replace(whole, threshold=None, measured_with=None)), exported


def likeliest_parent(store: Store, version: PromptVersion) -> PromptVersion | None:
    """For a file that does not say where it came from: the version whose rules are nearest, or else the name's best."""
    current, rules = find_current(store, version.name), set(version.rules)
    related = [each for each in versions_of(store, version.name) if rules.issuperset(each.rules)]
    return current and min([current, *related], key=lambda each: len(rules.symmetric_difference(each.rules)))


def _with_keys(store: Store, version: PromptVersion) -> PromptVersion:
    keys = {key.hex() for key in Seen(chain(*training_rows(store, version))).keys}
    return replace(version, learnt_from=tuple(sorted(keys.union(version.learnt_from))))


def _measured_by(store: Store, version: PromptVersion, found: Measurement) -> PromptVersion:
    """A threshold has learnt from its gold rows, so they join the leak check."""
    gold = run_parts(store, found.run).get("gold", ()) if found.calibrated else ()
    keys = tuple(sorted({*version.learnt_from, *(key.hex() for key in Seen(gold).keys)}))
    return replace(version, method=found.method, threshold=found.threshold, measured_with=found.model, learnt_from=keys)


def _telling_run(store: Store, version: PromptVersion) -> Measurement | None:
    """Its latest calibration. Failing that, a judge with no method of its own takes that of its latest evaluation."""
    used_in = select(parts.c.run_id).where(parts.c.judge == version.ref)
    finished = select(runs.c.id).where(runs.c.id.in_(used_in), runs.c.status.in_(FINISHED))
    found = (_measurement(store, run.id, version) for run in store.read(finished.order_by(runs.c.updated.desc())))
    usable = [each for each in found if isinstance(each, Measurement)]
    evaluations = [] if version.method else [each for each in usable if each.kind == "evaluate"]
    return next(chain((each for each in usable if each.calibrated), evaluations), None)


def _measurement(store: Store, run_id: str, version: PromptVersion) -> Measurement | str:
    """Or why a file cannot repeat what that run did."""
    run = find_run(store, run_id)
    settings, used = run.settings, run.prompts.get("judge") and PromptVersion.from_json(run.prompts["judge"])
    judged = store.read(select(parts.c.name).where(parts.c.run_id == run_id, parts.c.judge == version.ref).limit(1))
    if not (judged and used and run.models) or settings.get("predictions") or "method" not in settings:
        return "it did not ask a model with that judge"
    if settings["method"] == "cascade" or "exemplars" in run_parts(store, run_id):
        return "it used a cascade or exemplars, which a judge file cannot hold"
    method = MeasuredMethod(
        settings["method"], tuple(settings.get("without", ())), settings.get("votes"), tuple(settings.get("juror", ()))
    )
    fitted = run.summary.get("calibration", {}).get("threshold")
    kept = used.threshold if used.hash == version.hash and used.method in (None, method) else None
    model = run.models[settings.get("role_model", {}).get("judge", "")]["name"]
    return Measurement(run_id, run.kind, method, kept if fitted is None else fitted, model, fitted is not None)
