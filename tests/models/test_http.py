import asyncio
from contextlib import ExitStack
from dataclasses import replace

import pytest

from benchmarks.fuzz_replies import SHAPE
from mootcourt.errors import CallFailed, InputError, Stopped
from mootcourt.models import dispatch
from mootcourt.models.connect import open_model
from mootcourt.models.dialect import Dialect
from mootcourt.models.parse import parse_reply
from mootcourt.models.reply_format import final_messages
from mootcourt.records import Request
from mootcourt.specs.endpoint import OPENAI_URL, Endpoint
from tests.scripted_server import Drop, Fail, Hang, Say, ScriptedServer, in_turn, prompt_of

pytestmark = pytest.mark.usefixtures("no_backoff")
KEY = "sk-test-4f9a8b7c6d5e"


def request(text="Judge this.", **settings):
    return Request([{"role": "system", "content": "Rules."}, {"role": "user", "content": text}], SHAPE, **settings)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **quirks: stack.enter_context(ScriptedServer(*arguments, **quirks))


@pytest.fixture
def notices():
    return []


@pytest.fixture
async def connect(notices):
    models = []

    def connected(*servers, **settings):
        settings = {"model": "m", "base_url": ",".join(server.url for server in servers), **settings}
        models.append(open_model(Endpoint(**settings), notices.append))
        return models[-1]

    yield connected
    for model in models:
        await model.close()


async def ask_many(model, count, **settings):
    asking = (model.complete(request(f"row {n}", **settings)) for n in range(count))
    return await asyncio.gather(*asking, return_exceptions=True)


async def test_the_format_joins_the_unchanging_start_and_the_draw_stays_home(serve, connect):
    server = serve()
    await connect(server, extra_body={"top_k": "5"}).complete(asked := request(draw="slot 7"))
    (body,) = server.requests
    assert body["messages"] == final_messages(asked)
    assert body["messages"][0] == final_messages(request("Another row."))[0]
    assert body["messages"][1] == asked.messages[1]
    assert (body["response_format"]["json_schema"]["strict"], body["top_k"]) == (True, 5)
    assert "slot 7" not in str(body)


@pytest.mark.parametrize("names_refusals", [True, False])
@pytest.mark.parametrize(
    ("quirks", "change"),
    [
        ({"refuses": ["temperature"]}, {"temperature": False}),
        ({"refuses": ["logprobs"]}, {"top_logprobs": None}),
        ({"system_role": False}, {"system_role": False}),
        ({"most_top_logprobs": 5}, {"top_logprobs": 5}),
        ({"refuses": ["max_tokens"]}, {"cap": "max_completion_tokens"}),
        ({"formats": ["json_object"]}, {"format": "json_object"}),
        (
            {"formats": [], "refuses": ["temperature", "logprobs", "max_tokens", "max_completion_tokens"]},
            {"format": None, "temperature": False, "top_logprobs": None, "cap": None},
        ),
    ],
)
async def test_only_what_is_refused_is_given_up_and_only_once(serve, connect, notices, quirks, change, names_refusals):
    server = serve(names_refusals=names_refusals, **quirks)
    model = connect(server)
    first_guess = model.negotiator.dialect
    assert all(parse_reply(reply.text, SHAPE) for reply in await ask_many(model, 6, max_tokens=99))
    refused = server.statuses[400]
    await ask_many(model, 4, max_tokens=99)
    assert model.negotiator.dialect == replace(first_guess, **change)
    assert (server.statuses, len(notices)) == ({200: 10, 400: refused}, 1)


async def test_one_rows_refusal_changes_nothing_for_the_others(serve, connect, notices):
    model = connect(serve(lambda body: Fail(400, "No: 'temperature'") if "row 0" in prompt_of(body) else None))
    bad, good = await ask_many(model, 2)
    assert isinstance(bad, CallFailed)
    assert good.probabilities
    assert (model.negotiator.dialect.temperature, notices) == (True, [])


async def test_a_bad_first_row_does_not_hide_a_cure_from_the_rest(serve, connect):
    model = connect(serve(lambda body: Fail(400) if "row 0" in prompt_of(body) else None, refuses=["temperature"]))
    assert isinstance((await ask_many(model, 1))[0], CallFailed)
    assert not (await model.complete(request())).problem


@pytest.mark.parametrize(
    "quirks",
    [{"reasoning": "inline"}, {"reasoning": "reasoning"}, {"reasoning": "reasoning_content"}, {"ignores_format": True}],
)
async def test_reasoning_and_prose_affect_neither_verdict_nor_score(serve, connect, quirks):
    server = serve(lambda body: Say(probabilities={"verdict": {"good": 0.3, "bad": 0.7}}), **quirks)
    reply = await connect(server).complete(request())
    assert parse_reply(reply.text, SHAPE)["verdict"] == "bad"
    assert reply.probabilities["verdict"]["good"] == pytest.approx(0.3)


