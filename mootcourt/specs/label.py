"""Settings of `moot label`."""

from typing import Self

from pydantic import model_validator

from mootcourt.specs.base import Source, file_option, option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.cluster import ClusterSpec
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import JudgeSpec, Method


class LabelSpec(JudgeSpec, ColumnSpec, BatchSpec, ClusterSpec):
    out: Source = file_option("Where to write the rows and their verdicts; the extension picks the format.")
    method: Method = option("debate", "How a verdict is reached.")
    unsure: Source = file_option("With --method cascade: where to write the rows that need a person's label.")
    dry_run: bool = option(False, "Show the prompts and estimate the calls, without making any.", steers=False)

    @model_validator(mode="after")
    def _unsure_needs_a_cascade(self) -> Self:
        if self.unsure is not None and self.method != "cascade":
            raise ValueError("--unsure needs --method cascade, which learns from gold rows what it can be sure of")
        return self
