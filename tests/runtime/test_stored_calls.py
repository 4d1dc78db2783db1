import gc
import json
from pathlib import Path

import pytest

from tests.rows import rows
from tests.scripted_server import Say, prompt_of

JUNK = "Seems fine overall."


def label(moot, count, *options, status=0):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows(count)))
    return moot("label", "rows.jsonl", "--out", "out.jsonl", "--method", "single", *options, status=status)


@pytest.mark.parametrize("max_calls", [None, 3])
def test_fresh_replies_replace_older_ones_also_for_a_run_that_was_left_unfinished(court, server, max_calls):
    server.reply = lambda body: {"verdict": "bad"}
    old = court.label(rows(5), method="single", max_calls=max_calls)
    server.reply = lambda body: {"verdict": "good"}
    court.label(rows(5), method="single", fresh=True)
    again = court.label(rows(5), method="single")
    assert set(again.moot_verdict) == {"good"} and again.attrs["usage"]["calls"] == 0
    assert court.replay(old.attrs["run"])["difference"] is None


def test_a_model_that_answers_only_junk_stops_the_job_early_and_the_output_is_kept(moot, server):
    label(moot, 200)
    good, paid, server.reply = Path("out.jsonl").read_text(), len(server.requests), lambda body: JUNK
    assert "no usable reply" in label(moot, 200, "--seed", 1, status=1)
    assert len(server.requests) - paid < 200 and Path("out.jsonl").read_text() == good


def test_rows_that_always_fail_do_not_keep_a_job_from_its_end(court, server):
    server.reply = lambda body: JUNK if "Answer 1" in prompt_of(body) else None  # rows 100 to 129 are a streak
    statuses = []
    for _ in range(3):
        try:
            statuses.append(court.label(rows(130), method="single").attrs["status"])
        except Exception as error:
            statuses.append(type(error).__name__)
    assert statuses[-1] == "failures"


def test_blanks_never_replace_results(moot, server):
    label(moot, 6)
    good, server.reply = Path("out.jsonl").read_text(), lambda body: JUNK
    assert "left as it was" in label(moot, 6, "--seed", 1, status=1)
    assert Path("out.jsonl").read_text() == good
    server.reply = lambda body: JUNK if "Answer 1." in prompt_of(body) else None
    label(moot, 6, "--seed", 2, status=1)
    assert Path("out-earlier-1.jsonl").read_text() == good != Path("out.jsonl").read_text()


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts open files in /proc")
def test_many_small_jobs_leave_no_more_files_open_than_a_few_do(court):
    def open_after(numbers):
        kept.extend(court.perform("label", rows(1), method="single", max_reply_tokens=99 + n) for n in numbers)
        return len(list(Path("/proc/self/fd").iterdir()))

    kept = []
    gc.disable()
    try:
        assert open_after(range(9)) + 6 >= open_after(range(9, 21))
    finally:
        gc.enable()


def test_a_change_of_the_served_model_is_told(moot, server):
    server.reply = lambda body: Say(completion={"model": "weights-1"})
    label(moot, 2)
    assert "--fresh" not in label(moot, 3)
    server.reply = lambda body: Say(completion={"model": "weights-2"})
    assert "with weights-2, but stored replies from weights-1" in label(moot, 4)
