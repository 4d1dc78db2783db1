"""Searching, filtering and sorting a run's judged rows. Only a page's worth of verdicts is ever read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Select, Text, case, exists, func, select, true, type_coerce

from mootcourt.records import Case, Verdict, unsure_scores
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.reviews import find_reviews
from mootcourt.storage.search import CASE_SCAFFOLD, GROUP_SCAFFOLD, holds
from mootcourt.storage.store import Store
from mootcourt.storage.tables import entries, inputs, parts, results, runs

Show = Literal["all", "wrong", "failed", "overridden", "unsure", "good", "bad", "A", "B", "tie"]
ShowGroups = Literal["all", "cyclic", "unranked"]
Sort = Literal["row", "-row", "score", "-score", "verdict", "-verdict", "gold", "-gold", "unsure"]

SCORE_BINS = 20
LOOK_AHEAD = 500
_GROUP_MARKS = {"cyclic": '"cyclic":true', "unranked": '"error":"'}


@dataclass(frozen=True, slots=True)
class JudgedRow:
    position: int
    case: Case
    verdict: Verdict
    review: Case | None


@dataclass(frozen=True, slots=True)
class JudgedRows:
    """One part of one run."""

    run_id: str
    part: str
    stored: StoredRows
    judge: str | None
    threshold: float = 0.5

    def counts(self) -> dict[str, int]:
        """How many rows each filter shows."""
        shows = get_args(Show)
        (counts,) = self._read(select(*(func.count().filter(self._shown(show)) for show in shows)).select_from(results))
        return dict(zip(shows, counts, strict=True))

    def count(self, show: Show) -> int:
        return self._read(select(func.count()).select_from(results).where(self._shown(show)))[0][0]

    def histogram(self) -> dict[str | None, list[int]]:
        """Rows in each band of score, by gold label."""
        band = func.round(results.c.score * SCORE_BINS - 0.5).label("band")
        query = select(results.c.gold, band, func.count()).where(results.c.score.is_not(None))
        bands: dict[str | None, list[int]] = {}
        for gold, at, count in self._read(query.group_by(results.c.gold, band)):
            bands.setdefault(gold, [0] * SCORE_BINS)[min(max(int(at), 0), SCORE_BINS - 1)] += count
        return bands

    def positions(self, show: Show, search: str, sort: Sort, offset: int, limit: int) -> list[int]:
        query = select(results.c.position).where(self._shown(show))
        if search:
            query = query.join(inputs, inputs.c.position == results.c.position).where(self._matches(search))
        ordered = query.order_by(*self._order(sort), results.c.position)
        return [position for (position,) in self._read(ordered.offset(offset).limit(limit))]

    def in_queue(self, place: int) -> tuple[int, int] | None:
        """That place, counting from 1 with the least sure row, and the position of the row there."""
        found = self.positions("all", "", "unsure", place - 1, 1)
        return (place, found[0]) if found else None

    def first_unreviewed(self, after: int) -> tuple[int, int] | None:
        """The same for the first row past a place that has no review."""
        enough = LOOK_AHEAD  # unless rows repeat, and so share a review
        while ahead := self.positions("all", "", "unsure", after, enough):
            for start in range(0, len(ahead), LOOK_AHEAD):
                found = self.reviews(self.cases(ahead[start : start + LOOK_AHEAD]))
                if None in found:
                    at = start + found.index(None)
                    return after + at + 1, ahead[at]
            after += len(ahead)
        return None

    def fetch(self, positions: Sequence[int]) -> list[JudgedRow]:
        verdicts = dict(
            self._read(select(results.c.position, results.c.verdict).where(results.c.position.in_(positions)))
        )
        cases = self.cases(positions)
        return [
            JudgedRow(position, each, Verdict.from_json(verdicts[position]), review)
            for position, each, review in zip(positions, cases, self.reviews(cases), strict=True)
        ]

    def reviews(self, cases: Sequence[Case]) -> list[Case | None]:
        return [row.settled() for row in find_reviews(self.stored.store, cases, None)]

    def cases(self, positions: Sequence[int]) -> list[Case]:
        wanted = (inputs.c.dataset == self.stored.dataset, inputs.c.position.in_(positions))
        bodies = {row.position: row.body for row in self.stored.store.read(select(inputs).where(*wanted))}
        return [Case(**bodies[position]) for position in positions]

    def _read(self, query: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        return self.stored.store.read(query.where(results.c.run_id == self.run_id, results.c.part == self.part))

    def _margin(self) -> ColumnElement[Any]:
        """0 at the threshold and 1 at either end, or where there is no score."""
        score, threshold = results.c.score, self.threshold
        above, below = (score - threshold) / max(1 - threshold, 1e-9), (threshold - score) / max(threshold, 1e-9)
        return case((score >= threshold, above), (score < threshold, below), else_=1.0)

    def _unsure(self) -> ColumnElement[bool]:
        low, high = unsure_scores(self.threshold)
        near = (results.c.score > low) & (results.c.score < high)
        return results.c.decision.is_not(None) & (results.c.contested | near)

    def _shown(self, show: Show) -> ColumnElement[bool]:
        filters = {
            "all": true(),
            "wrong": results.c.decision != results.c.gold,
            "failed": results.c.decision.is_(None),
            "overridden": results.c.overridden,
            "unsure": self._unsure(),
        }
        return filters.get(show, results.c.decision == show)

    def _order(self, sort: Sort) -> list[Any]:
        if sort == "unsure":  # agents that disagree halve the margin; failed rows come last, as a retry settles them
            disputed = results.c.contested | results.c.overridden
            return [results.c.decision.is_(None), self._margin() * case((disputed, 0.5), else_=1.0)]
        name = sort.removeprefix("-")
        column = results.c[{"row": "position", "verdict": "decision"}.get(name, name)]
        ordered = column.desc() if sort.startswith("-") else column.asc()
        return [ordered if name == "row" else ordered.nulls_last()]

    def _matches(self, search: str) -> ColumnElement[bool]:
        return (inputs.c.dataset == self.stored.dataset) & holds(
            self.stored.store, inputs.c.body, search, CASE_SCAFFOLD
        )


def judged_parts(store: Store, run_id: str) -> dict[str, str | None]:
    """The judge of each of a run's parts that has a verdict, the main part first. A sealed test is left out."""
    judged = exists().where(results.c.run_id == run_id, results.c.part == parts.c.name)
    sealed = (runs.c.kind == "optimize") & parts.c.name.startswith("test")
    listed = select(parts.c.name, parts.c.judge).join(runs, runs.c.id == parts.c.run_id)
    found = store.read(listed.where(parts.c.run_id == run_id, judged, ~sealed))
    return {part.name: part.judge for part in sorted(found, key=lambda part: _prominence(part.name))}


