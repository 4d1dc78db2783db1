"""A user's table, read once and kept on disk."""

import pickle
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from mootcourt.data import sources
from mootcourt.data.cells import UnsavedFormula, from_text
from mootcourt.data.limits import MAX_COLUMNS, MAX_ROW_BYTES, TOO_LARGE, RowProblem, check_depth
from mootcourt.data.names import listing, name_key, quoted
from mootcourt.data.spool import Spool
from mootcourt.errors import InputError
from mootcourt.scales import NotOnScale

T = TypeVar("T")
Row = dict[str, object]
Column = tuple[str, ...]  # a column's name, then the keys that lead into its objects


def each_row(table: "Table", read: Callable[[Row], T]) -> Iterator[T]:
    """`read` applied to every row, with any problem given its place."""
    for index, row in enumerate(table.rows()):
        try:
            yield read(row)
        except (RowProblem, NotOnScale) as problem:
            raise InputError(f"{table.where(index)}: {problem}.") from None


def cell(row: Row, column: Column | None) -> object:
    if column is None:
        return None
    value = row.get(column[0])
    if isinstance(value, UnsavedFormula):
        raise value.refusal()
    for key in column[1:]:
        holder = from_text(value)
        value = holder.get(key) if isinstance(holder, dict) else None
    return value


def _cuts(name: str) -> Iterator[tuple[str, str]]:
    return ((name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == ".")


def _keys_to(value: object, name: str) -> Column | None:
    """The keys that lead to `name` inside a cell. A key may itself hold dots, as a span's attributes do."""
    if not isinstance(holder := from_text(value), dict):
        return None
    if name in holder:
        return (name,)
    paths = ((outer, *keys) for outer, inner in _cuts(name) if (keys := _keys_to(holder.get(outer), inner)))
    return next(paths, None)


class Table:
    """Rows that can be read many times, whatever becomes of their source. A row lacks the keys that it lacked there."""

    def __init__(self, reading: sources.Reading) -> None:
        self.name, self.schema, self.frame = reading.name, reading.schema, reading.frame
        self.places = array("Q")  # each row's line, row or position in the source
        self.of_spans = False  # whether each row is a model's call, which a later row may continue
        self._unit = reading.unit
        self._rows = Spool[Row]()
        columns = dict.fromkeys(reading.columns)
        for place, row in reading.rows:
            self.places.append(place)
            try:
                row = self._keep(row)
                if not row.keys() <= columns.keys():
                    columns.update(dict.fromkeys(row))
                if len(columns) > MAX_COLUMNS:
                    raise RowProblem(f"the table has passed the limit of {MAX_COLUMNS:,} columns")
            except RowProblem as problem:
                raise InputError(f"{self.where(len(self.places) - 1)}: {problem}.") from None
        self.columns: list[str] = list(columns)

    def _keep(self, row: object) -> Row:
        if not isinstance(row, dict):
            raise RowProblem(f"a row must be an object with named fields, not {quoted(row)}")
        check_depth(row)
        try:
            size = self._rows.append(row)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise RowProblem(f"it holds something that is not data ({error})") from None
        if size > MAX_ROW_BYTES:
            raise RowProblem(TOO_LARGE)
        return row

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self) -> Iterator[Row]:
        return iter(self._rows)

    def row(self, index: int) -> Row:
        return self._rows[index]

    def where(self, index: int) -> str:
        """Row `index` as its user would find it, such as `data.csv, line 12`."""
        return f"{self.name}, {self.place(index)}"

    def place(self, index: int) -> str:
        return f"{self._unit} {self.places[index]}"

    def find(self, name: str) -> Column | None:
        """The column called `name`, in any letter case. `a.b` reaches into the objects of column `a`."""
        if name in self.columns:
            return (name,)
        matches = [column for column in self.columns if name_key(column) == name_key(name)]
        if len(matches) > 1:
            raise InputError(f"{self.name}: {quoted(name)} could mean any of {listing(matches)}. Give the exact name.")
        if matches:
            return (matches[0],)
        for outer, inner in _cuts(name):
            if found := [column for column in self.columns if name_key(column) == name_key(outer)]:
                column = outer if outer in found else found[0]
                if keys := next(filter(None, (_keys_to(row.get(column), inner) for row in self.rows())), None):
                    return (column, *keys)
        return None

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise InputError(f"{self.name} has no column {quoted(name)}. Its columns are {listing(self.columns)}.")

    def column(self, name: str) -> list[object]:
        column = self.require(name)
        return [cell(row, column) for row in self.rows()]

    def first(self, limit: int | None) -> "Table":
        return self.derive(islice(enumerate(self.rows()), limit)) if limit and limit < len(self) else self

    def derive(self, rows: Iterable[tuple[int, Row]]) -> "Table":
        """A table of other rows, each given with the index of the row here that it comes from."""
        placed = ((self.places[index], row) for index, row in rows)
        return Table(sources.Reading(self.name, self._unit, placed, self.columns, self.schema, self.frame))
