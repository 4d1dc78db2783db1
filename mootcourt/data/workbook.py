"""Excel workbooks, in and out."""

import datetime
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Protocol

from openpyxl import Workbook, load_workbook
from openpyxl.cell import ReadOnlyCell, WriteOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils import get_column_letter, range_boundaries

from mootcourt.data.cells import Formatted, UnsavedFormula, is_blank, to_text
from mootcourt.data.grids import HEAD_LINES, Grid, Line, filled, header_index, under_header
from mootcourt.data.limits import MAX_WORKBOOK_BYTES
from mootcourt.data.names import ESSENTIAL, count_known, listing, quoted
from mootcourt.data.number_formats import as_shown
from mootcourt.errors import InputError
from mootcourt.specs.columns import ColumnSpec

_CELL_LENGTH = 32_767
_WIDEST_COLUMN = 50  # characters
_SHEET_ROWS = 1_048_575
_UNFIT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XML_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


class _StreamedSheet(Protocol):
    """openpyxl has no public name for a sheet that is opened read-only."""

    def reset_dimensions(self) -> None: ...

    def iter_rows(self) -> Iterator[Sequence[ReadOnlyCell]]: ...


def read_workbook(name: str, stream: IO[bytes], spec: ColumnSpec) -> Grid:
    def lines(title: str) -> Iterator[Line]:
        with _workbook_errors(name):
            results = None
            for number, cells in _sheet_rows(book[title]):
                if results is None and any(cell.data_type == "f" for cell in cells):
                    results = _sheet_rows(load_workbook(stream, read_only=True, data_only=True)[title])
                shown = next(row for at, row in results if at == number) if results else cells
                yield number, [_value_read(name, *pair) for pair in zip(cells, shown, strict=True)]

    with _workbook_errors(name), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MAX_WORKBOOK_BYTES >> 20} MB. Save it as CSV.")
        reader = ExcelReader(stream, read_only=True)
        reader.read()
        book = reader.wb
    titles = [sheet.title for sheet in book.worksheets]
    chosen = [title for title in titles if title.casefold() == (spec.sheet or "").casefold()]
    if spec.sheet and not chosen and spec.insists_on("sheet"):
        raise InputError(f"{name} has no sheet {quoted(spec.sheet)}. Its sheets are {listing(titles)}.")
    if not chosen:
        visible = [title for title in titles if book[title].sheet_state == "visible"]
        heads = {title: list(islice(filled(lines(title)), HEAD_LINES)) for title in visible}
        fits = {title: _fit(head[header_index(head, spec)][1], spec) for title, head in heads.items() if head}
        chosen = [title for title in fits if fits[title] == max(fits.values())]
    if len(chosen) > 1:
        raise InputError(f"{name} has tables in several sheets: {listing(chosen)}. Choose one with --sheet NAME.")
    if not chosen:
        return [], iter(())
    with _workbook_errors(name):
        part = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == chosen[0])
        merged = _merged_down(reader.archive.open(part))
    return under_header(name, _fill_merged(filled(lines(chosen[0])), merged), spec, is_sheet=True)


def _fit(header: Sequence[object], spec: ColumnSpec) -> tuple[int, int]:
    """How much a sheet looks like the one to read. A lone `Name` or `Notes` is on any list, and counts for nothing."""
    mapped = spec.column.values()
    known, essential = count_known(header, mapped), count_known(header, mapped, among=ESSENTIAL)
    return count_known(header, mapped, among=set()), min(2, known) if essential else 0


def _merged_down(xml: IO[bytes]) -> dict[int, dict[int, int]]:
    """By first row and then column, the last row of each cell merged downwards. Streaming openpyxl skips these."""
    merged: dict[int, dict[int, int]] = {}
    with xml:
        block = b""
        while more := xml.read(1 << 20):
            block = block[-64:] + more
            for area in _MERGED.findall(block):
                left, top, right, bottom = range_boundaries(area.decode())
                if left == right:
                    merged.setdefault(top, {})[left - 1] = bottom
    return merged


