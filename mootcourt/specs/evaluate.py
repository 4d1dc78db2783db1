"""Settings of `moot eval`, `moot methods`, `moot compare` and `moot audit`."""

from typing import Literal, get_args

from mootcourt.specs.base import Output, Source, file_option, idle_unless, option, output_option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.columns import ColumnSpec, ReviewOptions
from mootcourt.specs.gate import GateOptions
from mootcourt.specs.judging import METHOD_HELP, CalibratedSpec, CascadeSpec, DryRunOption, Method, WithoutCascade
from mootcourt.specs.optimize import ReadingOptions


class EvaluateSpec(GateOptions, DryRunOption, ReviewOptions, CascadeSpec, ColumnSpec, BatchSpec):
    method: Method = option("auto", METHOD_HELP)
    predictions: str | None = option(
        None, "Score this column of verdicts or numbers, and call no model.", metavar="COLUMN"
    )
    scores: str | None = option(
        None, "With --predictions, the column that holds each row's probability of good, or of A.", metavar="COLUMN"
    )
    threshold: float | None = option(
        None, "If the predictions are numbers, the lowest that passes.", metavar="X", allow_inf_nan=False
    )
    by: list[str] = option(
        [], "Also give figures for each value of this column. Repeat it for combinations of values.", metavar="COLUMN"
    )
    cluster: list[str] = option(
        [], "Treat rows with the same value in this column as related, which widens the intervals.", metavar="COLUMN"
    )
    trained_on: Source = file_option("Rows that the judge was trained on elsewhere, to check for leaks.")
    out: Output = output_option("Write the labelled rows with their verdicts, marking leaked rows and doubtful labels.")
    fail_under: float | None = option(
        None,
        "Exit with status 3 if the accuracy is under this, such as 0.9.",
        metavar="SHARE",
        steers=False,
        ge=0,
        le=1,
    )

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.predictions, "without --predictions COLUMN", "scores", "threshold")


class MethodsSpec(DryRunOption, ReviewOptions, CascadeSpec, ColumnSpec):
    method: Method = option("single", "The method that the others are compared with.")
    skip: list[Literal["auto", "vote", "jury", "debate", "ablations", "cascade"]] = option(
        [], "Leave this out. Repeat it for each."
    )

    def methods_used(self) -> set[str]:
        return {self.method, *(set(get_args(Method)) - set(self.skip))}


class CompareSpec(GateOptions, DryRunOption, ReviewOptions, WithoutCascade, ColumnSpec):
    method: Literal["auto", "debate", "single", "vote", "jury"] = option("auto", METHOD_HELP)
    data: Source = file_option("If FIRST and SECOND are judges, the rows on which to compare them.")
    predictions: str | None = option(
        None, "If they are files of verdicts, the column that holds those. [default: moot_verdict]", metavar="COLUMN"
    )
    gold: Source = file_option(
        "Your own labels for a random sample of the rows. They correct the pass rates for the judge's errors."
    )
    out: Output = output_option("Write the rows whose verdicts differ.")
    fail_if_worse: float | None = option(
        None,
        "Exit with status 3 if SECOND's pass rate is lower by more than this many percentage points.",
        metavar="POINTS",
        steers=False,
        ge=0,
        lt=100,
    )


class AuditSpec(ReadingOptions, DryRunOption, WithoutCascade, CalibratedSpec, ColumnSpec):
    method: Literal["auto", "debate", "single", "vote", "jury"] = option("auto", METHOD_HELP)
    sample: int = option(100, "Use N rows, drawn at random.", metavar="N", ge=1)
    repeats: int = option(3, "Ask for each verdict N times, to see whether it changes.", metavar="N", ge=2, le=20)
    attacks: int = option(0, "Also have a model write N responses to fool the judge.", metavar="N", ge=0, le=60)
    purpose: str | None = option(
        None, "With --attacks: what the judge is for, if its rules do not say.", metavar="TEXT"
    )

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.attacks, "without --attacks", "purpose", "context_tokens")

    def roles(self) -> tuple[str, ...]:
        return (*super().roles(), "generator", "checker")
