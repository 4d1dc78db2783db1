import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from mootcourt import Court, Stopped
from mootcourt.storage.databases import Postgres
from tests.rows import rows


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_replies_in_hand_outlast_a_long_outage_of_the_database(court, server, db, postgres, monkeypatch):
    monkeypatch.setattr(Postgres, "outage_seconds", 0.2)
    with ExitStack() as outage:
        server.reply = lambda body: outage.enter_context(postgres.down()) if len(server.requests) == 5 else None
        with pytest.raises(Stopped, match="Cannot use the database"):
            court.label(rows(20), method="single", concurrency=4)
        assert list(Path("moot-unsaved").iterdir())
    with Court(quiet=True) as later:
        assert later.label(rows(20), method="single").moot_verdict.notna().all()
        assert later.replay("latest")["difference"] is None
    assert len(server.requests) == 20 and not list(Path("moot-unsaved").iterdir())


def test_a_run_that_is_still_running_is_not_deleted(court, server, moot, db):
    asked, refused = threading.Event(), threading.Event()
    server.latency = lambda body: asked.set() or (0 if refused.wait(30) else 1)
    job = threading.Thread(target=court.label, args=(rows(3),))
    job.start()
    try:
        assert asked.wait(30)
        assert "still running" in moot("runs", "delete", "latest", status=2)
    finally:
        refused.set()
        job.join()
    assert court.replay("latest")["results"] == 3
    moot("runs", "delete", "latest")
