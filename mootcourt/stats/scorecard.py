"""A judge's figures against gold, gathered one verdict at a time."""

from array import array
from collections.abc import Mapping
from sys import intern
from typing import Protocol

from mootcourt.records import Case, Verdict
from mootcourt.stats.baselines import length_of
from mootcourt.stats.figures import Measured, brief
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.marks import Marking, Measurable, gathered, measure


class MeasuredScale(Protocol):
    @property
    def measured(self) -> Mapping[str, Measurable]: ...


class Scorecard:
    """Rows without gold are passed over. A failed row is counted, and is neither right nor wrong."""

    def __init__(self, scale: MeasuredScale) -> None:
        self._questions = scale.measured
        self._rows = {name: _Rows() for name in self._questions}

    def add(self, case: Case, verdict: Verdict) -> None:
        for name, question in self._questions.items():
            if (gold := question.gold(case)) is not None:
                self._rows[name].add(case, gold, question.given(verdict), case.labellers.get(name or "label"))

    def summary(self) -> Measured:
        """Of the verdict as a whole, only accuracy and what it needs beside it. `moot eval` gives the rest."""
        figures = {name: measure(question, self._rows[name].marking()) for name, question in self._questions.items()}
        return gathered(figures | {"": brief(figures.get("", {}))})


class _Rows:
    """One question's. They are kept small, since a file may have millions."""

    def __init__(self) -> None:
        self._clusters, self._lengths = array("q"), array("q")
        self._gold, self._said = list[str](), list[str]()  # "" for a failed row
        self._labellers: dict[int, dict[str, str]] = {}

    def add(self, case: Case, gold: str, said: str | None, labellers: dict[str, str] | None) -> None:
        if labellers:
            self._labellers[len(self._gold)] = labellers
        self._clusters.append(cluster_of(case))
        self._lengths.append(length_of(case))
        self._gold.append(intern(gold))
        self._said.append(intern(said or ""))

    def marking(self) -> Marking:
        """Sorted, so that the order in which verdicts arrived cannot show in a figure's last digit."""
        order = list(range(len(self._gold)))
        for column in (self._said, self._gold, self._lengths, self._clusters):
            order.sort(key=column.__getitem__)
        names = sorted({name for row in self._labellers.values() for name in row})
        return Marking(
            [self._gold[at] for at in order],
            [self._said[at] or None for at in order],
            [self._clusters[at] for at in order],
            [self._lengths[at] for at in order],
            labellers={name: [self._labellers.get(at, {}).get(name) for at in order] for name in names},
        )