def _prominence(part: str) -> tuple[bool, bool, int, str]:
    name, _, version = part.partition("@")
    return part != "data", part.startswith("gold"), -int(version) if version.isdecimal() else 0, name


def entry_counts(store: Store, run_id: str) -> dict[str, int]:
    found = store.read(
        select(entries.c.kind, func.count().label("size")).where(entries.c.run_id == run_id).group_by(entries.c.kind)
    )
    return {row.kind: row.size for row in found}


def read_entry(store: Store, run_id: str, kind: str, step: int) -> Any:
    wanted = (entries.c.run_id == run_id, entries.c.kind == kind, entries.c.step == step)
    found = store.read(select(entries.c.body).where(*wanted))
    return found[0].body if found else None


@dataclass(frozen=True, slots=True)
class EntryFilter:
    show: ShowGroups = "all"
    step: int | None = None  # a trainer's, with which each of its groups begins
    search: str = ""
    at: int | None = None  # one position alone
    after: int | None = None  # only later positions
    before: int | None = None  # only earlier positions, the nearest first


def page_of_entries(
    store: Store, run_id: str, kind: str, wanted: EntryFilter, given: StoredRows | None, offset: int, limit: int | None
) -> Sequence[tuple[int, Any]]:
    """Positions and bodies. `given` holds the texts of entries that lack their own."""
    position, body = entries.c.step, type_coerce(entries.c.body, Text)
    query = select(position, entries.c.body).where(entries.c.run_id == run_id, entries.c.kind == kind)
    if wanted.show != "all":  # quotes inside stored text are escaped, so only a key can match
        query = query.where(body.contains(_GROUP_MARKS[wanted.show]))
    if wanted.step is not None:
        query = query.where(body.startswith(f'{{"step":{wanted.step},'))
    if wanted.search:
        its_texts = (inputs.c.dataset == (given.dataset if given else ""), inputs.c.position == position)
        in_texts = exists().where(*its_texts, holds(store, inputs.c.body, wanted.search, GROUP_SCAFFOLD))
        query = query.where(holds(store, entries.c.body, wanted.search, GROUP_SCAFFOLD) | in_texts)
    if wanted.at is not None:
        query = query.where(position == wanted.at)
    if wanted.after is not None:
        query = query.where(position > wanted.after)
    if wanted.before is not None:
        query = query.where(position < wanted.before).order_by(position.desc())
    return store.read(query.order_by(position).offset(offset).limit(limit))
