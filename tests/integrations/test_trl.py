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


def test_a_failed_rollout_gets_no_advantage_and_is_logged(judge_reward):
    logged = {}
    assert ask(judge_reward(reward="binary"), 1, 4, 5, 6, 666, log_metric=logged.__setitem__) == [0, 1, 1, 1, 0.75]
    assert logged == {"moot/failed_judgments": 0.2, "moot/failed_rollouts": 0.2}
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
        num_generations, num_generations_eval, _tp_size, model = 8, 2, 2, SimpleNamespace(training=False)

        def log_metric(self, name, value):
            pass

    monkeypatch.setattr(trl, "_from_every_process", lambda value: (0, [value, value]))
    assert ask(judge_reward(), 5, 4, log_metric=Trainer().log_metric) == [1, -1]


def test_a_real_trainer_takes_steps_and_logs_cycles(server, court, tmp_path):
    pytest.importorskip("trl")
    from tests.integrations.grpo_steps import train
    from tests.tiny_models import tiny_causal

    chats = [[{"role": "user", "content": f"Question {number}?"}] for number in range(4)]
    result = train(tiny_causal(tmp_path / "policy"), chats, per_device=8)
    assert result["moved"] and len(result["steps"]) == 2
    assert {"moot/cdr", "moot/failed_rollouts", "moot/tie_rate"} <= result["logs"][0].keys()
    assert len(server.requests) == 2 * 2 * 6


def test_a_group_split_between_two_processes_is_ranked_whole_and_once(server, court):
    pytest.importorskip("trl")
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-m", "tests.integrations.grpo_steps"], env=environment, check=True, timeout=220)
    results = [json.loads(Path(f"rank{rank}.json").read_text()) for rank in range(2)]
    assert all(result["moved"] for result in results) and len(server.requests) == 2 * 3 * 6
    for first, second in zip(*(result["steps"] for result in results), strict=True):
        assert first["prompts"][-1] == second["prompts"][0]
        prompts, completions, rewards = (first[name] + second[name] for name in ("prompts", "completions", "rewards"))
        groups = [{"prompt": prompts[at], "responses": completions[at : at + 4]} for at in (0, 4, 8)]
        assert list(court.rank(groups).reward) == rewards and any(rewards)
