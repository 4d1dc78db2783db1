"""The rows that `moot rank` hands back: one for each response."""

from collections.abc import Iterator, Sequence

from mootcourt.data.groups import GroupFile
from mootcourt.data.recorded import RecordedGroups
from mootcourt.data.table import Row
from mootcourt.jobs.report import Report
from mootcourt.ranking.group import Ranking
from mootcourt.readouts.summaries import RankSummary
from mootcourt.records import Rows
from mootcourt.runtime.run import Run
from mootcourt.specs.rank import RankSpec
from mootcourt.storage.groups import GROUP
from mootcourt.storage.runs import read_entries

RANKED = ("response", "reward", "advantage", "exact", "reason", "error")


def rewarded_rows(run: Run[RankSpec, RankSummary], given: Rows) -> Report[RankSummary]:
    """`given` is the run's GroupFile or RecordedGroups."""
    if isinstance(given, RecordedGroups):
        columns = ["group", *(["judge"] if given.has_judges else []), *RANKED]
        return Report(run.summary, columns, lambda: _rows(run, _recorded(given)))
    assert isinstance(given, GroupFile)
    ours = ["group", *(["name"] if any(group.names for group in given) else []), *RANKED]
    own = [column for column in given.columns_beside if column not in ours]
    return Report(run.summary, [*ours, *own], lambda: _rows(run, _judged(given)))


def _recorded(groups: RecordedGroups) -> Iterator[list[Row]]:
    for each in groups:
        yield [{"group": each["group"], "judge": each["judge"], "response": name} for name in each["names"]]


def _judged(groups: GroupFile) -> Iterator[list[Row]]:
    for position, group in enumerate(groups):
        names: Sequence[str | None] = group.names or [None] * len(group.responses)
        responses = zip(groups.rows_of(position), names, group.responses, strict=True)
        yield [
            row | {"group": group.id, "name": name or row.get("name"), "response": text}
            for row, name, text in responses
        ]


def _rows(run: Run, groups: Iterator[list[Row]]) -> Iterator[Row]:
    entries = read_entries(run.store, run.id, GROUP)
    step, entry = next(entries, (None, None))
    for position, rows in enumerate(groups):
        if entry and position == step:
            ranking = Ranking(**entry["ranking"])
            step, entry = next(entries, (None, None))
        else:
            unknown: list[float | None] = [None] * len(rows)
            ranking = Ranking(unknown, unknown, f"Not ranked. {run.stopped}")
        yield from (row | more for row, more in zip(rows, ranking.rows([row["response"] for row in rows]), strict=True))
