"""Whole commands against servers that refuse, mislead or fail in the ways that real ones do."""

import re
import shutil
from pathlib import Path

import pytest

from mootcourt import Court
from mootcourt.errors import InputError, Stopped
from tests.scripted_server import REASONING_MODEL, Fail, Quirks, Say, in_turn, prompt_of
from tests.test_docs import BLOCK, ROOT, run_shell

pytestmark = pytest.mark.usefixtures("no_backoff")
SECRET = "9f8e7d6c5b4a3210"


def rows(count=12, start=0):
    return [{"prompt": "Question", "response": f"Row {number}."} for number in range(start, start + count)]


def label(data=None, method="single", **options):
    with Court(quiet=True) as court:
        return court.label(data or rows(), method=method, **options)


def test_the_readme_runs_to_the_end_on_a_reasoning_model(server, moot):
    server.quirks = Quirks(**REASONING_MODEL)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, block in BLOCK.findall((ROOT / "README.md").read_text()):
        exec(block, names) if language == "python" else run_shell(block, moot)
    runs = moot("runs", "list", "--json")
    assert runs and {run["status"] for run in runs} == {"done"}
    assert server.statuses[200] > 50
    assert 0 < server.statuses[403] < 20


def test_what_a_check_learnt_serves_later_jobs_until_the_next_check(server, moot):
    server.quirks = Quirks(**REASONING_MODEL)
    assert moot("check", "--json")["tokens"]["reasoning"] == 1500
    server.statuses.clear()
    assert label().attrs["usage"]["output_tokens"] > 12 * 1500
    label(rows(start=12), batch="api")
    assert (server.statuses, len(server.batches)) == ({200: 12}, 1)
    server.quirks = Quirks()
    moot("check")
    assert label(rows(start=24)).moot_score.notna().all()


def test_what_a_run_learnt_serves_the_next(server):
    server.quirks = Quirks(**REASONING_MODEL)
    assert label().moot_verdict.notna().all()
    server.statuses.clear()
    label(rows(start=12))
    assert server.statuses == {200: 12}


@pytest.mark.parametrize("status", [400, 422, 403])
def test_a_server_that_refuses_everything_stops_the_job(server, status):
    server.reply = lambda body: Fail(status, f"Request {len(server.requests)}: team allowance is over (temperature)")
    with pytest.raises(Stopped, match="allowance is over"):
        label(rows(500))
    assert len({prompt_of(body) for body in server.requests}) < 150


def test_refusals_that_differ_only_in_a_number_are_searched_once(server):
    server.reply = lambda body: Fail(400, f"Declined, reference {len(server.requests)}")
    with pytest.raises(Stopped, match="Every request is being refused"):
        label(rows(300))
    assert len(server.requests) < 500


def test_a_server_that_begins_to_refuse_everything_stops_the_job(server):
    server.reply = in_turn(*[None] * 5, Fail(400, "Nope"))
    with pytest.raises(Stopped, match="Every request is being refused"):
        label(rows(500), concurrency=4)
    assert len(server.requests) < 100


def test_many_bad_rows_together_fail_alone(server):
    server.reply = lambda body: Fail(400, "Nope") if re.search(r"Row \d\.", prompt_of(body)) else None
    labelled = label(concurrency=1)
    assert list(labelled.moot_verdict.notna()) == [False] * 10 + [True] * 2
    assert labelled.attrs["usage"]["calls"] == server.statuses[200]


def test_a_chance_refusal_changes_no_setting(server):
    server.reply = in_turn(Fail(400, "Failed to validate JSON", "json_validate_failed"), None)
    assert label(concurrency=1).moot_verdict.notna().all()
    assert all(
        body["temperature"] == 0 and body["response_format"]["type"] == "json_schema" for body in server.requests
    )


@pytest.mark.parametrize("options", [{"concurrency": 1, "method": "debate"}, {"batch": "api"}])
def test_one_rows_trouble_with_the_cap_leaves_it_on_the_others(server, options):
    def reply(body):
        capped = {"max_tokens", "max_completion_tokens"} & body.keys()
        return Fail(400, "max_tokens is too large") if capped and "Row 0." in prompt_of(body) else None

    server.reply = reply
    assert label(max_reply_tokens=500, **options).moot_verdict.notna().all()
    assert all(body.get("max_tokens") == 500 for body in server.requests if "Row 0." not in prompt_of(body))


@pytest.mark.parametrize(
    "refusal", [Fail(400, "System role not supported"), Fail(500, "Conversation roles must alternate")]
)
def test_instructions_join_the_users_turn_where_there_is_no_system_role(server, moot, refusal):
    server.reply = lambda body: refusal if body["messages"][0]["role"] == "system" else None
    assert moot("check", "--json")["system_role"] is False
    assert label(judge=["It is polite."]).moot_score.notna().all()
    (turn,) = server.requests[-1]["messages"]
    assert "It is polite." in turn["content"] and "Row " in turn["content"]


