"""Settings of a file that is opened for review."""

from mootcourt.specs.base import option
from mootcourt.specs.columns import ColumnSpec


class ReviewSpec(ColumnSpec):
    judge: object = option(
        None,
        "With DATA, label by this judge's classes or scores. The judge is not run. [default: good or bad]",
        metavar="JUDGE",
        exclude=True,
    )
