import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mootcourt import InputError, MootError
from mootcourt.integrations import trl
from mootcourt.prompts.judges import judge_from_rules
from mootcourt.storage.history import add_version
from tests.ranked import prefers_higher, replies
from tests.scripted_server import Fail, prompt_of

ROOT = Path(__file__).parents[2]


@pytest.fixture
def judge_reward(server):
    server.reply, made = prefers_higher, []

    def make(*judge, **options):
        made.append(trl.judge_reward(*judge, **options))
        return made[-1]

    yield make
    for reward in made:
        reward.close()


def ask(reward, *numbers, **columns):
    return reward(prompts=["Say something."] * len(numbers), completions=replies(*numbers), **columns)


def test_two_groups_with_one_prompt_are_not_merged(judge_reward):
    assert ask(judge_reward(group_size=2), 4, 5, 7, 6) == [-1, 1, 1, -1]


@pytest.mark.parametrize("prompts", [["One."] * 4, ["One."] * 4 + ["Two."] * 4])
def test_part_of_a_group_is_refused(judge_reward, server, prompts):
    with pytest.raises(InputError, match="never ranked in part"):
        judge_reward(group_size=8)(prompts=prompts, completions=replies(*range(len(prompts))))
    assert not server.requests


def test_a_group_reward_does_not_guess_the_group_size(judge_reward):
    with pytest.raises(InputError, match="group_size"):
        ask(judge_reward(), 4, 5)
    assert ask(judge_reward(reward="binary"), 2, 3) == [0, 1]


def test_conversations_get_the_rewards_of_their_texts(judge_reward, server):
    reward = judge_reward(group_size=3)
    plain, paid = ask(reward, 4, 6, 5), len(server.requests)
    turns = [[{"role": "assistant", "content": [{"type": "text", "text": text}]}] for text in replies(4, 6, 5)]
    assert reward(prompts=[[{"role": "user", "content": "Say something."}]] * 3, completions=turns) == plain
    assert len(server.requests) == paid


def test_the_datasets_context_reaches_the_judge(judge_reward, server):
    with pytest.raises(InputError, match="needs a 'context'"):
        ask(judge_reward("groundedness", reward="binary"), 4)
    ask(judge_reward("groundedness", reward="binary"), 4, passage=["The sky is green."])
    ask(judge_reward("groundedness", reward="binary", column={"context": "facts"}), 4, facts=["Grass is blue."])
    assert ["is green" in prompt_of(body) for body in server.requests] == [True, False]


def test_the_datasets_or_the_trainers_tools_reach_the_judge(judge_reward, server):
    pytest.importorskip("transformers")

    class Shop:
        def reset(self):
            pass

        def order(self):
            """Buys a thing."""

    class Bank(Shop):
        def pay(self):
            """Sends money."""

    class Trainer:
        tools = (Shop().order, Bank().pay)

        def log_metric(self, name, value):
            pass

    reward = judge_reward(reward="binary")
    pay = {"type": "function", "function": {"name": "pay", "description": "Sends money."}}
    reward([[{"role": "user", "content": "Hello."}]], replies(4), tools=[[pay]])
    ask(reward, 5, log_metric=Trainer().log_metric, environments=[Shop()])
    shown = [[words in prompt_of(body) for words in ("Buys a thing.", "Sends money.")] for body in server.requests]
    assert shown == [[False, True], [True, False]]


def test_a_failed_rollout_gets_no_advantage_and_is_logged(judge_reward):
    logged = {}
    assert ask(judge_reward(reward="binary"), 1, 4, 5, 6, 666, log_metric=logged.__setitem__) == [0, 1, 1, 1, 0.75]
    assert logged == {"helpfulness_binary/failed_judgments": 0.2, "helpfulness_binary/failed_rollouts": 0.2}
    assert ask(judge_reward(group_size=4), 4, 5, 6, 666) == [-2, 0, 2, 0]
    assert ask(judge_reward(group_size=2), 4, 666, 4, 5) == [None, None, -1, 1]
    with pytest.raises(MootError, match="context"):
        ask(judge_reward(reward="binary", on_failure="raise"), 4, 666)


def test_a_failure_is_tried_again_and_a_refused_key_stops_training(judge_reward, server):
    reward = judge_reward(reward="binary")
    assert ask(reward, 666) == [None]
    server.reply = lambda body: {"verdict": "good"}
    assert ask(reward, 666) == [1]
    server.reply = lambda body: Fail(401)
    with pytest.raises(MootError, match="key"):
        ask(reward, 5)


def test_the_prompt_version_is_pinned_at_the_start(judge_reward, court, server):
    store = court.aio.workspace.store
    add_version(store, judge_from_rules(["Be brief."], "mine"), {"reason": "test"})
    reward = judge_reward("mine", reward="binary")
    add_version(store, judge_from_rules(["Be long."], "mine"), {"reason": "test"})
    ask(reward, 4)
    assert "Be brief." in prompt_of(server.requests[0])


