"""A table with one turn a row, gathered into one row for each conversation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from mootcourt.data.cells import id_of, is_blank, text_of
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import RANKS, TURN_RANKS, name_key, quoted
from mootcourt.data.table import Row, Table, each_row
from mootcourt.errors import InputError
from mootcourt.scales.words import number_of
from mootcourt.specs.columns import ColumnSpec

_OF_A_TURN = {"toolcalls": "tool_calls", "toolcallid": "tool_call_id", "toolname": "name", "iserror": "is_error"}
_JUDGED = set[str]().union(*RANKS["response"], *RANKS["responses"], *RANKS["chosen"], *RANKS["prompt"][0])


@dataclass(frozen=True)
class TurnColumns:
    conversation: str
    speaker: str
    text: str
    order: str | None

    @classmethod
    def among(cls, columns: Iterable[str], spec: ColumnSpec) -> Self | None:
        """None unless the table has a conversation's id, a speaker and a text, and no response."""
        by_key = {name_key(column): column for column in columns}
        found: dict[str, str] = {}
        for role, ranks in TURN_RANKS.items():
            wanted = [{name_key(spec.column[role])}] if role in spec.column else ranks
            if column := next((by_key[key] for rank in wanted for key in by_key if key in rank), None):
                found[role] = column
        asked = [role for role in TURN_RANKS if spec.column.get(role) and spec.insists_on(role)]
        if not asked and (by_key.keys() & _JUDGED or spec.column.keys() & {"response", "messages"}):
            return None
        if missing := [role for role in ("conversation", "speaker", "text", *asked) if role not in found]:
            if asked:
                raise InputError(f"For a table with one turn a row, name a column with --column {missing[0]}=NAME.")
            return None
        return cls(found["conversation"], found["speaker"], found["text"], found.get("order"))


def conversations(table: Table, columns: TurnColumns, spec: ColumnSpec) -> Table:
    """A column with one value in each conversation, such as its label, stays a column. Others go into the turns."""

    def conversation_of(row: Row) -> str:
        for role, column in (("conversation", columns.conversation), ("speaker", columns.speaker)):
            if is_blank(row.get(column)):
                raise RowProblem(f"the {role} (column {quoted(column)}) is empty")
        return id_of(row[columns.conversation])

    members: dict[str, list[int]] = {}
    for index, name in enumerate(each_row(table, conversation_of)):
        members.setdefault(name, []).append(index)
    per_turn = {columns.speaker, columns.text, columns.order or columns.text}
    per_turn |= {column for column in table.columns if name_key(column) in _OF_A_TURN}
    for indexes in members.values():
        rows = list(map(table.row, indexes))
        for column in [column for column in table.columns if column not in per_turn]:
            if len({id_of(row.get(column)) for row in rows} - {""}) > 1:
                _refuse_if_gold(table, indexes[0], column, spec)
                per_turn.add(column)

    def gathered() -> Iterator[tuple[int, Row]]:
        for indexes in members.values():
            rows = _in_order(list(map(table.row, indexes)), columns.order)
            shared = {
                column: next((row[column] for row in rows if not is_blank(row.get(column))), None)
                for column in table.columns
                if column not in per_turn
            }
            yield indexes[0], shared | {"messages": [_turn(row, columns, per_turn) for row in rows]}

    whole = table.derive(gathered())
    whole.columns, whole.schema, whole.frame = [name for name in whole.columns if name not in per_turn], None, None
    return whole


def _refuse_if_gold(table: Table, index: int, column: str, spec: ColumnSpec) -> None:
    if name_key(column) in ({name_key(spec.column["label"])} if "label" in spec.column else RANKS["label"][0]):
        raise InputError(
            f"{table.where(index)}: this conversation has different labels in the column {quoted(column)}. "
            "Give each conversation one label, or ignore them with --column label="
        )


def _in_order(rows: list[Row], column: str | None) -> list[Row]:
    """By number, or by a time that starts with its year. Any other spelling keeps the order of the rows."""
    values = [row.get(column or "") for row in rows]
    numbers, times = list(map(number_of, values)), list(map(text_of, values))
    if None not in numbers:
        return [rows[at] for at in sorted(range(len(rows)), key=lambda at: numbers[at] or 0)]
    if all(time[:4].isdigit() and time[4:5] == "-" for time in times):
        return [rows[at] for at in sorted(range(len(rows)), key=times.__getitem__)]
    return rows


def _turn(row: Row, columns: TurnColumns, per_turn: set[str]) -> Row:
    names = {columns.speaker: "role", columns.text: "content"}
    turn = {
        names.get(column) or _OF_A_TURN.get(name_key(column), column): value
        for column, value in row.items()
        if column in per_turn and not is_blank(value)
    }
    if "is_error" in turn:
        turn["is_error"] = id_of(turn["is_error"]).lower() in ("true", "1", "yes")
    return {"role": row[columns.speaker], "content": "", **turn}
