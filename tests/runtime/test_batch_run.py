import asyncio
import json
from pathlib import Path

import pytest

from mootcourt import AsyncCourt
from mootcourt.errors import Stopped
from mootcourt.models import batch_files
from tests.scripted_server import Fail, Quirks, in_turn, prompt_of

ROWS = [{"prompt": f"question {n}", "response": f"answer {n}."} for n in range(5)]
PAIRS = [{"prompt": f"question {n}", "response_a": "one", "response_b": "two"} for n in range(3)]


def sizes(server):
    return [len(server.files[batch["input_file_id"]].splitlines()) for batch in server.batches.values()]


def run_files(server, summary, edit=lambda lines: lines):
    for batch in summary["batches"]:
        results = server.run_batch(Path(batch["requests"]).read_bytes().splitlines())
        Path(batch["results"]).write_text("\n".join(edit(list(map(json.dumps, results)))))


@pytest.mark.parametrize(("rows", "stages"), [(ROWS, [5, 10, 5]), (PAIRS, [6, 12, 6])])
def test_a_debate_takes_one_batch_a_stage_and_shares_the_journal(server, court, rows, stages):
    batched = court.label(rows, method="debate", batch="api")
    assert (sizes(server), server.statuses[200]) == (stages, 0)
    assert court.replay(batched.attrs["run"])["difference"] is None
    live = court.label(rows, method="debate")
    assert live.equals(batched)
    assert (live.attrs["usage"]["calls"], batched.attrs["usage"]["calls"]) == (0, sum(stages))
    assert batched.attrs["usage"]["reused"] == 0
    assert list(Path("moot-batches").iterdir()) == [Path("moot-batches/done")]


def test_gold_rows_and_exemplars_go_through_batches_too(server, court):
    gold = [{"prompt": f"gold {n}", "response": "r", "label": n % 2} for n in range(4)]
    assert court.label(ROWS, method="single", gold=gold, exemplars=gold, batch="api").moot_verdict.notna().all()
    assert sizes(server) == [4, 5]


def test_expired_failed_and_unreadable_rows_go_in_the_next_batch(server, court):
    server.batch_expires_after, server.reply = 3, in_turn(Fail(500), "Seems fine.", None)
    assert court.label(ROWS, method="single", batch="api").moot_verdict.notna().all()
    assert sizes(server) == [5, 4]
    assert sum("Seems fine." in prompt_of(body) for body in server.requests) == 1


def test_every_vote_is_kept_when_its_neighbours_expire(server, court, monkeypatch):
    monkeypatch.setattr(batch_files, "MOST_REQUESTS", 8)
    server.batch_expires_after = 4
    assert court.label(ROWS, method="vote", votes=3, batch="api").moot_verdict.notna().all()
    assert (sizes(server), len(server.requests)) == ([8, 7, 4], 15)


def test_a_refused_parameter_costs_one_batch(server, court):
    server.quirks = Quirks(refuses=["temperature"])
    assert court.label(ROWS, method="single", batch="api").moot_verdict.notna().all()
    assert sizes(server) == [5, 5]


def test_a_batch_that_answers_nothing_stops_the_job_until_the_next_run(server, court):
    server.batch_expires_after = 0
    with pytest.raises(Stopped, match=r"answered nothing \(expired"):
        court.label(ROWS, method="single", batch="api")
    server.reply = in_turn(None, Fail(429, code="insufficient_quota"), None)
    with pytest.raises(Stopped, match="no quota"):
        court.label(ROWS, method="single", batch="api")
    assert court.label(ROWS, method="single", batch="api").attrs["status"] == "done"
    assert sizes(server) == [5, 5, 1]


def test_a_budget_bounds_what_is_submitted(server, court):
    frame = court.label(ROWS, method="single", batch="api", max_calls=3)
    assert (sizes(server), frame.moot_verdict.notna().sum(), frame.attrs["status"]) == ([3], 3, "stopped")


