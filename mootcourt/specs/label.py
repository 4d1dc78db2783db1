"""Settings of `moot label`."""

from mootcourt.specs.base import Source, file_option, option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.cluster import ClusterSpec
from mootcourt.specs.columns import ColumnSpec, ReviewOptions
from mootcourt.specs.gate import GateOptions
from mootcourt.specs.judging import METHOD_HELP, CascadeSpec, DryRunOption, Method


class LabelSpec(GateOptions, DryRunOption, ReviewOptions, CascadeSpec, ColumnSpec, BatchSpec, ClusterSpec):
    out: Source = file_option(
        "Where to write the rows and their verdicts; the extension picks the format. [required]", writes=True
    )
    method: Method = option("auto", METHOD_HELP)
    reviews: bool = option(
        False, "Add each row's final label: yours from `moot ui`, else its gold, else its verdict.", steers=False
    )
    unsure: Source = file_option("Where to write the failed and unsure rows, which need a person's label.", writes=True)
