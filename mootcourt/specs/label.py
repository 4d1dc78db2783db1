"""Settings of `moot label`."""

from mootcourt.specs.base import Source, file_option, option
from mootcourt.specs.batch import BatchSpec
from mootcourt.specs.cluster import ClusterSpec
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.judging import JudgeSpec, Method


class LabelSpec(JudgeSpec, ColumnSpec, BatchSpec, ClusterSpec):
    out: Source = file_option("Where to write the rows and their verdicts; the extension picks the format.")
    method: Method = option("debate", "How a verdict is reached.")
    dry_run: bool = option(False, "Show the prompts and estimate the calls, without making any.", steers=False)
