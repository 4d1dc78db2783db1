"""Searching, filtering and sorting a run's judged rows. Only a page's worth of verdicts is ever read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar, get_args

from sqlalchemy import (
    ColumnElement,
    Select,
    case,
    exists,
    false,
    func,
    literal_column,
    select,
    true,
)

from mootcourt.errors import InputError
from mootcourt.records import Case, Verdict, unsure_scores
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.storage.entries import EntryFilter as EntryFilter
from mootcourt.storage.entries import ShowGroups as ShowGroups
from mootcourt.storage.entries import entry_counts as entry_counts
from mootcourt.storage.entries import page_of_entries as page_of_entries
from mootcourt.storage.history import resolve_version
from mootcourt.storage.inputs import IS_SEALED_TEST, StoredRows, case_hash
from mootcourt.storage.reviews import ANY_JUDGE, RowReviews, related_judges, reviews_by_position
from mootcourt.storage.search import first_confirmed, may_mention, mentions
from mootcourt.storage.store import Store
from mootcourt.storage.tables import entries, inputs, parts, results, runs

Show = Literal["all", "wrong", "failed", "overridden", "unsure", "reviewed", "conflicts"]
Sort = Literal["row", "-row", "score", "-score", "verdict", "-verdict", "gold", "-gold", "unsure"]

T = TypeVar("T")

SCORE_BINS, FEW_DECISIONS = 20, 5


@dataclass(frozen=True, slots=True)
class RowQuery:
    """A row must meet all of it."""

    show: Show = "all"
    criterion: str = ""  # with one, `said`, `gold` and "wrong" are about its marks
    said: str = ""
    gold: str = ""
    among: tuple[str, ...] = ()  # lists that the job stored, such as a slice's rows or a finding's
    search: str = ""
    sort: Sort = "row"


@dataclass(frozen=True, slots=True)
class JudgedRow:
    position: int
    case: Case
    verdict: Verdict | None  # None where the run has not judged it
    reviews: RowReviews


@dataclass(frozen=True)
class JudgedRows:
    """One part of one run."""

    run_id: str
    part: str
    stored: StoredRows
    judge: str | None
    threshold: float = 0.5

    @property
    def store(self) -> Store:
        return self.stored.store

    @cached_property
    def scale(self) -> Scale:
        pair = self.cases([0])[0].is_pair
        return scale_of(resolve_version(self.store, self.judge), pair) if self.judge else PAIR if pair else BINARY

    @property
    def judge_name(self) -> str:
        return (self.judge or ANY_JUDGE).partition("@")[0]

    @cached_property
    def related_judges(self) -> set[str]:
        return related_judges(self.store, self.judge_name) or {ANY_JUDGE}

    @cached_property
    def reviewed(self) -> dict[int, RowReviews]:
        """By position."""
        return reviews_by_position(self.stored, self.related_judges)

    @cached_property
    def lists(self) -> dict[str, list[int]]:
        """The positions of the rows behind each of the job's figures, by name."""
        found = self.store.read(
            select(entries.c.body).where(entries.c.run_id == self.run_id, entries.c.kind == "row list")
        )
        return {body["name"]: body["positions"] for (body,) in found if body["part"] == self.part}

    def counts(self, query: RowQuery | None = None) -> dict[Show, int]:
        """Of the rows that meet the rest of the query, but for its search, how many each `show` would leave."""
        query, counted = query or RowQuery(), dict[Show, int]()
        # The last two are counted apart, among the few reviewed rows, and not looked for in every row.
        for shows, among in ((get_args(Show)[:-2], true()), (get_args(Show)[-2:], _among(self.reviewed))):
            sizes = (func.count().filter(self._shown(show, query.criterion)) for show in shows)
            counted.update(zip(shows, self.store.read(self._select(query, *sizes).where(among))[0], strict=True))
        return counted

    def decisions(self) -> Counter[str]:
        """Counting those that the scale can give spares sorting every row."""
        choices = self.scale.parts[0].choices if len(self.scale.parts) == 1 else ()
        known = self.scale.ends if self.scale.gates else choices
        if not known or len(known) > FEW_DECISIONS:
            grouped = self._select(RowQuery(), results.c.decision, func.count()).group_by(results.c.decision)
            return Counter({decision: size for decision, size in self.store.read(grouped) if decision})
        (sizes,) = self.store.read(
            self._select(RowQuery(), *(func.count().filter(results.c.decision == each) for each in known))
        )
        return +Counter(dict(zip(known, sizes, strict=True)))

    def count(self, show: Show) -> int:
        return int(self.store.read(self._select(RowQuery(), func.count()).where(self._shown(show)))[0][0])

    def histogram(self) -> dict[str | None, list[int]]:
        """Rows in each band of score, by gold label."""
        band = func.round(results.c.score * SCORE_BINS - 0.5).label("band")
        query = self._select(RowQuery(), results.c.gold, band, func.count()).where(results.c.score.is_not(None))
        bands: dict[str | None, list[int]] = {}
        for gold, at, count in self.store.read(query.group_by(results.c.gold, band)):
            bands.setdefault(gold, [0] * SCORE_BINS)[min(max(int(at), 0), SCORE_BINS - 1)] += count
        return bands

    def positions(self, query: RowQuery, offset: int, limit: int) -> list[int]:
        found = self._select(query, results.c.position).where(self._shown(query.show, query.criterion))
        ordered = found.order_by(*self._order(query.sort), results.c.position)
        if not query.search:
            return [position for (position,) in self.store.read(ordered.offset(offset).limit(limit))]

        def confirmed(positions: Sequence[int]) -> set[int]:
            return {at for at, body in self.stored.bodies(positions).items() if mentions(body, query.search)}

        its_text = (inputs.c.dataset == self.stored.dataset, inputs.c.position == results.c.position)
        likely = may_mention(self.store, inputs.c.body, query.search, self.stored.first_body())
        return first_confirmed(self.store, ordered.where(*its_text, likely), confirmed, offset + limit)[offset:]

    def verdicts(self, positions: Iterable[int]) -> dict[int, Verdict]:
        found = self._select(RowQuery(), results.c.position, results.c.verdict).where(_among(positions))
        return {position: Verdict.from_json(verdict) for position, verdict in self.store.read(found)}

    def verdicts_on(self, others: Sequence[JudgedRow]) -> dict[int, Verdict]:
        """On the same texts as another part's rows, by their positions there."""
        hashes = {row.position: case_hash(row.case) for row in others}
        same = select(inputs.c.case_hash, inputs.c.dataset, inputs.c.position).where(
            inputs.c.case_hash.in_(hashes.values())
        )
        places = {hashed: at for hashed, dataset, at in self.store.read(same) if dataset == self.stored.dataset}
        found = self.verdicts(places.values())
        return {at: found[places[hashed]] for at, hashed in hashes.items() if places.get(hashed) in found}

    def fetch(self, positions: Sequence[int]) -> list[JudgedRow]:
        verdicts = self.verdicts(positions)
        return [
            JudgedRow(position, each, verdicts.get(position), self.reviewed.get(position, RowReviews({})))
            for position, each in zip(positions, self.cases(positions), strict=True)
        ]

    def cases(self, positions: Sequence[int]) -> list[Case]:
        found = self.stored.at(positions)
        if missing := set(positions) - found.keys():
            raise InputError(f"Run {self.run_id} has rows 1 to {self.stored.size}, and no row {min(missing) + 1}.")
        return [found[position] for position in positions]

    def _select(self, query: RowQuery, *columns: ColumnElement[T]) -> Select[*tuple[T, ...]]:
        """From the rows that meet the query, but for its `show` and its search."""
        conditions = [results.c.run_id == self.run_id, results.c.part == self.part]
        # Where nothing passes or fails, a judge's only criterion is its verdict.
        only = (query.said or query.gold) and self.scale.ends is None and len(self.scale.parts) == 1
        criterion = self.scale.parts[0].name if only else query.criterion
        for kind, column, wanted in (("said", results.c.decision, query.said), ("gold", results.c.gold, query.gold)):
            if wanted:
                conditions.append(_tagged(f"{kind} {criterion}={wanted}\n") if criterion else column == wanted)
        for name in query.among:
            if name not in self.lists:
                raise InputError(f"Run {self.run_id} has no list of rows called '{name}'.")
            conditions.append(_among(self.lists[name]))
        return select(*columns).select_from(results).where(*conditions)

    def _margin(self) -> ColumnElement[float]:
        """0 for the least sure, and 1 for the surest or where there is no score."""
        score, threshold = results.c.score, self.threshold
        if self.scale.ends is None:  # the score is then the confidence itself
            return func.coalesce(score, 1.0)
        above, below = (score - threshold) / max(1 - threshold, 1e-9), (threshold - score) / max(threshold, 1e-9)
        return case((score >= threshold, above), (score < threshold, below), else_=1.0)

    def _shown(self, show: Show, criterion: str = "") -> ColumnElement[bool]:
        match show:
            case "wrong" if criterion:
                return _tagged(f"wrong {criterion}\n")
            case "wrong":
                return (results.c.decision != results.c.gold) | _tagged("wrong ")
            case "failed":
                return results.c.decision.is_(None)
            case "overridden":
                return results.c.overridden
            case "unsure":
                low, high = unsure_scores(self.threshold)
                near = (results.c.score > low) & (results.c.score < high) if self.scale.ends else false()
                return results.c.decision.is_not(None) & (results.c.contested | near)
            case "reviewed":
                return _among(self.reviewed)
            case "conflicts":
                return _among(position for position, row in self.reviewed.items() if row.in_conflict)
        return true()

    def _order(self, sort: Sort) -> list[ColumnElement[bool] | ColumnElement[float]]:
        if sort == "unsure":  # agents that disagree halve the margin; failed rows come last, as a retry settles them
            disputed = results.c.contested | results.c.overridden
            return [results.c.decision.is_(None), self._margin() * case((disputed, 0.5), else_=1.0)]
        name = sort.removeprefix("-")
        column = results.c[{"row": "position", "verdict": "decision"}.get(name, name)]
        ordered = column.desc() if sort.startswith("-") else column.asc()
        return [ordered if name == "row" else ordered.nulls_last()]


