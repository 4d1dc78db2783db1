"""A run's progress and notices, on standard error or in a notebook."""

import sys
from time import monotonic

from tqdm import tqdm

from mootcourt.runtime.run import Progress, Run

LOG_INTERVAL_SECONDS = 15  # a log file gets a line now and then, not an animation


def show_notice(message: str) -> None:
    tqdm.write("".join(char for char in message if char.isprintable() or char == "\n"), file=sys.stderr)


class ProgressBar:
    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._following: Progress | None = None
        self._began = self._logged = monotonic()

    def update(self, run: Run) -> None:
        progress = run.progress
        if progress is not self._following:
            self.close()
            self._following, self._began = progress, monotonic()
        if not progress.total:
            return
        counts, now = f"{progress.failed} failed, {run.usage.calls} calls", monotonic()
        stage = "judging" if progress.stage == "data" else progress.stage
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            if self._bar is None:
                self._bar = tqdm(desc=stage, total=progress.total, unit=progress.unit, leave=False, miniters=0)
            self._bar.set_postfix_str(counts, refresh=False)
            self._bar.update(progress.done - self._bar.n)
        elif now - self._logged >= LOG_INTERVAL_SECONDS:
            self._logged, told = now, {"prefix": stage, "unit": progress.unit, "postfix": counts}
            show_notice(tqdm.format_meter(progress.done, progress.total, now - self._began, ncols=0, **told))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
