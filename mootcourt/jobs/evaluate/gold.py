"""An evaluation's gold: one column or several labellers', as labels or as ratings on a scale."""

from collections import Counter
from statistics import fmean
from typing import Any

from mootcourt.data.cells import from_text, to_text
from mootcourt.data.labels import number_of, parse_labels
from mootcourt.data.table import Column, Table, cell
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.predictions import Labels, Numbers, decide, labels_or_numbers, read_numbers
from mootcourt.specs.evaluate import EvaluateSpec
from mootcourt.stats.sheet import Sheet

MOST_LABELLERS = 100


class GoldColumns:
    def __init__(self, table: Table, column: Column | None, spec: EvaluateSpec) -> None:
        self._table, self._spec, self._name = table, spec, ".".join(column or ())
        self._values = [cell(row, column) for row in table.rows()] if column else []
        self._labellers = {name: table.column(name) for name in spec.labeller}
        if listed := self._listed_labellers():
            self._labellers, self._values = self._labellers | listed, []
        elif self._values and len(self._labellers) == 1:  # a second opinion on the gold
            self._labellers = {self._name: self._values} | self._labellers

    def name_winners(self) -> bool:
        """Whether these labels, without their texts, belong to pairs: as A and B do, or 1 and 2."""
        distinct = {to_text(value) for values in (self._values, *self._labellers.values()) for value in values}

        def parse(*, pair: bool) -> bool:
            try:
                parse_labels(distinct, self._spec, pair=pair)
            except InputError:
                return False
            return True

        return not parse(pair=False) and parse(pair=True)

    def fill(self, sheet: Sheet) -> None:
        """Where there is no gold column, the labellers' mean rating or their majority is the gold."""
        read = {name: self._read(name, values, pair=sheet.pair) for name, values in self._labellers.items()}
        on_scale = any(ratings for _, ratings in read.values())
        for name, (labels, _) in read.items():
            sheet.labellers[name] = [*(read_numbers(self._table, name, self._labellers[name]) if on_scale else labels)]
        rows = zip(*sheet.labellers.values(), strict=True)
        given: list[list[Any]] = [[each for each in row if each is not None] for row in rows]
        if self._values:
            sheet.gold, sheet.ratings = self._read(self._name, self._values, pair=sheet.pair)
        elif on_scale:
            sheet.ratings = [fmean(ratings) if ratings else None for ratings in given]
            if (threshold := self._spec.label_threshold) is not None:
                sheet.gold = [decide(rating, threshold, pair=False) for rating in sheet.ratings]
        elif given:
            sheet.gold = list(map(_majority, given))

    def _read(self, name: str, values: list[Any], *, pair: bool) -> tuple[Labels, Numbers | None]:
        labels, ratings = labels_or_numbers(self._table, name, values, self._spec, pair=pair)
        if ratings and pair:
            raise InputError(f"{self._table.name}: the rows are pairs, so {name!r} must hold A, B or tie (or 1 and 2).")
        if self._spec.label_threshold is not None and not pair:
            ratings = [None if isinstance(value, bool) else number_of(value) for value in values]
        return labels or [None] * len(values), ratings if ratings and set(ratings) != {None} else None

    def _listed_labellers(self) -> dict[str, list[Any]]:
        """A gold cell may list its labellers' labels, or map their names to them."""
        cells = list(map(from_text, self._values))
        if not any(isinstance(value, list | dict) for value in cells):
            return {}
        by_row = [
            value if isinstance(value, dict) else dict(enumerate(value if isinstance(value, list) else [value], 1))
            for value in cells
        ]
        keys = dict.fromkeys(key for row in by_row for key in row)
        if len(keys) > MOST_LABELLERS:
            raise InputError(f"{self._name!r} has {len(keys):,} labellers, and the limit is {MOST_LABELLERS}.")
        return {f"{self._name}.{key}": [row.get(key) for row in by_row] for key in keys}


def _majority(labels: list[str]) -> str | None:
    return next((label for label, votes in Counter(labels).most_common(1) if votes > len(labels) / 2), None)