@pytest.mark.parametrize("batch", [None, "api"])
@pytest.mark.parametrize(
    "stuck",
    [
        Say(message={"content": None, "reasoning": '{"reason": "x", "verdict": "good"}'}),
        Say(text='{"reason": "x",' + " " * 400, finish_reason="length"),
    ],
)
def test_a_model_that_a_schema_trips_is_asked_without_one(server, stuck, batch):
    server.reply = lambda body: stuck if "response_format" in body else {"verdict": "bad"}
    labelled = label(concurrency=1, batch=batch)
    assert set(labelled.moot_verdict) == {"bad"}
    assert labelled.attrs["usage"]["calls"] == len(server.requests) == (24 if batch else 17)
    assert not any("max_tokens" in body for body in server.requests)


@pytest.mark.parametrize("fingerprint", ["fp_ollama", None])
@pytest.mark.parametrize(("context", "labelled"), [(8192, True), (2048, True), (2047, False)])
def test_a_prompt_of_a_contexts_size_fails_only_if_it_was_cut(server, context, labelled, fingerprint):
    def row(padding):
        return [{"prompt": "Question", "response": "x" * padding}]

    short = label(row(4)).attrs["usage"]["input_tokens"]
    server.quirks = Quirks(context=context, truncates=True, fingerprint=fingerprint)
    result = label(row(4 + 4 * ((2047 if labelled else 2100) - short)))
    assert result.moot_verdict.notna().all() == labelled
    assert (len(server.requests), len(server.padded)) == (2, 1)


def long_rows(sizes):
    return [{"prompt": "Question", "response": "x" * 4 * tokens} for tokens in sizes]


def test_a_slight_cut_at_any_size_of_context_fails_its_rows_and_no_other(server):
    server.quirks = Quirks(context=3500, truncates=True)
    labelled = label(long_rows([3400, 2500, 3000, 3600, 100, 2800]))
    assert list(labelled.moot_verdict.isna()) == [True, False, False, True, False, False]
    assert "read only 3,500 tokens" in labelled.moot_error[0]


@pytest.mark.parametrize(("context", "most_tests"), [(None, 4), (3000, 1)])
def test_a_server_that_cuts_nothing_gets_few_padded_prompts_and_they_are_billed(server, context, most_tests):
    server.quirks = Quirks(context=context)
    labelled = label(long_rows(range(2300, 2700 if context else 4300, 50)), concurrency=1)
    assert labelled.moot_verdict.notna().all()
    assert 0 < len(server.padded) <= most_tests
    answered = [body for body in server.requests + server.padded if not context or len(prompt_of(body)) < 4 * context]
    assert labelled.attrs["usage"]["input_tokens"] == pytest.approx(sum(len(prompt_of(b)) / 4 for b in answered), 0.01)


def test_a_reply_is_kept_when_its_padded_prompt_gets_no_answer(server):
    server.padded_latency = 60
    assert label(long_rows([3000]), timeout=0.3).moot_verdict.notna().all()
    assert (len(server.requests), len(server.padded)) == (1, 1)


def test_extra_headers_reach_their_own_server_only(server, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", SECRET)
    label(rows(1), header={"x-gateway": "Bearer ${GATEWAY_TOKEN}"})
    assert server.headers[0]["X-Gateway"] == f"Bearer {SECRET}"
    with Path("moot.toml").open("a") as config:
        config.write(f'[models.other]\nbase_url = "{server.url.replace("127.0.0.1", "localhost")}"\n')
    label(rows(1), model="other", header={"x-gateway": SECRET})
    assert "X-Gateway" not in server.headers[1]
    with pytest.raises(InputError, match="NO_SUCH_VARIABLE"):
        label(rows(1), header={"x-gateway": "${NO_SUCH_VARIABLE}"})


@pytest.mark.parametrize("status", [400, 200])
@pytest.mark.parametrize("place", ["body", "nested", "path", "header", "batch"])
def test_a_secret_is_never_stored_or_shown(server, moot, place, status):
    options = {
        "body": ["--extra-body", f"api_key={SECRET}"],
        "nested": ["--extra-body", f'gateway={{"upstream": [{{"login": "{SECRET}"}}]}}'],
        "path": ["--base-url", server.url.replace("/v1", f"/{SECRET}/v1")],
        "header": ["--header", f"X-Team=Bearer {SECRET}"],
        "batch": ["--extra-body", f"api_key={SECRET}", "--batch", "api"],
    }[place]
    server.reply = lambda body: Fail(status, f"Cannot serve {SECRET}") if "Row 0." in prompt_of(body) else None
    Path("rows.csv").write_text("prompt,response\nQuestion,Row 0.\nQuestion,Row 1.\n")
    shown = moot("label", "rows.csv", "--method", "single", "--out", "out.csv", *options, status=1)
    shown += moot("runs", "show", "latest") + str(moot("runs", "show", "latest", "--json"))
    assert "Cannot serve" in Path("out.csv").read_text()
    assert SECRET not in shown
    assert not [file for file in Path().glob("*.*") if file.is_file() and SECRET.encode() in file.read_bytes()]
