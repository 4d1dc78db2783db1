"""A table as cases to judge, checked in full before any call is paid for."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

from mootcourt.data.cells import from_text, id_of
from mootcourt.data.labels import LabelParser
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.limits import RowProblem, check_group_size
from mootcourt.data.row_reader import RowReader
from mootcourt.data.table import Column, Row, Table, cell, each_row, open_table
from mootcourt.data.turns import passages_of
from mootcourt.errors import InputError
from mootcourt.records import Case
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec


class CaseFile:
    """Cases that line up one to one with the rows of `table`."""

    def __init__(self, table: Table, layout: Layout, reader: RowReader, spec: ColumnSpec) -> None:
        self.table, self.name = table, table.name
        self.is_pair = layout.kind in (Kind.PAIR, Kind.PREFERENCE)
        self.layout, self._columns, self._read = layout, layout.columns, reader
        written = () if self.is_pair else (entry.gold[0] for entry in each_row(table, reader))
        self._label = LabelParser(spec, written, pair=self.is_pair)
        self.labelled = sum(case.label is not None for case in self)

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Case]:
        return each_row(self.table, self._case)

    def _case(self, row: Row) -> Case:
        entry = self._read(row)
        try:
            label = self._label(entry.gold if self.is_pair else entry.gold[0])
        except RowProblem as problem:
            role = "score" if "score" in self._columns else "label"
            raise RowProblem(f"{problem}; to ignore the column, pass --column {role}=") from None
        rival = entry.responses[1] if self.is_pair else None
        note = passages_of(cell(row, self._columns.get("note")))
        own_id, group = (id_of(cell(row, self._columns.get(role))) or None for role in ("id", "group"))
        texts = (entry.prompt, entry.responses[0], rival, entry.context, entry.reference)
        return Case(*texts, label, note, own_id, group, extra=entry.extra, tools=entry.tools, whole=entry.whole)


def load_cases(source: Source, spec: ColumnSpec, *, needs: Sequence[str] = (), group_by: str | None = None) -> CaseFile:
    """`needs` names what every row must have (context, reference), or `label` for what at least one must.

    `group_by` names any column from which to fill each case's `group`.
    """
    table = open_table(source, spec)
    layout = Layout(table, spec, needs)
    if group_by is not None:
        layout.columns["group"] = table.require(group_by)
    if layout.kind in (Kind.PROMPT, Kind.NUMBERED):
        raise layout.lacks("response")
    reader = RowReader(layout, needs)
    if layout.kind in (Kind.LIST, Kind.PREFERENCE):
        table = _one_case_a_row(table, layout, reader, spec.limit)
    cases = CaseFile(table, layout, reader, spec)
    if "label" in needs and not cases.labelled:
        if not layout.columns.keys() & {"label", "score"}:
            raise layout.lacks("label")
        raise InputError(f"{table.name} has no labelled row, and this needs gold labels.")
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


def _with(row: Row, column: Column, value: Any) -> Row:
    key, *inner = column
    return {**row, key: _with(from_text(row[key]), tuple(inner), value) if inner else value}


def case_row(case: Case) -> Row:
    """A row that reads as this case again."""
    texts = {"response_a": case.response, "response_b": case.rival} if case.is_pair else {"response": case.response}
    given: Row = {"id": case.id, "prompt": case.prompt, "context": case.context, "reference": case.reference}
    if case.whole:
        given["messages"], texts = given.pop("prompt"), {}
    if case.tools:
        given["tools"] = case.tools
    ours = given | texts | {"label": case.label, "note": case.note, "group": case.group}
    return ours | {name: text for name, text in case.extra.items() if ours.get(name) is None}
