"""The two sides of a comparison: stored runs, files, or judges to be run on the same rows."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sqlalchemy import Row

from mootcourt.data.cases import load_cases
from mootcourt.data.needs import lacking
from mootcourt.data.opening import open_table
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.jobs.compare.grading import Grading, run_behind
from mootcourt.jobs.evaluate.predictions import (
    Predictions,
    judge_of_predictions,
    scale_for,
    scoped_as_judged,
    with_columns,
)
from mootcourt.jobs.judging.fair_gold import fair_cases, fair_reviews
from mootcourt.jobs.judging.plan import NamedCases, named_judge, resolve_judge
from mootcourt.records import Case, PromptVersion, Verdict
from mootcourt.scales import scale_of
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import CompareSpec
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.provenance import judge_of
from mootcourt.storage.runs import find_run, read_verdicts
from mootcourt.storage.store import Store

VERDICT = "moot_verdict"


@dataclass
class Side:
    """It has `verdicts`, or else its `judge` is to give them."""

    name: str
    cases: list[Case]
    judge: PromptVersion | None
    verdicts: list[Verdict] | None = None
    grader: str | None = None  # who gave those verdicts, in words
    reviews_left_out: int = 0
    run: Row | None = None


def read_sides(store: Store, refs: tuple[Source, Source], spec: CompareSpec) -> tuple[list[Side], Grading | None]:
    """Where only one side has verdicts, also how they were reached."""
    sides, grading = _of_rows(store, refs, spec) if spec.data is None else (_of_judges(store, refs, spec), None)
    if sides[0].cases[0].is_pair != sides[1].cases[0].is_pair:
        raise InputError("One side judges pairs and the other single responses, so they have no row in common.")
    _add_gold(store, sides, grading.spec if grading else spec)
    return sides, grading


def _of_judges(store: Store, refs: tuple[Source, Source], spec: CompareSpec) -> list[Side]:
    for name in ("judge", "predictions"):
        if spec.was_given(name):
            raise InputError(f"--{name} has no effect with --data: FIRST and SECOND then name the judges.")
    judges = [resolve_judge(store, spec.model_copy(update={"judge": ref})) for ref in refs]
    spec = spec.scoped_for([need for judge in judges for need in judge.needs])
    table = open_table(spec.data, spec)
    return [replace(_to_grade(table, spec, judge), name=judge.ref) for judge in judges]


def _of_rows(store: Store, refs: tuple[Source, Source], spec: CompareSpec) -> tuple[list[Side], Grading | None]:
    """A judge that the user names grades both sides, whatever verdicts they hold."""
    regrade = spec.was_given("judge") and spec.predictions is None
    if spec.was_given("judge") and not regrade and not resolve_judge(store, spec).rubric:
        raise InputError("Give --judge to grade both sides, or --predictions to use the verdicts that they hold.")
    found = [
        open_table(ref, spec, scope_known=False) if _is_table(ref) else _run(store, str(ref), spec) for ref in refs
    ]
    graded = [each for each in found if isinstance(each, Side) or spec.predictions or VERDICT in each.columns]
    if regrade or not graded:
        judge = resolve_judge(store, spec)
        return [
            _to_grade(each, spec, judge) if isinstance(each, Table) else _regraded(each, judge) for each in found
        ], None
    if len(graded) == len(found):
        return [_traced_file(store, each, spec) if isinstance(each, Table) else each for each in found], None
    if isinstance(known := graded[0], Table):
        writer = named_judge(store, known, VERDICT)
        grading = Grading.of(store, known.name, writer, run_behind(store, known, writer) if writer else None, spec)
        side = _file(store, known, grading.spec, grading.judge.needs)
    else:
        grading, side = Grading.of(store, f"run {known.name}", known.judge, known.run, spec), known
    other = next(each for each in found if isinstance(each, Table) and each is not known)
    return [side if each is known else _to_grade(other, grading.spec, grading.judge) for each in found], grading


def _is_table(ref: object) -> bool:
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
    cases, judge = NamedCases(rows.source or run.id, islice(rows, spec.limit)), judge_of(store, run.id, part or "data")
    given = [verdict or Verdict(error="The run did not reach this row.") for verdict in verdicts[: spec.limit]]
    name, grader = f"{run.id}:{part}" if part else run.id, judge.ref if judge else "its predictions"
    return Side(name, cases, judge, given, grader, run=run)


def _traced_file(store: Store, table: Table, spec: CompareSpec) -> Side:
    side = _file(store, table, spec)
    return replace(side, run=run_behind(store, table, side.judge)) if side.judge and not spec.predictions else side


def _file(store: Store, table: Table, spec: CompareSpec, needs: Sequence[str] = ()) -> Side:
    name = spec.predictions or VERDICT
    judge = judge_of_predictions(store, table, name, spec)
    spec = scoped_as_judged(spec, table, judge)
    table = open_table(table, spec)
    hidden = Predictions.columns(table, name, judge)
    shown = with_columns(table, [column for column in table.columns if (column,) not in hidden])
    file = load_cases(shown, spec, needs=needs, scale=scale_for(judge, pair=False))
    predictions = Predictions.read(with_columns(file.table, table.columns), name, judge, pair=file.is_pair)
    if predictions.decisions is None:
        raise InputError(f"{table.name}: the column {name!r} holds neither verdicts nor probabilities.")
    written = name.startswith("moot_") and ", ".join(
        sorted({str(row.get("moot_judge") or "") for row in table.rows()} - {""})
    )
    grader = f"{written} (verdicts in the file)" if written else f"its column {name}"
    cases, left_out = fair_cases(file)
    return Side(table.name, NamedCases(table.name, cases), judge, predictions.verdicts(), grader, left_out)


def _to_grade(table: Table, spec: CompareSpec, judge: PromptVersion) -> Side:
    cases, left_out = fair_cases(load_cases(table, spec, needs=judge.needs, scale=scale_of(judge)))
    return Side(table.name, NamedCases(table.name, cases), judge, reviews_left_out=left_out)


def _regraded(side: Side, judge: PromptVersion) -> Side:
    if unmet := next((need for case in side.cases for need in lacking(case, judge.needs)), None):
        raise InputError(f"{judge.ref} needs a {unmet} with each row, and run {side.name} has rows without one.")
    return Side(side.name, side.cases, judge)


def _add_gold(store: Store, sides: list[Side], spec: CompareSpec) -> None:
    """Gold that one side has for a text serves the other too. The gold file overrides that, and reviews all."""
    if spec.gold is not None:
        file = load_cases(
            spec.gold, spec.for_other_files(), needs=("label",), scale=scale_for(sides[1].judge, pair=False)
        )
        cases, sides[0].reviews_left_out = fair_cases(file)
        given = _by_text(cases)
        if given and not any(case.identity() in given for side in sides for case in side.cases):
            raise InputError(f"--gold: no labelled row of {file.name} has the prompt and response of a compared row.")
        _relabel(sides, lambda case: (case, given.get(case.identity(), case)))
    if known := _by_text(case for side in sides for case in side.cases):
        _relabel(sides, lambda case: (known.get(case.identity(), case), case))
    if spec.reviews:
        judges = [spec.reviews_of, *(side.judge.name for side in sides if side.judge)]
        reviewed = fair_reviews(store, [*sides[0].cases, *sides[1].cases], "either side", *judges)
        _relabel(sides, lambda case: (case, reviewed.review_of(case) or case))
        sides[0].reviews_left_out = max(sides[0].reviews_left_out, reviewed.left_out)


def _by_text(cases: Iterable[Case]) -> dict[str, Case]:
    return {case.identity(): case for case in cases if case.label or case.marks}


def _relabel(sides: list[Side], sources: Callable[[Case], tuple[Case, Case]]) -> None:
    """`sources` gives two cases to take gold from, of which the second overrides the first."""

    def relabelled(case: Case) -> Case:
        under, over = sources(case)
        return replace(case, label=over.label or under.label, marks=under.marks | over.marks)

    for side in sides:
        side.cases[:] = map(relabelled, side.cases)
