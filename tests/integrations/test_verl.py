import asyncio
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mootcourt import InputError, MootError
from mootcourt.integrations import verl as adapter
from tests.ranked import UNJUDGEABLE, prefers_higher, replies, serving
from tests.scripted_server import Fail, prompt_of

CHAT = [{"role": "user", "content": "Say something."}]
OUR_FUNCTION = {"path": "pkg://mootcourt.integrations.verl", "name": "compute_score"}
OUR_MANAGER = {"source": "importlib", "name": "GroupRewardManager"}
OUR_MANAGER["module"] = {"path": "pkg://mootcourt.integrations.verl_groups"}


@pytest.fixture(autouse=True)
def own_run(server):
    server.reply = prefers_higher
    yield
    while adapter._by_options:
        adapter._by_options.popitem()[1].close()


def score(response, truth="", **options):
    known = {"data_source": "any", "ground_truth": truth, "extra_info": {"question": "Say something."}}
    return adapter.compute_score(solution_str=response, **known, **options)


def test_every_rollout_gets_the_same_keys_and_a_failed_one_its_siblings_mean():
    results = [score(response) for response in replies(1, 4, 5, 6, 666)]
    assert [(result["score"], result["failed"]) for result in results] == [(0, 0), (1, 0), (1, 0), (1, 0), (0.75, 1)]
    assert all(result.keys() == {"score", "failed"} for result in results)
    with pytest.raises(MootError, match="context"):
        score(UNJUDGEABLE, on_failure="raise")


def test_the_ground_truth_and_the_tools_reach_the_judge(server):
    row = {"prompt": "Say something.", "tools": np.array([{"name": "search", "description": "Finds pages."}])}
    adapter.compute_score("any", "reply 4", "It is forty-two.", row, judge="correctness")
    assert "It is forty-two." in prompt_of(server.requests[0]) and "Finds pages." in prompt_of(server.requests[0])


def test_a_missing_prompt_or_a_group_reward_is_explained():
    with pytest.raises(InputError, match="extra_info"):
        adapter.compute_score("any", "reply 4", "", {})
    with pytest.raises(InputError, match="GroupRewardManager"):
        score("reply 4", reward="dgr")


@pytest.fixture
def verl_worker():
    """verl's own RewardLoopWorker, from verl's own default configuration. It runs without Ray's actors."""
    verl = pytest.importorskip("verl", reason="verl is not installed; see docs/trainers.md")
    import torch
    from omegaconf import OmegaConf
    from verl.experimental.reward_loop.reward_loop import RewardLoopWorker

    from tests.tiny_models import tiny_tokenizer

    tokenizer = tiny_tokenizer()
    tokenizer.save_pretrained("tokenizer")
    defaults = OmegaConf.load(Path(verl.__file__).parent / "trainer/config/_generated_ppo_trainer.yaml")

    def worker(tools=None, **reward):
        policy = {"model": {"path": "tokenizer"}, "rollout": {"n": 4, "multi_turn": {"function_tool_path": tools}}}
        settings = {"actor_rollout_ref": policy, "reward": reward, "data": {"train_files": "train.parquet"}}
        return RewardLoopWorker(OmegaConf.merge(defaults, settings))

    def rollout(uid, response, known=(), **extra_info):
        tokens = torch.tensor([tokenizer.encode(response + "<end>")])
        known = dict(known) | {
            "uid": uid,
            "raw_prompt": CHAT,
            "data_source": "any",
            "reward_model": {"ground_truth": ""},
        }
        columns = {name: np.array([value]) for name, value in {**known, "extra_info": extra_info}.items()}
        return verl.DataProto.from_dict({"responses": tokens, "attention_mask": torch.ones_like(tokens)}, columns)

    return worker, rollout


@pytest.mark.parametrize("manager", ["naive", "dapo"])
async def test_verls_own_managers_load_and_call_compute_score(verl_worker, manager):
    worker, rollout = verl_worker
    function = {**OUR_FUNCTION, "reward_kwargs": {"judge": "helpfulness"}}
    scorer = worker(custom_reward_function=function, reward_manager={"name": manager})
    results = [await scorer.compute_score(rollout("a", text, prompt="Hello.")) for text in replies(1, 4)]
    assert [result["reward_score"] for result in results] == [0, 1]
    assert (await scorer.compute_score(rollout("a", UNJUDGEABLE, prompt="Hello.")))["reward_extra_info"]["failed"] == 1


