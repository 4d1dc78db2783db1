"""`--agreement`: the judge answers the rows that teach a student most, and the student answers the rest."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypedDict, cast

from mootcourt.judges.parts import judge_part
from mootcourt.records import Case, Details, Judge, Rows, Verdict, content_hash
from mootcourt.runtime.run import Run
from mootcourt.runtime.summary import StudentSummary
from mootcourt.scales import Scale

if TYPE_CHECKING:
    from mootcourt.models.student.schooling import Schooling

# With its decision, these are the answer that the student learns, and on which it must agree with the judge.
_ANSWERED = ("marks", "rival_marks", "rubric_score", "rival_rubric_score")

Collect = Callable[[int, Case, Verdict], None]


class _Round(TypedDict):
    """As the journal keeps it, so that a replay trains nothing and needs no arithmetic to come out the same."""

    wanted: list[int]  # positions in the file, for the judge
    guesses: list[tuple[int, str, float]]  # in the last round: each other position, its answer and how sure that is
    checked: int  # in the spot check
    wrong: int


async def judge_with_student(
    run: Run, judge: Judge, scale: Scale, agreement: float, collect: Collect
) -> StudentSummary:
    """Judge and save the run's data. Each verdict says who it was `answered_by`."""
    from mootcourt.stats.selective import CONFIDENCE

    rows, seed = run.parts["data"], run.plan.calling.seed
    student = _Student(rows, agreement, seed)
    heard: dict[int, str | None] = {}  # by position, a short name for the judge's answer; None if it failed
    answers: dict[str | None, Verdict] = {}  # by that name
    judged: set[str] = set()  # the identities of those rows

    async def ask_judge(case: Case) -> Verdict:
        return (await judge(case)).noting(answered_by="judge")

    def hear(position: int, case: Case, verdict: Verdict) -> None:
        marks = cast(Details, {name: value for name, value in verdict.details.items() if name in _ANSWERED})
        heard[position] = name = verdict.decision and content_hash([verdict.decision, marks])[:12]
        answers[name] = Verdict(verdict.decision, details=marks)
        judged.add(case.identity())
        collect(position, case, verdict)

    async def next_round() -> _Round:
        about = [rows.dataset, agreement, seed, content_hash(sorted(heard.items()))]
        return await run.remember("student", about, lambda: asyncio.to_thread(student.next_round, heard))

    while (last := await next_round())["wanted"]:
        await judge_part(run, "data", ask_judge, hear, positions=last["wanted"])
    guesses = {position: (name, chance) for position, name, chance in last["guesses"]}
    # A copy of a row that was judged gets the judge's own answer, which is stored and costs nothing.
    copies = await asyncio.to_thread(
        lambda: [at for at, case in enumerate(rows) if at in guesses and case.identity() in judged]
    )
    await judge_part(run, "data", ask_judge, hear, positions=copies)

    async def guess(position: int, case: Case) -> None:
        if position not in heard:
            name, chance = guesses[position]
            verdict = _guessed(answers[name], chance, scale)
            run.save("data", position, case, verdict)
            collect(position, case, verdict)
        await asyncio.sleep(0)  # lets the results be written, and Ctrl-C be heard

    await run.each("student", rows, guess)
    return StudentSummary(
        agreement=agreement,
        confidence=CONFIDENCE,
        rows=len(rows) - len(heard),
        checked=last["checked"],
        wrong=last["wrong"],
    )


def _guessed(answer: Verdict, chance: float, scale: Scale) -> Verdict:
    reason = "Answered by the student, from the judge's verdicts on other rows. The judge did not read this row."
    score = scale.score_from_confidence(answer.decision or "", chance)
    return Verdict(answer.decision, score, reason, details=answer.details).noting(answered_by="student")


class _Student:
    def __init__(self, rows: Rows, agreement: float, seed: int) -> None:
        self._rows, self._agreement, self._seed = rows, agreement, seed

    @cached_property
    def _schooling(self) -> "Schooling[str]":
        from mootcourt.models.student.features import describe
        from mootcourt.models.student.schooling import Schooling

        return Schooling(describe(self._rows), self._agreement, self._seed)

    def next_round(self, heard: Mapping[int, str | None]) -> _Round:
        """In a run that was resumed, it first goes through the earlier rounds again."""
        schooling = self._schooling
        while schooling.wanted and all(position in heard for position in schooling.wanted):
            schooling.hear([heard[position] for position in schooling.wanted])
        return _Round(
            wanted=[position for position in schooling.wanted if position not in heard],
            guesses=[(position, name, round(chance, 3)) for position, (name, chance) in schooling.guesses().items()],
            checked=schooling.check.checked if schooling.check else 0,
            wrong=schooling.check.wrong if schooling.check else 0,
        )
