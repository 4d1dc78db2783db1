"""Settings of `moot eval`, `moot methods`, `moot compare` and `moot audit`."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from mootcourt.specs.base import Source, Spec, file_option, option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import JudgeSpec, Method

UncalibratedMethod = Literal["debate", "single", "vote", "jury"]


class ReviewOptions(Spec):
    reviews: bool = option(False, "Use the labels given in `moot ui` in place of the file's.")


class WithoutCascade(JudgeSpec):
    method: UncalibratedMethod = option("single", "How a verdict is reached.")
    first_model: ClassVar[None] = None  # type: ignore[misc]
    first_judge: ClassVar[None] = None  # type: ignore[misc]
    max_error: ClassVar[float] = 0  # type: ignore[misc]


class EvaluateSpec(ReviewOptions, JudgeSpec, ColumnSpec, BatchSpec):
    predictions: str | None = option(
        None, "Score this column of verdicts or numbers, and call no model.", metavar="COLUMN"
    )
    scores: str | None = option(None, "The predictions' probabilities of good, or of A.", metavar="COLUMN")
    threshold: float | None = option(
        None, "For predictions that are numbers: the lowest that passes.", metavar="X", allow_inf_nan=False
    )
    by: list[str] = option([], "Also score each value of this column; several are crossed.", metavar="COLUMN")
    labeller: list[str] = option([], "One labeller's column; give it once for each.", metavar="COLUMN")
    cluster: list[str] = option([], "Rows that share this column count as one prompt's.", metavar="COLUMN")
    trained_on: Source = file_option("Rows that the judge was trained on elsewhere, to check for leaks.")
    out: Source = file_option("Write the labelled rows with their verdicts, leaks and doubts.")

    @model_validator(mode="after")
    def _describe_predictions(self) -> Self:
        if self.predictions is None and (self.scores is not None or self.threshold is not None):
            raise ValueError("--scores and --threshold go with --predictions COLUMN")
        return self


class MethodsSpec(ReviewOptions, JudgeSpec, ColumnSpec):
    method: Method = option("single", "The method that the others are tested against.")
    skip: list[Literal["vote", "jury", "debate", "ablations", "cascade"]] = option([], "Leave these out.")


class CompareSpec(ReviewOptions, WithoutCascade, ColumnSpec):
    data: Source = file_option("Rows for two judges to judge; FIRST and SECOND then name the judges.")
    predictions: str | None = option(
        None, "The column of two files that holds their verdicts, if not moot_verdict.", metavar="COLUMN"
    )
    gold: Source = file_option("Labels for a random sample of the rows, besides any that they have.")


class AuditSpec(WithoutCascade, ColumnSpec):
    sample: int = option(100, "Probe the judge on N rows, drawn at random.", metavar="N", ge=1)
    repeats: int = option(3, "Samples of each verdict, to measure stability.", metavar="N", ge=2, le=20)
