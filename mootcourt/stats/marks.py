"""A judge's marks beside gold marks: what is the same on every scale. The scale itself gives the other figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from mootcourt.records import Case, Verdict
from mootcourt.stats.agreement import labeller_agreement
from mootcourt.stats.figures import FAILED, Figures, Measured
from mootcourt.stats.intervals import share

Marks = Sequence[str | None]  # one for each row, and None for a blank


@dataclass(frozen=True)
class Scored:
    """The rows that have both a gold mark and the judge's. The arrays line up."""

    gold: np.ndarray  # each is one of the question's choices
    said: np.ndarray
    exact_gold: np.ndarray  # these two are as given, which may be between two choices, as a mean rating is
    exact_said: np.ndarray
    clusters: np.ndarray
    lengths: np.ndarray | None
    scores: np.ndarray  # NaN where a row has none

    @property
    def right(self) -> np.ndarray:
        return self.gold == self.said


class Measurable(Protocol):
    """What the statistics need of a scale's question."""

    choices: tuple[str, ...]

    def gold(self, case: Case) -> str | None: ...

    def given(self, verdict: Verdict) -> str | None: ...

    def cell(self, mark: str) -> str | int: ...

    def height(self, mark: str) -> float | None: ...

    def figures(self, scored: Scored) -> Figures: ...


@dataclass(frozen=True)
class Marking:
    """One question's rows. The sequences line up."""

    gold: Marks
    said: Marks
    clusters: Sequence[int]
    lengths: Sequence[float] | None = None
    scores: Sequence[float | None] | None = None
    labellers: Mapping[str, Marks] = field(default_factory=dict)


def measure(question: Measurable, marking: Marking) -> Figures:
    """A failed row is counted, and left out of every figure but `accuracy_of_all`, where it is wrong."""
    outcomes = list(zip(marking.gold, marking.said, strict=True))
    labelled = sum(gold is not None for gold, _ in outcomes)
    kept = [at for at, outcome in enumerate(outcomes) if None not in outcome]
    figures = Figures(labelled={"scored": len(kept), "failed": labelled - len(kept)}) if labelled else Figures()
    if len(marking.labellers) > 1:
        figures["agreement"] = labeller_agreement(_ordered(question, marking.labellers), np.array(marking.clusters))
    if not kept:
        return figures
    marks = {*marking.gold, *marking.said}
    choice = {mark: None if mark is None else str(question.cell(mark)) for mark in marks}
    gold, said = np.array([[choice[mark] for mark in outcomes[at]] for at in kept]).T
    exact_gold, exact_said = np.array([outcomes[at] for at in kept]).T
    lengths = None if marking.lengths is None else np.array(marking.lengths)[kept]
    scores = np.array(marking.scores or [None] * len(outcomes), float)[kept]
    scored = Scored(gold, said, exact_gold, exact_said, np.array(marking.clusters)[kept], lengths, scores)
    figures["accuracy"], figures["accuracy_interval"] = share(scored.right, scored.clusters).stored
    figures["accuracy_of_all"] = int(scored.right.sum()) / labelled
    figures.update(question.figures(scored))
    tally = Counter((choice[gold], choice[said]) for gold, said in outcomes)
    figures["confusion"] = _confusion(question.choices, tally)
    return figures


def gathered(by_question: Mapping[str, Figures]) -> Measured:
    """The whole verdict's figures, under the name "", go at the top; without any, so do a lone criterion's."""
    criteria = {name: figures for name, figures in by_question.items() if name and figures}
    top = by_question.get("") or (next(iter(criteria.values())) if len(criteria) == 1 else Figures())
    return Measured(**top, criteria=criteria) if criteria else Measured(**top)


def _confusion(choices: Sequence[str], tally: Counter[tuple[str | None, str | None]]) -> dict[str, dict[str, int]]:
    failed = f"{FAILED} to answer" if FAILED in choices else FAILED  # a class may itself be called "failed"
    return {gold: {said or failed: tally[gold, said] for said in (*choices, None)} for gold in choices}


def _ordered(question: Measurable, labellers: Mapping[str, Marks]) -> Mapping[str, Sequence[str | float | None]]:
    """Marks that have an order become numbers, so that a near miss counts for something."""
    if question.height(question.choices[0]) is None:
        return labellers
    return {
        name: [None if mark is None else question.height(mark) for mark in marks] for name, marks in labellers.items()
    }