def _fill_merged(lines: Iterable[Line], merged: dict[int, dict[int, int]]) -> Iterator[Line]:
    """A prompt that is merged beside its several responses belongs to each of them."""
    spans: dict[int, tuple[int, object]] = {}
    for number, cells in lines:
        spans = {at: span for at, span in spans.items() if span[0] >= number}
        row = [*cells, *[None] * (max(spans, default=0) + 1 - len(cells))]
        for at, (_, value) in spans.items():
            row[at] = value
        spans |= {at: (last, row[at]) for at, last in merged.get(number, {}).items() if at < len(row)}
        yield number, row


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets every kind of zip, XML and look-up error through
        raise InputError(f"{name} cannot be read as an xlsx workbook: {error}") from None


def _sheet_rows(sheet: _StreamedSheet) -> Iterator[tuple[int, Sequence[ReadOnlyCell]]]:
    sheet.reset_dimensions()  # some programs record too small a range, which would drop rows
    return enumerate(sheet.iter_rows(), 1)


def _value_read(name: str, typed: ReadOnlyCell, shown: ReadOnlyCell) -> object:
    """What the cell shows. For a formula, that is its saved result."""
    value = shown.value
    if value is None and typed.data_type == "f" and shown.data_type != "str":
        return UnsavedFormula.of(getattr(typed.value, "text", typed.value), f"{name}: cell {typed.coordinate}")
    if isinstance(value, str):
        return _unescape(value)
    if type(value) in (int, float) and typed.number_format != "General":
        return as_shown(value, typed.number_format)
    if isinstance(value, datetime.datetime) and is_datetime(typed.number_format.lower()) == "date":
        return value.date() if value.time() == datetime.time() else value
    return value


def write_workbook(stream: IO[bytes], columns: list[str], rows: Iterable[dict[str, object]]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("rows")
    sheet.freeze_panes = "A2"

    rows = iter(rows)
    head = list(islice(rows, HEAD_LINES))
    for number, column in enumerate(columns, 1):
        longest = max([len(column), *(len(to_text(row.get(column))) for row in head)])
        sheet.column_dimensions[get_column_letter(number)].width = min(longest + 2, _WIDEST_COLUMN)

    def cell(value: object) -> object:
        if isinstance(value, Formatted):
            number = WriteOnlyCell(sheet, value.number)
            number.number_format = value.number_format
            return number
        if isinstance(value, str):
            text = WriteOnlyCell(sheet, value)
            text.data_type = "s"  # never a formula or an error code
            return text
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()  # Excel keeps a date as its midnight
        return value

    try:
        sheet.append([cell(_escape(column)) for column in columns])
        for number, row in enumerate(chain(head, rows), 1):
            _check_length(number)
            sheet.append([cell(_value_to_write(row.get(column), f"Row {number}", column)) for column in columns])
    finally:
        book.save(stream)  # also removes openpyxl's own temporary file


def _value_to_write(value: object, where: str, column: str) -> object:
    """The value itself where Excel holds it exactly, and otherwise its text."""
    if isinstance(value, Formatted):
        return value
    if not isinstance(value, str) and is_blank(value):
        return None
    if (isinstance(value, int) and abs(value) < 10**15) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, (datetime.date, datetime.time)) and getattr(value, "tzinfo", None) is None:
        return value
    text = _escape(to_text(value).encode(errors="backslashreplace").decode())
    if (length := len(text.encode("utf-16-le")) // 2) > _CELL_LENGTH:
        raise InputError(
            f"{where}: column {quoted(column)} has {length:,} characters, and an xlsx cell holds "
            f"{_CELL_LENGTH:,}. Write .jsonl, .csv or .parquet instead."
        )
    return text


def _check_length(rows: int) -> None:
    if rows > _SHEET_ROWS:
        raise InputError(f"An xlsx sheet holds {_SHEET_ROWS:,} rows. Write .jsonl, .csv or .parquet instead.")


def check_fits(rows: Iterable[dict[str, object]], where: Callable[[int], str]) -> None:
    for index, row in enumerate(rows):
        _check_length(index + 1)
        place = where(index)
        for column, value in row.items():
            _value_to_write(value, place, column)


def _escape(text: str) -> str:
    """Excel's own spelling of the characters that XML cannot hold."""
    return _UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _unescape(text: str) -> str:
    return _XML_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
