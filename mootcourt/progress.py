"""A run's progress and notices, on standard error or in a notebook."""

import sys

from tqdm import tqdm

from mootcourt.run import Progress, Run

LOG_INTERVAL_SECONDS = 15  # a log file gets a line now and then, not an animation


def show_notice(message: str) -> None:
    tqdm.write("".join(char for char in message if char.isprintable() or char == "\n"), file=sys.stderr)


class ProgressBar:
    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._following: Progress | None = None

    def update(self, run: Run) -> None:
        progress = run.progress
        if progress is not self._following:
            self.close()
            self._following = progress
        if not progress.total:
            return
        if self._bar is None:
            interval = 0 if sys.stderr.isatty() or "ipykernel" in sys.modules else LOG_INTERVAL_SECONDS
            pace = {"mininterval": interval, "maxinterval": 3600, "delay": interval, "miniters": 0, "smoothing": 0.1}
            self._bar = tqdm(desc=progress.stage, total=progress.total, unit="row", leave=False, **pace)
        self._bar.set_postfix_str(f"{progress.failed} failed, {run.usage.calls} calls", refresh=False)
        self._bar.update(progress.done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
