"""A candidate against its parent on the same rows. The parent's mistakes come first, so most losers cost little."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from random import Random
from statistics import NormalDist

from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.records import Case, PromptVersion, Verdict

CONFIDENCE = 0.65  # that an edit helps. It only steers the search; the sealed test gives the proof
FIRST_BATCH = 10
STRAY_LOSSES = 2  # any change of prompt flips a few close rows, so this many are not taken for a trend
BREAKS_ROWS = "it breaks too many rows that its parent gets right"


@dataclass(slots=True)
class Evidence:
    """A win is a row that only the candidate gets right, and a loss one that only the parent does."""

    rows: int = 0
    wins: int = 0
    losses: int = 0
    lead: float = 0.0  # wins less losses, by weight
    spread: float = 1.0  # the squares of their weights; it starts at one, so that a single win proves little

    def add(self, weight: float) -> None:
        """A loss has a negative weight."""
        self.wins += weight > 0
        self.losses += weight < 0
        self.lead += weight
        self.spread += weight**2

    def confidence(self, further: Sequence[float] = ()) -> float:
        """That the candidate is the better, if there were these `further` wins and losses too."""
        return NormalDist().cdf((self.lead + sum(further)) / sqrt(self.spread + sum(each**2 for each in further)))

    def suffices(self, further: Sequence[float] = ()) -> bool:
        """It must lead both by weight and by count."""
        ahead = self.wins - self.losses + sum(1 if each > 0 else -1 for each in further)
        return ahead > 0 and self.confidence(further) >= CONFIDENCE

    def summary(self) -> dict[str, float]:
        return {"rows": self.rows, "wins": self.wins, "losses": self.losses, "confidence": round(self.confidence(), 4)}


class Race:
    """`gold` and `fresh` rows were never shown to the edit's author. `guards` may have been, so they cannot be won."""

    def __init__(
        self,
        calls: TuningCalls,
        parent: PromptVersion,
        candidate: PromptVersion,
        gold: Sequence[Case],
        fresh: Sequence[Case] = (),
        guards: Sequence[Case] = (),
    ) -> None:
        self.evidence = Evidence()
        self._calls, self._parent, self._candidate = calls, parent, candidate
        self._gold, self._fresh, self._guards = gold, fresh, guards

    async def objection(self) -> str | None:
        """Why the candidate is not accepted, or None if it is."""
        rows = [*zip(self._gold, label_weights(self._gold), strict=True), *((case, 1.0) for case in self._fresh)]
        Random(self._candidate.hash).shuffle(rows)  # or the same few rows would decide every early drop
        before = await self._calls.verdicts("race", self._parent, [case for case, _ in rows])
        decided = [
            (row, verdict.decision == row[0].label)
            for row, verdict in zip(rows, before, strict=True)
            if verdict.decision
        ]
        if not await self._gains_enough([row for row, right in decided if not right]):
            return "it fixes too few of its parent's mistakes"
        if not await self._keeps_its_lead([row for row, right in decided if right]):
            return BREAKS_ROWS
        if objection := await self._harm_to_gold():
            return objection
        missed = await self._missed(self._candidate, self._guards)
        self.evidence.rows += len(self._guards)
        for _ in range(len(missed) - len(await self._missed(self._parent, missed))):
            self.evidence.add(-1)
        return None if self.evidence.suffices() else "it passes negatives that its parent catches"

    async def _gains_enough(self, mistakes: list[tuple[Case, float]]) -> bool:
        for seen, batch in _batches(mistakes):
            left = sorted((weight for _, weight in mistakes[seen:]), reverse=True)
            hoped = round(len(left) * (self.evidence.wins + 1) / (seen + 1))
            if not self.evidence.suffices(left[:hoped]):
                return False
            for weight, right in await self._judge(batch):
                self.evidence.add(weight if right else 0)
        return self.evidence.suffices()

    async def _keeps_its_lead(self, kept: list[tuple[Case, float]]) -> bool:
        for seen, batch in _batches(kept):
            for weight, right in await self._judge(batch):
                self.evidence.add(0 if right else -weight)
            done = seen + len(batch)
            feared = int((len(kept) - done) * max(0, self.evidence.losses - STRAY_LOSSES) / done)
            if not self.evidence.suffices([-1.0] * feared):
                return False
        return True

    async def _harm_to_gold(self) -> str | None:
        """Neither weights nor generated rows may buy a candidate that is worse on the user's own rows."""
        before, after = [
            {verdict.decision for verdict in await self._calls.verdicts("race", prompt, self._gold)} - {None}
            for prompt in (self._parent, self._candidate)
        ]
        if len(after) == 1 and after not in (before, {case.label for case in self._gold}):
            return "it gives every row the same verdict"
        if len(await self._missed(self._candidate, self._gold)) > len(await self._missed(self._parent, self._gold)):
            return "it gets more gold rows wrong than its parent"
        return None

    async def _judge(self, rows: list[tuple[Case, float]]) -> list[tuple[float, bool]]:
        """A failed call wins nothing, and loses a row that the parent got right."""
        verdicts = await self._calls.verdicts("race", self._candidate, [case for case, _ in rows])
        self.evidence.rows += len(rows)
        return [
            (weight, verdict.decision == case.label) for (case, weight), verdict in zip(rows, verdicts, strict=True)
        ]

    async def _missed(self, prompt: PromptVersion, cases: Sequence[Case]) -> list[Case]:
        return await self._calls.missed("race", prompt, cases)


def paired_evidence(gold: Sequence[Case], before: Sequence[Verdict], after: Sequence[Verdict]) -> Evidence:
    evidence = Evidence()
    for case, weight, old, new in zip(gold, label_weights(gold), before, after, strict=True):
        if old.decision:
            evidence.rows += 1
            evidence.add(weight * ((new.decision == case.label) - (old.decision == case.label)))
    return evidence


def label_weights(cases: Sequence[Case]) -> list[float]:
    """Good and bad rows weigh the same in all, so that rejecting everything is worth a half however many are bad."""
    counts = Counter(case.label for case in cases)
    return [1.0 if case.is_pair else len(cases) / (len(counts) * counts[case.label]) for case in cases]


def _batches(rows: list[tuple[Case, float]]) -> Iterator[tuple[int, list[tuple[Case, float]]]]:
    """Each with the number of rows before it. They grow, so that a long race waits for few round trips."""
    seen = 0
    while batch := rows[seen : seen + max(FIRST_BATCH, seen // 2)]:
        yield seen, batch
        seen += len(batch)
