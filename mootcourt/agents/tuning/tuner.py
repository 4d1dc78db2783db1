"""The work of each agent in the loop, on one run's rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mootcourt.agents.role import Asker
from mootcourt.agents.tuning.bundle import Bundle, Proposal
from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.edits import Refused, edit_shape, read_edit
from mootcourt.agents.tuning.lessons import Lesson, Mistake, MistakeFinder
from mootcourt.agents.tuning.log import TuningLog, figures_of
from mootcourt.agents.tuning.negatives import (
    DEGENERATE,
    NEGATIVE_CALLS,
    Negative,
    degenerate,
    generate,
    in_turn,
    spoilable,
)
from mootcourt.agents.tuning.referee import Referee
from mootcourt.records import Case, PromptVersion

SPOILED_ROWS = 2  # in a round; each is spoiled twice
FIRST_PROBES = 3  # degenerate responses in the first round; later rounds have one
MOST_MISSES = 2  # the generator's successes that get an edit in one round
REJECTIONS_SHOWN = 8
LONGEST_RULE = 240  # characters, unless the first version has a longer one


@dataclass
class Tuner:
    calls: TuningCalls

    def __post_init__(self) -> None:
        self.run, self.spec, self.log = self.calls.run, self.calls.run.spec, TuningLog(self.calls)
        train: list[Case] = list(self.run.plan.inputs["train"])
        self.validation: list[Case] = list(self.run.plan.inputs["validation"])
        self.finder = MistakeFinder(self.calls, train)
        self.referee = Referee(self.calls, self.log, self.validation)
        self._longest_rule = max([LONGEST_RULE, *map(len, self.run.plan.prompts["judge"].rules)])
        self._sources = spoilable(train)
        self._read: list[Case] = []  # negatives whose flaws an editor has been told
        self._tried = {self.run.plan.prompts[use].hash for use in ("judge", "generator")}

    def asker(self, judge: PromptVersion) -> Asker:
        return Asker(self.run, judge, f"round {self.log.round}")

    def can_attack(self, bundle: Bundle) -> bool:
        """A small budget goes to the gold rows, unless nothing else can suggest an edit."""
        needed = NEGATIVE_CALLS * (2 * SPOILED_ROWS + FIRST_PROBES) + 2
        if "reflector" not in self.spec.ablate:
            needed += len(self.validation)
        return bool(self._sources) and "generator" not in self.spec.ablate and self.referee.spare_room(bundle) >= needed

    async def spoil(self, judge: PromptVersion, generator: PromptVersion, proposal: Proposal | None) -> list[Negative]:
        """A proposed version of the generator spoils the same rows as its parent, so that the two can be compared."""
        done = self.log.round - 1
        rival = proposal.candidate if proposal else generator
        orders = []
        for turn in range(done * SPOILED_ROWS, (done + 1) * SPOILED_ROWS):
            source = in_turn(self._sources, turn)
            orders.append((generator, source, in_turn(generator.rules, 2 * turn)))
            orders.append((rival, source, (proposal and proposal.edit.new) or in_turn(rival.rules, 2 * turn + 1)))
        turns = [FIRST_PROBES + done - 1] if done else range(FIRST_PROBES)
        probes = (degenerate(in_turn(self._sources, -1 - turn), in_turn(list(DEGENERATE), turn)) for turn in turns)
        return [*await generate(self.calls, judge, orders, f"round {self.log.round}"), *filter(None, probes)]

    async def coach(self, judge: PromptVersion, generator: PromptVersion, last: Sequence[Negative]) -> Proposal | None:
        written = [negative for negative in last if negative.author]
        if all(negative.fooled for negative in written):
            return None
        self._read += [negative.case for negative in written]
        return await self._propose("coach", judge, generator, None, generator=generator, negatives=written)

    async def settle_generator(self, proposal: Proposal, negatives: Sequence[Negative]) -> PromptVersion:
        """Few rows cannot show much, so the new version stays if it does no worse. The judge's bar is higher."""
        candidate = proposal.candidate
        own, parents = (
            [each for each in negatives if each.author == side.hash] for side in (candidate, proposal.parent)
        )
        wins, losses = (sum(bool(negative.fooled) for negative in side) for side in (own, parents))
        flawed = any(negative.checked for negative in own)
        accepted = "referee" in self.spec.ablate or (wins >= losses and flawed)
        tally = f"it fools the detector on {wins} of {SPOILED_ROWS} rows, and its parent on {losses}"
        reason = tally if flawed else "the checker confirmed none of its flaws"
        origin = {"reason": reason, "edit": asdict(proposal.edit)}
        stored = await self.log.keep(candidate, proposal.parent, accepted, origin)
        return stored if accepted else proposal.parent

    def lessons_from(self, judge: PromptVersion, negatives: Sequence[Negative]) -> list[Lesson]:
        """A miss hands over the generator's own explanation."""
        misses = list({each.flaw: each for each in negatives if each.fooled}.values())[:MOST_MISSES]
        self._read += [negative.case for negative in misses]
        verdicts = self.calls.known(judge, (negative.case for negative in misses))
        return [
            Lesson(f"The judge passed a flawed response. {negative.flaw}", (Mistake(negative.case, verdict),), negative)
            for negative, verdict in zip(misses, verdicts, strict=True)
            if verdict
        ]

    async def edit(self, judge: PromptVersion, lesson: Lesson) -> Proposal | None:
        if not await self.calls.missed("detector", judge, lesson.cases):  # an earlier edit has seen to it
            return None
        rejections = self.referee.rejections[-REJECTIONS_SHOWN:]
        return await self._propose("editor", judge, judge, lesson, diagnosis=lesson.diagnosis, rejections=rejections)

    async def measure(self, judge: PromptVersion) -> dict[str, Any]:
        return figures_of(self.validation, await self.calls.verdicts("validation", judge, self.validation))

    async def _propose(
        self, role: str, judge: PromptVersion, edited: PromptVersion, lesson: Lesson | None, **values: Any
    ) -> Proposal | None:
        question = (self.asker(judge), {**values, "max_length": self._longest_rule})
        (answer,) = await self.calls.ask(role, edit_shape(edited, self.spec.max_rules), [question])
        try:
            sources = [*self.finder.shown.values(), *self._read]
            proposal = Proposal(edited, read_edit(answer, edited, self._longest_rule, sources), lesson)
            if proposal.candidate.hash in self._tried:
                raise Refused("That list of rules was tried before.")
        except Refused as refusal:
            self.log.refuse(str(refusal))
            return None
        self._tried.add(proposal.candidate.hash)
        return proposal
