"""An earlier run's output, which a person may have worked in since."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from mootcourt.data import sources
from mootcourt.data.cells import is_blank
from mootcourt.data.names import quoted
from mootcourt.data.table import Row, Table
from mootcourt.data.write import Destination
from mootcourt.errors import InputError
from mootcourt.specs.columns import ColumnSpec


def refuse_to_lose_additions(out: Destination, source: Table) -> None:
    """Our columns are written last, so any other that follows one of them was added by someone."""
    for row in _rows_of(out):
        later = dropwhile(lambda column: not column.startswith("moot_"), row)
        added = [column for column in later if not column.startswith("moot_") and column not in source.columns]
        if not added:
            return
        if filled := [column for column in added if not is_blank(row[column])]:
            raise InputError(
                f"{out} has a column that was filled in after it was written, {quoted(filled[0])}. "
                "Write to another file, or delete that one."
            )


def count_verdicts(out: Destination) -> int:
    return sum(not is_blank(row.get("moot_verdict")) for row in _rows_of(out))


def _rows_of(out: Destination) -> Iterator[Row]:
    """None of a file that is not there, or is no table."""
    if str(out) != "-" and Path(out).expanduser().is_file():
        with suppress(InputError), sources.read(out, ColumnSpec()) as reading:
            yield from (row for _, row in reading.rows if isinstance(row, dict))
