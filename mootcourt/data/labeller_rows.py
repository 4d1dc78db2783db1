"""A table with a row for each labeller's marks, gathered into one row for each case."""

from collections.abc import Callable, Iterator

from mootcourt.data.cells import id_of, is_blank
from mootcourt.data.layout import Layout
from mootcourt.data.table import Row, Table, cell, each_row


def one_row_a_case(layout: Layout, identity: Callable[[Row], str]) -> Table:
    """Each gold cell becomes a mapping from labeller to mark. A table that could be read two ways stays as it is."""
    table, labeller = layout.table, layout.columns.get("labeller")
    gold = layout.gold_columns()
    if labeller is None or not gold or any(len(column) > 1 for column in gold):
        return table

    def describe(row: Row) -> tuple[str, str, str]:
        return identity(row), id_of(cell(row, layout.columns.get("id"))), id_of(cell(row, labeller))

    described = list(each_row(table, describe))
    # An id may name the case or each single annotation, so it counts only where the texts alone are not enough.
    by_texts = _members([(texts, who) for texts, _, who in described])
    members = by_texts or _members([(texts + own_id, who) for texts, own_id, who in described])
    if not members or len(members) == len(table):
        return table

    def gathered() -> Iterator[tuple[int, Row]]:
        for indexes in members:
            rows = {who: table.row(index) for who, index in indexes.items()}
            first, *_ = rows.values()
            marks = {name: {who: row.get(name) for who, row in rows.items()} for (name,) in gold}
            notes = {
                name: "\n".join(id_of(row[name]) for row in rows.values() if not is_blank(row.get(name)))
                for name in layout.columns.get("note", ())[:1]
                if len(layout.columns["note"]) == 1
            }
            yield min(indexes.values()), first | marks | notes | {labeller[0]: ", ".join(rows)}

    merged = table.derive(gathered())
    merged.schema = merged.frame = None
    return merged


def _members(rows: list[tuple[str, str]]) -> list[dict[str, int]] | None:
    """For each case, each labeller's row. None if a labeller is blank, or marked one case twice."""
    members: dict[str, dict[str, int]] = {}
    for index, (case, who) in enumerate(rows):
        if not who or members.setdefault(case, {}).setdefault(who, index) != index:
            return None
    return list(members.values())
