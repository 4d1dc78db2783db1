"""A table of recorded verdicts on pairs: group, first, second, winner, and perhaps judge."""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import TypedDict

from mootcourt.data.cells import is_blank, text_of
from mootcourt.data.labels import is_missing
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import listing, quoted
from mootcourt.data.opening import open_table
from mootcourt.data.spool import Spool
from mootcourt.data.table import Column, Row, Table, cell, each_row
from mootcourt.errors import InputError
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.rank import MAX_RANKED

ROLES = ("group", "first", "second", "winner", "judge")
WINNERS = ("first", "second", "tie")

Name = str | int
Key = tuple[Name, Name | None]  # a group and a judge
Named = tuple[Name, Name, str | None]  # first, second and the winner, which is None where it is blank


class RecordedGroup(TypedDict):
    group: Name
    judge: Name | None
    names: list[Name]  # sorted, so that the order of the rows decides nothing
    comparisons: list[tuple[int, int, str | None]]  # the same, by place in `names`


class RecordedGroups:
    """Each judge's verdicts on each group, in order of first appearance. `spec.limit` counts those."""

    def __init__(self, source: Source, spec: ColumnSpec, *, by_judge: bool = True) -> None:
        table = open_table(source, spec.model_copy(update={"limit": None}))
        self.name, self._groups = table.name, Spool[RecordedGroup]()
        group, first, second, winner, judge = _columns(table, spec)
        self.has_judges = by_judge and bool(judge)

        def read(row: Row) -> tuple[Key, Named]:
            key = _name(row, group), _name(row, judge) if judge and by_judge else None
            pair = _name(row, first), _name(row, second)
            if str(pair[0]) == str(pair[1]):
                raise RowProblem(f"the response {quoted(pair[0])} is compared with itself")
            return key, (*pair, _winner(cell(row, winner)))

        stretches, places = (
            Spool[tuple[Key, list[Named]]](),
            dict[tuple[str, str], list[int]](),
        )  # a group's rows may lie anywhere
        for key, rows in groupby(each_row(table, read), itemgetter(0)):
            places.setdefault((str(key[0]), str(key[1])), []).append(len(stretches))
            stretches.append((key, [verdict for _, verdict in rows]))
        for own in islice(places.values(), spec.limit):
            keys, parts = zip(*(stretches[place] for place in own), strict=True)
            self._groups.append(self._numbered(keys[0], [verdict for part in parts for verdict in part]))

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[RecordedGroup]:
        return iter(self._groups)

    def _numbered(self, key: Key, verdicts: list[Named]) -> RecordedGroup:
        group, judge = key
        seen = {*map(itemgetter(0), verdicts), *map(itemgetter(1), verdicts)}
        spelled = {str(name): name for name in sorted(seen, key=repr)}  # 7 and "7" are one response
        if len(spelled) > MAX_RANKED:
            raise InputError(
                f"{self.name}: group {quoted(group)} has {len(spelled):,} responses, and the limit is {MAX_RANKED}."
            )
        order = {text: number for number, text in enumerate(sorted(spelled))}
        numbers = {name: order[str(name)] for name in seen}
        comparisons = [(numbers[first], numbers[second], winner) for first, second, winner in verdicts]
        return {"group": group, "judge": judge, "names": [spelled[text] for text in order], "comparisons": comparisons}


def _columns(table: Table, spec: ColumnSpec) -> list[Column]:
    if unknown := [role for role in spec.column if role not in ROLES and spec.insists_on(role)]:
        raise InputError(f"--column: recorded verdicts have no role {listing(unknown)}. Use {', '.join(ROLES)}.")
    columns: list[Column] = []
    for role in ROLES:
        name = spec.column.get(role, role)
        if not spec.insists_on(role) and not table.find(name):
            name = role
        optional = role == "judge" and name in (role, "")
        columns.append(((name and table.find(name)) or ()) if optional else table.require(name))
    return columns


def _name(row: Row, column: Column) -> Name:
    """Whole numbers stay numbers, so that the output joins with the user's other tables."""
    value = row.get(column[0]) if len(column) == 1 else cell(row, column)
    if type(value) is str and value.isascii() and value.strip():
        return value.strip()
    if is_blank(value):
        raise RowProblem(f"the column {quoted(column[0])} is empty")
    if type(value) is float and value.is_integer():
        value = int(value)
    return value if type(value) is int and abs(value) < 2**63 else text_of(value).strip()


def _winner(value: object) -> str | None:
    if isinstance(value, str) and value in WINNERS:
        return value
    if is_missing(value):
        return None
    if (word := str(value).strip().lower()) in WINNERS:
        return word
    raise RowProblem(f"the winner {quoted(value)} is not first, second or tie. Leave it blank for a failed comparison")
