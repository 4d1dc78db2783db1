"""Settings of a run that lasts as long as a program, a service or a trainer does."""

import secrets

from mootcourt.specs.base import option
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.judging import METHOD_HELP, CascadeSpec, Method


class LastingSpec(CascadeSpec, FileSpec):
    keep_calls: int | None = option(
        None,
        "Store only the newest N calls, rows and groups, so that the database stops growing. 0 stores none.",
        metavar="N",
        steers=False,
        ge=0,
    )

    def steering(self) -> dict[str, object]:
        """Its rows come from outside, so two with the same settings are not one job, and neither resumes the other."""
        return {**super().steering(), "instance": secrets.token_hex()}


class VerdictSpec(LastingSpec):
    """Of `court.judge`."""

    method: Method = option("auto", METHOD_HELP)
