"""Before an optimisation starts: split its rows, see that they and the budget suffice, and store its first version."""

from dataclasses import replace
from difflib import get_close_matches
from itertools import chain
from math import ceil
from shlex import quote
from typing import Any

from mootcourt.agents.tuning.negatives import first_generator
from mootcourt.data.cases import CaseFile, load_cases
from mootcourt.data.labels import read_labels
from mootcourt.data.leaks import Seen
from mootcourt.data.names import quoted
from mootcourt.data.splits import split_cases, split_key
from mootcourt.errors import InputError
from mootcourt.jobs.judging.plan import NamedCases, plan_judging, resolve_judge
from mootcourt.jobs.optimize.sealed_test import LEAST_WINS
from mootcourt.prompts.judges import BUILTIN_JUDGES
from mootcourt.records import BAD, GOOD, Case, PromptVersion
from mootcourt.runtime.run import Plan
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import Source
from mootcourt.specs.judging import SPEAKERS
from mootcourt.specs.optimize import OptimizeSpec
from mootcourt.stats.intervals import proportion
from mootcourt.storage.history import BEST, add_version, check_name, find_current, resolve_version, set_alias
from mootcourt.storage.lineage import ancestry, banked_negatives, list_names, version_log
from mootcourt.storage.provenance import training_rows
from mootcourt.storage.reviews import apply_reviews, require_reviews
from mootcourt.storage.store import Store

LEAST_ROWS = 3  # in each split
# Under --max-calls, the most of it that one pass over a split may take. The test takes two passes.
VALIDATION_SHARE, TEST_SHARE = 1 / 14, 1 / 8
LEAST_VERDICTS = ceil(LEAST_ROWS / VALIDATION_SHARE)


def plan_optimizing(workspace: Workspace, data: Source, spec: OptimizeSpec) -> Plan:
    store = workspace.store
    current = find_current(store, check_name(spec.name))
    if "judge" not in spec.model_fields_set and (current or spec.name in BUILTIN_JUDGES):
        spec = spec.model_copy(update={"judge": current or spec.name})
    start = resolve_judge(store, spec)
    for version in filter(None, (start, current)):
        if version.kind != "judge":
            raise InputError(f"{version.ref} is a {version.kind}, and only a judge's rules can be optimised.")
    plan = plan_judging("optimize", spec, start, _splits(workspace, data, spec, start), store)
    workspace.notify(_starting_point(store, spec, start, current))
    return _without_leaking_exemplars(workspace, plan) if "exemplars" in plan.inputs else plan


def with_history(store: Store, plan: Plan) -> Plan:
    """Store the first version under the run's name, and add what it inherits."""
    current = find_current(store, plan.spec.name)
    first = _store_first(store, plan.prompts["judge"], plan.spec.name, current)
    generator, bank = _inheritance(store, first)
    bank = [row for row in bank if (row["case"]["rival"] is not None) == next(iter(plan.inputs["train"])).is_pair]
    prompts = {"judge": first, "generator": generator}
    if current and current.hash != first.hash:
        prompts["incumbent"] = current
    inputs = {**plan.inputs, **({"bank": bank} if bank else {})}
    return replace(plan, inputs=inputs, prompts=prompts, retries_failures="never")


def verdict_calls(spec: Any, pair: bool) -> int:
    debaters = len(set(SPEAKERS) - set(spec.without))
    return {"single": 1, "vote": spec.votes, "jury": len(spec.juror), "debate": debaters}[spec.method] * (1 + pair)


def _starting_point(store: Store, spec: OptimizeSpec, start: PromptVersion, current: PromptVersion | None) -> str:
    """With whatever suggests that the user meant another."""
    said = f"Starting from {start.ref}."
    if spec.was_given("judge"):
        return said
    if current is None:
        close = get_close_matches(spec.name, [each["name"] for each in list_names(store)], n=1)
        hint = f" (did you mean '{close[0]}'?)" if close else ""
        return f"Starting from {start.ref}, since '{spec.name}' is a new name{hint}. --judge gives another start."
    log = version_log(store, spec.name)[current.number :]
    if newer := [each["ref"] for each in log if each["aliases"] or not each["run"]]:
        return f"{said} It lacks the changes of {newer[-1]}; --judge {newer[-1]} would start from that."
    return said


def _splits(workspace: Workspace, data: Source, spec: OptimizeSpec, start: PromptVersion) -> dict[str, NamedCases]:
    file = load_cases(data, spec, needs=start.needs)
    cases = _gold(workspace, file, spec)
    train, validation, test, left_out = split_cases(cases, spec.split_by)
    # The start may have learned from another file, or under another --split-by.
    learned = Seen(test).shared_with(chain(*training_rows(workspace.store, start)))
    if unsealed := sum(case in learned for case in test):
        workspace.notify(f"Leaving out {unsealed:,} test rows that {start.ref} has learned from.")
        test = [case for case in test if case not in learned]
    if min(map(len, (train, validation, test))) < LEAST_ROWS:
        raise InputError(_too_few(cases, (len(train), len(validation), len(test)), spec))
    if left_out:
        workspace.notify(f"Leaving out {left_out:,} rows that repeat a row, or a response of another split.")
    most_validation, most_test = spec.validation_rows, spec.test_rows
    if spec.max_calls is not None:
        calls = verdict_calls(spec, file.is_pair)
        if spec.max_calls < LEAST_VERDICTS * calls:
            raise InputError(f"--max-calls: one edit and the sealed test need at least {LEAST_VERDICTS * calls} calls.")
        most_validation = min(most_validation, int(spec.max_calls / calls * VALIDATION_SHARE))
        most_test = min(most_test, int(spec.max_calls / calls * TEST_SHARE))
    if len(validation) > most_validation or len(test) > most_test:
        workspace.notify(
            f"Using {min(most_validation, len(validation)):,} of {len(validation):,} validation rows and "
            f"{min(most_test, len(test)):,} of {len(test):,} test rows "
            "(see --max-calls, --validation-rows and --test-rows)."
        )
    splits = {"train": train, "validation": _sample(validation, most_validation), "test": _sample(test, most_test)}
    if len(splits["test"]) < LEAST_WINS:
        workspace.notify(
            f"With only {len(splits['test'])} test rows, no gain can be shown. About 200 gold rows can show one."
        )
    if not file.is_pair and all(case.label == BAD for case in splits["validation"]):
        raise InputError("No validation row is good, so a judge that rejects everything would win. Add good rows.")
    return {name: NamedCases(file.name, rows) for name, rows in splits.items()}


