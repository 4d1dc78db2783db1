"""What a job hands back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mootcourt.data.table import Table
from mootcourt.data.write import check_output, to_frame, write_rows
from mootcourt.jobs.judging.older_output import refuse_to_lose_additions
from mootcourt.specs.base import Source, Spec
from mootcourt.storage.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame


COMMONEST_ERRORS = 3


def failures(errors: Counter[str]) -> dict[str, Any]:
    """A summary's `failed` and `errors`. Equal counts go by their text, so that the order of arrival cannot show."""
    commonest = sorted(errors.items(), key=lambda error: (-error[1], error[0]))[:COMMONEST_ERRORS]
    return {"failed": errors.total(), "errors": dict(commonest)}


@dataclass(frozen=True)
class Report:
    """`summary` is what `--json` prints. The rows are made on demand, so a large job never holds them all."""

    summary: dict[str, Any]
    columns: Sequence[str] = ()
    rows: Callable[[], Iterable[dict[str, Any]]] = tuple
    like: Table | None = None  # the input, where the rows repeat its columns

    def __getitem__(self, name: str) -> Any:
        return self.summary[name]

    def __repr__(self) -> str:
        return f"Report({self.summary!r})"

    def frame(self) -> "DataFrame":
        frame = to_frame(self.columns, self.rows(), like=self.like)
        frame.attrs.update(self.summary)
        return frame

    def write(self, out: Any) -> None:
        write_rows(out, self.columns, self.rows(), like=self.like)


def check_outputs(store: Store, spec: Spec, data: Source, like: Table | None = None) -> None:
    """No output may replace the database, a file that the job reads, another output, or what a person added to one."""
    protected = [store.path, data, *spec.files(written=False)]
    for out in spec.files(written=True):
        check_output(out, *protected, like=like)
        if like is not None:
            refuse_to_lose_additions(out, like)
        protected.append(out)
