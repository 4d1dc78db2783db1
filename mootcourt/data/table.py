"""A user's table, read once and kept on disk."""

import pickle
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from mootcourt.data import sources
from mootcourt.data.cells import UnsavedFormula, from_text
from mootcourt.data.limits import MAX_COLUMNS, MAX_ROW_BYTES, TOO_LARGE, RowProblem, check_depth
from mootcourt.data.names import listing, name_key, quoted
from mootcourt.data.spool import Spool
from mootcourt.errors import InputError
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec

Row = dict[str, Any]
Column = tuple[str, ...]  # a column's name, then the keys that lead into its objects


def open_table(source: Source, spec: ColumnSpec) -> "Table":
    """`source` may itself be a Table, which lets a job read standard input in more than one way."""
    if isinstance(source, Table):
        return source.derive(islice(enumerate(source.rows()), spec.limit)) if spec.limit else source
    with sources.read(source, spec) as reading:
        table = Table(replace(reading, rows=islice(reading.rows, spec.limit)))
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    return table


def cell(row: Row, column: Column | None) -> Any:
    if column is None:
        return None
    value = row.get(column[0])
    if isinstance(value, UnsavedFormula):
        raise value.refusal()
    for key in column[1:]:
        holder = from_text(value)
        value = holder.get(key) if isinstance(holder, dict) else None
    return value


class Table:
    """Rows that can be read many times, whatever becomes of their source. A row lacks the keys that it lacked there."""

    def __init__(self, reading: sources.Reading) -> None:
        self.name, self.schema, self.frame = reading.name, reading.schema, reading.frame
        self.places = array("Q")  # each row's line, row or position in the source
        self._unit = reading.unit
        self._rows = Spool()
        columns = dict.fromkeys(reading.columns)
        for place, row in reading.rows:
            self.places.append(place)
            try:
                self._keep(row)
                if not row.keys() <= columns.keys():
                    columns.update(dict.fromkeys(row))
                if len(columns) > MAX_COLUMNS:
                    raise RowProblem(f"the table has passed the limit of {MAX_COLUMNS:,} columns")
            except RowProblem as problem:
                raise InputError(f"{self.where(len(self.places) - 1)}: {problem}.") from None
        self.columns: list[str] = list(columns)

    def _keep(self, row: Any) -> None:
        if not isinstance(row, dict):
            raise RowProblem(f"a row must be an object with named fields, not {quoted(row)}")
        check_depth(row)
        try:
            size = self._rows.append(row)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise RowProblem(f"it holds something that is not data ({error})") from None
        if size > MAX_ROW_BYTES:
            raise RowProblem(TOO_LARGE)

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self) -> Iterator[Row]:
        return iter(self._rows)

    def row(self, index: int) -> Row:
        return self._rows[index]

    def where(self, index: int) -> str:
        """Row `index` as its user would find it, such as `data.csv, line 12`."""
        return f"{self.name}, {self._unit} {self.places[index]}"

    def find(self, name: str) -> Column | None:
        """The column called `name`, in any letter case. `a.b` reaches into the objects of column `a`."""
        if name in self.columns:
            return (name,)
        matches = [column for column in self.columns if name_key(column) == name_key(name)]
        if len(matches) > 1:
            raise InputError(f"{self.name}: {quoted(name)} could mean any of {listing(matches)}. Give the exact name.")
        if matches:
            return (matches[0],)
        outer, *keys = name.split(".")
        if keys and (found := self.find(outer)):
            parents = (from_text(cell(row, (*found, *keys[:-1]))) for row in self.rows())
            if any(isinstance(parent, dict) and keys[-1] in parent for parent in parents):
                return (*found, *keys)
        return None

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise InputError(f"{self.name} has no column {quoted(name)}. Its columns are {listing(self.columns)}.")

    def column(self, name: str) -> list[Any]:
        column = self.require(name)
        return [cell(row, column) for row in self.rows()]

    def derive(self, rows: Iterable[tuple[int, Row]]) -> "Table":
        """A table of other rows, each given with the index of the row here that it comes from."""
        placed = ((self.places[index], row) for index, row in rows)
        return Table(sources.Reading(self.name, self._unit, placed, self.columns, self.schema, self.frame))
