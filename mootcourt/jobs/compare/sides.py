"""The two sides of a comparison: stored runs, files, or judges to be run on the same rows."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from mootcourt.data.cases import load_cases
from mootcourt.data.table import open_table
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.predictions import predicted, read_predictions, with_columns
from mootcourt.jobs.judging.plan import NamedCases, named_judge, resolve_judge
from mootcourt.records import Case, PromptVersion, Verdict
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import CompareSpec
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.provenance import judge_of
from mootcourt.storage.reviews import apply_reviews, case_hash, require_reviews
from mootcourt.storage.runs import find_run, read_verdicts
from mootcourt.storage.store import Store


@dataclass
class Side:
    """It has `verdicts`, or else its `judge` is to give them."""

    name: str
    cases: list[Case]
    judge: PromptVersion | None
    verdicts: list[Verdict] | None = None


def read_sides(store: Store, refs: tuple[Source, Source], spec: CompareSpec) -> list[Side]:
    if spec.data is None:
        sides = [_file(store, ref, spec) if _is_table(ref) else _run(store, ref, spec) for ref in refs]
    else:
        judges = [resolve_judge(store, spec.model_copy(update={"judge": ref})) for ref in refs]
        file = load_cases(spec.data, spec, needs=sorted({need for judge in judges for need in judge.needs}))
        sides = [Side(judge.ref, NamedCases(file.name, file), judge) for judge in judges]
    if sides[0].cases[0].is_pair != sides[1].cases[0].is_pair:
        raise InputError("One side judges pairs and the other single responses, so they have no row in common.")
    _add_gold(store, sides, spec)
    return sides


def _is_table(ref: Any) -> bool:
    """A run's id has no dot or slash, so a misspelt file is reported as a file."""
    return not isinstance(ref, str) or ref == "-" or "." in ref or os.sep in ref or Path(ref).is_file()


def _run(store: Store, ref: str, spec: CompareSpec) -> Side:
    run_ref, _, part = ref.partition(":")
    try:
        run = find_run(store, run_ref)
    except InputError as error:
        raise InputError(f"{error} To compare two judges, give their rows with --data FILE.") from None
    parts = {name: rows for name, rows in run_parts(store, run.id).items() if rows.record == "Case"}
    rows = parts.get(part or "data")
    verdicts = list(read_verdicts(store, run.id, part or "data", len(rows))) if rows else []
    if rows is None or not any(verdicts):
        others = f" Name one of its parts, as {run.id}:PART: {', '.join(parts)}." if parts else ""
        raise InputError(f"Run {run.id} has no verdicts on a part '{part or 'data'}'.{others}")
    cases = NamedCases(rows.source or run.id, islice(rows, spec.limit))
    given = [verdict or Verdict(error="The run did not reach this row.") for verdict in verdicts[: spec.limit]]
    return Side(f"{run.id}:{part}" if part else run.id, cases, judge_of(store, run.id, part or "data"), given)


def _file(store: Store, source: Source, spec: CompareSpec) -> Side:
    table = open_table(source, spec)
    name = spec.predictions or ("moot_verdict" if "moot_verdict" in table.columns else None)
    if name is None:
        judge = resolve_judge(store, spec)
        return Side(table.name, NamedCases(table.name, load_cases(table, spec, needs=judge.needs)), judge)
    others = [column for column in table.columns if (column,) != table.require(name)]
    file = load_cases(with_columns(table, others), spec)
    decisions, scores = read_predictions(with_columns(file.table, table.columns), name, pair=file.is_pair)
    if decisions is None:
        raise InputError(f"{table.name}: the column {name!r} holds neither verdicts nor probabilities.")
    verdicts = list(map(predicted, decisions, scores or [None] * len(decisions)))
    return Side(table.name, NamedCases(table.name, file), named_judge(store, table, name), verdicts)


def _add_gold(store: Store, sides: list[Side], spec: CompareSpec) -> None:
    """A label that one side has for a text serves the other too. The gold file overrides them, and reviews all."""
    labels = {case_hash(case): case.label for side in sides for case in side.cases if case.label}
    if spec.gold is not None:
        gold = load_cases(spec.gold, spec.for_other_files(), needs=("label",))
        given = {case_hash(case): case.label for case in gold if case.label}
        if not any(case_hash(case) in given for side in sides for case in side.cases):
            raise InputError(f"--gold: no labelled row of {gold.name} has the prompt and response of a compared row.")
        _relabel(sides, lambda case: given.get(case_hash(case), case.label))
    if labels:
        _relabel(sides, lambda case: case.label or labels.get(case_hash(case)))
    if spec.reviews:
        require_reviews(store, [*sides[0].cases, *sides[1].cases], "either side")
        for side in sides:
            side.cases[:] = list(apply_reviews(store, side.cases))


def _relabel(sides: list[Side], label_of: Callable[[Case], str | None]) -> None:
    for side in sides:
        side.cases[:] = [replace(case, label=label_of(case)) for case in side.cases]
