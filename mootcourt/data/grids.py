"""Finding the header in a grid of cells, and reading the rows under it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from mootcourt.data.cells import is_blank, to_text
from mootcourt.data.names import ESSENTIAL, count_known, listing, name_key
from mootcourt.errors import InputError
from mootcourt.specs.columns import ColumnSpec

Line = tuple[int, Sequence[object]]  # its number and its cells
Grid = tuple[list[str], Iterator[tuple[int, dict[str, object]]]]  # the columns and the numbered rows

L = TypeVar("L", bound=Line)

HEAD_LINES = 30


def check_distinct(name: str, columns: Iterable[str]) -> None:
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listing(repeated)}. Rename or remove one.")


def filled(lines: Iterable[L]) -> Iterator[L]:
    return (line for line in lines if not all(map(is_blank, line[1])))


def header_index(head: Sequence[Line], spec: ColumnSpec) -> int:
    """Titles and notes may stand above the header. They name no columns, or are narrower than the table."""
    known = [count_known(cells, spec.column.values()) for _, cells in head]
    for index, (_, cells) in enumerate(head):
        if known[index] >= 2 and count_known(cells, spec.column.values(), among=ESSENTIAL):
            return index
    widths = [max(at for at, cell in enumerate(cells) if not is_blank(cell)) for _, cells in head]
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width))
    first_full = next(index for index, width in enumerate(widths) if width >= usual)
    return max(range(first_full + 1), key=lambda index: (known[index], index))


def under_header(name: str, lines: Iterator[Line], spec: ColumnSpec, *, is_sheet: bool) -> Grid:
    lines = filled(lines)
    if not (head := list(islice(lines, HEAD_LINES))):
        return [], iter(())
    start = header_index(head, spec)
    header = head[start][1]
    names = [to_text(cell).strip() for cell in header]
    check_distinct(name, filter(None, names))

    def rows() -> Iterator[tuple[int, dict[str, object]]]:
        regular = all(names)
        for number, cells in chain(head[start + 1 :], lines):
            if cells[1:] == header[1:] and name_key(cells[0]) == name_key(header[0]):  # files joined end to end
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
