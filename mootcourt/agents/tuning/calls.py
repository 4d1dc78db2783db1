"""Every call of an optimisation goes through here, so that no (version, row) is judged twice and the budget holds.

Calls count whether they were paid for or reused. A resumed run and a replay therefore take the same path.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Any

from mootcourt.agents.role import Asker
from mootcourt.records import Answer, Case, Judge, PromptVersion, Shape, Verdict, content_hash
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Run

REPAIR_SHARE = 0.03  # of --max-calls, kept for unreadable replies, whose repairs the journal counts as one call
COST_MARGIN = 1.25  # rules make later verdicts dearer


class TuningCalls:
    def __init__(
        self, run: Run, judge_with: Callable[[PromptVersion], Judge], verdict_calls: int, reserve: int
    ) -> None:
        """`reserve` is the number of verdicts that will be needed after the search."""
        self.run, self.spent, self.errors = run, Spending(), Counter[str]()
        self._judge_with, self._verdict_calls, self._reserve = judge_with, verdict_calls, reserve
        self._verdicts: dict[tuple[str, str], Verdict] = {}
        self._verdicts_cost = self._dearest_call = 0.0

    def known(self, prompt: PromptVersion, cases: Iterable[Case]) -> list[Verdict | None]:
        version = prompt.hash
        return [self._verdicts.get((version, content_hash(case))) for case in cases]

    async def verdicts(self, stage: str, prompt: PromptVersion, cases: Sequence[Case]) -> list[Verdict]:
        version, judge = prompt.hash, self._judge_with(prompt)
        keys = [(version, content_hash(case)) for case in cases]
        unjudged = {key: case for key, case in zip(keys, cases, strict=True) if key not in self._verdicts}

        async def judge_one(_: int, row: tuple[tuple[str, str], Case]) -> None:
            self._verdicts[row[0]] = await judge(row[1])

        if unjudged:
            await self.run.each(stage, list(unjudged.items()), judge_one)
        for key in unjudged:  # in this order, not that of arrival, so that sums come out the same
            for answer in self._verdicts[key].answers:
                self._count(answer)
                self._verdicts_cost += answer.cost or 0
        return [self._verdicts[key] for key in keys]

    async def missed(self, stage: str, prompt: PromptVersion, cases: Sequence[Case]) -> list[Case]:
        """The rows that it gets wrong, or fails on."""
        verdicts = await self.verdicts(stage, prompt, cases)
        return [case for case, verdict in zip(cases, verdicts, strict=True) if verdict.decision != case.label]

    async def ask(self, role: str, shape: Shape, questions: Sequence[tuple[Asker, dict[str, Any]]]) -> list[Answer]:
        """Put several questions to one role at the same time. Each is an asker and the values for its template."""
        answers: dict[int, Answer] = {}

        async def ask_one(position: int, question: tuple[Asker, dict[str, Any]]) -> None:
            answers[position] = await question[0].ask(role, shape, **question[1])

        await self.run.each(role, questions, ask_one)
        for position in sorted(answers):
            self._count(answers[position])
        return [answers[position] for position in sorted(answers)]

    def room(self) -> float:
        """How many more verdicts the search can afford. Another role's call takes no more room than one."""
        spec, room = self.run.spec, inf
        if spec.max_calls is not None:
            room = (spec.max_calls * (1 - REPAIR_SHARE) - self.spent.calls) / self._verdict_calls
        if spec.max_cost is not None and self._verdicts_cost:
            left = spec.max_cost - (self.spent.cost or 0) - 3 * self._dearest_call
            room = min(room, left / (COST_MARGIN * self._verdicts_cost / len(self._verdicts)))
        return room - self._reserve

    def _count(self, answer: Answer) -> None:
        self.spent.add(answer)
        self._dearest_call = max(self._dearest_call, answer.cost or 0)
        if answer.error:
            self.errors[f"{answer.role}: {answer.error}"] += 1
