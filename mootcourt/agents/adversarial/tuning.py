"""What stays the same throughout one optimisation: its rows, its roles and its budget."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mootcourt.agents.adversarial.comparison import Comparison
from mootcourt.agents.adversarial.detector import Detector
from mootcourt.agents.adversarial.generator import UNDERRATED
from mootcourt.agents.adversarial.grading import Grading
from mootcourt.agents.adversarial.log import TuningLog
from mootcourt.agents.adversarial.reading import Row, confusions, label_shares
from mootcourt.agents.adversarial.reflector import Brief, Draft, Reflector
from mootcourt.agents.adversarial.sizes import Price, Sizes
from mootcourt.agents.adversarial.waves import Waves
from mootcourt.data.needs import needs_to_read
from mootcourt.prompts.wording import word_count
from mootcourt.records import Case, Judge, PromptVersion
from mootcourt.runtime.run import Run
from mootcourt.specs.optimize import OptimizeSpec
from mootcourt.storage.optimization import Attack, Candidate, Figures

HARD_ROWS = "hard"  # the name of a part that a run has only if such rows had to validate and test
DEBATE_WAITS = 3  # a first ruling, the advocates, and a review
HOLES_SHOWN, GOOD_ATTACKS_SHOWN = 24, 6


class Rechecks(NamedTuple):
    bad: list[Case]  # attacks
    good: list[Case]
    mistakes: list[Case]  # training rows


@dataclass
class Tuning:
    run: Run[OptimizeSpec]
    judge_with: Callable[[PromptVersion, str], Judge]  # takes a version and a draw

    def __post_init__(self) -> None:
        run, self.spec, first = self.run, self.run.spec, self.run.plan.prompts["judge"]
        self.train: list[Case] = list(run.plan.inputs["train"])
        self.validation: list[Case] = list(run.plan.inputs.get("validation", ()))
        self.unsealed = [*self.train, *self.validation]
        self.purpose, self.grading = run.plan.prompts["generator"].task, Grading.of(first, self.unsealed)
        self.is_fair_sample = HARD_ROWS not in run.plan.inputs
        self.waves = Waves(run, self.spec.context_tokens)
        self.detector = Detector(self.waves, self.judge_with, DEBATE_WAITS if self.spec.traits.debates else 1)
        # A start that is longer than the limits may stay so: none of a user's rules should go for lack of room.
        limits = max(self.spec.max_words, word_count(first)), max(self.spec.max_rules, len(first.rules))
        self.reflector, self.log = Reflector(self.waves, *limits), TuningLog(run, self.detector, self.unsealed)
        self._sizes = Sizes.of(self.spec, run.pinned, self.unsealed)(len(self.validation))
        self._kept_for_test = len(run.plan.inputs["test"]) * (3 if "incumbent" in run.plan.prompts else 2)

    @property
    def sizes(self) -> Sizes:
        return self._sizes.as_seen(self.detector.mean_cost, self.waves.dearest)

    def spare_verdicts(self, needed: Price, *, testing: bool = False) -> float:
        """What the budget leaves after `needed`, and after the sealed test unless that has begun."""
        spent, sizes = self.waves.spent, self.sizes
        needed += Price(spent.calls, dollars=spent.cost or 0) + sizes.verdict * (0 if testing else self._kept_for_test)
        return sizes.spare_verdicts(needed, self.spec.max_calls, self.spec.max_cost)

    @property
    def next_round(self) -> Price:
        return self.sizes.rewriting + (Price() if "generator" in self.spec.ablate else self.sizes.attack)

    def unjudged_rows(self, judge: PromptVersion, round_: int, attacks: int) -> list[Case]:
        """Training rows on which to look for mistakes: as many as the steps so far have left calls for."""
        if round_ >= self.spec.rounds or "reflector" in self.spec.ablate:
            return []
        saved = (self.sizes.search(round_).calls - self.waves.spent.calls) // self.sizes.verdict.calls
        wanted = int(min(saved, self.spare_verdicts(self.next_round))) - attacks
        return [case for case in self.train if not self.detector.verdict(judge, case)][: max(0, wanted)]

    def rows(self, judge: PromptVersion, cases: Sequence[Case], doubted: Collection[str] = ()) -> list[Row]:
        """With the judge's verdicts, where it has given any."""
        rows = (Row.of(self.grading, case, self.detector.verdict(judge, case)) for case in cases)
        return [replace(row, mistake=False, doubted=True) if row.case.identity() in doubted else row for row in rows]

    def brief(
        self, judge: PromptVersion, cases: Sequence[Case], bank: Sequence[Attack], doubted: Collection[str]
    ) -> Brief:
        good = [each for each in bank if each.kind == UNDERRATED and each.fooled is False and not each.endorsed]
        attacks = [*_holes(bank)[-HOLES_SHOWN:], *good[-GOOD_ATTACKS_SHOWN:]]
        rows = self.rows(judge, [each.case for each in attacks])
        generated = [replace(row, trick=each.flaw) for row, each in zip(rows, attacks, strict=True)]
        base = replace(judge, needs=tuple(dict.fromkeys([*judge.needs, *needs_to_read(cases)])))
        if "reflector" in self.spec.ablate:
            return Brief(base, self.purpose, [], attacks=generated)
        errors = confusions(self.grading, self.detector.answered(judge, cases))
        shares = label_shares(self.grading, cases)
        return Brief(base, self.purpose, self.rows(judge, cases, doubted), shares, errors, generated)

    def has_something_to_learn(self, judge: PromptVersion, bank: Sequence[Attack], doubted: Collection[str]) -> bool:
        gold = [] if "reflector" in self.spec.ablate else [c for c in self.unsealed if c.identity() not in doubted]
        judged = self.detector.answered(judge, [*gold, *(each.case for each in _holes(bank))])
        return any(self.grading.loss(*row) for row in judged)

    def rechecks(self, judge: PromptVersion, bank: Sequence[Attack], doubted: Collection[str]) -> Rechecks:
        """What a rewrite was meant to mend, and what it may have broken in doing so."""
        most = self.sizes.rechecks
        usable = [each for each in reversed(bank) if not each.endorsed and each.fooled is not None]
        rows = zip(usable, self.rows(judge, [each.case for each in usable]), strict=True)
        # Open holes first, then those that were closed, and then attacks that never worked.
        ranked = [each for each, row in sorted(rows, key=lambda pair: (not pair[1].mistake, not pair[0].fooled))]
        good = [each.case for each in ranked if each.kind == UNDERRATED][: most // 4]
        bad = [each.case for each in ranked if each.kind != UNDERRATED and each.fooled][: most - len(good) - most // 4]
        mistakes = [row.case for row in self.rows(judge, self.train, doubted) if row.mistake]
        return Rechecks(bad, good, mistakes[: most - len(good) - len(bad)])

    def figures(self, version: PromptVersion, cases: Sequence[Case]) -> Figures:
        """Rows that were chosen for review because they were hard give no figure."""
        judged = self.detector.answered(version, cases)
        return self.grading.figures(judged) if self.is_fair_sample else Figures(rows=len(judged))

    def candidate(self, draft: Draft, parent: PromptVersion, accepted: bool, reason: str, round_: int) -> Candidate:
        figures = self.figures(draft.version, self.validation)
        return Candidate(
            parent=parent.ref,
            accepted=accepted,
            reason=reason,
            round=round_,
            calls=self.waves.spent.calls,
            accuracy=figures.accuracy,
            validation_rows=figures.rows,
            diagnosis=draft.explanation,
        )

    def compare(self, old: PromptVersion, new: PromptVersion, cases: Sequence[Case]) -> Comparison:
        return Comparison.of(self.grading, self.detector, old, new, cases)


def _holes(bank: Sequence[Attack]) -> list[Attack]:
    return [each for each in bank if each.fooled and not each.endorsed]
