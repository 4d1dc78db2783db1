"""Parquet, in and out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from mootcourt.data.cells import to_text
from mootcourt.data.grids import check_distinct
from mootcourt.data.spool import Spool
from mootcourt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_GROUP_BYTES = 2 << 20
_UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)


def read_parquet(name: str, stream: IO[bytes]) -> tuple[pa.Schema, Iterator[dict[str, object]]]:
    """The file's schema and its rows."""

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except _UNFIT as error:
            raise InputError(f"{name} cannot be read as Parquet: {error}") from None

    def rows() -> Iterator[dict[str, object]]:
        with explained():
            for batch in file.iter_batches(256, use_threads=False):
                yield from batch.to_pylist()

    with explained():
        file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        schema = file.schema_arrow
    check_distinct(name, schema.names)
    return schema, rows()


def write_parquet(
    stream: IO[bytes],
    columns: list[str],
    rows: Iterable[dict[str, object]],
    source: pa.Schema | None = None,
    frame: "pd.DataFrame | None" = None,
) -> None:
    """A column keeps its type in the `source` schema or `frame`, or takes the one that fits all its values, or else
    becomes text. Types must be settled before the first row is written, so the rows wait on disk."""
    spool, ends, size = Spool[list[object]](), [0], 0
    for row in rows:
        size += spool.append([row.get(column) for column in columns])
        if size > _GROUP_BYTES:
            ends.append(len(spool))
            size = 0
    if size:
        ends.append(len(spool))

    def batches() -> Iterator[list[tuple[object, ...]]]:
        for start, end in pairwise(ends):
            yield list(zip(*map(spool.__getitem__, range(start, end)), strict=True))

    if frame is not None:
        with suppress(*_UNFIT):
            source = pa.Schema.from_pandas(frame, preserve_index=False)
    kept = {field.name: field.type for field in source or () if not field.name.startswith("moot_")}
    choices = [_TypeChoice(kept.get(column)) for column in columns]
    for step in (_TypeChoice.widen, _TypeChoice.confirm):
        for batch in batches():
            for choice, values in zip(choices, batch, strict=True):
                step(choice, values)
    schema = pa.schema([(column, choice.type or pa.string()) for column, choice in zip(columns, choices, strict=True)])
    if source and all(field.name in columns and schema.field(field.name).type == field.type for field in source):
        schema = schema.with_metadata(source.metadata or {})  # pandas' index and dtypes, and Hugging Face's features
    with pq.ParquetWriter(stream, schema) as writer:
        for batch in batches():
            arrays = [choice.array(values) for choice, values in zip(choices, batch, strict=True)]
            writer.write_batch(pa.record_batch(arrays, schema=schema))


class _TypeChoice:
    def __init__(self, source: pa.DataType | None) -> None:
        self._source, self._inferred = source, pa.null()

    @property
    def type(self) -> pa.DataType | None:
        """None when only text can hold the values."""
        return self._inferred if self._source is None else self._source

    def widen(self, values: tuple[object, ...]) -> None:
        if self._source is not None and not _fits(values, self._source):
            self._source = None
        if self._inferred is not None:
            try:
                schemas = [pa.schema([("", kind)]) for kind in (self._inferred, pa.infer_type(values))]
                self._inferred = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            except _UNFIT:
                self._inferred = None

    def confirm(self, values: tuple[object, ...]) -> None:
        if self._source is None and self._inferred is not None:
            # Parquet has no empty object, and Arrow would make 1.0 of a True that stands among numbers.
            mixed = bool in map(type, values) and not pa.types.is_boolean(self._inferred)
            if mixed or "struct<>" in str(self._inferred) or not _fits(values, self._inferred):
                self._inferred = None

    def array(self, values: tuple[object, ...]) -> pa.Array:
        if self.type is not None:
            return pa.array(values, self.type)
        texts = [None if value is None else to_text(value).encode(errors="backslashreplace") for value in values]
        return pa.array(texts, pa.string())


def _fits(values: tuple[object, ...], kind: pa.DataType) -> bool:
    if pa.types.is_integer(kind) and float in map(type, values):
        return False
    if pa.types.is_nested(kind) and str in map(type, values):  # Arrow would take a string as a list of letters
        return False
    try:
        pa.array(values, kind)
    except _UNFIT:
        return False
    return True