async def test_azure_gets_its_api_version_and_key_header(serve, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert not (await connect(serve(azure=True, key=KEY)).complete(request())).problem


def test_known_hosts_start_in_their_own_dialect():
    def body(url):
        return Dialect.first_guess(url).body(request(max_tokens=9), Endpoint())

    assert body(OPENAI_URL)["max_completion_tokens"] == body("http://127.0.0.1/v1")["max_tokens"] == 9
    assert body("https://openrouter.ai/api/v1")["plugins"] == [{"id": "context-compression", "enabled": False}]


async def test_a_cap_that_leaves_no_room_is_dropped(serve, connect):
    server = serve(lambda body: Fail(400, "maximum context length is 4096") if "max_tokens" in body else None)
    assert not (await connect(server).complete(request(max_tokens=8000))).problem


async def test_passing_failures_are_ridden_out(serve, connect):
    server = serve(in_turn(Fail(500), Drop(), Fail(429), Fail(200), Fail(200, body="<html>"), Hang(), None))
    assert not (await connect(server, timeout=0.5).complete(request())).problem


async def test_a_row_that_always_fails_fails_alone_but_a_dead_server_stops_the_job(serve, connect):
    server = serve(lambda body: Fail(500, "boom") if "row 0" in prompt_of(body) else None)
    bad, good = await ask_many(connect(server), 2)
    assert isinstance(bad, CallFailed) and "boom" in str(bad) and not good.problem
    server.reply = lambda body: Hang()
    stop = next(error for error in await ask_many(connect(server, timeout=0.02), 10) if isinstance(error, Stopped))
    assert "--timeout" in str(stop)


async def test_retry_after_pauses_every_request_and_a_day_of_it_stops_the_job(serve, connect):
    server = serve(in_turn(Fail(429, headers={"Retry-After": "60"}), None))
    model = connect(server, concurrency=1)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(ask_many(model, 5), 0.5)
    assert len(server.requests) <= 1
    with pytest.raises(Stopped, match="1440 minutes"):
        await connect(serve(lambda body: Fail(429, headers={"Retry-After": "86400"}))).complete(request())


async def test_requests_in_line_share_a_stop_but_a_later_one_is_tried(serve, connect):
    server = serve(in_turn(Fail(401), None))
    model = connect(server, concurrency=1)
    assert all(isinstance(error, Stopped) for error in await ask_many(model, 5))
    assert not (await model.complete(request())).problem
    assert len(server.requests) == 2


async def test_only_requests_with_nothing_under_way_are_marked_as_waiting(serve, connect):
    server = serve(lambda body: Hang())
    model = connect(server, concurrency=1)
    tasks = [asyncio.create_task(model.complete(request())) for _ in range(3)]
    while not server.requests:
        await asyncio.sleep(0.01)
    assert [task in dispatch.waiting for task in tasks] == [False, True, True]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert dispatch.waiting.isdisjoint(tasks)


async def test_requests_in_flight_are_limited(serve, connect):
    server = serve(latency=0.05)
    await ask_many(connect(server, concurrency=3), 9)
    assert 2 <= server.most_in_flight <= 3


async def test_replicas_share_the_work_and_one_may_go_down(serve, connect, notices):
    first = serve()
    with ScriptedServer() as second:
        model = connect(first, second)
        await ask_many(model, 10)
    assert len(first.requests) == len(second.requests) == 5
    assert not any(reply.problem for reply in await ask_many(model, 10))
    assert model.identity == connect(first).identity


async def test_a_redirect_is_not_followed(serve, connect):
    elsewhere = serve()
    server = serve(lambda body: Fail(307, headers={"Location": elsewhere.url + "/chat/completions"}))
    with pytest.raises(Stopped, match="redirect"):
        await connect(server).complete(request())
    assert not elsewhere.requests


async def test_nothing_but_the_request_is_sent(serve, connect, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Private: yes")
    server = serve()
    await connect(server).complete(request())
    assert set(server.headers[0]) == {
        "Host",
        "User-Agent",
        "Accept",
        "Accept-Encoding",
        "Content-Type",
        "Content-Length",
    }


async def test_a_proxy_from_the_environment_is_used(serve, connect, monkeypatch):
    proxy, server = serve(), serve()
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    await connect(server).complete(request())
    assert (len(proxy.requests), len(server.requests)) == (1, 0)


def test_identity_covers_what_changes_replies_and_no_more():
    def identity(**settings):
        return open_model(Endpoint(**{"model": "m", "base_url": "http://127.0.0.1:1/v1", **settings}), print).identity

    assert identity() == identity(concurrency=2, rpm=5, timeout=1, base_url="http://u:pw@127.0.0.1:1/v1/?key=k")
    others = [{"model": "n"}, {"base_url": "http://127.0.0.1:2"}, {"extra_body": {"top_k": 1}}, {"max_reply_tokens": 9}]
    others += [{"base_url": f"http://127.0.0.1:1/v1?route={route}"} for route in "ab"]
    others += [{"base_url": f"http://127.0.0.1:1/{token}/v1"} for token in ("9f8e7d6c5b4a", "1a2b3c4d5e6f")]
    others += [{"header": {"X-Route": route}} for route in "ab"]
    assert len({identity(), *(identity(**settings) for settings in others)}) == 1 + len(others)
    assert identity() == identity(header={"X-Api-Key": "k"})


@pytest.mark.parametrize(
    "url",
    [
        "https://x.example/v1beta/openai",
        "https://x.example/openai/deployments/gpt4omini-2024-07-18?api-version=2026-10-01",
        "https://x.example/serving-endpoints",
        "https://x.example/v1/projects/acme-419203/locations/us-central1/endpoints/openapi",
    ],
)
def test_a_url_with_no_secret_names_its_stored_replies_as_it_always_has(url):
    assert open_model(Endpoint(model="m", base_url=url), print).identity == f"m at {url}"


async def test_missing_settings_are_named(connect):
    with pytest.raises(InputError, match="Pass --model"):
        open_model(Endpoint(base_url="http://127.0.0.1:1/v1"), print)
    with pytest.raises(Stopped, match="Set OPENAI_API_KEY"):
        await connect().complete(request())
