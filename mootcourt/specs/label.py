"""Settings of `moot label`."""

from typing import Self

from pydantic import model_validator

from mootcourt.specs.base import Output, option, output_option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.cluster import ClusterSpec
from mootcourt.specs.columns import ColumnSpec, ReviewOptions
from mootcourt.specs.gate import GateOptions
from mootcourt.specs.judging import METHOD_HELP, CascadeSpec, DryRunOption, Method


class LabelSpec(GateOptions, DryRunOption, ReviewOptions, CascadeSpec, ColumnSpec, BatchSpec, ClusterSpec):
    out: Output = output_option("The file for the rows and their verdicts; its extension picks the format. [required]")
    method: Method = option("auto", METHOD_HELP)
    agreement: float | None = option(
        None,
        "Save calls on a large file. A small model learns from the judge and answers the easy rows, while at least "
        "this share of all verdicts, such as 0.95, still matches the judge's.",
        metavar="SHARE",
        gt=0.5,
        lt=1,
    )
    reviews: bool = option(
        False,
        "Add each row's final label: the reviewers' if it has one, or its gold label, or its verdict.",
        steers=False,
    )
    unsure: Output = output_option("Also write the failed and unsure rows here, for a person to label.")

    @model_validator(mode="after")
    def _suit_a_student(self) -> Self:
        if self.agreement is not None and (self.batch or self.ray):
            raise ValueError("--agreement asks the judge in many small rounds, so it cannot go with --batch or --ray")
        if self.agreement is not None and self.fail_under is not None:
            raise ValueError("--agreement lets some verdicts differ from the judge's, which could tip --fail-under")
        return self
