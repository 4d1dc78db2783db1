"""Counting the rows that a judge has seen before, and scoring it without them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, Self

from mootcourt.data.leaks import Seen, leak_keys
from mootcourt.records import Case, PromptVersion, Verdict
from mootcourt.runtime.run import Run
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.provenance import training_rows
from mootcourt.storage.store import Store


class LeakCheck:
    def __init__(self, sources: Mapping[str, Iterable[Any]]) -> None:
        self._seen = {name: seen for name, rows in sources.items() if (seen := Seen(rows)).keys}
        self._counts, self._unleaked = Counter[str](), Scorecard()

    @classmethod
    def of(cls, run: Run) -> Self:
        """This reads other runs, so a replay checks nothing."""
        return cls({} if run.replaying else leak_sources(run.store, run.plan.inputs, run.plan.prompts.values()))

    def sources_of(self, case: Case) -> list[str]:
        keys = leak_keys(case) if self._seen else []
        return [name for name, seen in self._seen.items() if not seen.keys.isdisjoint(keys)]

    def add(self, case: Case, verdict: Verdict) -> None:
        if found := self.sources_of(case):
            self._counts.update(["rows", *found])
        elif self._seen:
            self._unleaked.add(case, verdict)

    def summary(self) -> dict[str, Any]:
        """Empty where there was nothing to check against."""
        if not self._seen:
            return {}
        leaks = {name: self._counts[name] for name in ("rows", *self._seen)}
        return {"leaks": leaks, **({"without_leaks": self._unleaked.summary()} if leaks["rows"] else {})}


def leak_sources(store: Store, inputs: Mapping[str, Any], judges: Iterable[PromptVersion]) -> dict[str, Iterable[Any]]:
    return {
        "exemplars": inputs.get("exemplars", ()),
        "gold": chain(inputs.get("gold", ()), inputs.get("gold-left-out", ())),
        "training": chain(inputs.get("trained-on", ()), *(rows for j in judges for rows in training_rows(store, j))),
    }
