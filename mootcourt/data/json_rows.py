"""JSON Lines, JSON arrays and the objects that tools wrap tables in, read a row at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO

from mootcourt.data.limits import MAX_ROW_BYTES, TOO_DEEP, TOO_LARGE
from mootcourt.data.names import count_known, quoted
from mootcourt.errors import InputError
from mootcourt.specs.columns import ColumnSpec

_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_CHUNK = 1 << 18
_LONGEST_TOKEN = 16  # other than a string: -Infinity, or an escaped surrogate pair


def looks_like_json(opening: str) -> bool:
    return re.match(r'\{\s*"|\[\s*[{\]]', opening) is not None


def read_json(name: str, text: IO[str], spec: ColumnSpec) -> tuple[str, Iterable[tuple[int, object]]]:
    """What the rows' numbers count, and the numbered rows."""
    values = _Scanner(name, text).values()
    head = list(islice(values, 2))
    if len(head) == 1 and isinstance(head[0][1], dict) and (rows := _unwrap(head[0][1], spec)) is not None:
        return "item", enumerate(rows, 1)
    if len(head) == 2 and head[0][0] == head[1][0]:  # all on one line, so a line number would not help
        return "item", enumerate((value for _, value in chain(head, values)), 1)
    return "line", chain(head, values)


def _unwrap(document: dict[str, object], spec: ColumnSpec) -> list[object] | None:
    """The rows of a file that is one object, or None if that object is itself the only row."""
    known = partial(count_known, mapped=[name.partition(".")[0] for name in spec.column.values()])
    objects = {key: value for key, value in document.items() if isinstance(value, dict)}
    if objects and len(objects) == len(document):
        values = list(objects.values())
        keys = values[0].keys()
        if not known(document) and known(keys):  # {"0": {"prompt": ...}}
            return [*values]
        if all(key.isdigit() for key in keys) and all(value.keys() == keys for value in values):  # pandas' default
            return [{column: cells[key] for column, cells in objects.items()} for key in keys]
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    by_column = len(lists) == len(document) > 1 and len(set(map(len, lists.values()))) == 1  # {"prompt": [...], ...}
    if by_column and not any(isinstance(cells[0], dict) for cells in lists.values()):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    tables = [rows for key, rows in lists.items() if isinstance(rows[0], dict) and not known([key])]
    if len(tables) == 1 and (not known(document) or known(tables[0][0]) > known(document)):  # {"data": [...]}
        return tables[0]
    return None


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated = next((key for key, value in pairs if found[key] is not value and found[key] != value), None)
        if repeated is not None:
            raise ValueError(f"the key {quoted(repeated)} is given twice, with different values")
    return found


class _Scanner:
    """Yields each top-level value, or each item of a top-level array, with the line on which it starts."""

    def __init__(self, name: str, text: IO[str]) -> None:
        self._name, self._text = name, text
        self._buffer, self._at, self._line = "", 0, 1
        # Not orjson, which refuses the NaN that Python writes and rounds integers of 20 digits.
        self._decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode

    def values(self) -> Iterator[tuple[int, object]]:
        in_array = False
        while mark := self._next_mark():
            if mark == ("]" if in_array else "["):
                in_array = not in_array
                self._at += 1
            else:
                yield self._line, self._value()
        if in_array:
            raise self._problem("the file ends before its closing ], so it is incomplete")

    def _next_mark(self) -> str:
        while True:
            self._advance(_GAP.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer):
                return self._buffer[self._at]
            if not self._read_more():
                return ""

    def _value(self) -> object:
        while True:
            try:
                value, end = self._decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                may_be_cut = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - _LONGEST_TOKEN
                if may_be_cut:
                    if len(self._buffer) - self._at > MAX_ROW_BYTES:
                        raise self._problem(TOO_LARGE) from None
                    if self._read_more():
                        continue
                raise self._problem(self._explain(error)) from None
            except RecursionError:
                raise self._problem(TOO_DEEP) from None
            except ValueError as error:
                raise self._problem(str(error)) from None
            self._advance(end)
            return value

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        if more := self._text.read(max(_CHUNK, len(self._buffer) - self._at)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _explain(self, error: json.JSONDecodeError) -> str:
        line = self._line + self._buffer.count("\n", self._at, error.pos)
        place = "" if line == self._line else f" on line {line}"
        near = self._buffer[max(self._at, error.pos - 20) : error.pos + 20]
        return f"not valid JSON: {error.msg.removesuffix(' at')}{place}, near {near!r}"

    def _problem(self, cause: str) -> InputError:
        return InputError(f"{self._name}, line {self._line}: {cause}.")
