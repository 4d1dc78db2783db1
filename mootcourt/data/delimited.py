"""CSV and TSV, in and out."""

import codecs
import csv
import io
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Literal, TypedDict

from mootcourt.data.cells import to_text
from mootcourt.data.grids import HEAD_LINES, Grid, filled, header_index, under_header
from mootcourt.data.limits import MAX_ROW_BYTES, TOO_LARGE
from mootcourt.data.names import count_known
from mootcourt.errors import InputError
from mootcourt.specs.columns import ColumnSpec

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?|-")


_TextLine = tuple[int, list[str]]


class _Dialect(TypedDict, total=False):
    delimiter: str
    skipinitialspace: bool
    quoting: Literal[3]  # csv.QUOTE_NONE


def read_delimited(name: str, text: IO[str], spec: ColumnSpec) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    sample = text.read(1 << 16).lstrip("\ufeff")
    delimiters = "\t,;|" if ".tsv" in name.lower() else ",\t;|"
    delimiter = max(delimiters, key=lambda candidate: _fit(sample, candidate, spec))
    head = _sample_lines(sample, delimiter)
    header = head[header_index(head, spec)][1] if head else []
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell)  # typed as `a, b, c`
    dialect: _Dialect = {"delimiter": delimiter, "skipinitialspace": padded}
    if delimiter == "\t" and _is_unquoted(name, text):
        dialect["quoting"] = csv.QUOTE_NONE
    lines = _delimited_lines(name, text, dialect)
    if any(cell.startswith("moot_") for cell in header):  # we wrote it
        lines = ((number, list(map(unguard_formula, cells))) for number, cells in lines)
    return under_header(name, lines, spec, is_sheet=False)


def _sample_lines(sample: str, delimiter: str) -> list[_TextLine]:
    return list(islice(filled(enumerate(csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter))), HEAD_LINES))


def _fit(sample: str, delimiter: str, spec: ColumnSpec) -> tuple[int, float]:
    """The right delimiter reveals the most known names, or else the most lines as wide as the header."""
    if not (head := _sample_lines(sample, delimiter)):
        return 0, 0
    start = header_index(head, spec)
    header = head[start][1]
    regular = sum(len(cells) == len(header) for _, cells in head[start:]) / len(head)
    return count_known(header, spec.column.values()), regular if len(header) > 1 else 0


def _is_unquoted(name: str, text: IO[str]) -> bool:
    """Scripts often join cells with tabs and quote nothing. Such a file breaks the rules of quoting, yet is regular."""
    try:
        deque(_delimited_lines(name, text, {"delimiter": "\t"}), maxlen=0)
    except InputError:
        lines = filled(_delimited_lines(name, text, {"delimiter": "\t", "quoting": csv.QUOTE_NONE}))
        return len({len(cells) for _, cells in lines}) == 1
    return False


def _delimited_lines(name: str, text: IO[str], dialect: _Dialect) -> Iterator[_TextLine]:
    def physical_lines() -> Iterator[str]:
        line = text.readline(MAX_ROW_BYTES + 1).lstrip("\ufeff")
        while line and line != "\x1a":
            if len(line) > MAX_ROW_BYTES:
                raise InputError(f"{name}, line {number}: {TOO_LARGE}.")
            yield line
            line = text.readline(MAX_ROW_BYTES + 1)

    text.seek(0)
    reader = csv.reader(physical_lines(), strict=True, **dialect)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(f"{name}, line {number}: {TOO_LARGE}, or a quotation mark is never closed.") from None
        raise InputError(
            f"{name}, line {number}: a cell starts with a quotation mark but does not end with one. "
            'Put the whole cell in quotes, and double each " inside it.'
        ) from None


def write_delimited(stream: IO[bytes], columns: list[str], rows: Iterable[dict[str, object]], delimiter: str) -> None:
    with tempfile.TemporaryFile() as body:
        text = io.TextIOWrapper(body, encoding="utf-8", errors="backslashreplace", newline="")
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerow(map(guard_formula, columns))
        writer.writerows([guard_formula(to_text(row.get(column))) for column in columns] for row in rows)
        text.detach().seek(0)
        # Excel garbles UTF-8 that has no byte-order mark, and scripts trip over one, so it is there only when needed.
        if not all(block.isascii() for block in iter(lambda: body.read(1 << 16), b"")):
            stream.write(codecs.BOM_UTF8)
        body.seek(0)
        shutil.copyfileobj(body, stream)


def guard_formula(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula. An apostrophe in front keeps it text."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and guard_formula(text[1:]) == text else text
