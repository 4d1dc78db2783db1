"""What `label`, `eval` and `compare` share as steps of a CI job: the gate on a pass rate, and the Markdown summary."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from mootcourt.data.write import check_destination, replacing
from mootcourt.errors import InputError, MootError
from mootcourt.readouts.markdown import HEADING, failure_markdown, markdown
from mootcourt.readouts.parts import Readout
from mootcourt.records import Case, Verdict
from mootcourt.scales import Scale
from mootcourt.specs.base import Source
from mootcourt.specs.gate import GateOptions
from mootcourt.stats.figures import Check
from mootcourt.stats.gate import check_share
from mootcourt.stats.intervals import cluster_of
from mootcourt.storage.store import Store


class PassRate:
    """A row that is never added counts as one without a verdict."""

    def __init__(self, scale: Scale, rows: int, judged: Iterable[tuple[Case, Verdict]] = ()) -> None:
        self._scale, self.outcomes, self._clusters = scale, np.full(rows, np.nan), np.zeros(rows, np.int64)
        for position, (case, verdict) in enumerate(judged):
            self.add(position, case, verdict)

    def add(self, position: int, case: Case, verdict: Verdict) -> None:
        if (passed := self._scale.passes(verdict.decision)) is not None:
            self.outcomes[position], self._clusters[position] = passed, cluster_of(case)

    def check(self, least: float, name: str = "The pass rate", missing: int = 0) -> Check:
        """`missing` counts rows that should have been there."""
        outcomes = np.pad(self.outcomes, (0, missing), constant_values=np.nan)
        return check_share(name, outcomes, np.pad(self._clusters, (0, missing)), least)


def require_passes(scale: Scale, option: str) -> None:
    if scale.gates:
        return
    if scale.ends:
        raise InputError(f"{option} tests a pass rate, and these rows are pairs, which neither pass nor fail.")
    raise InputError(
        f"{option} tests a pass rate, and this judge does not say what passes. "
        'Give a criterion passes = ["..."] or a pass_mark.'
    )


def check_markdown(store: Store, spec: GateOptions, *data: Source) -> None:
    if spec.markdown is not None:
        others = [
            file for written in (False, True) for file in spec.files(written=written) if file is not spec.markdown
        ]
        check_destination(spec.markdown, store.path, *data, *others)


def write_markdown(spec: GateOptions, command: str, readout: Readout) -> None:
    if spec.markdown is not None:
        with replacing(spec.markdown) as file:
            file.write(markdown(command, readout).encode(errors="replace"))


def write_failure(out: Path, command: str, error: MootError) -> None:
    """So that a later CI step cannot post an earlier run's summary as this one's.

    The error may be that `out` is one of the job's inputs, so only a summary or an empty file is replaced.
    """
    with suppress(MootError, OSError):  # the first error is the one to report
        check_destination(out)
        if out.exists():
            with out.open("rb") as earlier:
                if earlier.read(len(HEADING)) not in (b"", HEADING.encode()):
                    return
        with replacing(out) as file:
            file.write(failure_markdown(command, error.exit_status, str(error)).encode(errors="replace"))
