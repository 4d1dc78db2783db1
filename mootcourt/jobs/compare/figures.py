"""Two sets of verdicts on the same rows, or on two systems' responses to the same prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mootcourt.records import Case, Verdict
from mootcourt.scales import Question, Scale
from mootcourt.stats.corrected import CorrectedRate
from mootcourt.stats.figures import Compared, Comparison, SideBySide
from mootcourt.stats.intervals import Estimate, cluster_of, mean, share
from mootcourt.stats.matching import match_rows, same_text
from mootcourt.stats.paired import compare_outcomes

FEWEST_GOLD = 10  # to correct a pass rate

Judged = Sequence[tuple[Case, Verdict]]


class Match(NamedTuple):
    """A row of each side, by position."""

    first: int
    second: int
    same_text: bool


@dataclass(frozen=True)
class Pairing:
    """Two sides' rows. Arrays have a line for each side, and a column for each match."""

    first: Judged
    second: Judged
    scale: Scale
    questions: dict[str, Question]  # those that both sides answer

    @cached_property
    def matches(self) -> list[Match]:
        first, second = ([case for case, _ in side] for side in (self.first, self.second))
        return [Match(a, b, same_text(first[a], second[b])) for a, b in match_rows(first, second)]

    @cached_property
    def unmatched(self) -> tuple[list[int], list[int]]:
        first, second = {match.first for match in self.matches}, {match.second for match in self.matches}
        return sorted(set(range(len(self.first))) - first), sorted(set(range(len(self.second))) - second)

    @cached_property
    def clusters(self) -> np.ndarray:
        return np.array([cluster_of(self.first[match.first][0]) for match in self.matches])

    @cached_property
    def same(self) -> np.ndarray:
        return np.array([match.same_text for match in self.matches])

    @cached_property
    def answered(self) -> np.ndarray:
        return self.marks(lambda _, verdict: verdict.decision) != ""

    @cached_property
    def said(self) -> dict[str, np.ndarray]:
        return {name: self._said(question) for name, question in self.questions.items()}

    @cached_property
    def differs(self) -> np.ndarray:
        return self.answered.all(axis=0) & np.any([said[0] != said[1] for said in self.said.values()], axis=0)

    def gold(self, question: Question) -> np.ndarray:
        return self.marks(lambda case, _: (gold := question.gold(case)) and str(question.cell(gold)))

    def marks(self, mark_of: Callable[[Case, Verdict], str | None]) -> np.ndarray:
        """A blank is the empty string."""
        rows = ((self.first[match.first], self.second[match.second]) for match in self.matches)
        return np.array([[mark_of(*side) or "" for side in row] for row in rows]).T

    def _said(self, question: Question) -> np.ndarray:
        return self.marks(lambda _, verdict: question.given(verdict))


def compare_verdicts(pairing: Pairing) -> Comparison:
    """Rates are over all rows with two verdicts. Accuracy and agreement are over those whose texts are the same."""
    same, both = pairing.same, pairing.answered.all(axis=0)
    # One judge gives the same verdicts on the same texts, however few of a system's responses have changed.
    of_judges = same.all() or (same.mean() > 0.5 and pairing.differs[same].any())
    figures = Comparison(
        compares="judges" if of_judges else "systems",
        rows=int(both.sum()),
        changed=int(np.sum(~same)),
        differing=int(pairing.differs.sum()),
        failed_rows=np.sum(~pairing.answered, axis=1).tolist(),
        unmatched=list(map(len, pairing.unmatched)),
    )
    if not both.any():
        return figures
    gold = {name: pairing.gold(question) for name, question in pairing.questions.items()}
    figures["gold_rows"] = np.any([each[:, both] != "" for each in gold.values()], axis=0).sum(axis=1).tolist()
    compared = {name: _on_one_scale(pairing, name, gold[name]) for name in pairing.questions}
    if "" in compared and pairing.scale.gates:
        compared[""].update(_corrected(pairing, gold[""][:, both], of_judges=bool(of_judges)))
    top = compared.pop("", None) or (next(iter(compared.values())) if len(compared) == 1 else Compared())
    figures.update(Comparison(**top, criteria=compared) if compared else Comparison(**top))
    return figures


def _on_one_scale(pairing: Pairing, name: str, gold: np.ndarray) -> Compared:
    said, clusters, both = pairing.said[name], pairing.clusters, pairing.answered.all(axis=0)
    figures = _rates(pairing, name, said[:, both], clusters[both])
    if not (pairing.same.all() or pairing.same.mean() > 0.5 or pairing.differs[pairing.same].any()):
        return figures  # two systems that happen to share a few responses
    if (shared := pairing.same & both).any():
        agreement = share((said[0] == said[1])[shared], clusters[shared])
        figures["agreement"], figures["agreement_interval"] = agreement.stored
    labelled = pairing.same & (gold != "").all(axis=0)
    if (known := labelled & both).any():
        figures["accuracies"] = _side_by_side((said == gold)[:, known], clusters[known])
        if (labelled & ~both).any():
            figures["accuracies_of_all"] = _side_by_side((said == gold)[:, labelled], clusters[labelled])
    return figures


def _rates(pairing: Pairing, name: str, said: np.ndarray, clusters: np.ndarray) -> Compared:
    question, ends = pairing.questions[name], pairing.scale.ends
    figures = Compared()
    if question.passing:
        figures["pass_rates"] = _side_by_side(np.isin(said, list(question.passing)), clusters)
    elif not name and ends:
        figures["a_wins"] = _side_by_side(said == ends[0], clusters)
    if name and isinstance(question.cell(question.choices[0]), int):
        if len(clusters) > 1:
            first, second = said.astype(float)
            figures["means"] = _of(mean(first, clusters), mean(second, clusters), mean(second - first, clusters))
    elif name:
        used = (choice for choice in question.choices if (said == choice).any())
        figures["shares"] = {choice: _side_by_side(said == choice, clusters) for choice in used}
    return figures


def _side_by_side(outcomes: np.ndarray, clusters: np.ndarray) -> SideBySide:
    paired = compare_outcomes(outcomes[0], outcomes[1], clusters)
    measure = _of(share(outcomes[0], clusters), share(outcomes[1], clusters), paired.difference)
    measure["rows"], measure["p_value"] = len(clusters), paired.p_value
    measure["first_only"], measure["second_only"] = paired.first_only, paired.second_only
    return measure


def _corrected(pairing: Pairing, gold: np.ndarray, *, of_judges: bool) -> Compared:
    """The gold labels must be on a random sample of the rows."""
    both, passing = pairing.answered.all(axis=0), list(pairing.questions[""].passing or ())
    fewest, clusters = (gold != "").sum(axis=1).min(), pairing.clusters[both]
    if fewest < FEWEST_GOLD or (of_judges and (gold != "")[:, pairing.same[both]].all()):  # nothing is left to infer
        return Compared()
    passed, good = np.isin(pairing.said[""][:, both], passing), np.where(gold == "", np.nan, np.isin(gold, passing))
    first, second = (CorrectedRate.of(*side) for side in zip(passed, good, strict=True))
    # On the same responses both estimate one true rate, and their difference would mean nothing.
    difference = None if of_judges else second.gain_over(first, clusters)
    return Compared(corrected_pass_rates=_of(first.estimate(clusters), second.estimate(clusters), difference))


def _of(first: Estimate, second: Estimate, difference: Estimate | None) -> SideBySide:
    measure = SideBySide(
        first=first.value,
        first_interval=[first.low, first.high],
        second=second.value,
        second_interval=[second.low, second.high],
    )
    if difference:
        measure["difference"], measure["difference_interval"] = difference.stored
    return measure
