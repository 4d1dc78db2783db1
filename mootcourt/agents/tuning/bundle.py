"""A round's edits, each made on top of the last. A pass over the validation rows is dear, so they share one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.edits import Edit
from mootcourt.agents.tuning.lessons import Lesson
from mootcourt.records import Case, PromptVersion

SCREENED_ROWS = 12
STRAY_LOSSES = 1  # any change of prompt may flip a close row
WINS_A_LOSS = 2  # a rule that rejects at random wins about as many rows as it loses


@dataclass(frozen=True, slots=True)
class Proposal:
    parent: PromptVersion
    edit: Edit
    lesson: Lesson | None = None

    @property
    def candidate(self) -> PromptVersion:
        return self.edit.applied_to(self.parent)


@dataclass(frozen=True, slots=True)
class Trial:
    proposal: Proposal
    lesson: Lesson
    objection: str | None  # why the screen stopped it
    twins: Sequence[Case] = ()  # new negatives with the flaw that it was written for


@dataclass
class Bundle:
    """`base` is the accepted version that the edits start from. It has been judged on all of `validation`."""

    calls: TuningCalls
    base: PromptVersion
    validation: Sequence[Case]
    trials: list[Trial] = field(default_factory=list)

    @property
    def passed(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.objection]

    @property
    def draft(self) -> PromptVersion:
        """The base with every edit that has passed the screen."""
        return self.passed[-1].proposal.candidate if self.passed else self.base

    async def harmed_on_a_sample(self, candidate: PromptVersion, lesson: Lesson, spare_room: float) -> bool:
        """A fix for too many passes endangers the good rows, and the other way round. It is tried on some of those."""
        given = {mistake.verdict.decision for mistake in lesson.mistakes}
        right, wrong = self._right_and_wrong()
        at_risk = [case for case in right if case.is_pair or case.label in given]
        sample = at_risk[:SCREENED_ROWS]
        losses = len(await self.calls.missed("screen", candidate, sample))
        if losses <= STRAY_LOSSES:
            return False
        feared = (len(at_risk) - len(sample)) * (losses - STRAY_LOSSES) / len(sample)
        needed = WINS_A_LOSS * losses + feared
        to_win = [case for case in wrong if case.is_pair or case.label in {each.label for each in lesson.cases}]
        if not needed <= len(to_win) <= spare_room:
            return True
        return len(to_win) - len(await self.calls.missed("screen", candidate, to_win)) < needed

    async def harmed_on_all_rows(self, candidate: PromptVersion) -> bool:
        before, after = [await self.calls.missed("screen", each, self.validation) for each in (self.draft, candidate)]
        return len(after) > len(before) + STRAY_LOSSES

    def _right_and_wrong(self) -> tuple[list[Case], list[Case]]:
        """The validation rows, by the newest verdict that each has on the way from the base to the draft."""
        newest: dict[int, str | None] = {}
        for version in (self.base, *(trial.proposal.candidate for trial in self.passed)):
            newest |= {at: one.decision for at, one in enumerate(self.calls.known(version, self.validation)) if one}
        rows = [(case, newest[at]) for at, case in enumerate(self.validation) if newest[at]]
        return [case for case, said in rows if said == case.label], [case for case, said in rows if said != case.label]
