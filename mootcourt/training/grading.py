"""A policy's responses before and after training, graded by a judge that it was not trained on."""

from collections.abc import Sequence
from statistics import fmean
from typing import cast

from mootcourt.agents.role import Asker
from mootcourt.errors import Stopped
from mootcourt.judges.methods import method_judge
from mootcourt.judges.parts import Judged, judge_all
from mootcourt.readouts.summaries import HeldOut, TrainSummary
from mootcourt.records import Case, Judge
from mootcourt.runtime.plan import MAIN_MODEL
from mootcourt.runtime.run import Run
from mootcourt.scales.binary import BINARY
from mootcourt.specs.judging import JudgeSpec
from mootcourt.specs.train import PolicySpec
from mootcourt.stats.intervals import mean, share
from mootcourt.stats.paired import compare_outcomes


def grading_judge(run: Run[PolicySpec]) -> Judge:
    asker = Asker(run, run.plan.prompts["grader"], model=run.spec.grader_model or MAIN_MODEL)
    return method_judge(asker, JudgeSpec(), None)


class Grading:
    def __init__(self, run: Run[PolicySpec, TrainSummary]) -> None:
        self._run, self._grader = run, run.plan.prompts["grader"]
        self._judge = grading_judge(run)
        self._graded: list[Judged] = []

    async def grade(self, part: str, cases: Sequence[Case]) -> None:
        run = self._run
        await run.add_part(part, cases, self._grader)
        graded = await judge_all(run, part, self._judge)
        if not any(verdict.decision for _, verdict in graded):
            raise Stopped(f"The grader failed on every held-out prompt. {graded[0][1].error}")
        self._graded.append(graded)

    def conclude(self) -> str | None:
        """Put the comparison in the summary, and say what is wrong with it. A prompt needs both verdicts to count."""
        both = [sides for sides in zip(*self._graded, strict=True) if all(verdict.decision for _, verdict in sides)]
        self._run.summary["failed"] = self._run.summary["ungraded"] = len(self._graded[0]) - len(both)
        if len(both) < 2:
            return "Fewer than two held-out prompts were graded, so the result is unmeasured."
        before, after = ([bool(BINARY.passes(sides[at][1].decision)) for sides in both] for at in (0, 1))
        was, now = ([len(sides[at][0].response) for sides in both] for at in (0, 1))
        paired = compare_outcomes(before, after)
        figures = {
            "grader": self._grader.ref,
            "prompts": len(both),
            **share(before).named("before"),
            **share(after).named("after"),
            **paired.difference.named("change"),
            "p_value": paired.p_value,
            "length_before": fmean(was),
            "length_after": fmean(now),
            **mean([new - old for old, new in zip(was, now, strict=True)]).named("length_change"),
        }
        self._run.summary["held_out"] = cast(HeldOut, figures)
        if paired.difference.high < 0:
            return "The held-out pass rate fell. The policy may have learnt to please only the training signal."
        return None if paired.difference.low > 0 else "The held-out pass rate did not rise by more than its interval."
