"""Writing Parquet, whose types must be settled before its first row."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from mootcourt.data.cells import to_text
from mootcourt.data.spool import Spool
from mootcourt.data.table import Row, Table

_GROUP_BYTES = 2 << 20
_UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)


def write_parquet(stream: IO[bytes], columns: list[str], rows: Iterable[Row], like: Table | None) -> None:
    """A column keeps its type in `like`, or takes the one that fits all its values, or else becomes text."""
    spool, ends, size = Spool(), [0], 0
    for row in rows:
        size += spool.append([row.get(column) for column in columns])
        if size > _GROUP_BYTES:
            ends.append(len(spool))
            size = 0
    if size:
        ends.append(len(spool))

    def batches() -> Iterator[list[tuple[Any, ...]]]:
        for start, end in pairwise(ends):
            yield list(zip(*map(spool.__getitem__, range(start, end)), strict=True))

    source = _source_types(like)
    choices = [_TypeChoice(source.get(column)) for column in columns]
    for step in (_TypeChoice.widen, _TypeChoice.confirm):
        for batch in batches():
            for choice, values in zip(choices, batch, strict=True):
                step(choice, values)
    schema = pa.schema([(column, choice.type or pa.string()) for column, choice in zip(columns, choices, strict=True)])
    with pq.ParquetWriter(stream, schema) as writer:
        for batch in batches():
            arrays = [choice.array(values) for choice, values in zip(choices, batch, strict=True)]
            writer.write_batch(pa.record_batch(arrays, schema=schema))


def _source_types(like: Table | None) -> dict[str, Any]:
    """Our own columns of an earlier run are left out: they are being written afresh."""
    schema = like.schema if like is not None else None
    if like is not None and like.frame is not None:
        with suppress(*_UNFIT):
            schema = pa.Schema.from_pandas(like.frame, preserve_index=False)
    return {field.name: field.type for field in schema or () if not field.name.startswith("moot_")}


class _TypeChoice:
    def __init__(self, source: Any) -> None:
        self._source, self._inferred = source, pa.null()

    @property
    def type(self) -> Any:
        """None when only text can hold the values."""
        return self._inferred if self._source is None else self._source

    def widen(self, values: tuple[Any, ...]) -> None:
        if self._source is not None and not _fits(values, self._source):
            self._source = None
        if self._inferred is not None:
            try:
                schemas = [pa.schema([("", kind)]) for kind in (self._inferred, pa.infer_type(values))]
                self._inferred = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            except _UNFIT:
                self._inferred = None

    def confirm(self, values: tuple[Any, ...]) -> None:
        if self._source is None and self._inferred is not None:
            # Parquet has no empty object, and Arrow would make 1.0 of a True that stands among numbers.
            kinds = set(map(type, values)) - {type(None)}
            mixed = bool in kinds and not pa.types.is_boolean(self._inferred)
            if mixed or "struct<>" in str(self._inferred) or not _fits(values, self._inferred):
                self._inferred = None

    def array(self, values: tuple[Any, ...]) -> Any:
        if self.type is not None:
            return pa.array(values, self.type)
        texts = [None if value is None else to_text(value).encode(errors="backslashreplace") for value in values]
        return pa.array(texts, pa.string())


def _fits(values: tuple[Any, ...], kind: Any) -> bool:
    if pa.types.is_integer(kind) and float in map(type, values):
        return False
    if pa.types.is_nested(kind) and str in map(type, values):  # Arrow would take a string as a list of letters
        return False
    try:
        pa.array(values, kind)
    except _UNFIT:
        return False
    return True
