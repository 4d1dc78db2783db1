"""Ranked groups and judged candidates, as their pages show them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mootcourt.jobs.pairs.selection import Candidate, select
from mootcourt.ranking.group import Ranking
from mootcourt.records import Group
from mootcourt.specs.pairs import PairsSpec
from mootcourt.storage.browse import EntryFilter, page_of_entries
from mootcourt.storage.groups import GROUP, texts_of
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.store import Store
from mootcourt.web.preference_graph import removed_edges


@dataclass(frozen=True, slots=True)
class RankedGroup:
    position: int
    id: str
    ranking: Ranking
    texts: Group | None  # None where the run was given only verdicts
    names: list[str] | None
    judge: str | None
    step: int | None  # the trainer's

    @property
    def edges_removed(self) -> float:
        return sum(removed_edges(self.ranking).values())


@dataclass(frozen=True, slots=True)
class JudgedPrompt:
    position: int
    texts: Group
    candidates: list[tuple[Candidate, str | None]]  # each with its part in the output, such as "chosen"
    skipped: str | None  # why it gave no row


@dataclass(frozen=True, slots=True)
class GroupViews:
    store: Store
    run_id: str
    settings: Mapping[str, object]
    given: StoredRows | None

    def ranked(self, wanted: EntryFilter, offset: int, limit: int) -> list[RankedGroup]:
        found = []
        for position, entry in page_of_entries(self.store, self.run_id, GROUP, wanted, self.given, offset, limit):
            ranking = Ranking(**entry["ranking"])
            ranking = replace(ranking, reward=ranking.reward or str(self.settings.get("reward")))
            about = (entry["names"], entry["judge"], entry.get("step"))
            found.append(RankedGroup(position, entry["group"], ranking, texts_of(entry, position, self.given), *about))
        return found

    def with_a_cycle(self, limit: int) -> list[RankedGroup]:
        return self.ranked(EntryFilter("cyclic"), 0, limit)

    def prompts(self, search: str, offset: int, limit: int) -> list[JudgedPrompt]:
        """The job's own selection is made again, so that the page marks what the output file holds."""
        if self.given is None:
            return []
        spec, wanted, found = PairsSpec().model_copy(update=self.settings), EntryFilter(search=search), []
        for at, entry in page_of_entries(self.store, self.run_id, "candidates", wanted, self.given, offset, limit):
            candidates = [Candidate(**each) for each in entry]
            rows, skipped = select(candidates, spec)
            parts = {
                candidate: part + (f" {number}" if len(rows) > 1 and len(row) > 1 else "")
                for number, row in enumerate(rows, 1)
                for candidate, part in zip(row, ("chosen", "rejected") if len(row) > 1 else ("kept",), strict=True)
            }
            (texts,) = self.given.between(at, at + 1)
            found.append(JudgedPrompt(at, texts, [(each, parts.get(each)) for each in candidates], skipped))
        return found
