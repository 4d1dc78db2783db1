"""Writing rows out. An older file is replaced only by a complete new one."""

import gzip
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from mootcourt.data.cells import to_json
from mootcourt.data.delimited import write_delimited
from mootcourt.data.sources import series_values
from mootcourt.data.table import Row, Table
from mootcourt.errors import InputError, Stopped

if TYPE_CHECKING:
    import pandas as pd

Destination = str | os.PathLike[str]

_TEXT_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")


def check_output(out: Destination, *protected: object, like: Table | None = None) -> None:
    """Refuse, before any call is paid for, an output that cannot be written, would destroy one of the `protected`
    files, or cannot hold the rows of `like`. Whatever in `protected` is not a path is passed over."""
    if str(out) != "-":
        check_destination(out, *protected)
        if _format(out) == ".xlsx" and like is not None:
            from mootcourt.data.workbook import check_fits

            check_fits(like.rows(), like.where)


def check_destination(out: Destination, *protected: object) -> None:
    """The same for a file of any kind, such as a report."""
    path = _real(out)
    for other in protected:
        if isinstance(other, (str, os.PathLike)) and _same_file(path, other):
            raise InputError(f"The output {out} is the same file as {other}, which this job reads. Choose another.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {out}: the folder {path.parent} does not exist.")
    try:
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {out}: it is {'read-only' if path.is_file() else 'not a file'}.")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None


def _real(path: Destination) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _same_file(path: Path, other: Destination) -> bool:
    try:
        if str(other) == "-":  # moot label - --out data.jsonl < data.jsonl
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        return path == _real(other) or path.samefile(_real(other))
    except (OSError, ValueError):
        return False


def _format(out: Destination) -> str:
    name = Path(out).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _TEXT_SUFFIXES or name.endswith((".parquet", ".xlsx")):
        return suffix
    raise InputError(
        f"Cannot tell a format from the name {out}. End it in .jsonl, .json, .csv or .tsv (each with or without .gz), "
        ".parquet or .xlsx, or pass - for standard output."
    )


def write_rows(out: Destination, columns: Sequence[str], rows: Iterable[Row], *, like: Table | None = None) -> None:
    """Write `columns` of `rows` in the format that the name gives. Columns of `like` keep their types."""
    columns = list(dict.fromkeys(columns))
    if str(out) == "-":
        for row in rows:
            sys.stdout.buffer.write(_json_row(columns, row) + b"\n")
        sys.stdout.buffer.flush()
        return
    suffix = _format(out)
    zipped = str(out).lower().endswith(".gz")
    with replacing(out) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else nullcontext(file) as target:
        stream = cast(IO[bytes], target)
        if suffix == ".parquet":
            from mootcourt.data.parquet import write_parquet

            write_parquet(stream, columns, rows, *((like.schema, like.frame) if like else ()))
        elif suffix == ".xlsx":
            from mootcourt.data.workbook import write_workbook

            write_workbook(stream, columns, rows)
        elif suffix == ".json":
            _write_json_array(stream, columns, rows)
        elif suffix in (".csv", ".tsv"):
            write_delimited(stream, columns, rows, "," if suffix == ".csv" else "\t")
        else:
            stream.writelines(_json_row(columns, row) + b"\n" for row in rows)


@contextmanager
def replacing(out: Destination) -> Iterator[IO[bytes]]:
    """A file that takes the place of `out`, with its permissions, once the block ends without an error."""
    path = _real(out)
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise Stopped(f"Cannot write {out}: {error.strerror or error}. Any older file is unchanged.") from None
    finally:
        draft.unlink(missing_ok=True)


def _json_row(columns: list[str], row: Row) -> bytes:
    return to_json({column: row[column] for column in columns if column in row})


def _write_json_array(stream: IO[bytes], columns: list[str], rows: Iterable[Row]) -> None:
    stream.write(b"[")
    stream.writelines((b",\n" if index else b"\n") + _json_row(columns, row) for index, row in enumerate(rows))
    stream.write(b"\n]\n")


def to_frame(columns: Sequence[str], rows: Iterable[Row], *, like: Table | None = None) -> "pd.DataFrame":
    """Rows that line up with those of `like` keep the index and dtypes of the DataFrame that it was read from."""
    import pandas as pd

    cells: dict[str, list[object]] = {column: [] for column in columns}
    for row in rows:
        for column, values in cells.items():
            values.append(row.get(column))
    frame = pd.DataFrame({name: _series(values) for name, values in cells.items()})
    if like is None or like.frame is None or len(frame) != len(like):
        return frame
    source = like.frame.iloc[list(like.places)]
    frame.index = source.index
    for label in source.columns:
        if (name := str(label)) in cells and cells[name] == series_values(source[label]):
            frame[name] = source[label].array
    return frame.rename(columns={str(label): label for label in source.columns})


def _series(values: list[object]) -> "pd.Series":
    import pandas as pd

    # Left to itself, pandas turns whole numbers with gaps into floats, which rounds long ids.
    gapped = set(map(type, values)) == {int, type(None)}
    try:
        return pd.Series(pd.array(values) if gapped else values)
    except (UnicodeEncodeError, OverflowError, TypeError):  # half of a surrogate pair, or an integer beyond 64 bits
        return pd.Series(values, dtype=object)