@pytest.mark.parametrize("heard_its_id", [True, False])
async def test_a_restart_takes_up_the_batch_that_is_under_way(server, heard_its_id):
    server.batch_polls = 10**6
    async with AsyncCourt(quiet=True) as court:
        job = asyncio.create_task(court.label(ROWS, method="debate", batch="api"))
        while not job.done() and not any(batch["polls"] for batch in list(server.batches.values())):
            await asyncio.sleep(0.01)
        job.cancel()
        await asyncio.wait([job])
    if not heard_its_id:
        (note,) = Path("moot-batches").glob("*.json")
        note.write_text(note.read_text().replace(',"id":"batch-0"', ""))
    server.batch_polls = 1
    async with AsyncCourt(quiet=True) as court:
        assert (await court.label(ROWS, method="debate", batch="api")).attrs["status"] == "done"
    assert sizes(server) == [5, 10, 5]


def test_files_advance_a_stage_each_time_and_survive_a_crash_halfway(server, moot):
    Path("rows.json").write_text(json.dumps(ROWS))
    command = ("label", "rows.json", "--out", "out.json", "--method", "debate", "--batch", "files")
    assert f"vllm run-batch -i {Path.cwd()}/moot-batches/" in moot(*command, status=1)
    run_files(server, moot(*command, "--json", status=1), lambda lines: [*lines[:-1], lines[-1][:40]])
    for _ in range(3):
        run_files(server, moot(*command, "--json", status=1))
    moot(*command)
    assert all(row["moot_verdict"] for row in json.loads(Path("out.json").read_text()))
    assert len(server.requests) == 20 + 1
    assert not server.statuses


def test_files_come_to_an_end_though_rows_keep_failing(server, court):
    def reply(body):
        if "answer 0." in prompt_of(body):
            return "Seems fine."
        return Fail(400, "maximum context length") if "answer 1." in prompt_of(body) else None

    server.reply, rounds = reply, 0
    while (
        "batches" in (frame := court.label(ROWS, method="debate", batch="files")).attrs and (rounds := rounds + 1) < 9
    ):
        run_files(server, frame.attrs)
    assert (rounds, frame.attrs["failed"]) == (3, 2)
    assert "too long" in frame.moot_error[1]
    assert "batches" in court.label(ROWS, method="debate", batch="files").attrs


def test_a_ranking_takes_batches_too(server, court):
    groups = [{"prompt": f"Question {n}?", "responses": ["one", "two", "three"]} for n in range(4)]
    batched = court.rank(groups, batch="api")
    assert len(server.batches) == 1 and batched.equals(court.rank(groups, fresh=True))


@pytest.mark.parametrize("limit", [3, 0])
def test_batches_over_the_providers_limit_are_made_smaller_and_sent_in_turn(server, court, monkeypatch, limit):
    poll, errors = server._poll, {"data": [{"code": "token_limit_exceeded", "message": "Enqueued limit reached."}]}

    def within_limit(batch):
        waiting = [size for size, each in zip(sizes(server), server.batches.values(), strict=True) if not each["polls"]]
        if sum(waiting) > limit:
            batch |= {"status": "failed", "errors": errors}
        return poll(batch)

    monkeypatch.setattr(server, "_poll", within_limit)
    ten = [{"prompt": "question", "response": f"answer {n}."} for n in range(10)]
    if limit:
        assert court.label(ten, method="single", batch="api", max_calls=10).moot_verdict.notna().all()
        assert sizes(server) == [10, 5, 3, 3, 3, 1] and len(server.requests) == 10
    else:
        with pytest.raises(Stopped, match="Enqueued limit"):
            court.label(ten, method="single", batch="api")


def test_an_open_batch_is_collected_when_the_job_goes_on_without_batches(server, court):
    run_files(server, court.label(ROWS, method="debate", batch="files").attrs)
    assert court.label(ROWS, method="debate").attrs["status"] == "done"
    assert (len(server.requests), server.statuses[200]) == (20, 15)
    assert list(Path("moot-batches").iterdir()) == [Path("moot-batches/done")]
