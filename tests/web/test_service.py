import asyncio
import json
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pandas as pd
import pytest

from mootcourt import InputError
from mootcourt.integrations.openrlhf import response_in
from mootcourt.integrations.trl import judge_reward
from mootcourt.web.guard import listen, token_for
from tests.ranked import prefers_higher, replies, serving
from tests.scripted_server import Fail, prompt_of

PROMPT, TOKEN = "Say something.", "a-secret-of-some-length"


@pytest.fixture(autouse=True)
def known_taste(server, monkeypatch):
    monkeypatch.delenv("MOOT_TOKEN", raising=False)
    server.reply = prefers_higher


@asynccontextmanager
async def client(**options):
    async with serving(**options) as url, aiohttp.ClientSession(url) as session:
        yield session


async def post(session, path, status=200, headers=None, **body):
    async with session.post(path, json=body, headers=headers) as reply:
        assert reply.status == status, await reply.text()
        return await reply.json()


def rank(session, *numbers, **more):
    return post(session, "/rank", prompt=PROMPT, responses=replies(*numbers), **more)


def rollout(session, group, number, size, prompt=PROMPT, **more):
    return post(session, "/rollout", prompt=prompt, response=f"reply {number}", group=group, size=size, **more)


async def until_waiting(session, judgments):
    while (await (await session.get("/health")).json())["waiting"] < judgments:
        await asyncio.sleep(0.005)


async def test_python_the_command_a_trainer_and_http_give_the_same_rewards(server, court, moot):
    server.reply = lambda body: None  # fickle, so that any difference in what is asked would show
    group = {"prompt": PROMPT, "responses": replies(0, 1, 2, 3, 4, 5, 5)}
    expected = court.rank([group])
    Path("groups.jsonl").write_text(json.dumps(group))
    await asyncio.to_thread(moot, "rank", "groups.jsonl", "--out", "rewards.parquet", "--db", "command.db")
    reward = judge_reward(group_size=7, db="trainer.db")
    trained = reward(prompts=[PROMPT] * 7, completions=group["responses"])
    reward.close()
    async with client(fresh=True) as session:
        served = await post(session, "/rank", **group)
    assert list(expected.reward) == list(pd.read_parquet("rewards.parquet").reward) == trained == served["rewards"]
    assert list(expected.advantage) == served["advantages"] and len(server.requests) == 4 * 15


async def test_a_failure_is_null_and_a_dead_model_is_503_until_it_is_back(server):
    async with client() as session:
        served = await rank(session, 4, 5, 6, 666)
        assert (served["rewards"], served["failed"]) == ([-2, 0, 2, None], 3)
        server.reply = lambda body: Fail(401)
        await rank(session, 7, 8, status=503)
        assert (await (await session.get("/health")).json())["model_failing"]
        server.reply = prefers_higher
        assert (await rank(session, 7, 8))["rewards"] == [-1, 1]
        assert (await rank(session, 2, 3, reward="binary"))["rewards"] == [0, 1]


async def test_rollouts_meet_by_group_and_are_never_ranked_in_part(server):
    async with client(gather_timeout=1) as session:
        sent = [("a", 4), ("b", 9), ("a", 5), ("b", 8), ("c", 4), ("c", 666)]
        served = await asyncio.gather(*(rollout(session, group, number, 2) for group, number in sent))
        assert [(each["score"], each["failed"]) for each in served] == [
            (-1, 0),
            (1, 0),
            (1, 0),
            (-1, 0),
            (0, 1),
            (0, 1),
        ]
        paid, lonely = len(server.requests), asyncio.ensure_future(rollout(session, "a", 7, 3, status=504))
        await until_waiting(session, 1)
        await rollout(session, "a", 8, 3, prompt="Another.", status=422)
        assert "Only 1 of the 3" in (await lonely)["detail"] and len(server.requests) == paid


async def test_a_full_service_refuses_new_work_but_not_a_waiting_groups_siblings():
    async with client(max_waiting=1) as session:
        first = asyncio.ensure_future(rollout(session, "a", 4, 2))
        await until_waiting(session, 1)
        async with session.post("/rank", json={"prompt": PROMPT, "responses": replies(1, 2)}) as refused:
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert ((await rollout(session, "a", 5, 2))["score"], (await first)["score"]) == (1, -1)
        await rank(session, 1, 2)


async def test_openrlhfs_contract(server):
    prompt = "<|im_start|>user\nSay something.<|im_end|>\n<|im_start|>assistant\n"

    def asked(number):
        return {"query": [f"{prompt}reply {number}<|im_end|>"], "prompts": [prompt], "labels": [None]}

    async with client() as session:
        served = [await post(session, "/get_reward", **asked(number)) for number in (1, 4, 666)]
    assert served[1] == {"rewards": [1], "scores": [1], "extra_logs": {"moot_failed": 0}}
    assert served[2] == {"rewards": [0.5], "scores": [0.5], "extra_logs": {"moot_failed": 1}}
    assert '"""\nreply 1\n"""' in prompt_of(server.requests[0])
    async with client(on_failure="raise") as session:
        await post(session, "/get_reward", status=502, **asked(666))


@pytest.mark.parametrize(
    ("query", "response"),
    [("<s> Is it  so ? Yes.\nIt is.</s><pad>", "Yes.\nIt is."), ("Is it so?", ""), ("Is it so?<b>x</b>", "<b>x</b>")],
)
def test_a_response_is_cut_from_its_query(query, response):
    assert response_in(query, "Is it so?") == response
    with pytest.raises(InputError, match="does not start"):
        response_in(query, "Another prompt.")


