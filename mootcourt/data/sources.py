"""Opening a file, a pipe or a Python object as numbered rows."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from pydantic import BaseModel

from mootcourt.data import delimited, grids, json_rows
from mootcourt.data.cells import is_blank
from mootcourt.errors import InputError
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.text_files import encoding_of, undecodable

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FORMATS = "CSV, TSV, JSON, JSON Lines, Parquet or xlsx"
_BATCH_ROWS = 2_048


@dataclass
class Reading:
    """A source's rows, each with the number by which its user would find it."""

    name: str
    unit: str  # what the numbers count
    rows: Iterable[tuple[int, object]]
    columns: list[str] = field(default_factory=list)  # those known ahead of the rows
    schema: "pa.Schema | None" = None  # Arrow types, where the source has them
    frame: "pd.DataFrame | None" = None  # the source, where it is a DataFrame


@contextmanager
def read(source: Source, spec: ColumnSpec) -> Iterator[Reading]:
    if not isinstance(source, (str, os.PathLike)):
        yield _read_object(source)
        return
    name = "standard input" if str(source) == "-" else str(source)
    try:
        with ExitStack() as stack:
            yield _read_file(name, _open_bytes(source, stack), spec, stack)
    except UnicodeError as error:
        raise undecodable(name, error) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def _open_bytes(source: str | os.PathLike[str], stack: ExitStack) -> IO[bytes]:
    piped = str(source) == "-"
    stream: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(Path(source).expanduser().open("rb"))
    if piped or not stream.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (the stack closes it)
        shutil.copyfileobj(stream, copy)
        stream = copy
    if _start(stream).startswith(b"\x1f\x8b"):
        stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
    return stream


def _start(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(4)
    stream.seek(0)
    return start


def _read_file(name: str, stream: IO[bytes], spec: ColumnSpec, stack: ExitStack) -> Reading:
    """Content decides the format, since pipes have no extension and files often have the wrong one."""
    start = _start(stream)
    if start == b"PAR1":
        from mootcourt.data.parquet import read_parquet

        schema, records = read_parquet(name, stream)
        return Reading(name, "row", enumerate(records, 1), schema.names, schema=schema)
    if start == b"PK\x03\x04":
        from mootcourt.data.workbook import read_workbook

        columns, rows = read_workbook(name, stream, spec)
        return Reading(name, "row", rows, columns)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{name} is an old (.xls) or password-protected workbook. Save it as plain .xlsx.")
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    text = stack.enter_context(_as_text(name, stream, spec))
    opening = text.read(4096).lstrip("\ufeff \t\r\n")
    text.seek(0)
    if json_rows.looks_like_json(opening) or suffix in (".json", ".jsonl", ".ndjson"):
        return Reading(name, *json_rows.read_json(name, text, spec))
    columns, rows = delimited.read_delimited(name, text, spec)
    return Reading(name, "line", rows, columns)


def _as_text(name: str, stream: IO[bytes], spec: ColumnSpec) -> IO[str]:
    encoding = (spec.insists_on("encoding") and spec.encoding) or encoding_of(name, stream)
    if encoding is None:
        raise InputError(f"{name} is not text. Save it as {FORMATS}.")
    return io.TextIOWrapper(stream, encoding=encoding, newline="")


def _read_object(source: Source) -> Reading:
    # A library that has not been imported cannot have made the source.
    pandas, datasets = sys.modules.get("pandas"), sys.modules.get("datasets")
    if pandas and isinstance(source, pandas.DataFrame):
        columns = [str(column) for column in source.columns]
        grids.check_distinct("the DataFrame", columns)
        filled = (row for row in enumerate(_frame_rows(source, columns)) if not all(map(is_blank, row[1].values())))
        return Reading("the DataFrame", "position", filled, columns, frame=source)
    if datasets and isinstance(source, datasets.Dataset):
        batches = source.with_format("arrow").iter(_BATCH_ROWS)
        rows = chain.from_iterable(batch.to_pylist() for batch in batches)
        return Reading("the Dataset", "position", enumerate(rows), source.column_names, schema=source.data.schema)
    if datasets and isinstance(source, (datasets.DatasetDict, datasets.IterableDatasetDict)):
        raise InputError(f"Pass one split of the dataset, not all of them. It has: {', '.join(map(str, source))}.")
    if isinstance(source, (Mapping, bytes)) or not isinstance(source, Iterable):
        raise InputError(f"Pass a path, a DataFrame, a list of dicts or a Dataset, not {type(source).__name__}.")
    return Reading("the list", "position", enumerate(map(as_builtin, source)))


def _frame_rows(frame: "pd.DataFrame", columns: list[str]) -> Iterator[dict[str, object]]:
    for start in range(0, len(frame), _BATCH_ROWS):
        part = frame.iloc[start : start + _BATCH_ROWS]
        for values in zip(*(series_values(series) for _, series in part.items()), strict=True):
            yield dict(zip(columns, values, strict=True))


def series_values(series: "pd.Series") -> list[object]:
    """A DataFrame's column as plain Python values, with None for every kind of gap."""
    return [
        None if gap else as_builtin(value) for value, gap in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]


def as_builtin(value: object, depth: int = 64) -> object:
    """NumPy's arrays and numbers, which pandas leaves inside cells, as Python's. The table refuses deeper nesting."""
    if isinstance(value, str) or not depth:
        return value
    if isinstance(value, Mapping):
        return {str(key): as_builtin(item, depth - 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_builtin(item, depth - 1) for item in value]
    if isinstance(value, BaseModel):  # a message of OpenAI's, Anthropic's or LangChain's SDK
        return as_builtin(value.model_dump(), depth - 1)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return as_builtin(value.tolist(), depth - 1)
    return None if type(value).__name__ in ("NAType", "NaTType") else value
