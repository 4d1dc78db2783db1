"""Settings for a job that runs in CI."""

from pathlib import Path

from mootcourt.specs.base import Spec, option


class GateOptions(Spec):
    fail_under: float | None = option(
        None,
        "Exit with status 3 if the pass rate is under this, such as 0.9.",
        metavar="SHARE",
        steers=False,
        ge=0,
        le=1,
    )
    markdown: Path | None = option(
        None, "Also write the result as Markdown, for a pull request.", metavar="FILE", steers=False, exclude=True
    )
