import sys
from types import SimpleNamespace

import pytest

from mootcourt.runtime.budget import Usage
from mootcourt.runtime.progress import ProgressBar
from mootcourt.runtime.run import Progress


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_has_rows_rate_and_failures_and_only_a_terminal_is_redrawn(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr("mootcourt.runtime.progress.LOG_INTERVAL_SECONDS", 0)
    bar = ProgressBar()
    bar.update(SimpleNamespace(progress=Progress("data", 80, 20, 3), usage=Usage(calls=90)))
    if terminal:
        bar._bar.refresh()
    bar.close()
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("20/80", "row/s", "3 failed, 90 calls"))
    assert ("\r" in shown) == terminal
