"""One column as labels, such as another judge's predictions."""

from collections.abc import Callable, Iterable

from mootcourt.data.cells import is_blank
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.scales import NotOnScale
from mootcourt.scales.gold import LabelParser
from mootcourt.scales.words import number_of as number_of
from mootcourt.specs.columns import ColumnSpec

_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n", "-", "?"}


def is_missing(value: object) -> bool:
    return is_blank(value) or (isinstance(value, str) and value.strip().lower() in _MISSING)


def label_parser(spec: ColumnSpec, column: Iterable[object], *, pair: bool) -> LabelParser:
    return LabelParser(spec.label_threshold, column, pair=pair, main_file=spec.for_main_file)


def parse_labels(
    values: Iterable[object],
    spec: ColumnSpec,
    *,
    pair: bool = False,
    where: Callable[[int], str] = lambda index: f"position {index}",
) -> list[str | None]:
    values = list(values)
    parser = label_parser(spec, values, pair=pair)
    labels: list[str | None] = []
    try:
        for value in values:
            labels.append(None if is_missing(value) else parser.read(value))
    except NotOnScale as problem:
        raise InputError(f"{where(len(labels))}: {problem}.") from None
    return labels


def read_labels(table: Table, name: str, spec: ColumnSpec, *, pair: bool = False) -> list[str | None]:
    return parse_labels(table.column(name), spec, pair=pair, where=lambda at: f"{table.where(at)}, column {name!r}")
