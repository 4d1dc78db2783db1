import asyncio
import gc
from pathlib import Path

import pytest

from mootcourt import AsyncCourt, Court, InputError, MootError, Stopped
from tests.rows import role_of, rows
from tests.scripted_server import Fail
from tests.tuning_world import gold_rows, world


async def test_the_blocking_court_works_inside_a_running_loop_as_in_a_notebook(server):
    with Court(quiet=True) as court:
        blocking = court.label(rows(2))
    async with AsyncCourt(quiet=True) as court:
        assert (await court.label(rows(2))).equals(blocking)


async def test_a_cancelled_job_keeps_the_calls_that_were_in_flight(server):
    server.latency = 0.3
    async with AsyncCourt(quiet=True, method="single") as court:
        job = asyncio.create_task(court.label(rows(20), concurrency=4))
        while len(server.requests) < 4:
            await asyncio.sleep(0.01)
        job.cancel()
        await asyncio.wait([job])
        assert court.runs.show("latest")["status"] == "stopped"
        assert (await court.label(rows(20))).attrs["usage"]["reused"] >= 4
    assert len(server.requests) == 20


def test_an_option_beats_the_courts_default_which_beats_the_config_file(server):
    with Path("moot.toml").open("a") as config:
        config.write('method = "single"\n[models.cheap]\nmodel = "small"\ninput_price = 1\noutput_price = 2\n')
    with Court(quiet=True, model="cheap") as court:
        assert court.label(rows(1)).attrs["usage"]["cost"] > 0
        assert court.label(rows(1), model="other").attrs["usage"]["cost"] is None
    assert [body["model"] for body in server.requests] == ["small", "other"]


def test_a_misspelt_setting_is_refused(court):
    with pytest.raises(InputError, match="Did you mean 'exemplars'"):
        court.label(rows(1), exemplar="file.csv")
    Path("moot.toml").write_text('modle = "x"')
    with pytest.raises(InputError, match="Did you mean 'model'"):
        Court()


def test_a_cause_that_ends_the_job_is_told_once(court, server, caplog):
    def refuse_later(body):
        return 0.2 if role_of(body) == "negative" else 0  # by then its debate has left

    server.reply, server.latency = lambda body: Fail(401, "Incorrect API key"), refuse_later
    with pytest.raises(Stopped, match="401"):
        court.label(rows(8))
    court.close()
    gc.collect()
    assert not caplog.records


def test_an_optimisations_result_is_a_record_and_its_summary_still_reads_by_key(court, server):
    server.reply, options = world(), {"name": "cloth", "judge": ["It is polite."], "rounds": 0}
    report = court.optimize(gold_rows(), **options)
    assert report.result.test.gain == report["test"]["gain"] > 0
    assert report.frame().attrs["best"] == report.result.best == "cloth@2"
    with pytest.raises(MootError, match="dry run"):
        assert court.optimize(gold_rows(), **options, dry_run=True).result


def test_a_closed_court_says_so(court):
    court.close()
    with pytest.raises(MootError, match="closed"):
        court.label(rows(1))