async def test_bad_requests_get_a_short_refusal_and_cost_nothing(server):
    as_json = {"Content-Type": "application/json"}
    broken = ["{", "[" * 100_000, '{"prompt": "\\ud83d", "responses": ["x"]}', '{"\\ud83d": 1}']
    async with client() as session:
        for text in broken:
            async with session.post("/rank", data=text, headers=as_json) as reply:
                assert reply.status in (400, 422) and len(await reply.text()) < 400
        await rank(session, *range(257), status=422)
        await rank(session, 1, 2, judge="another", status=422)
        await post(session, "/rank", prompt=[{"text": "no role"}], responses=["x"], status=422)
        await post(session, "/get_reward", query=["a", "b"], prompts=["a"], status=422)
        await post(session, "/rank", prompt="x" * 2**24, responses=["x"], status=413)
        assert (await session.post("/rank", data=b"{}", chunked=True)).status == 411
    assert not server.requests


@pytest.mark.parametrize("judge", ["helpfulness", "groundedness", "correctness"])
async def test_the_openapi_pages_examples_fit_the_judge_and_it_loads_nothing_from_elsewhere(server, judge):
    from html import unescape

    server.reply = lambda body: None
    async with client(judge=judge) as session:
        page = await (await session.get("/")).text()
        assert len((await (await session.get("/openapi.json")).json())["paths"]) == 5
        examples = re.findall(r"curl http://127.0.0.1:\d+(/\w+) [^<]*?-d '([^']+)'", unescape(page))
        for path, body in examples:
            await post(session, path, **json.loads(body))
    assert len(examples) + page.count("cannot serve this judge") == 4 and len(examples) >= 3
    assert not re.search(r"<script|<link|src=|url\(", page)


async def test_other_web_sites_cannot_use_the_service(server):
    async with client() as session:
        for headers in ({"Host": "site.example"}, {"Origin": "http://site.example"}, {"Sec-Fetch-Site": "cross-site"}):
            await rank(session, 1, 2, headers=headers, status=403)
        assert not server.requests
        await rank(session, 1, 2, headers={"Host": "localhost:1", "Origin": "http://localhost:1"})


async def test_a_token_is_needed_for_all_but_the_health_check():
    async with serving(token=TOKEN) as url, aiohttp.ClientSession() as session:
        body = {"prompt": PROMPT, "responses": replies(1, 2)}
        for wrong in ("", "Bearer wrong", "Basic !", "Basic é", TOKEN):
            await post(session, f"{url}/rank", 401, {"Authorization": wrong}, **body)
        await post(session, f"{url}/rank", 200, {"Authorization": f"Bearer {TOKEN}", "Host": "node-7"}, **body)
        await post(session, f"{url}/rank".replace("//", f"//moot:{TOKEN}@"), **body)
        assert (await session.get(f"{url}/health")).status == 200


def test_any_address_but_loopback_needs_a_long_token(monkeypatch):
    assert [token_for(host) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    for host in ("0.0.0.0", "::", "", "192.0.2.1", "localhost.example"):
        with pytest.raises(InputError, match="needs a token"):
            token_for(host)
    monkeypatch.setenv("MOOT_TOKEN", "short")
    with pytest.raises(InputError, match="guessed"):
        token_for("0.0.0.0")
    monkeypatch.setenv("MOOT_TOKEN", TOKEN)
    assert token_for("0.0.0.0") == TOKEN


def test_a_taken_port_is_explained(moot):
    listener, url = listen("127.0.0.1", 0)
    with listener:
        assert "another --port" in moot("serve", "--port", url.rpartition(":")[2], status=2)


async def test_the_command_serves_until_told_to_stop_and_then_stores_its_run(moot):
    command = [sys.executable, "-m", "mootcourt", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as service:
        try:
            async with aiohttp.ClientSession(re.search(r"http://[\d.:]+", service.stderr.readline())[0]) as session:
                await rank(session, 1, 2, 3)
        finally:
            service.send_signal(signal.SIGTERM)
        summary = json.loads(service.communicate()[0])
    assert (service.returncode, summary["rewards"]["cdr"], summary["usage"]["calls"]) == (0, 1, 3)
    assert moot("runs", "list", "--json")[0]["status"] == "done"


async def test_a_verdict_is_served_and_its_row_is_kept_for_review(server, court):
    async with client() as session:
        verdict = await post(session, "/judge", prompt=PROMPT, response=replies(5)[0])
        assert (verdict["decision"], verdict["error"]) == ("good", None)
        assert "contxt" in (await post(session, "/judge", 422, prompt=PROMPT, response="Hi.", contxt="Hi."))["detail"]
        server.reply = lambda body: "Hmm."
        failed = await post(session, "/judge", prompt=PROMPT, response="Hi.")
        assert failed["decision"] is None and failed["error"]
    assert court.runs.show("latest")["status"] == "failures"
    assert court.runs.transcript("latest", 1)["case"].response == replies(5)[0]


async def test_the_judge_of_a_group_is_shown_its_columns(server):
    async with client(show=["policy"]) as session:
        assert "the column 'policy'" in (await rank(session, 1, 2, status=422))["detail"]
        await rank(session, 1, 2, columns={"policy": "No refunds.", "private": "Unseen."})
    assert "No refunds." in prompt_of(server.requests[-1]) and "Unseen." not in prompt_of(server.requests[-1])
