"""What a job hands back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mootcourt.data.table import Table
from mootcourt.data.write import to_frame, write_rows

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