async def test_rollouts_dealt_to_several_workers_get_their_groups_rewards(verl_worker, monkeypatch):
    worker, rollout = verl_worker
    monkeypatch.setenv("MOOT_TOKEN", token := "a-secret-of-some-length")
    async with serving(token=token) as url:
        workers = [worker(reward_manager=OUR_MANAGER, moot_url=url) for _ in range(2)]
        sent = [rollout("a", text) for text in replies(0, 1, 2, 3)] + [rollout("b", t) for t in replies(4, 5, 6, 666)]
        sent.append(rollout("c", "reply 9", split="test"))
        order = random.Random(0).sample(range(9), 9)
        results = await asyncio.gather(*(workers[at % 2].compute_score(sent[at]) for at in order))
    by_place = dict(zip(order, results, strict=True))
    assert [by_place[at]["reward_score"] for at in range(9)] == [-3, 1, 1, 1, -2, 0, 2, 0, 1]
    assert {tuple(result["reward_extra_info"]) for result in results} == {("score", "failed", "cyclic")}
    with pytest.raises(InputError, match="num_workers=5"):
        worker(reward_manager=OUR_MANAGER, num_workers=1)


async def test_a_rows_own_number_of_rollouts_is_read_from_the_training_file(verl_worker, monkeypatch, tmp_path):
    worker, rollout = verl_worker
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path)
    rows = [{"data_source": "any", "prompt": CHAT, "extra_info": {"index": n}, "__rollout_n__": n} for n in (2, 3)]
    pd.DataFrame(rows).to_parquet("train.parquet")
    async with serving() as url:
        scorer = worker(reward_manager=OUR_MANAGER, moot_url=url)
        sent = [rollout(str(size), text, index=size) for size in (2, 3) for text in replies(4, 5, 6)[:size]]
        sent += [rollout("set while training", text, __rollout_n__=2) for text in replies(7, 6)]
        results = await asyncio.wait_for(asyncio.gather(*map(scorer.compute_score, sent)), 60)
        assert [result["reward_score"] for result in results] == [-1, 1, -2, 0, 2, 1, -1]
        with pytest.raises(InputError, match="__rollout_n__"):
            await scorer.compute_score(rollout("b", "reply 4", {"session_id": 4}))


TOOL = """
from verl.tools.function_tool import function_tool

@function_tool
def weather(city: str) -> str:
    '''Tells the forecast.

    Args:
        city: Its name.
    '''
"""


async def test_the_tool_agents_tools_reach_the_judge(verl_worker, server, tmp_path):
    worker, rollout = verl_worker
    Path("tools.py").write_text(TOOL)
    async with serving() as url:
        scorer = worker(str(tmp_path / "tools.py"), reward_manager=OUR_MANAGER, moot_url=url)
        for agent in ("tool_agent", "single_turn_agent"):
            await scorer.compute_score(rollout(agent, "reply 4", {"agent_name": agent}, split="test"))
    assert ["Tells the forecast." in prompt_of(body) for body in server.requests] == [True, False]


@pytest.mark.parametrize("comes_back", [True, False])
async def test_the_manager_waits_for_a_judge_that_went_down(verl_worker, server, no_backoff, monkeypatch, comes_back):
    worker, rollout = verl_worker
    monkeypatch.setattr("mootcourt.models.dispatch.HOPELESS", 1)
    monkeypatch.setattr("mootcourt.web.service.app.OUTAGE_PAUSE", 1)
    monkeypatch.setattr("mootcourt.integrations.verl_groups.OUTAGE_WAIT", 60 if comes_back else 0)
    async with serving() as url:
        scorer = worker(reward_manager=OUR_MANAGER, moot_url=url)
        await scorer.compute_score(rollout("warm", "reply 9", split="test"))
        server.reply = lambda body: Fail(500)
        step = asyncio.gather(*(scorer.compute_score(rollout("a", text)) for text in replies(4, 5, 6, 7)))
        await asyncio.wait([step], timeout=1 if comes_back else None)
        server.reply = prefers_higher
        if comes_back:
            assert not step.done()
            assert [result["reward_score"] for result in await step] == [-3, -1, 1, 3]
        else:
            with pytest.raises(MootError, match=r"503.*No request is being answered"):
                await step


@pytest.mark.parametrize("start", ["work()", "get_context('fork').Process(target=work).start()"])
def test_a_run_that_nobody_closes_ends_with_its_process(court, start):
    program = f"""
from multiprocessing import get_context

def work():
    from mootcourt.integrations.verl import compute_score
    compute_score("any", "reply 4", "", {{"prompt": "Say something."}}, method="single")

{start}
"""
    installed = {**os.environ, "PYTHONPATH": str(Path(adapter.__file__).parents[2])}
    ended = subprocess.run([sys.executable, "-c", program], env=installed, capture_output=True, text=True, check=True)
    shown = court.runs.show("latest")
    assert (shown["status"], shown["paid"]["calls"]) == ("done", 1) and "Traceback" not in ended.stderr
