"""A judge on its way out of one database, with all that the database knows of it, and on its way into another."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from sqlalchemy import select

from mootcourt.data.leaks import Seen
from mootcourt.data.names import name_key
from mootcourt.data.needs import CONVERSATION, needed_columns
from mootcourt.errors import InputError
from mootcourt.jobs.history.prompt_files import read_file
from mootcourt.records import MeasuredMethod, PromptVersion
from mootcourt.specs.judging import JudgeSpec
from mootcourt.specs.text_files import notify_of_file
from mootcourt.storage.history import find_current, find_hash, versions_of
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.provenance import method_of, training_rows, tuning_method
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
    shown: frozenset[str]  # options that changed what the model saw of a row
    beyond: list[str]  # other options that no judge holds

    def lost_in_a_file(self) -> str:
        return " and ".join([*self.beyond, *sorted(self.shown)])


def completed(store: Store, version: PromptVersion, run: str | None = None) -> tuple[PromptVersion, str | None]:
    """With its training rows' keys, and with the method, threshold and model of a run. Also returns that run's id."""
    version = replace(_with_keys(store, version), method=version.method or tuning_method(store, version))
    if run is None:
        found = _telling_run(store, version)
    elif (found := _measurement(store, find_run(store, run).id, version)) is None:
        raise InputError(f"Run {run} did not ask a model with {version.ref}, so it has no method or threshold for it.")
    elif lost := found.lost_in_a_file():
        raise InputError(f"Run {found.run} used {lost}, which a judge file cannot hold. Leave out --run.")
    return (_measured_by(store, version, found), found.run) if found else (version, None)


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
        found = _measurement(store, run.id, version) if same_model else None
        if found and found.calibrated and not found.beyond and found.shown == _shown(vars(spec), version):
            calibrated = _measured_by(store, version, found)
            if spec.for_judge(calibrated).measured() == found.method:
                return calibrated
    return version


def from_file(store: Store, path: Path) -> tuple[PromptVersion, PromptVersion | None]:
    """The file's judge, and the stored version that was exported to the file, if this database has it."""
    version, exported_hash, left_out = read_file(path)
    exported = find_hash(store, exported_hash, version.name) if exported_hash else None
    if exported:
        keys = {*version.learnt_from, *_with_keys(store, exported).learnt_from}
        examples = exported.examples if "examples" in left_out else version.examples
        version = replace(version, learnt_from=tuple(sorted(keys)), examples=examples)
    elif "examples" in left_out:
        raise InputError(
            f"{path} was exported from a judge with worked examples, which neither it nor {store.name} holds. "
            "Export that judge as .json. Or, to use these words without the examples, delete the file's first line."
        )
    elif "learnt_from" in left_out:
        notify_of_file(
            f"{path} does not say which rows its judge learnt from, so the leak check cannot find them. "
            "An export as .json does."
        )
    elif version.hash == exported_hash:
        notify_of_file(
            f"{path} holds the {'tuned ' * bool(version.learnt_from)}judge that was exported with hash "
            f"{version.hash[:8]}. Each database numbers versions from 1, so its number here may be another."
        )
    if path.suffix.lower() != ".json" and version.hash != exported_hash:  # what was measured has been edited
        version = replace(version, threshold=None, measured_with=None)
    return version, exported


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
    usable = [each for each in found if each]
    telling = [each for each in usable if each.calibrated]
    telling += [each for each in usable if each.kind == ("optimize" if version.method else "evaluate")]
    if telling and (lost := telling[0].lost_in_a_file()):
        notify_of_file(
            f"Run {telling[0].run} measured {version.ref} with {lost}, which a judge file cannot hold. "
            "Give that again when you use the file, or its verdicts may differ."
        )
    return next((each for each in telling if each.kind != "optimize" and not each.lost_in_a_file()), None)


def _measurement(store: Store, run_id: str, version: PromptVersion) -> Measurement | None:
    """None if the run did not ask a model with this judge."""
    run = find_run(store, run_id)
    settings, used = run.settings, run.prompts.get("judge") and PromptVersion.from_json(run.prompts["judge"])
    judged = store.read(select(parts.c.name).where(parts.c.run_id == run_id, parts.c.judge == version.ref).limit(1))
    if not (judged and used and run.models) or settings.get("predictions") or "method" not in settings:
        return None
    method = method_of(run)
    fitted = run.summary.get("calibration", {}).get("threshold")
    kept = used.threshold if used.hash == version.hash and used.method in (None, method) else None
    model = run.models[settings.get("role_model", {}).get("judge", "")]["name"]
    beyond = {
        "--method cascade": method.method == "cascade",
        "--exemplars": "exemplars" in run_parts(store, run_id),
        "agents of your own": settings.get("agents"),
    }
    return Measurement(
        *(run_id, run.kind, method, kept if fitted is None else fitted, model, fitted is not None),
        shown=_shown(settings, version),
        beyond=[option for option, was_used in beyond.items() if was_used],
    )


def _shown(settings: Mapping[str, object], version: PromptVersion) -> frozenset[str]:
    """The options among these that show the model more of a row than the judge itself asks for."""
    columns, needed = cast(list[str], settings.get("show", [])), set(map(name_key, needed_columns(version.needs)))
    shown = {f"--show {name}" for name in columns if name_key(name) not in needed}
    if settings.get("scope") == CONVERSATION and CONVERSATION not in version.needs:
        shown.add(f"--scope {CONVERSATION}")
    return frozenset(shown)
