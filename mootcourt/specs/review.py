"""Settings of a file that is opened for review."""

from mootcourt.specs.base import option
from mootcourt.specs.columns import ColumnSpec


class ReviewSpec(ColumnSpec):
    judge: object = option(
        None,
        "The judge whose questions reviewers answer. It is not run. Without one, labels are good or bad.",
        metavar="JUDGE",
        exclude=True,
    )
