import asyncio
import json
import re
import shutil
from pathlib import Path

import pytest

from mootcourt import InputError, Stopped
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.runs import find_run, read_entries
from mootcourt.training.api import train, train_grpo, train_reward, train_sft
from tests.scripted_server import Fail, fields_of, prompt_of

PROMPTS = [{"prompt": f"Greet guest {n}."} for n in range(8)]
HELD_OUT = [{"prompt": f"Greet visitor {n}."} for n in range(8)]


@pytest.fixture
def small(tiny):
    return {"policy": tiny, "steps": 2, "samples": 3, "max_tokens": 4, "learning_rate": 0.01}


def curves(court, run):
    return dict(read_entries(court.aio.workspace.store, run, "step"))


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


def test_sft_learns_from_good_rows_only_and_reports_the_paired_gain(moot, court, server, tiny):
    server.reply = lambda body: {"verdict": "good" if "yes yes" in prompt_of(body) else "bad"}
    rows = [row | {"response": text, "label": label} for row in PROMPTS for text, label in (("yes " * 8, 1), ("no", 0))]
    Path("rows.json").write_text(json.dumps(rows))
    Path("held.json").write_text(json.dumps(HELD_OUT))
    options = ("--steps", 12, "--batch-size", 2, "--learning-rate", 0.02, "--max-tokens", 6, "--temperature", 0.1)
    shown = moot("train", "sft", "rows.json", "--policy", tiny, "--held-out", "held.json", "--out", "tuned", *options)
    summary = court.runs.show("latest")["summary"]
    assert "0.0% before, 100.0% after: +100.0 points" in shown
    assert summary["rows"] == {"training": 8, "held_out": 8, "left_out": {"overlapping": 0, "bad": 8}}
    assert summary["held_out"]["change_interval"][0] > 0 and summary["held_out"]["length_after"] == len("yes " * 3)
    sampled = court.pairs(PROMPTS[:1], policy="local:tuned", samples=1, kind="kto", max_calls=0)
    called = find_run(court.aio.workspace.store, sampled.attrs["run"]).models["local:tuned"]
    assert called["identity"] == summary["policy"]


def test_grpo_with_a_group_reward_stores_curves_and_is_graded_by_another_model(court, server, small):
    rows = [row | {"context": "The inn is full."} for row in PROMPTS]
    report = train_grpo(court, rows, reward="dgr", grader_model="other", held_out=HELD_OUT, lora=True, **small)
    points = curves(court, report["run"])
    assert list(points) == [1, 2] and {"reward", "length", "kl", "cdr"} <= points[2].keys()
    assert points[2]["kl"] > 0 and weights(report["folder"]) != weights(small["policy"])
    asked = {(body["model"], "winner" in fields_of(body)) for body in server.requests}
    assert asked == {("scripted", True), ("other", False)}
    assert all(prompt_of(body).count("The inn is full.") == 1 for body in server.requests if body["model"] != "other")
    assert report["held_out"]["prompts"] == 8 and not report["converged"] and "too few" in report["warnings"][0]


def test_gspo_with_a_reward_model_needs_no_call_and_leaves_out_evaluation_prompts(court, server, small, pairs):
    import torch

    train_reward(court, pairs, name="warm", linear=True)
    report = train_grpo(court, PROMPTS, judge="warm", gspo=True, grade=False, exclude=PROMPTS[:3], **small)
    assert not server.requests and report["rows"]["left_out"] == {"overlapping": 3}
    trained = run_parts(court.aio.workspace.store, report["run"])["training"]
    assert [group.prompt for group in trained] == [row["prompt"] for row in PROMPTS[3:]]
    config = torch.load(next(Path(report["folder"]).glob("*/*/training_args.bin")), weights_only=False)
    assert (config.importance_sampling_level, config.loss_type, config.report_to) == ("sequence", "grpo", [])


def test_an_interrupted_run_goes_on_from_its_checkpoint_to_the_same_weights(court, server, small):
    options = {**small, "steps": 4, "grade": False, "out": "resumed"}

    async def interrupt():
        loop, training = asyncio.get_running_loop(), asyncio.create_task(train(court.aio, "grpo", PROMPTS, **options))

        def reply(body):
            server.reply = lambda body: None
            loop.call_soon_threadsafe(training.cancel)

        server.reply = reply
        await asyncio.wait([training])

    court.wait_for(interrupt())
    stopped = court.runs.show("latest")
    assert (stopped["status"], list(curves(court, stopped["run"]))) == ("stopped", [1])
    resumed = train_grpo(court, PROMPTS, **options)
    assert (resumed["run"], resumed["steps"]) == (stopped["run"], 4)
    assert resumed["rewards"]["groups"] == 4 * 2
    assert weights("resumed") == weights(train_grpo(court, PROMPTS, **options | {"out": "whole"})["folder"])


def test_a_prompt_that_the_grader_failed_on_is_left_out_and_graded_again_without_more_training(court, server, tiny):
    rows, options = [row | {"response": "yes"} for row in PROMPTS], {"policy": tiny, "steps": 2, "max_tokens": 4}
    server.reply = lambda body: Fail(400) if "visitor 3" in prompt_of(body) else None
    first = train_sft(court, rows, held_out=HELD_OUT, **options)
    assert (first["status"], first["failed"], first["held_out"]["prompts"]) == ("failures", 1, 7)
    server.reply = lambda body: None
    again = train_sft(court, rows, held_out=HELD_OUT, **options)
    assert (again["status"], again["held_out"]["prompts"], again["policy"]) == ("done", 8, first["policy"])


