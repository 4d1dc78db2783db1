"""What the viewer and the report show of one judge."""

from dataclasses import dataclass

from mootcourt.records import PromptVersion
from mootcourt.storage.history import resolve_version
from mootcourt.storage.lineage import ancestry, blame, optimize_runs, version_log
from mootcourt.storage.optimization import Optimization
from mootcourt.storage.store import Store
from mootcourt.web.run_view import RunView


@dataclass(frozen=True, slots=True)
class JudgeView:
    store: Store
    version: PromptVersion  # the one that was asked for
    current: str  # the one that the bare name means
    runs: list[RunView]  # every optimisation of the name, and those of other names that led to it, oldest first

    def log(self) -> object:
        return version_log(self.store, self.version.name)

    def rules(self) -> object:
        return blame(self.store, self.version.ref)

    @property
    def optimizations(self) -> list[Optimization]:
        return [run.tuning.found for run in self.runs if run.tuning]

    def tests_of(self, ref: str) -> list[Optimization]:
        """Those whose sealed test held this version against the one that they started from."""
        return [each for each in self.optimizations if each.test and each.best == ref]

    @property
    def untested(self) -> bool:
        """Whether there are figures to show, and none of them is of this version."""
        tested = [each for each in self.optimizations if each.test]
        sides = {ref for each in tested for ref in (each.first, each.best, each.incumbent_test and each.was)}
        return bool(tested) and self.version.ref not in sides

    @property
    def left_as(self) -> str | None:
        """What the last optimisation left the name meaning, if a person has since made it mean another version."""
        ended = [each.judge for each in self.optimizations if each.judge and each.name == self.version.name]
        return ended[-1] if ended and ended[-1] != self.current else None


def judge_view(store: Store, ref: str) -> JudgeView:
    version = resolve_version(store, ref)
    earlier = [RunView(store, run_id) for run_id in _inherited_runs(store, version)]
    own = [RunView(store, run_id) for run_id in optimize_runs(store, version.name)]
    return JudgeView(store, version, resolve_version(store, version.name).ref, [*earlier, *own])


def _inherited_runs(store: Store, version: PromptVersion) -> list[str]:
    inherited = [row for row in reversed(ancestry(store, version)) if row.name != version.name]
    made = {row.run_id for row in inherited}
    names = dict.fromkeys(row.name for row in inherited)
    return [run_id for name in names for run_id in optimize_runs(store, name) if run_id in made]
