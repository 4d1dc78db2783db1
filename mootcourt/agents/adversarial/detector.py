"""The detector is the judge itself. No version is asked about a row twice."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mootcourt.agents.adversarial.grading import Grading, Judged
from mootcourt.agents.adversarial.waves import Waves
from mootcourt.records import Case, Judge, PromptVersion, Verdict, content_hash
from mootcourt.storage.optimization import Attack

MOST_FAILED = 0.2  # of a version's rows in one wave; what is left after more would be no fair sample

Work = tuple[PromptVersion, Sequence[Case]]
_Key = tuple[str, str]


class Detector:
    def __init__(self, waves: Waves, judge_with: Callable[[PromptVersion, str], Judge], waits: int) -> None:
        """`judge_with` takes a version and a draw. `waits` is the round trips of one verdict."""
        self._waves, self._judge_with, self._waits = waves, judge_with, waits
        self._verdicts: dict[_Key, Verdict] = {}
        self._cost = 0.0
        self._some_always_fail = False  # as a too long or filtered row does, which must not block the run for ever

    @property
    def mean_cost(self) -> float | None:
        return self._cost / len(self._verdicts) if self._cost else None

    def verdict(self, version: PromptVersion, case: Case) -> Verdict | None:
        """None if it has not been asked."""
        return self._verdicts.get((version.hash, content_hash(case)))

    def answered(self, version: PromptVersion, cases: Iterable[Case]) -> list[Judged]:
        asked = ((case, self.verdict(version, case)) for case in cases)
        return [(case, verdict) for case, verdict in asked if verdict and verdict.decision]

    async def judge(self, stage: str, *work: Work) -> None:
        """Judge, in one wave, whatever has not been judged."""
        rows = {(version.hash, content_hash(case)): (version, case) for version, cases in work for case in cases}
        rows = {key: row for key, row in rows.items() if key not in self._verdicts}
        if not rows:
            return
        found = await self._ask(stage, rows, "")
        while shortfall := _shortfall(stage, rows, found, strict=not self._some_always_fail):
            again = await self._waves.stop(shortfall)
            found |= await self._ask(stage, {key: row for key, row in rows.items() if found[key].error}, again)
            self._some_always_fail |= any(verdict.error for verdict in found.values())
        self._verdicts |= found
        answers = [answer for verdict in found.values() for answer in verdict.answers]
        self._waves.count(answers, self._waits)
        self._cost += sum(answer.cost or 0 for answer in answers)

    def outcome(self, grading: Grading, version: PromptVersion, attack: Attack) -> Attack:
        """The attack, with how the version fared against it."""
        verdict = self.verdict(version, attack.case) if attack.confirmed else None
        if verdict is None or verdict.error:
            return attack
        given = grading.question(attack.criterion).given(verdict)
        return replace(attack, fooled=grading.is_mistake(attack.case, verdict), decision=given, reason=verdict.reason)

    async def _ask(self, stage: str, rows: dict[_Key, tuple[PromptVersion, Case]], draw: str) -> dict[_Key, Verdict]:
        versions = {hashed: version for (hashed, _), (version, _) in rows.items()}
        judges = {hashed: self._judge_with(version, draw) for hashed, version in versions.items()}
        verdicts = await self._waves.together(stage, list(rows), lambda key: judges[key[0]](rows[key][1]))
        return dict(zip(rows, verdicts, strict=True))


def _shortfall(
    stage: str, rows: dict[_Key, tuple[PromptVersion, Case]], found: dict[_Key, Verdict], *, strict: bool
) -> str | None:
    """A row that is left out can change the conclusion, so at first even one stops the run."""
    for hashed in dict.fromkeys(hashed for hashed, _ in rows):
        keys = [key for key in rows if key[0] == hashed]
        errors = [error for key in keys if (error := found[key].error)]
        few = len(errors) <= max(1, MOST_FAILED * len(keys))
        if errors and (strict or not few):
            version = rows[keys[0]][0]
            who = version.ref if version.number else "A draft"
            later = "\nRows that fail again will be left out." if few else ""
            return f"{who} failed on {len(errors):,} of {len(keys):,} rows ({stage}). {errors[0]}{later}"
    return None
