import asyncio
import signal
import subprocess
import sys

from mootcourt import AsyncCourt
from mootcourt.storage.ownership import claim, is_live
from mootcourt.storage.store import Store
from tests.rows import rows
from tests.scripted_server import Hang

OWNER = """
import sys
from mootcourt.storage.ownership import claim
from mootcourt.storage.store import Store
held = claim(Store(sys.argv[1]), "run")
print(held is not None, flush=True)
sys.stdin.read()
"""


async def test_the_same_job_twice_at_once_makes_two_runs_that_both_replay(server, db):
    verdicts = iter(["good", "bad"] * 20)
    server.reply, server.latency = lambda body: {"verdict": next(verdicts)}, 0.1
    async with AsyncCourt(quiet=True, method="single", concurrency=2) as one, AsyncCourt(quiet=True) as other:
        early = asyncio.create_task(one.label(rows(5)))
        while not server.requests:
            await asyncio.sleep(0.01)
        late = await other.label(rows(5), method="single")
        runs = {(await early).attrs["run"], late.attrs["run"]}
        assert len(runs) == 2
        assert [(await one.replay(run))["difference"] for run in runs] == [None, None]


async def test_a_run_that_reports_nothing_for_long_is_still_running(server, monkeypatch):
    server.reply = lambda body: Hang()
    async with AsyncCourt(quiet=True, timeout=0.2) as court:
        job = asyncio.create_task(court.label(rows(1), method="single"))
        while not server.requests:
            await asyncio.sleep(0.01)
        with monkeypatch.context() as later:
            later.setattr("time.time", lambda: 1e11)
            assert court.runs.show("latest")["status"] == "running"
        server.reply = lambda body: None
        await job


def test_a_killed_owner_leaves_its_run_free_at_once(db):
    store = Store(db)
    with subprocess.Popen([sys.executable, "-c", OWNER, db], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"True\n"
        assert is_live(store, "run") and not is_live(store, "other") and claim(store, "run") is None
        owner.send_signal(signal.SIGKILL)
    held = claim(store, "run")
    assert held and is_live(store, "run")
    held.release()
    assert not is_live(store, "run")
    store.close()
