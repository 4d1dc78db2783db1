"""An evaluation's gold. Besides marks on the judge's scale it may be ratings, and the table need not hold the texts."""

from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from mootcourt.data.cases import load_cases
from mootcourt.data.gold import Gold, GoldReader, labellers_in
from mootcourt.data.labels import is_missing, number_of
from mootcourt.data.layout import LABEL, Kind, Layout
from mootcourt.data.table import Row, Table, cell, each_row
from mootcourt.errors import InputError
from mootcourt.jobs.judging.fair_gold import without_gold
from mootcourt.records import Case
from mootcourt.scales import Scale
from mootcourt.specs.evaluate import EvaluateSpec

Rated = dict[str, float]  # a row's ratings, by rater; "" has the one that stands


class GoldRows(NamedTuple):
    """The lists line up with the table's rows. Without texts `cases` is empty, and without ratings `rated`."""

    table: Table
    pair: bool
    cases: list[Case]
    gold: list[Gold]
    rated: list[Rated]


def read_gold(layout: Layout, spec: EvaluateSpec, scale: Scale, needs: tuple[str, ...]) -> GoldRows:
    has_texts = spec.predictions is None or _has_texts(layout)
    try:
        return _with_texts(layout, spec, scale, needs) if has_texts else _without_texts(layout, spec, scale)
    except InputError:
        if not scale.gates or spec.label_threshold is not None or not (rated := _ratings(layout)):
            raise
    # Ratings, with nothing to cut them into good and bad.
    cases = list(load_cases(layout.table, without_gold(spec), needs=needs)) if has_texts else []
    return GoldRows(layout.table, False, cases, [Gold(None, {}, {})] * len(rated), rated)


def _has_texts(layout: Layout) -> bool:
    has_prompt = bool(layout.columns.keys() & {"prompt", "messages", "context"})
    return layout.kind in (Kind.LIST, Kind.PREFERENCE) or (
        has_prompt and layout.kind not in (Kind.PROMPT, Kind.NUMBERED)
    )


def _with_texts(layout: Layout, spec: EvaluateSpec, scale: Scale, needs: tuple[str, ...]) -> GoldRows:
    file = load_cases(layout.table, spec, needs=needs if spec.reviews else (*needs, LABEL), scale=scale)
    cases = list(file)
    gold = [Gold(case.label, case.marks, case.labellers) for case in cases]
    return GoldRows(
        file.table, file.is_pair, cases, gold, [] if spec.label_threshold is None else _ratings(file.layout)
    )


def _without_texts(layout: Layout, spec: EvaluateSpec, scale: Scale) -> GoldRows:
    """Only the labels then show whether the rows are pairs: as A and B do, or 1 and 2."""
    if not layout.gold_columns() and not spec.reviews:
        raise layout.lacks(LABEL)

    def read(*, pair: bool) -> GoldRows:
        gold = list(each_row(layout.table, GoldReader(layout, spec, scale, pair=pair)))
        return GoldRows(layout.table, pair, [], gold, [] if spec.label_threshold is None else _ratings(layout))

    try:
        return read(pair=False)
    except InputError:
        if list(scale.measured) == [""]:
            with suppress(InputError):
                return read(pair=True)
        raise


def _ratings(layout: Layout) -> list[Rated]:
    """Empty unless all the gold is numbers, and more than a yes or no. Several raters' mean stands for them."""
    if layout.is_pair or layout.kind is Kind.LIST:
        return []
    column, raters = layout.columns.get("label") or layout.columns.get("score"), layout.labellers.get(LABEL, {})

    def written(row: Row) -> dict[str, object]:
        own = cell(row, column)
        cells = (labellers_in(own) or {"": own}) | {name: cell(row, each) for name, each in raters.items()}
        return {name: value for name, value in cells.items() if not is_missing(value)}

    rated: list[Rated] = []
    for cells in each_row(layout.table, written):
        numbers = {name: number for name, value in cells.items() if (number := number_of(value)) is not None}
        if len(numbers) < len(cells):
            return []
        if "" in numbers and len(raters) == 1:  # a second opinion on the gold
            numbers[layout.gold_name(LABEL)] = numbers[""]
        rated.append({"": fmean(numbers.values())} | numbers if numbers else {})
    return [] if {number for row in rated for number in row.values()} <= {-1, 0, 1} else rated
