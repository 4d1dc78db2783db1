"""A table as groups of responses to one prompt."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

from mootcourt.data.cells import id_of, is_blank
from mootcourt.data.gold import labellers_in
from mootcourt.data.labels import is_missing
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.limits import RowProblem, check_group_size
from mootcourt.data.names import quoted
from mootcourt.data.opening import open_table
from mootcourt.data.row_reader import RowReader
from mootcourt.data.spool import Spool
from mootcourt.data.table import Row, Table, cell, each_row
from mootcourt.data.turns import as_turns, split_opening
from mootcourt.errors import InputError
from mootcourt.records import Group
from mootcourt.scales.gold import worth_of, worths_in_pair
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec

_ONE_RESPONSE = (Kind.SINGLE, Kind.CONVERSATION)
# In a row that holds several responses, these roles hold one value for each.
_PER_RESPONSE = ("responses", "rival", "chosen", "rejected", "label", "score", "name", "score_chosen", "score_rejected")

Placed = tuple[Group, list[int]]  # with the row of each response


class GroupFile:
    """Groups in order of first appearance. No two have the same id, nor two responses of a group the same name."""

    def __init__(self, table: Table, layout: Layout, groups: Iterator[Placed]) -> None:
        self.table, self.name = table, table.name
        self.labelled = 0
        self._groups = Spool[Placed]()
        ours = ("group", "response", *(() if layout.kind in _ONE_RESPONSE else _PER_RESPONSE))
        hidden = {
            *(layout.columns[role][0] for role in ours if len(layout.columns.get(role, ())) == 1),
            *layout.numbered,
        }
        self.columns_beside = [column for column in table.columns if column not in hidden]
        ids: Counter[str] = Counter()
        for group, rows in groups:
            names: Counter[str] = Counter()
            scored = any(score is not None for score in group.scores or ())
            self.labelled += scored
            named = [_unique(name, names) for name in group.names] if group.names and all(group.names) else None
            own_id = _unique(group.id or str(len(self) + 1), ids)
            self._groups.append((replace(group, id=own_id, names=named, scores=group.scores if scored else None), rows))

    def rows_of(self, position: int) -> Iterator[Row]:
        """The table's row for each of the group's responses."""
        return map(self.table.row, self._groups[position][1])

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[Group]:
        return (group for group, _ in self._groups)


def plain_worth(gold: object) -> float | None:
    """Of a number, or of good or bad."""
    return None if is_missing(gold) else worth_of(gold)


def load_groups(
    source: Source,
    spec: ColumnSpec,
    *,
    needs: Sequence[str] = (),
    allow_empty: bool = False,
    worth: Callable[[object], float | None] = plain_worth,
) -> GroupFile:
    """`spec.limit` counts groups, so that none is cut short. With `allow_empty`, a prompt may have no responses.

    `worth` reads a gold cell that is not blank as a response's standing in its group.
    """
    spec = spec.scoped_for(needs)
    table = open_table(source, spec.model_copy(update={"limit": None}))
    layout = Layout(table, spec, needs, grouped=True)
    if layout.kind is Kind.PROMPT and not allow_empty:
        raise layout.lacks("response")
    reader = RowReader(layout, needs, allow_empty=allow_empty)
    one_response_a_row = layout.kind in _ONE_RESPONSE
    id_column = layout.columns.get("group") or (None if one_response_a_row else table.find("id"))

    def row_group(row: Row) -> Group:
        entry = reader(row)
        if entry.whole:
            # Trials of one task may open with different words. Without a group column, only those words join them.
            entry.prompt, rest = split_opening(as_turns(entry.prompt), ("system",) if id_column else ("system", "user"))
            entry.responses = [rest]
        if layout.is_pair:
            first, second = (None, None) if is_missing(entry.gold[0]) else worths_in_pair(entry.gold[0])
            chosen = len(reader.alternatives(row, "chosen")) if layout.kind is Kind.PREFERENCE else 1
            scores = [first] * chosen + [second] * (len(entry.responses) - chosen)
        else:
            scores = [_mean_worth(value, worth) for value in entry.gold]
        given = cell(row, id_column)
        if one_response_a_row and id_column and is_blank(given):
            raise RowProblem(f"the group (column {quoted(id_column[0])}) is empty")
        name = id_of(given)
        return Group(
            name,
            entry.prompt,
            entry.responses,
            entry.names,
            scores,
            entry.context,
            entry.reference,
            entry.extra,
            entry.tools,
        )

    groups = each_row(table, row_group)
    whole = ((group, [row] * len(group.responses)) for row, group in enumerate(groups))
    file = GroupFile(table, layout, islice(_gather(table, groups) if one_response_a_row else whole, spec.limit))
    if "label" in needs and not file.labelled:
        raise layout.lacks("label")
    return file


def _mean_worth(value: object, worth: Callable[[object], float | None]) -> float | None:
    """Over the labellers, where the cell has several."""
    worths = (worth(each) for each in (labellers_in(value) or {"": value}).values() if not is_blank(each))
    given = [each for each in worths if each is not None]
    return fmean(given) if given else None


def _gather(table: Table, singles: Iterator[Group]) -> Iterator[Placed]:
    """Join the rows of each group, wherever they stand in the file."""
    parts = Spool[Group]()
    members: dict[str, list[int]] = {}
    for index, part in enumerate(singles):
        parts.append(part)
        members.setdefault(part.id or part.case("").identity(), []).append(index)
    for indexes in members.values():
        try:
            check_group_size(len(indexes))
        except RowProblem as problem:
            raise InputError(f"{table.where(indexes[0])}: {problem}.") from None
        own = [parts[index] for index in indexes]
        for index, part in zip(indexes, own, strict=True):
            if part.case("") != own[0].case(""):
                raise InputError(
                    f"{table.where(index)}: group {quoted(part.id)} differs in more than its response from "
                    f"{table.where(indexes[0])}. To group by prompt instead, pass --column group="
                )
        responses = [response for part in own for response in part.responses]
        names = [name for part in own for name in part.names or [""]]
        scores = [score for part in own for score in part.scores or ()]
        yield replace(own[0], responses=responses, names=names, scores=scores), indexes


def _unique(name: str, seen: Counter[str]) -> str:
    """`name`, or for a repeat `name#2`, `name#3` and so on."""
    seen[name] += 1
    return name if seen[name] == 1 else _unique(f"{name}#{seen[name]}", seen)
