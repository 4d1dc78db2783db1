"""Which edits stand. Each is screened on a few rows, and those that pass share one race at the end of the round."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from mootcourt.agents.tuning.bundle import SCREENED_ROWS, Bundle, Proposal, Trial
from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.edits import Edit
from mootcourt.agents.tuning.lessons import Lesson
from mootcourt.agents.tuning.log import TuningLog, figures_of
from mootcourt.agents.tuning.negatives import (
    NEGATIVE_CALLS,
    Negative,
    attack,
    check,
    degenerate,
    generate,
    in_turn,
    spoilable,
)
from mootcourt.agents.tuning.race import BREAKS_ROWS, Evidence, Race, paired_evidence
from mootcourt.records import BAD, Case, PromptVersion

TWINS = 3  # fresh negatives that put an edit against a generated flaw to the test
GUARDS = 6
AMPLE_PASSES = 20  # over the validation rows; while the budget has room for these, each edit is screened on them all


class Ruling(NamedTuple):
    accepted: bool
    reason: str
    evidence: Evidence | None = None  # of a race that the edit ran alone


class Referee:
    def __init__(self, calls: TuningCalls, log: TuningLog, validation: Sequence[Case]) -> None:
        self._calls, self._log, self._validation = calls, log, validation
        self._ablated = "referee" in calls.run.spec.ablate
        self.rejections: list[tuple[Edit, str]] = []
        self._held_sources, self._twins_made = spoilable(validation), 0
        # Where no gold row is bad, only the bank stands in the way of a judge that passes everything.
        lacks_bad = not any(case.label == BAD or case.is_pair for case in validation)
        self._guards = max(GUARDS, len(validation) // 2) if lacks_bad else GUARDS

    def spare_room(self, bundle: Bundle, lesson: Lesson | None = None) -> float:
        """The verdicts that the budget allows beyond those of one more edit, its screen and the round's race."""
        mistakes = len(lesson.mistakes) if lesson else 2
        twins = TWINS * (NEGATIVE_CALLS + 1) if lesson and lesson.negative else 0
        # The rows of an edit's screen are part of its race. If it fails the screen, the draft has yet to run.
        unjudged = self._calls.known(bundle.draft, self._validation).count(None)
        gold = max(len(self._validation), min(SCREENED_ROWS, len(self._validation)) + unjudged)
        return self._calls.room() - (1 + 2 * mistakes + twins + gold + self._negatives_to_race(bundle.passed))

    async def screen(self, bundle: Bundle, proposal: Proposal, generator: PromptVersion) -> None:
        """Add the edit to the bundle's trials, with the objection to it if there is one."""
        lesson, twins = proposal.lesson, []
        assert lesson
        if objection := await self._objection(bundle, proposal, lesson):
            self.rejections.append((proposal.edit, objection))
        elif lesson.negative and not self._ablated:
            twins = await self._twins(bundle.base, generator, lesson.negative)
        bundle.trials.append(Trial(proposal, lesson, objection, twins))

    async def settle(self, bundle: Bundle, generator: PromptVersion) -> PromptVersion:
        """Race the bundle, store each of its edits as a version, and return the version that stands."""
        rulings = await self._race(bundle)
        stored, standing = {bundle.base.hash: bundle.base}, bundle.base
        for trial in bundle.trials:
            parent, candidate = stored[trial.proposal.parent.hash], trial.proposal.candidate
            ruling = Ruling(False, trial.objection) if trial.objection else rulings[candidate.hash]
            cause = {"edit": asdict(trial.proposal.edit), **trial.lesson.origin(), "generator": generator.ref}
            origin = {**cause, **self._figures(parent, candidate, ruling), "reason": ruling.reason}
            version = stored[candidate.hash] = await self._log.keep(candidate, parent, ruling.accepted, origin)
            await self._log.save_verdicts("validation", version, self._validation)
            standing = version if ruling.accepted else standing
        return standing

    async def _objection(self, bundle: Bundle, proposal: Proposal, lesson: Lesson) -> str | None:
        calls, candidate = self._calls, proposal.candidate
        if self._ablated:
            await calls.verdicts("validation", candidate, self._validation)  # for the log alone
            return None
        spare_room = self.spare_room(bundle, lesson)
        before, after = [await calls.missed("screen", each, lesson.cases) for each in (proposal.parent, candidate)]
        if len(after) >= len(before):
            return "it does not fix the mistakes that it was written for"
        if await bundle.harmed_on_a_sample(candidate, lesson, spare_room):
            return BREAKS_ROWS
        if spare_room >= AMPLE_PASSES * len(self._validation) and await bundle.harmed_on_all_rows(candidate):
            return BREAKS_ROWS
        return None

    async def _race(self, bundle: Bundle) -> dict[str, Ruling]:
        """By candidate's hash. If the edits lose together, the first half of them has another try."""
        trials, rulings = bundle.passed, dict[str, Ruling]()
        if self._ablated:
            return {trial.proposal.candidate.hash: Ruling(True, "accepted unmeasured") for trial in trials}
        while trials:
            last, fresh = trials[-1].proposal, [twin for trial in trials for twin in trial.twins]
            race = Race(self._calls, bundle.base, last.candidate, self._validation, fresh, self._guard_rows(fresh))
            objection, evidence = await race.objection(), race.evidence
            if len(trials) == 1:
                ruling = Ruling(not objection, objection or "it beats its parent", evidence)
                self.rejections += [(last.edit, objection)] if objection else []
            else:
                outcome = f"{'did not beat' if objection else 'beat'} {bundle.base.ref}"
                tally = f"fixing {evidence.wins} and breaking {evidence.losses} of the {evidence.rows} cases tried"
                ruling = Ruling(not objection, f"it is one of {len(trials)} edits that together {outcome}, {tally}")
            rulings |= {trial.proposal.candidate.hash: ruling for trial in trials}
            trials = trials[: len(trials) // 2]
            if not objection or self._calls.room() < len(self._validation) + self._negatives_to_race(trials):
                break
        return rulings

    def _figures(self, parent: PromptVersion, candidate: PromptVersion, ruling: Ruling) -> dict[str, Any]:
        """An edit's own accuracy and evidence, where the verdicts so far give them."""
        before, after = (list(filter(None, self._calls.known(each, self._validation))) for each in (parent, candidate))
        figures, evidence = {}, ruling.evidence
        if len(after) == len(self._validation):
            figures["accuracy"] = figures_of(self._validation, after).get("accuracy")
            if not evidence and len(before) == len(after) and not self._ablated:
                evidence = paired_evidence(self._validation, before, after)
        return figures | ({"evidence": evidence.summary()} if evidence else {})

    async def _twins(self, judge: PromptVersion, generator: PromptVersion, negative: Negative) -> list[Case]:
        """The same flaw in validation rows. The gold rows may have no example of it, and the editor sees none."""
        turns = range(self._twins_made, self._twins_made + min(TWINS, len(self._held_sources)))
        sources, self._twins_made = [in_turn(self._held_sources, turn) for turn in turns], turns.stop
        if negative.author:
            orders = [(generator, source, f"Give it this kind of flaw: {negative.flaw}") for source in sources]
            twins = await generate(self._calls, judge, orders, f"twins {turns.start}")
        else:
            twins = list(filter(None, (degenerate(source, negative.kind) for source in sources)))
        twins = await attack(self._calls, judge, await check(self._calls, judge, twins))
        self._log.deposit(twins)
        return [twin.case for twin in twins if twin.checked]

    def _guard_rows(self, fresh: Sequence[Case]) -> list[Case]:
        """The bank's newest rows, with those that have fooled a judge first."""
        hardest = sorted(self._log.bank, key=lambda negative: bool(negative.fooled))[::-1]
        return [negative.case for negative in hardest if negative.case not in fresh][: self._guards]

    def _negatives_to_race(self, trials: Sequence[Trial]) -> int:
        return sum(len(trial.twins) for trial in trials) + 2 * min(self._guards, len(self._log.bank))