def _gold(workspace: Workspace, file: CaseFile, spec: OptimizeSpec) -> list[Case]:
    store, source = workspace.store, file.name
    reviewed = require_reviews(store, file, source) if spec.reviews else apply_reviews(store, file)
    if columns := file.layout.describe():
        workspace.notify(columns)
    if reviewed.reviewed:
        use = "" if spec.reviews else " --reviews would use them."
        workspace.notify(f"{reviewed.reviewed:,} of these rows have reviews.{use}")
    cases = list(reviewed if spec.reviews else file)
    gold = [case for case in cases if case.label is not None]
    if not gold and cases[0].is_pair:
        raise InputError(f"{source} does not say which response of each pair is the better, and this needs to know.")
    if not gold:
        _refuse_unread_labels(file, spec)
        workspace.notify(f"{source} has no labels, so every response is taken for a good one.")
        gold = [replace(case, label=GOOD) for case in cases]
    elif len(gold) < len(cases):
        workspace.notify(f"Leaving out {len(cases) - len(gold):,} rows that have no label.")
    if "generator" in spec.ablate and all(case.label == GOOD for case in gold):
        raise InputError("Every row is good, so without the generator a judge that passes everything would win.")
    return gold


def _refuse_unread_labels(file: CaseFile, spec: OptimizeSpec) -> None:
    """To take bad responses for good ones would spend the whole run on teaching the opposite."""
    for column in [] if "label" in spec.column else file.layout.unused():
        try:
            labels = set(read_labels(file.table, column, spec))
        except InputError:
            continue
        if labels >= {GOOD, BAD}:
            raise InputError(
                f"{file.name} has no label column, but {quoted(column)} reads as labels. Pass "
                f"--column {quote(f'label={column}')}, or --column label= if every response is a good one."
            )


def _without_leaking_exemplars(workspace: Workspace, plan: Plan) -> Plan:
    held, exemplars = [*plan.inputs["validation"], *plan.inputs["test"]], plan.inputs["exemplars"]
    seen, groups = Seen(held), {split_key(case, plan.spec.split_by) for case in held}
    kept = [case for case in exemplars if case not in seen and split_key(case, plan.spec.split_by) not in groups]
    if not kept:
        raise InputError("--exemplars: every one overlaps the validation or test rows. Give other rows.")
    if len(kept) < len(exemplars):
        workspace.notify(f"Leaving out {len(exemplars) - len(kept):,} exemplars that overlap validation or test rows.")
    return replace(plan, inputs={**plan.inputs, "exemplars": NamedCases(getattr(exemplars, "name", ""), kept)})


def _sample(rows: list[Case], most: int) -> list[Case]:
    """The first rows, but with one of each label, however rare."""
    firsts = {case.label: at for at, case in reversed(list(enumerate(rows)))}.values()
    return [rows[at] for at in sorted(sorted(range(len(rows)), key=lambda at: at not in firsts)[:most])]


def _too_few(cases: list[Case], sizes: tuple[int, int, int], spec: OptimizeSpec) -> str:
    groups = len({split_key(case, spec.split_by) for case in cases})
    _, low, high = proportion(0.8 * len(cases), len(cases))
    margin = ceil(100 * (high - low) / 2)
    message = (
        f"Too few rows: {len(cases):,} with {groups:,} different {spec.split_by}s give {sizes[0]:,} to train on, "
        f"{sizes[1]:,} to validate and {sizes[2]:,} to test, and each needs at least {LEAST_ROWS}. "
        f"They can serve as --exemplars, or let `moot eval` measure a judge to about ±{margin} points. "
        "Optimising needs about 30 rows, and 200 to prove a gain."
    )
    if len(cases) >= 10 * groups:
        message += " If the prompt is one instruction for many rows, pass --split-by context or --split-by response."
    return message


def _store_first(store: Store, start: PromptVersion, name: str, current: PromptVersion | None) -> PromptVersion:
    """The name keeps its meaning until the run ends, so that the same command finds the same start and resumes."""
    parent = start.ref if start.number else None
    first = add_version(store, replace(start, name=name), {"reason": f"started from '{start.ref}'"}, parent=parent)
    set_alias(store, current or first, BEST)
    return first


def _inheritance(store: Store, first: PromptVersion) -> tuple[PromptVersion, list[dict[str, Any]]]:
    """A run that continues from a version takes over the generator and the bank that went into it."""
    line = ancestry(store, first)
    name, ref = f"{first.name}.generator", next(filter(None, (row.origin.get("generator") for row in line)), None)
    generator = replace(resolve_version(store, ref), name=name) if ref else first_generator(name)
    run_ids = list(dict.fromkeys(row.run_id for row in reversed(line) if row.run_id))
    return add_version(store, generator, {"reason": "the start"}, parent=ref), banked_negatives(store, run_ids)
