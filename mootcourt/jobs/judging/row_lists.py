"""Storing the rows behind a figure, so that the viewer can open them."""

from collections.abc import Iterable
from itertools import count

from mootcourt.readouts.row_lists import ROW_LIST
from mootcourt.runtime.run import Run


class RowLists:
    """Make one for a run."""

    def __init__(self, run: Run) -> None:
        self._run, self._steps = run, count()

    def keep(self, part: str, name: str, positions: Iterable[int]) -> None:
        body = {"name": name, "part": part, "positions": sorted(map(int, positions))}
        self._run.record(ROW_LIST, next(self._steps), body)
