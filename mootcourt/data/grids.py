"""CSV, TSV and xlsx: grids of cells in which the header has to be found."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import IO, Any

from mootcourt.data.cells import is_blank, to_text, unescape_from_xlsx, unguard_formula
from mootcourt.data.limits import MAX_ROW_BYTES, TOO_LARGE
from mootcourt.data.names import count_known, listing, plain, quoted
from mootcourt.errors import InputError
from mootcourt.specs.columns import ColumnSpec

Line = tuple[int, Sequence[Any]]  # its number and its cells
Grid = tuple[list[str], Iterator[tuple[int, dict[str, Any]]]]  # the columns and the numbered rows

_HEAD_LINES = 30


def check_distinct(name: str, columns: Iterable[str]) -> None:
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listing(repeated)}. Rename or remove one.")


def read_delimited(name: str, text: IO[str], spec: ColumnSpec) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    sample = text.read(1 << 16).lstrip("\ufeff")
    text.seek(0)
    delimiters = "\t,;|" if ".tsv" in name.lower() else ",\t;|"
    delimiter = max(delimiters, key=lambda candidate: _fit(sample, candidate, spec))
    head = _sample_lines(sample, delimiter)
    header = head[_header_index(head, spec)][1] if head else []
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell)  # typed as `a, b, c`
    lines = _delimited_lines(name, text, delimiter, padded)
    if any(cell.startswith("moot_") for cell in header):
        lines = ((number, list(map(unguard_formula, cells))) for number, cells in lines)
    return _under_header(name, lines, spec, is_sheet=False)


def _sample_lines(sample: str, delimiter: str) -> list[Line]:
    return list(
        islice(_filled(enumerate(csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter))), _HEAD_LINES)
    )


def _fit(sample: str, delimiter: str, spec: ColumnSpec) -> tuple[int, float]:
    """The right delimiter reveals the most known names, or else the most lines as wide as the header."""
    if not (head := _sample_lines(sample, delimiter)):
        return 0, 0
    start = _header_index(head, spec)
    header = head[start][1]
    regular = sum(len(cells) == len(header) for _, cells in head[start:]) / len(head)
    return count_known(header, spec.column.values()), regular if len(header) > 1 else 0


def _delimited_lines(name: str, text: IO[str], delimiter: str, padded: bool) -> Iterator[Line]:
    def physical_lines() -> Iterator[str]:
        line = text.readline(MAX_ROW_BYTES + 1).lstrip("\ufeff")
        while line and line != "\x1a":
            if len(line) > MAX_ROW_BYTES:
                raise InputError(f"{name}, line {number}: {TOO_LARGE}.")
            yield line
            line = text.readline(MAX_ROW_BYTES + 1)

    reader = csv.reader(physical_lines(), delimiter=delimiter, skipinitialspace=padded, strict=True)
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


def read_workbook(name: str, stream: IO[bytes], spec: ColumnSpec) -> Grid:
    from openpyxl import load_workbook

    def lines(title: str) -> Iterator[Line]:
        with _workbook_errors(name):
            results = None
            for number, cells in _sheet_rows(book[title]):
                if results is None and any(cell.data_type == "f" for cell in cells):
                    results = _sheet_rows(load_workbook(stream, read_only=True, data_only=True)[title])
                shown = next(row for at, row in results if at == number) if results else cells
                yield number, [_cell_value(*pair) for pair in zip(cells, shown, strict=True)]

    with _workbook_errors(name), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        book = load_workbook(stream, read_only=True)
    titles = [sheet.title for sheet in book.worksheets]
    chosen = [title for title in titles if title.casefold() == (spec.sheet or "").casefold()]
    if spec.sheet and not chosen and spec.for_main_file:
        raise InputError(f"{name} has no sheet {quoted(spec.sheet)}. Its sheets are {listing(titles)}.")
    if not chosen:
        visible = [title for title in titles if book[title].sheet_state == "visible"]
        heads = {title: list(islice(_filled(lines(title)), _HEAD_LINES)) for title in visible}
        known = {
            title: min(2, count_known(head[_header_index(head, spec)][1], spec.column.values()))
            for title, head in heads.items()
            if head
        }
        chosen = [title for title in known if known[title] == max(known.values())]
    if len(chosen) > 1:
        raise InputError(f"{name} has tables in several sheets: {listing(chosen)}. Choose one with --sheet NAME.")
    return _under_header(name, lines(chosen[0]) if chosen else iter(()), spec, is_sheet=True)


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets every kind of zip, XML and look-up error through
        raise InputError(f"{name} cannot be read as an xlsx workbook: {error}") from None


def _sheet_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs record too small a range, which would drop rows
    return enumerate(sheet.iter_rows(), 1)


def _cell_value(typed: Any, shown: Any) -> Any:
    """A formula gives its saved result. One that was never calculated is text that a script wrote with a leading =."""
    value = shown.value
    if value is None and typed.data_type == "f" and shown.data_type != "str":
        value = getattr(typed.value, "text", typed.value)
    if isinstance(value, str):
        return unescape_from_xlsx(value)
    if isinstance(value, int) and not typed.number_format.strip("0") and len(typed.number_format) > 1:
        return f"{value:0{len(typed.number_format)}}"  # formatted to show as 007
    return value


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if not all(map(is_blank, line[1])))


def _header_index(head: list[Line], spec: ColumnSpec) -> int:
    """Titles and notes may stand above the header. They name no columns, and are narrower than the table."""
    known = [count_known(cells, spec.column.values()) for _, cells in head]
    widths = [max(at for at, cell in enumerate(cells) if not is_blank(cell)) for _, cells in head]
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width))
    first_full = next(index for index, width in enumerate(widths) if width >= usual)
    with suppress(StopIteration):
        named = next(index for index, count in enumerate(known) if count >= 2)
        if known[first_full] == 0 or widths[named] > widths[first_full]:
            return named
    return max(range(first_full + 1), key=lambda index: (known[index], index))


def _under_header(name: str, lines: Iterator[Line], spec: ColumnSpec, *, is_sheet: bool) -> Grid:
    lines = _filled(lines)
    if not (head := list(islice(lines, _HEAD_LINES))):
        return [], iter(())
    start = _header_index(head, spec)
    header = head[start][1]
    names = [to_text(cell).strip() for cell in header]
    check_distinct(name, filter(None, names))

    def rows() -> Iterator[tuple[int, dict[str, Any]]]:
        regular = all(names)
        for number, cells in chain(head[start + 1 :], lines):
            if cells[1:] == header[1:] and plain(cells[0]) == plain(header[0]):  # files joined end to end
                continue
            if regular and len(cells) == len(names):
                yield number, dict(zip(names, cells, strict=True))
                continue
            if not is_sheet and not all(map(is_blank, cells[len(names) :])):
                raise InputError(
                    f"{name}, line {number}: {len(cells)} cells under a header of {len(names)} ({listing(names)}). "
                    "Put quotation marks around any cell that holds the separator."
                )
            # A sheet leaves out a row's empty last cells. In text they may have been lost, so they stay absent.
            row = dict.fromkeys(filter(None, names)) if is_sheet else {}
            for at, cell in enumerate(cells):
                if at < len(names) and names[at]:
                    row[names[at]] = cell
                elif not is_blank(cell):
                    row[f"Unnamed: {at}"] = cell
            yield number, row

    return list(filter(None, names)), rows()
