"""A table as cases to judge, checked in full before any call is paid for."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import cast

from mootcourt.data.cells import from_text, id_of
from mootcourt.data.census import Census
from mootcourt.data.gold import GoldReader
from mootcourt.data.labeller_rows import one_row_a_case
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.limits import check_group_size
from mootcourt.data.opening import open_table
from mootcourt.data.row_reader import RowReader
from mootcourt.data.table import Column, Row, Table, cell, each_row
from mootcourt.data.turns import passages_of
from mootcourt.errors import InputError
from mootcourt.records import Case
from mootcourt.scales import Scale
from mootcourt.scales.binary import BINARY
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec


class CaseFile:
    """Cases that line up one to one with the rows of `table`. `labelled` counts those that have any gold."""

    def __init__(self, layout: Layout, reader: RowReader, spec: ColumnSpec, scale: Scale) -> None:
        self.table, self.name, self.is_pair = layout.table, layout.table.name, layout.is_pair
        self.layout, self._read = layout, reader
        inside = layout.kind in (Kind.LIST, Kind.PREFERENCE)  # the label comes with the responses
        self._gold = GoldReader(layout, spec, scale, pair=self.is_pair, label_cell=self._label_cell if inside else None)
        self.census = Census(self.name, self)
        self.labelled = self.census.labelled

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Case]:
        return each_row(self.table, self._case)

    def _label_cell(self, row: Row) -> object:
        return self._read(row).gold[0]

    def _case(self, row: Row) -> Case:
        entry, gold, columns = self._read(row), self._gold(row), self.layout.columns
        own_id, group = id_of(cell(row, columns.get("id"))), id_of(cell(row, columns.get("group")))
        return entry.case(gold, passages_of(cell(row, columns.get("note"))), own_id or None, group or None)


def load_cases(
    source: Source,
    spec: ColumnSpec,
    *,
    needs: Sequence[str] = (),
    scale: Scale = BINARY,
    group_by: str | None = None,
    keep_rows: bool = False,
) -> CaseFile:
    """Gold is read through `scale`, which is the judge's for single responses.

    `needs` names what every row must have (context, reference), or `label` for gold on at least one.
    `group_by` names any column from which to fill each case's `group`.
    Rows that repeat a case for each labeller become one, unless `keep_rows` is set.
    """
    spec = spec.scoped_for(needs)
    layout = Layout(open_table(source, spec), spec, needs, scale=scale)
    if group_by is not None:
        layout.columns["group"] = layout.table.require(group_by)
    if layout.kind in (Kind.PROMPT, Kind.NUMBERED):
        raise layout.lacks("response")
    reader = RowReader(layout, needs)
    if layout.kind in (Kind.LIST, Kind.PREFERENCE):
        layout.table = _one_case_a_row(layout.table, layout, reader, spec.limit)
    elif not keep_rows:
        layout.table = one_row_a_case(layout, lambda row: reader(row).case().identity())
    cases = CaseFile(layout, reader, spec, scale)
    if "label" in needs and not cases.labelled:
        if not layout.gold_columns():
            raise layout.lacks("label")
        raise InputError(f"{cases.name} has no labelled row, and this needs gold labels.")
    return cases


def _one_case_a_row(table: Table, layout: Layout, reader: RowReader, limit: int | None) -> Table:
    """Repeat a row that holds several cases. Its lists keep their type and shrink to one item, so it reads again."""

    def pairs(row: Row) -> list[Row]:
        chosen, rejected = reader.alternatives(row, "chosen"), reader.alternatives(row, "rejected")
        if len(chosen) == len(rejected) == 1:
            return [row]
        check_group_size(len(chosen) * len(rejected), "pairs")
        return [
            _with(_with(row, layout.columns["chosen"], [better]), layout.columns["rejected"], [worse])
            for better, worse in product(chosen, rejected)
        ]

    def singles(row: Row) -> list[Row]:
        reader(row)  # refuses labels that do not line up with the responses, before they are cut apart
        listed = reader.listed(row)
        beside = {
            layout.columns.get(role): from_text(cell(row, layout.columns.get(role))) for role in ("label", "score")
        }
        parts = []
        for at, key in enumerate(listed):
            part = row
            for column, values in (*beside.items(), (layout.columns["responses"], listed)):
                if column and isinstance(values, (list, dict)):
                    part = _with(
                        part, column, {key: values.get(key)} if isinstance(values, dict) else values[at : at + 1]
                    )
            parts.append(part)
        return parts

    split = singles if layout.kind is Kind.LIST else pairs
    if all(len(parts) == 1 for parts in each_row(table, split)):
        return table
    rows = ((index, part) for index, parts in enumerate(each_row(table, split)) for part in parts)
    return table.derive(islice(rows, limit))


def _with(row: Row, column: Column, value: object) -> Row:
    key, *inner = column
    return {**row, key: _with(cast(Row, from_text(row[key])), tuple(inner), value) if inner else value}


def case_row(case: Case) -> Row:
    """A row that reads as this case again."""
    texts = {"response_a": case.response, "response_b": case.rival} if case.is_pair else {"response": case.response}
    given: Row = {"id": case.id, "prompt": case.prompt, "context": case.context, "reference": case.reference}
    if case.whole:
        given["messages"], texts = given.pop("prompt"), {}
    if case.tools:
        given["tools"] = case.tools
    ours = given | texts | {"label": case.label, "note": case.note, "group": case.group}
    return ours | {name: text for name, text in (case.extra | case.marks).items() if ours.get(name) is None}
