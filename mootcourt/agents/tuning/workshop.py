"""The work of each agent in the loop, on one run's rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mootcourt.agents.role import Sitting
from mootcourt.agents.tuning.docket import Docket
from mootcourt.agents.tuning.edits import Edit, Refused, edit_shape, read_edit
from mootcourt.agents.tuning.ledger import Ledger, figures_of
from mootcourt.agents.tuning.lessons import Casebook, Lesson, Mistake
from mootcourt.agents.tuning.negatives import DEGENERATE, Negative, attack, check, degenerate, generate, spoilable
from mootcourt.agents.tuning.race import Race
from mootcourt.records import BAD, Case, PromptVersion

SPOILED_ROWS = 2  # in a round; each is spoiled twice
FIRST_PROBES = 3  # degenerate responses in the first round; later rounds have one
TWINS = 3  # fresh negatives that put an edit against a generated flaw to the test
MOST_MISSES = 2  # the generator's successes that get an edit in one round
GUARDS = 6
REJECTIONS_SHOWN = 8
NEGATIVE_CALLS = 3  # written, checked and judged


@dataclass(frozen=True, slots=True)
class Proposal:
    parent: PromptVersion
    edit: Edit
    lesson: Lesson | None = None

    @property
    def candidate(self) -> PromptVersion:
        return self.edit.applied_to(self.parent)


@dataclass
class Workshop:
    docket: Docket

    def __post_init__(self) -> None:
        self.run, self.spec, self.ledger = self.docket.run, self.docket.run.spec, Ledger(self.docket)
        train: list[Case] = list(self.run.plan.inputs["train"])
        self.validation: list[Case] = list(self.run.plan.inputs["validation"])
        self.casebook = Casebook(self.docket, train)
        self._sources, self._held_sources = spoilable(train), spoilable(self.validation)
        self._read: list[Case] = []  # negatives whose flaws an editor has been told
        self._tried = {self.run.plan.prompts[use].hash for use in ("judge", "generator")}
        self._rejections: list[tuple[Edit, str]] = []
        self._twins_made = 0
        # Where no gold row is bad, only the bank stands in the way of a judge that passes everything.
        lacks_bad = not any(case.label == BAD or case.is_pair for case in self.validation)
        self._guards = max(GUARDS, len(self.validation) // 2) if lacks_bad else GUARDS

    def sitting(self, judge: PromptVersion) -> Sitting:
        return Sitting(self.run, judge, f"round {self.ledger.round}")

    def spare_room(self, lesson: Lesson | None = None) -> float:
        """The verdicts that the budget allows beyond those of one edit and its trial."""
        mistakes = len(lesson.mistakes) if lesson else 2
        twins = TWINS * (NEGATIVE_CALLS + 1) if lesson and lesson.negative else 0
        guards = min(self._guards, len(self.ledger.bank))
        return self.docket.room() - (1 + 2 * mistakes + twins + len(self.validation) + 2 * guards)

    def can_attack(self) -> bool:
        """A small budget goes to the gold rows, unless nothing else can suggest an edit."""
        needed = NEGATIVE_CALLS * (2 * SPOILED_ROWS + FIRST_PROBES) + 2
        if "reflector" not in self.spec.ablate:
            needed += len(self.validation)
        return bool(self._sources) and "generator" not in self.spec.ablate and self.spare_room() >= needed

    async def spoil(self, judge: PromptVersion, generator: PromptVersion, proposal: Proposal | None) -> list[Negative]:
        """A proposed version of the generator spoils the same rows as its parent, so that the two can be compared."""
        done = self.ledger.round - 1
        rival = proposal.candidate if proposal else generator
        orders = []
        for turn in range(done * SPOILED_ROWS, (done + 1) * SPOILED_ROWS):
            source = _in_turn(self._sources, turn)
            orders.append((generator, source, _in_turn(generator.rules, 2 * turn)))
            orders.append((rival, source, (proposal and proposal.edit.new) or _in_turn(rival.rules, 2 * turn + 1)))
        turns = [FIRST_PROBES + done - 1] if done else range(FIRST_PROBES)
        probes = (degenerate(_in_turn(self._sources, -1 - turn), _in_turn(list(DEGENERATE), turn)) for turn in turns)
        return [*await generate(self.docket, judge, orders, f"round {self.ledger.round}"), *filter(None, probes)]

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
        stored = await self.ledger.keep(candidate, proposal.parent, accepted, origin)
        return stored if accepted else proposal.parent

    def lessons_from(self, judge: PromptVersion, negatives: Sequence[Negative]) -> list[Lesson]:
        """A miss hands over the generator's own explanation."""
        misses = list({each.flaw: each for each in negatives if each.fooled}.values())[:MOST_MISSES]
        self._read += [negative.case for negative in misses]
        verdicts = self.docket.known(judge, (negative.case for negative in misses))
        return [
            Lesson(f"The judge passed a flawed response. {negative.flaw}", (Mistake(negative.case, verdict),), negative)
            for negative, verdict in zip(misses, verdicts, strict=True)
            if verdict
        ]

    async def edit(self, judge: PromptVersion, lesson: Lesson) -> Proposal | None:
        if not await self._unfixed(judge, lesson):  # an edit earlier in the round has seen to it
            return None
        rejections = self._rejections[-REJECTIONS_SHOWN:]
        return await self._propose("editor", judge, judge, lesson, diagnosis=lesson.diagnosis, rejections=rejections)

    async def try_out(self, proposal: Proposal, generator: PromptVersion) -> PromptVersion:
        """Store the candidate with its evidence, and return the version that stands."""
        parent, candidate, lesson = proposal.parent, proposal.candidate, proposal.lesson
        assert lesson
        origin: dict[str, Any] = {"edit": asdict(proposal.edit), **lesson.origin(), "generator": generator.ref}
        if "referee" in self.spec.ablate:
            objection, reason = None, "accepted unmeasured"
        elif len(await self._unfixed(candidate, lesson)) >= len(await self._unfixed(parent, lesson)):
            objection = reason = "it does not fix the mistakes that it was written for"
        else:
            fresh = await self._twins(parent, generator, lesson.negative) if lesson.negative else []
            race = Race(self.docket, parent, candidate, self.validation, fresh, self._guard_rows(fresh))
            objection = await race.objection()
            origin["evidence"] = race.evidence.summary()
            reason = objection or "it beats its parent"
        if objection:
            self._rejections.append((proposal.edit, objection))
        if not objection or all(self.docket.known(candidate, self.validation)):
            origin["accuracy"] = (await self.measure(candidate)).get("accuracy")
        stored = await self.ledger.keep(candidate, parent, not objection, {**origin, "reason": reason})
        await self.ledger.save_verdicts("validation", stored, self.validation)
        return parent if objection else stored

    async def measure(self, judge: PromptVersion) -> dict[str, Any]:
        return figures_of(self.validation, await self.docket.hear("validation", judge, self.validation))

    async def _propose(
        self, role: str, judge: PromptVersion, edited: PromptVersion, lesson: Lesson | None, **values: Any
    ) -> Proposal | None:
        question = (self.sitting(judge), {**values, "max_length": self.spec.max_rule_length})
        (answer,) = await self.docket.ask(role, edit_shape(edited, self.spec.max_rules), [question])
        try:
            sources = [*self.casebook.shown.values(), *self._read]
            proposal = Proposal(edited, read_edit(answer, edited, self.spec.max_rule_length, sources), lesson)
            if proposal.candidate.hash in self._tried:
                raise Refused("That list of rules was tried before.")
        except Refused as refusal:
            self.ledger.refuse(str(refusal))
            return None
        self._tried.add(proposal.candidate.hash)
        return proposal

    async def _unfixed(self, judge: PromptVersion, lesson: Lesson) -> list[Case]:
        cases = [mistake.case for mistake in lesson.mistakes]
        verdicts = await self.docket.hear("detector", judge, cases)
        return [case for case, verdict in zip(cases, verdicts, strict=True) if verdict.decision != case.label]

    async def _twins(self, judge: PromptVersion, generator: PromptVersion, negative: Negative) -> list[Case]:
        """The same flaw in validation rows. The gold rows may have no example of it, and the editor sees none."""
        turns = range(self._twins_made, self._twins_made + min(TWINS, len(self._held_sources)))
        sources, self._twins_made = [_in_turn(self._held_sources, turn) for turn in turns], turns.stop
        if negative.author:
            orders = [(generator, source, f"Give it this kind of flaw: {negative.flaw}") for source in sources]
            twins = await generate(self.docket, judge, orders, f"twins {turns.start}")
        else:
            twins = list(filter(None, (degenerate(source, negative.kind) for source in sources)))
        twins = await attack(self.docket, judge, await check(self.docket, judge, twins))
        self.ledger.deposit(twins)
        return [twin.case for twin in twins if twin.checked]

    def _guard_rows(self, fresh: Sequence[Case]) -> list[Case]:
        """The bank's newest rows, with those that have fooled a judge first."""
        hardest = sorted(self.ledger.bank, key=lambda negative: bool(negative.fooled))[::-1]
        return [negative.case for negative in hardest if negative.case not in fresh][: self._guards]


def _in_turn(items: Sequence[Any], turn: int) -> Any:
    return items[turn % len(items)]
