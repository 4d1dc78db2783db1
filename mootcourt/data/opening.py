"""From a source to its table. Spans become model calls, and rows of turns become conversations."""

from dataclasses import replace
from itertools import chain, islice

from mootcourt.data import sources
from mootcourt.data.table import Table
from mootcourt.data.traces import is_span, last_calls, model_calls
from mootcourt.data.turn_rows import TurnColumns, conversations
from mootcourt.errors import InputError
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec


def open_table(source: Source, spec: ColumnSpec, *, scope_known: bool = True) -> Table:
    """`source` may itself be a Table, which lets a job read standard input in more than one way.

    The scope decides which spans are rows. A job that has yet to find its judge opens the table again once it has.
    """
    if isinstance(source, Table):
        return _in_scope(source, spec)
    with sources.read(source, spec) as reading:
        rows = iter(reading.rows)
        head = list(islice(rows, 1))
        first = head[0][1] if head and isinstance(head[0][1], dict) else {}
        has_spans, turn_columns = is_span(first, spec), TurnColumns.among([*reading.columns, *first], spec)
        # The limit counts conversations, whose turns may stand anywhere.
        table = Table(
            replace(reading, rows=islice(chain(head, rows), None if has_spans or turn_columns else spec.limit))
        )
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    if has_spans:
        table = model_calls(table)
        table.of_spans = True
    elif turn_columns:
        table = conversations(table, turn_columns, spec)
    return table if has_spans and not scope_known else _in_scope(table, spec)


def _in_scope(table: Table, spec: ColumnSpec) -> Table:
    return (last_calls(table) if table.of_spans and spec.scope == "conversation" else table).first(spec.limit)
