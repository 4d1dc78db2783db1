"""Reading a table for `moot eval`. With predictions, it need not hold the texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from mootcourt.data.cells import to_text
from mootcourt.data.labels import number_of
from mootcourt.data.layout import LABEL, Layout
from mootcourt.data.table import Column, Table, cell
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.gold import GoldRows, read_gold
from mootcourt.jobs.evaluate.predictions import Predictions, scale_for, with_columns
from mootcourt.jobs.evaluate.sheet import Sheet
from mootcourt.jobs.judging.fair_gold import fair_reviews, no_gold, picked_rows
from mootcourt.records import Case, PromptVersion
from mootcourt.scales import Scale
from mootcourt.specs.evaluate import EvaluateSpec
from mootcourt.stats.baselines import length_of
from mootcourt.stats.intervals import cluster_of
from mootcourt.storage.store import Store

T = TypeVar("T")
MOST_SLICES = 1000


@dataclass
class Labelled:
    """The rows that have gold. `table` is the whole file, and `cases` is empty if it has no texts."""

    table: Table
    sheet: Sheet
    cases: list[Case]
    columns_read: str | None = None


def read_labelled(store: Store, table: Table, spec: EvaluateSpec, judge: PromptVersion | None) -> Labelled:
    needs = judge.needs if judge and spec.predictions is None else ()
    hidden = Predictions.columns(table, spec.predictions, judge) if spec.predictions else []
    hidden += [table.require(spec.scores)] if spec.scores else []
    shown = with_columns(table, [name for name in table.columns if (name,) not in hidden])
    scale = scale_for(judge, pair=False)
    layout = Layout(shown, spec, (LABEL,), grouped=spec.predictions is not None, scale=scale)
    rows = read_gold(layout, spec, scale, needs)
    table, cases = with_columns(rows.table, table.columns), rows.cases
    sheet = _sheet(table, layout, spec, rows, scale_for(judge, pair=rows.pair))
    _drop_picked(sheet, picked_rows(table))
    if spec.reviews:
        _add_reviews(store, sheet, table, cases, [spec.reviews_of, judge.name if judge else None])
    if spec.predictions is not None:
        _add_predictions(sheet, table, spec.predictions, spec, judge)
    if sheet.ratings and not any(sheet.gold) and spec.predictions and sheet.scores is None:
        raise InputError(f"{table.name}: the labels are on a scale. Give the lowest good one with --label-threshold X.")
    named = {*spec.by, *spec.labeller, *spec.cluster}
    return replace(_only_labelled(table, sheet, cases), columns_read=layout.describe(besides=named))


def _sheet(table: Table, layout: Layout, spec: EvaluateSpec, rows: GoldRows, scale: Scale) -> Sheet:
    cases = rows.cases
    keys = [table.require(name) for name in spec.cluster]
    if cases:
        clusters = _clusters(table, keys) if keys else list(map(cluster_of, cases))
    else:
        clusters = _clusters(table, keys or [layout.columns[r] for r in ("prompt", "group") if r in layout.columns][:1])
    lengths = [float(length_of(case)) for case in cases] or _stated_lengths(table, layout)
    slices = {name: [to_text(value).strip() for value in table.column(name)] for name in spec.by}
    if (count := len(set(zip(*slices.values(), strict=True)))) > MOST_SLICES:
        raise InputError(f"--by would make {count:,} slices, and the limit is {MOST_SLICES:,}.")
    sheet = Sheet(
        rows.pair, list(range(len(table))), clusters, [each.label for each in rows.gold], lengths, slices=slices
    )
    sheet.labellers = _by_name([each.labellers.get(LABEL, {}) for each in rows.gold])
    if rows.rated:
        sheet.raters = _by_name(rows.rated)
        sheet.ratings = sheet.raters.pop("")
    for name in filter(None, scale.measured):
        sheet.criteria[name] = {
            "gold": [each.marks.get(name) for each in rows.gold],
            "said": [None] * len(table),
            "labellers": _by_name([each.labellers.get(name, {}) for each in rows.gold]),
        }
    return sheet


def _by_name(rows: Sequence[Mapping[str, T]]) -> dict[str, list[T | None]]:
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)}


def _clusters(table: Table, keys: list[Column]) -> list[int]:
    """A row with a blank key, or with none, stands alone."""
    if not keys:
        return list(range(len(table)))
    firsts: dict[tuple[str, ...], int] = {}
    names = (tuple(to_text(cell(row, key)) for key in keys) for row in table.rows())
    return [firsts.setdefault(name, at) if any(name) else at for at, name in enumerate(names)]


def _stated_lengths(table: Table, layout: Layout) -> list[float] | None:
    """For a table without prompts: from its responses, or from a column called `length`."""
    if "response" in layout.columns:
        first, second = layout.columns["response"], layout.columns.get("rival")
        return [len(to_text(cell(row, first))) - len(to_text(cell(row, second))) for row in table.rows()]
    stated = map(number_of, table.column("length")) if table.find("length") else ()
    lengths = [length for length in stated if length is not None]
    return lengths if len(lengths) == len(table) else None


def _drop_picked(sheet: Sheet, picked: set[int]) -> None:
    for gold in (sheet.gold, *(marks["gold"] for marks in sheet.criteria.values())):
        for at in picked:
            gold[at] = None
    sheet.reviews_left_out = len(picked)


def _add_reviews(store: Store, sheet: Sheet, table: Table, cases: list[Case], judges: list[str | None]) -> None:
    if not cases:
        raise InputError(f"--reviews finds a row by its texts, and {table.name} has no prompt and response.")
    reviewed = fair_reviews(store, cases, table.name, *judges)
    for at, review in enumerate(map(reviewed.review_of, cases)):
        if review:
            sheet.gold[at] = review.label or sheet.gold[at]
            for name in review.marks.keys() & sheet.criteria.keys():
                sheet.criteria[name]["gold"][at] = review.marks[name]
    sheet.reviews, sheet.reviews_left_out = reviewed.reviewed, max(sheet.reviews_left_out, reviewed.left_out)


def _add_predictions(sheet: Sheet, table: Table, name: str, spec: EvaluateSpec, judge: PromptVersion | None) -> None:
    given = Predictions.read(table, name, judge, spec.scores, spec.threshold, pair=sheet.pair)
    if given.decisions is None and any(sheet.gold):
        if spec.label_threshold is None:
            at = next(at for at, value in enumerate(table.column(name)) if not 0 <= (number_of(value) or 0) <= 1)
            raise InputError(
                f"{table.where(at)}, column {name!r}: the prediction is neither a verdict nor a probability. "
                "For scores on a scale, give the lowest that passes with --threshold X."
            )
        given = Predictions.read(table, name, judge, spec.scores, spec.label_threshold, pair=False)
    sheet.decisions, sheet.scores = given.decisions, given.scores
    sheet.criteria = {
        name: marks | {"said": given.marks[name]} for name, marks in sheet.criteria.items() if name in given.marks
    }


def _only_labelled(table: Table, sheet: Sheet, cases: list[Case]) -> Labelled:
    if not (kept := list(filter(sheet.has_gold, range(len(table))))):
        raise no_gold(table.name, sheet.reviews_left_out)
    sheet.criteria = {name: marks for name, marks in sheet.criteria.items() if any(marks["gold"])}
    if len(kept) < len(table):
        sheet, cases = sheet.take(kept), cases and [cases[at] for at in kept]
    if cases:
        cases = [replace(case, label=sheet.gold[at], marks=sheet.gold_marks(at)) for at, case in enumerate(cases)]
        firsts: dict[str, int] = {}
        sheet.texts = [firsts.setdefault(case.identity(), at) for at, case in enumerate(cases)]
    return Labelled(table, sheet, cases)
