"""An optimisation as its pages show it: as that run found things, whatever a later one made of the same versions."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

from mootcourt.readouts.parts import Readout
from mootcourt.storage.changes import rule_changes
from mootcourt.storage.history import resolve_version
from mootcourt.storage.lineage import blame, describe_version, version_log
from mootcourt.storage.optimization import Attack, Candidate, Optimization, Round, read_attacks
from mootcourt.storage.store import Store

# The terminal quotes a few rows. A page shows them all, and leads with the result and a chart of the test.
_SHOWN_OTHERWISE = ("Hole", "Doubtful gold", "Example", "Result", "See", "Test", "Baselines")


@dataclass(frozen=True, slots=True)
class Tried:
    ref: str
    found: Candidate
    evidence: dict[str, int] | None  # as a version's log has it
    changes: list[dict[str, str | None]]  # to the rules of its parent in this run
    diagnosis: str | None
    mistakes: object


@dataclass(frozen=True)
class OptimizationView:
    store: Store
    run_id: str
    found: Optimization

    @cached_property
    def attacks(self) -> list[Attack]:
        return read_attacks(self.store, self.run_id)

    def tried_in(self, shown: Round) -> list[Tried]:
        return [self._tried(ref) for ref in (*shown.accepted, *shown.rejected) if ref in self.found.candidates]

    def versions(self) -> list[object]:
        """Those of the judge's log that the run met."""
        met = {self.found.first, *self.found.candidates, *(each.version for each in self.found.trajectory)}
        return [version for version in version_log(self.store, self.found.name, self.run_id) if version["ref"] in met]

    def origins(self, ref: str) -> object:
        return blame(self.store, ref, self.run_id)

    def _tried(self, ref: str) -> Tried:
        found, stored = self.found.candidates[ref], describe_version(self.store, ref)
        changes = rule_changes(*(resolve_version(self.store, each) for each in (found.parent, ref)))
        # The first release kept these two with the version, where they belong to the run that stored it.
        own = stored["run"] == self.run_id or stored["parent"] == found.parent
        diagnosis = found.diagnosis or (stored["diagnosis"] if own else None)
        changed = [each for each in changes if each["change"] != "kept"]
        return Tried(
            ref,
            found,
            asdict(found.evidence) if found.evidence else None,
            changed,
            diagnosis,
            stored["mistakes"] if own else [],
        )


def for_a_page(readout: Readout) -> Readout:
    kept = [[fact for fact in each.facts if fact.name not in _SHOWN_OTHERWISE] for each in readout.sections]
    return replace(
        readout, sections=[replace(each, facts=facts) for each, facts in zip(readout.sections, kept, strict=True)]
    )