def test_a_grader_that_does_not_work_is_found_before_training_and_frees_the_folder(court, server, small):
    server.reply = lambda body: Fail(400) if body["model"] == "broken" else None
    with pytest.raises(Stopped, match="grader failed on every"):
        train_grpo(court, PROMPTS, grader_model="broken", out="tuned", **small)
    assert not curves(court, court.runs.show("latest")["run"])
    assert train_grpo(court, PROMPTS, grade=False, out="tuned", **small | {"steps": 1})["status"] == "done"


def test_a_base_model_without_a_chat_template_goes_through_every_trainer(court, small, pairs):
    base = shutil.copytree(small["policy"], "base", ignore=shutil.ignore_patterns("chat_template.*"))
    train_reward(court, pairs[:4], name="warm", backbone=base, steps=1)
    tuned = train_sft(court, pairs[:4], policy=base, steps=1, grade=False)["folder"]
    report = train_grpo(court, PROMPTS, judge="warm", held_out=HELD_OUT[:2], **small | {"policy": tuned, "steps": 1})
    assert (report["rewards"]["failed"], report["held_out"]["prompts"]) == (0, 2)
    assert len({weights(folder) for folder in (base, tuned, report["folder"])}) == 3


def test_a_run_that_diverges_saves_no_model(court, tiny):
    rows = [row | {"response": "yes"} for row in PROMPTS]
    with pytest.raises(Stopped, match="diverged"):
        train_sft(court, rows, policy=tiny, steps=5, learning_rate=1e30, grade=False, out="tuned")
    assert not Path("tuned/model.safetensors").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "would also grade it"),
        ({"grader_model": "scripted"}, "would also grade it"),
        ({"grade": False, "out": "."}, "not an empty folder"),
        ({"grade": False, "batch_size": 9}, "Lower --batch-size"),
        ({"grade": False, "policy": "./nowhere"}, "no such folder"),
        ({"grade": False, "trl": {"warmup": "3"}}, "warmup"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(court, server, small, options, message):
    with pytest.raises(InputError, match=message):
        train_grpo(court, PROMPTS, **small | options)
    assert not server.requests


def test_a_judge_that_stops_costs_no_finished_step_and_its_failures_are_still_counted(court, server, small):
    options = {**small, "steps": 3, "grade": False, "out": "tuned"}

    def fail_once_and_then_refuse_the_third_step(body):
        if len({re.search(r"guest \d", prompt_of(each))[0] for each in server.requests}) > 2 * 2:
            return Fail(401)
        return Fail(400, "Over the context length") if len(server.requests) == 1 else None

    server.reply = fail_once_and_then_refuse_the_third_step
    with pytest.raises(Stopped, match="401"):
        train_grpo(court, PROMPTS, **options)
    assert [path.name for path in Path("tuned").glob("*/checkpoint-*")] == ["checkpoint-2"]
    server.reply = lambda body: None
    given = train_grpo(court, PROMPTS, **options)["rewards"]
    assert (given["groups"], given["failed"]) == (3 * 2, 1)
    assert list(court.runs.rewards("latest").step) == [1] * 6 + [2] * 6 + [3] * 6


def test_training_that_the_judge_taught_nothing_is_not_done(court, server, small):
    # The server works, as its answer to the client's trivial row shows, but it refuses each of the trainer's.
    server.reply = lambda body: None if body["messages"][-1]["content"].startswith("A test.") else Fail(400)
    assert train_grpo(court, PROMPTS, grade=False, **small)["status"] == "failures"
    with pytest.raises(Stopped, match="No response in the last 3 batches"):
        train_grpo(court, PROMPTS, grade=False, **small | {"steps": 50})


def test_an_interrupt_ends_the_wait_for_a_judge_and_saves_a_checkpoint(court, server, small, no_backoff, monkeypatch):
    monkeypatch.setattr("mootcourt.jobs.rank.live.OUTAGE_PAUSE", 0.01)

    async def interrupt():
        options = {**small, "grade": False, "out": "tuned"}
        loop, training = asyncio.get_running_loop(), asyncio.create_task(train(court.aio, "grpo", PROMPTS, **options))
        cancels = iter([training.cancel])

        def go_down_in_the_second_step(body):
            if len(server.requests) > 200:
                loop.call_soon_threadsafe(next(cancels, bool))
            second = len({re.search(r"guest \d", prompt_of(each))[0] for each in server.requests}) > 2
            return Fail(503) if second else None

        server.reply = go_down_in_the_second_step
        await asyncio.wait([training])

    small["samples"] = 8
    court.wait_for(interrupt())
    assert [path.name for path in Path("tuned").glob("*/checkpoint-*")] == ["checkpoint-1"]


def test_a_grader_that_passes_nothing_is_refused_before_any_training(court, server, small):
    Path("topic.toml").write_text('[[criteria]]\nname = "topic"\nclasses = ["billing", "access"]\n')
    with pytest.raises(InputError, match="no pass rate"):
        train_grpo(court, PROMPTS, grader="topic.toml", **small)
    assert not server.requests
