"""Counting the rows that a judge has seen before, and scoring it without them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Self, TypedDict

from mootcourt.data.leaks import Seen, leak_keys
from mootcourt.records import Case, PromptVersion, Rows, Verdict
from mootcourt.runtime.run import Run
from mootcourt.scales import Scale
from mootcourt.stats.figures import Measured
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.provenance import training_rows
from mootcourt.storage.store import Store


class Leaks(TypedDict, total=False):
    leaks: dict[str, int]  # how many `rows` leaked, and how many from each source
    without_leaks: Measured


class LeakCheck:
    def __init__(self, sources: Mapping[str, Seen], scale: Scale) -> None:
        self._seen = {name: seen for name, seen in sources.items() if seen.keys}
        self._counts, self._unleaked = Counter[str](), Scorecard(scale)

    @classmethod
    def of(cls, run: Run, scale: Scale) -> Self:
        """This reads other runs, so a replay checks nothing."""
        return cls({} if run.replaying else leak_sources(run.store, run.plan.inputs, run.plan.prompts.values()), scale)

    def sources_of(self, case: Case) -> list[str]:
        keys = leak_keys(case) if self._seen else []
        return [name for name, seen in self._seen.items() if not seen.keys.isdisjoint(keys)]

    def add(self, case: Case, verdict: Verdict) -> None:
        if found := self.sources_of(case):
            self._counts.update(["rows", *found])
        elif self._seen:
            self._unleaked.add(case, verdict)

    def summary(self) -> Leaks:
        """Empty where there was nothing to check against."""
        if not self._seen:
            return Leaks()
        leaks = {name: self._counts[name] for name in ("rows", *self._seen)}
        return Leaks(leaks=leaks, without_leaks=self._unleaked.summary()) if leaks["rows"] else Leaks(leaks=leaks)


def leak_sources(store: Store, inputs: Mapping[str, Rows], judges: Iterable[PromptVersion]) -> dict[str, Seen]:
    """A judge that came from another database brings the keys of its training rows with it."""
    training = Seen(inputs.get("trained-on", ()))
    for judge in judges:
        training.keys |= Seen(chain(*training_rows(store, judge))).keys | set(map(bytes.fromhex, judge.learnt_from))
    return {
        "exemplars": Seen(inputs.get("exemplars", ())),
        "gold": Seen(chain(inputs.get("gold", ()), inputs.get("gold-left-out", ()))),
        "training": training,
    }
