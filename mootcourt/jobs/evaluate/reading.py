"""Reading a table for `moot eval`. With predictions, it need not hold the texts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mootcourt.data.cases import load_cases
from mootcourt.data.cells import to_text
from mootcourt.data.labels import number_of
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.table import Column, Table, cell
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.gold import GoldColumns
from mootcourt.jobs.evaluate.predictions import read_predictions, with_columns
from mootcourt.records import Case
from mootcourt.specs.evaluate import EvaluateSpec
from mootcourt.stats.baselines import length_of
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.sheet import Sheet
from mootcourt.storage.reviews import REVIEWED_COLUMN, require_reviews
from mootcourt.storage.store import Store

MOST_SLICES = 1000


@dataclass
class Labelled:
    """The rows that have gold. `table` is the whole file, and `cases` is empty if it has no texts."""

    table: Table
    sheet: Sheet
    cases: list[Case]
    columns_read: str | None = None


def read_labelled(store: Store, table: Table, spec: EvaluateSpec, needs: Sequence[str]) -> Labelled:
    hidden = [table.require(name) for name in (spec.predictions, spec.scores) if name]
    shown = with_columns(table, [name for name in table.columns if (name,) not in hidden])
    layout, cases = Layout(shown, spec, ("label",), grouped=spec.predictions is not None), []
    # In these shapes the labels come with the responses. In the others they are read apart, as they may be ratings.
    self_labelled = layout.kind in (Kind.LIST, Kind.PREFERENCE)
    if spec.predictions is None or self_labelled or _has_texts(layout):
        unlabelled = spec.model_copy(update={"column": {**spec.column, "label": "", "score": ""}})
        file = load_cases(shown, spec if self_labelled else unlabelled, needs=needs)
        table, cases = with_columns(file.table, table.columns), list(file)
    gold_column = None if self_labelled else layout.columns.get("label") or layout.columns.get("score")
    if not (self_labelled or gold_column or spec.labeller or spec.reviews):
        raise layout.lacks("label")

    gold = GoldColumns(table, gold_column, spec)
    sheet = _sheet(table, layout, spec, cases, pair=cases[0].is_pair if cases else gold.name_winners())
    gold.fill(sheet)
    if spec.reviews:
        _add_reviews(store, sheet, table, cases)
    elif REVIEWED_COLUMN in table.columns:
        sheet.only_reviewed = [True] * len(table)
    if spec.predictions is not None:
        _add_predictions(sheet, table, spec.predictions, spec)
    if sheet.ratings and not any(sheet.gold) and sheet.scores is None:
        raise InputError(f"{table.name}: the labels are on a scale. Give the lowest good one with --label-threshold X.")
    named = {*spec.by, *spec.labeller, *spec.cluster}
    return replace(_only_labelled(table, sheet, cases), columns_read=layout.describe(besides=named))


def _has_texts(layout: Layout) -> bool:
    has_prompt = bool(layout.columns.keys() & {"prompt", "messages", "context"})
    return has_prompt and layout.kind not in (Kind.PROMPT, Kind.NUMBERED)


def _sheet(table: Table, layout: Layout, spec: EvaluateSpec, cases: list[Case], *, pair: bool) -> Sheet:
    keys = [table.require(name) for name in spec.cluster]
    if cases:
        clusters = _clusters(table, keys) if keys else list(map(cluster_of, cases))
    else:
        clusters = _clusters(table, keys or [layout.columns[r] for r in ("prompt", "group") if r in layout.columns][:1])
    lengths = list(map(length_of, cases)) or _stated_lengths(table, layout)
    slices = {name: [to_text(value).strip() for value in table.column(name)] for name in spec.by}
    if (count := len(set(zip(*slices.values(), strict=True)))) > MOST_SLICES:
        raise InputError(f"--by would make {count:,} slices, and the limit is {MOST_SLICES:,}.")
    gold = [case.label for case in cases] or [None] * len(table)
    return Sheet(pair, list(range(len(table))), clusters, gold, lengths, slices=slices)


def _clusters(table: Table, keys: list[Column]) -> list[int]:
    """A row with a blank key, or with none, stands alone."""
    if not keys:
        return list(range(len(table)))
    firsts: dict[tuple[str, ...], int] = {}
    names = (tuple(to_text(cell(row, key)) for key in keys) for row in table.rows())
    return [firsts.setdefault(name, at) if any(name) else at for at, name in enumerate(names)]


def _stated_lengths(table: Table, layout: Layout) -> list[Any] | None:
    """For a table without prompts: from its responses, or from a column called `length`."""
    if "response" in layout.columns:
        first, second = layout.columns["response"], layout.columns.get("rival")
        return [len(to_text(cell(row, first))) - len(to_text(cell(row, second))) for row in table.rows()]
    lengths = list(map(number_of, table.column("length"))) if table.find("length") else [None]
    return None if None in lengths else lengths


def _add_reviews(store: Store, sheet: Sheet, table: Table, cases: list[Case]) -> None:
    if not cases:
        raise InputError(f"--reviews finds a row by its texts, and {table.name} has no prompt and response.")
    reviews = list(map(require_reviews(store, cases, table.name).review_of, cases))
    sheet.only_reviewed = [bool(review and not label) for review, label in zip(reviews, sheet.gold, strict=True)]
    sheet.gold = [review.label if review else label for review, label in zip(reviews, sheet.gold, strict=True)]
    sheet.reviews = sum(map(bool, reviews))


def _add_predictions(sheet: Sheet, table: Table, name: str, spec: EvaluateSpec) -> None:
    sheet.decisions, sheet.scores = read_predictions(table, name, spec.scores, spec.threshold, pair=sheet.pair)
    if sheet.decisions is None and any(sheet.gold):
        if spec.label_threshold is None:
            at = next(at for at, value in enumerate(table.column(name)) if not 0 <= (number_of(value) or 0) <= 1)
            raise InputError(
                f"{table.where(at)}, column {name!r}: the prediction is neither a verdict nor a probability. "
                "For scores on a scale, give the lowest that passes with --threshold X."
            )
        sheet.decisions, sheet.scores = read_predictions(table, name, spec.scores, spec.label_threshold, pair=False)


def _only_labelled(table: Table, sheet: Sheet, cases: list[Case]) -> Labelled:
    kept = [at for at, label in enumerate(sheet.gold) if label or (sheet.ratings and sheet.ratings[at] is not None)]
    if not kept:
        raise InputError(f"{table.name} has no labelled row, and this needs gold labels.")
    if len(kept) == len(table) and sheet.reviews:  # every row has a label, so none was picked for being hard
        sheet.only_reviewed = None
    if len(kept) < len(table):
        sheet, cases = sheet.take(kept), cases and [cases[at] for at in kept]
    if cases:
        cases = [replace(case, label=label) for case, label in zip(cases, sheet.gold, strict=True)]
        texts = [(cluster_of(case), case.response, case.rival, case.reference) for case in cases]
        labels = defaultdict[Any, set[str | None]](set)
        for text, label in zip(texts, sheet.gold, strict=True):
            labels[text].add(label)
        sheet.contradicted = [len(labels[text]) > 1 for text in texts]
    return Labelled(table, sheet, cases)
