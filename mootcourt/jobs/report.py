"""What a job hands back."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypedDict

from typing_extensions import TypeVar

from mootcourt.data.table import Row, Table
from mootcourt.data.write import Destination, to_frame, write_rows

if TYPE_CHECKING:
    from pandas import DataFrame


COMMONEST_ERRORS = 3

SummaryT = TypeVar("SummaryT", bound=Mapping[str, object], default=Mapping[str, object], covariant=True)


class Failures(TypedDict):
    failed: int
    errors: dict[str, int]


def failures(errors: Counter[str]) -> Failures:
    """A summary's `failed` and `errors`. Equal counts go by their text, so that the order of arrival cannot show."""
    commonest = sorted(errors.items(), key=lambda error: (-error[1], error[0]))[:COMMONEST_ERRORS]
    return {"failed": errors.total(), "errors": dict(commonest)}


@dataclass(frozen=True)
class Report(Generic[SummaryT]):
    """`summary` is what `--json` prints, and a type checker knows its keys. `report[KEY]` reads it unchecked.

    The rows are made on demand, so a large job never holds them all.
    """

    summary: SummaryT
    columns: Sequence[str] = ()
    rows: Callable[[], Iterable[Row]] = tuple
    like: Table | None = None  # the input, where the rows repeat its columns

    def __getitem__(self, name: str) -> Any:
        return self.summary[name]

    def __repr__(self) -> str:
        return f"Report({self.summary!r})"

    def frame(self) -> "DataFrame":
        frame = to_frame(self.columns, self.rows(), like=self.like)
        frame.attrs.update(self.summary)
        return frame

    def write(self, out: Destination) -> None:
        write_rows(out, self.columns, self.rows(), like=self.like)