def test_evaluation_groups_and_tensor_parallel_twins_are_read_from_the_trainer(judge_reward, monkeypatch):
    class Trainer:
        num_generations, num_generations_eval, model = 8, 2, SimpleNamespace(training=False)
        accelerator = SimpleNamespace(parallelism_config=SimpleNamespace(tp_size=2))

        def log_metric(self, name, value):
            pass

    monkeypatch.setattr(trl, "_from_every_process", lambda value: (0, [value, value]))
    assert ask(judge_reward(), 5, 4, log_metric=Trainer().log_metric) == [1, -1]


def test_a_real_trainer_steps_and_a_group_split_between_its_processes_is_ranked_once(server, court):
    pytest.importorskip("trl")
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-m", "tests.integrations.grpo_steps"], env=environment, check=True, timeout=220)
    results = [json.loads(Path(f"rank{rank}.json").read_text()) for rank in range(2)]
    assert all(result["moved"] for result in results) and len(server.requests) == 2 * 3 * 6
    assert {f"helpfulness_dgr/{name}" for name in ("cdr", "failed_rollouts", "tie_rate")} <= results[0]["logs"][
        0
    ].keys()
    for first, second in zip(*(result["steps"] for result in results), strict=True):
        assert first["prompts"][-1] == second["prompts"][0]
        prompts, completions, rewards = (first[name] + second[name] for name in ("prompts", "completions", "rewards"))
        groups = [{"prompt": prompts[at], "responses": completions[at : at + 4]} for at in (0, 4, 8)]
        assert list(court.rank(groups).reward) == rewards and any(rewards)


def test_each_steps_groups_are_stored_with_their_rewards_and_reasons(judge_reward, court, moot):
    reward = judge_reward(group_size=2)
    for step, numbers in enumerate([(4, 5), (7, 6, 4, 666)]):
        ask(reward, *numbers, trainer_state=SimpleNamespace(global_step=step))
    reward.close()
    stored = court.runs.rewards("latest")
    assert list(stored.step) == [1, 1, 2, 2, 2, 2] and list(stored.response) == replies(4, 5, 7, 6, 4, 666)
    assert list(stored.reward.fillna(9)) == [-1, 1, 1, -1, 9, 9] and stored.reason[1] == "won 1, lost 0, tied 0"
    assert "Response 1: reward 1, advantage +1.00" in moot("runs", "show", "latest", "--row", 2)
    assert [group["texts"]["responses"] for group in moot("runs", "show", "latest", "--step", 2, "--json")] == [
        replies(7, 6),
        replies(4, 666),
    ]
    assert "groups 1 to 3" in moot("runs", "show", "latest", "--row", 4, status=2)
    assert court.runs.show("latest")["status"] == "failures"


def test_two_judges_are_logged_apart(judge_reward):
    names = [judge_reward(**options).__name__ for options in ({}, {"reward": "binary"}, {"name": "tone"})]
    assert names == ["helpfulness_dgr", "helpfulness_binary", "tone"]


@pytest.mark.parametrize("comes_back", [True, False])
def test_training_waits_for_a_server_that_went_down(judge_reward, server, court, no_backoff, monkeypatch, comes_back):
    monkeypatch.setattr("mootcourt.jobs.rank.live.OUTAGE_PAUSE", 0.01)
    reward = judge_reward(reward="binary", outage_wait=60 if comes_back else 0.05)
    ask(reward, 1)
    server.reply = lambda body: prefers_higher(body) if comes_back and len(server.requests) > 200 else Fail(500)
    if comes_back:
        assert ask(reward, *range(2, 12)) == [0] + [1] * 9
    else:
        with pytest.raises(MootError, match="No request is being answered"):
            ask(reward, *range(2, 12))
    reward.close()
    assert court.runs.show("latest")["status"] == ("done" if comes_back else "stopped")


def test_a_judge_is_shown_the_columns_that_it_is_told_to_see(server, judge_reward):
    reward = judge_reward(reward="binary", show=["policy"])
    try:
        reward(["Hello."], ["reply 4"], policy=["Never promise a refund."])
        assert "Never promise a refund." in prompt_of(server.requests[0])
        with pytest.raises(InputError, match="the column 'policy'"):
            reward(["Hello."], ["reply 4"])
    finally:
        reward.close()


def test_scores_become_rewards_and_a_judge_that_prefers_nothing_is_refused_at_once(server, judge_reward):
    Path("depth.toml").write_text('[[criteria]]\nname = "depth"\ndescription = "How deep."\nscale = [1, 5]\n')
    Path("topic.toml").write_text('[[criteria]]\nname = "topic"\nclasses = ["billing", "access"]\n')
    server.reply = lambda body: {"depth": "5" if "Deep." in prompt_of(body) else "2"}
    reward = judge_reward("depth.toml", reward="pointwise")
    assert reward(["Hello."] * 2, ["Deep.", "Thin."]) == [1, 0.25]
    reward.close()
    with pytest.raises(InputError, match="pass_mark"):
        judge_reward("depth.toml", reward="binary")
    with pytest.raises(InputError, match="which of its classes are better"):
        judge_reward("topic.toml")