def _tagged(line: str) -> ColumnElement[bool]:
    return results.c.tags.contains(f"\n{line}", autoescape=True)


def _among(positions: Iterable[int]) -> ColumnElement[bool]:
    """Written out, since there may be more of them than a statement can have parameters."""
    listed = ",".join(str(int(position)) for position in positions)
    return results.c.position.op("IN", is_comparison=True)(literal_column(f"({listed})")) if listed else false()


def judged_parts(store: Store, run_id: str) -> dict[str, str | None]:
    """The judge of each of a run's parts that has a verdict, the main part first. A sealed test is left out."""
    judged = exists().where(results.c.run_id == run_id, results.c.part == parts.c.name)
    listed = select(parts.c.name, parts.c.judge).join(runs, runs.c.id == parts.c.run_id)
    found = store.read(listed.where(parts.c.run_id == run_id, judged, ~IS_SEALED_TEST))
    return {part.name: part.judge for part in sorted(found, key=lambda part: _prominence(part.name))}


def _prominence(part: str) -> tuple[bool, bool, int, str]:
    name, _, version = part.partition("@")
    return part != "data", part.startswith("gold"), -int(version) if version.isdecimal() else 0, name


def sources_of(store: Store, run_ids: Sequence[str]) -> dict[str, list[str]]:
    """What each run was given: its main file, or a comparison's two sides."""
    main = parts.c.name.in_(("data", "first", "second", "train", "training"))
    listed = select(parts.c.run_id, parts.c.source).where(
        parts.c.run_id.in_(run_ids), main, parts.c.source.is_not(None)
    )
    found = store.read(listed.order_by(parts.c.name))
    return {run_id: list(dict.fromkeys(row.source for row in found if row.run_id == run_id)) for run_id in run_ids}
