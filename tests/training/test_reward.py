import json
import subprocess
import sys
from pathlib import Path

import pytest

from mootcourt import InputError, Stopped
from mootcourt.storage.inputs import run_parts
from mootcourt.training.api import train_reward
from tests.scripted_server import Fail, prompt_of

NEW = [{"prompt": "Greet Bo.", "response": text} for text in ("Lovely to see you, Bo!", "Wait outside then, Bo!", " ")]


def trained_on(court, report):
    return list(run_parts(court.aio.workspace.store, report["run"])["training"])


@pytest.mark.parametrize("shape", ["pairs", "labelled"])
def test_a_linear_model_labels_new_rows_without_a_call_and_replays(court, server, request, shape):
    report = train_reward(court, request.getfixturevalue(shape), name="warm", linear=True)
    assert (report["judge"], report["accuracy"], report["converged"]) == ("warm@1", 1, True)
    frame = court.label(NEW, judge="warm")
    assert list(frame["moot_verdict"]) == ["good", "bad", "bad"]
    assert frame.attrs["method"] is None
    assert frame["moot_score"][0] > 0.5 > frame["moot_score"][1] > frame["moot_score"][2]
    assert court.replay(frame.attrs["run"])["difference"] is None
    assert not server.requests


def test_it_is_a_judge_in_eval_and_rank(court, pairs):
    train_reward(court, pairs[:30], name="warm", linear=True)
    assert court.evaluate(pairs[30:], judge="warm")["accuracy"] == 1
    assert list(court.rank(NEW, judge="warm")["reward"]) == [2, 0, -2]


def test_a_pair_whose_winner_is_second_teaches_the_same(court, pairs):
    rows = [
        {"prompt": p["prompt"], "response_a": p["rejected"], "response_b": p["chosen"], "winner": "B"} for p in pairs
    ]
    train_reward(court, rows, name="warm", linear=True)
    assert list(court.label(NEW, judge="warm")["moot_verdict"]) == ["good", "bad", "bad"]


def test_it_learns_from_a_labelling_run_or_its_file_but_not_from_failed_rows(court, server, labelled):
    def reply(body):
        text = prompt_of(body)
        return Fail(400) if "guest 7." in text else {"verdict": "good" if "Lovely" in text else "bad"}

    server.reply = reply
    rows = [{"prompt": row["prompt"], "response": row["response"]} for row in labelled]
    run = court.label(rows, method="single", out="labelled.csv").attrs["run"]
    for source in (run, "labelled.csv"):
        report = train_reward(court, source, name="warm", linear=True)
        assert (report["judge"], report["accuracy"], report["rows"]["left_out"]["unlabelled"]) == ("warm@1", 1, 2)


def test_it_learns_from_a_class_judge_by_the_classes_that_pass_and_gold_marks_stand(court, server, labelled):
    judge = '[[criteria]]\nname = "rude"\nclasses = ["yes", "no"]\n'
    server.reply = lambda body: {"rude": "no" if "Lovely" in prompt_of(body) else "yes"}
    rows = [{**row, "label": "yes" if at == 0 else None} for at, row in enumerate(labelled[:8])]
    Path("rude.toml").write_text(judge)
    court.label(rows, judge="rude.toml", method="single", out="marks.csv")
    with pytest.raises(InputError, match="does not say what passes"):  # or the rude responses would be the good ones
        train_reward(court, "marks.csv", name="warm", linear=True)
    Path("rude.toml").write_text(judge + 'passes = ["no"]\n')
    run = court.label(rows, judge="rude.toml", method="single", out="marks.csv").attrs["run"]
    exclude = [{"prompt": "Another.", "response": "Another.", "label": "a class"}]
    for source in (run, "marks.csv"):
        report = train_reward(court, source, name="warm", linear=True, exclude=exclude)
        assert [case.label for case in trained_on(court, report)] == ["bad", "bad", *["good", "bad"] * 3]


def test_scores_without_a_pass_mark_need_a_threshold_which_also_cuts_the_gold(court, server, labelled):
    Path("warmth.toml").write_text('[[criteria]]\nname = "warmth"\nscale = [1, 5]\n')
    server.reply = lambda body: {"warmth": "4" if "Lovely" in prompt_of(body) else "2"}
    rows = [{**row, "label": None, "warmth": 1 if at == 0 else None} for at, row in enumerate(labelled[:4])]
    court.label(rows, judge="warmth.toml", method="single", out="marks.csv")
    with pytest.raises(InputError, match="--label-threshold"):
        train_reward(court, "marks.csv", name="warm", linear=True)
    report = train_reward(court, "marks.csv", name="warm", linear=True, label_threshold=3)
    assert [case.label for case in trained_on(court, report)] == ["bad", "bad", "good", "bad"]


def test_rows_that_overlap_the_evaluation_set_are_left_out_and_counted(court, pairs):
    evaluation = [{"prompt": "Another prompt.", "response": pair["rejected"].upper()} for pair in pairs[20:25]]
    report = train_reward(court, pairs, name="warm", linear=True, exclude=evaluation, held_out=pairs[50:])
    assert report["rows"] == {"training": 45, "held_out": 10, "left_out": {"overlapping": 15}}
    assert {case.prompt for case in trained_on(court, report)} == {p["prompt"] for p in pairs[:20] + pairs[25:50]}


def test_held_out_prompts_are_never_trained_on(court, labelled):
    report = train_reward(court, labelled, name="warm", linear=True)
    held_out = {case.prompt for case in run_parts(court.aio.workspace.store, report["run"])["held out"]}
    assert len(held_out) == 6 and held_out.isdisjoint(case.prompt for case in trained_on(court, report))


def test_a_model_that_learnt_nothing_says_so(moot, labelled):
    noise = [{**row, "label": at // 2 % 2} for at, row in enumerate(labelled)]
    Path("noise.json").write_text(json.dumps(noise))
    assert "did not converge" in moot("train", "reward", "noise.json", "--name", "noise", "--linear")


def test_a_model_that_always_had_a_context_uses_it_and_asks_for_one(court):
    words = [f"{n * 7919:x}q{n * 104729:o}" for n in range(1, 101)]
    rows = [
        {"prompt": "Quote.", "context": one, "chosen": one, "rejected": other}
        for one, other in zip(words[::2], words[1::2], strict=True)
    ]
    train_reward(court, rows, name="quotes", linear=True)
    new = [
        {"prompt": "Quote.", "context": context, "response": "the sea is wet"} for context in ("the sea is wet", "no")
    ]
    assert list(court.label(new, judge="quotes")["moot_verdict"]) == ["good", "bad"]
    with pytest.raises(InputError, match="context"):
        court.label(NEW, judge="quotes")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"label": None}, {}, "neither"),
        ({"label": "good"}, {}, "needs good and bad"),
        ({}, {"name": "helpfulness"}, "name of its own"),
        ({}, {"lora": True}, "no effect on a --linear"),
    ],
)
def test_what_cannot_be_trained_is_refused(court, labelled, change, options, message):
    with pytest.raises(InputError, match=message):
        train_reward(court, [row | change for row in labelled], **{"name": "warm", "linear": True, **options})


def test_the_linear_model_needs_no_torch():
    imports = "import sys, mootcourt.cli.train, mootcourt.training.api, mootcourt.training.reward"
    subprocess.run([sys.executable, "-c", f"{imports}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(("shape", "lora"), [("pairs", True), ("labelled", False)])
def test_a_neural_model_learns_and_judges_one_response(court, tiny, request, shape, lora):
    options = {"backbone": tiny, "lora": lora, "steps": 12, "batch_size": 2, "learning_rate": 0.005}
    report = train_reward(court, request.getfixturevalue(shape), name="warm", **options)
    assert (report["accuracy"], report["steps"]) == (1, 12)
    rows = [
        {"prompt": "Greet guest 77.", "response": f"{text}, number 77!"}
        for text in ("Lovely to see you", "Wait outside then")
    ]
    assert list(court.label(rows, judge="warm")["moot_verdict"]) == ["good", "bad"]


def test_a_neural_model_cuts_no_row_and_notices_a_changed_folder(court, tiny, pairs):
    long = {"prompt": "Greet everyone.", "chosen": "Welcome! " * 30, "rejected": "No."}
    options = {"backbone": tiny, "steps": 1, "max_length": 100, "held_out": pairs[50:], "out": "model"}
    report = train_reward(court, [*pairs[:8], long], name="warm", **options)
    assert report["rows"]["left_out"]["too_long"] == 1
    frame = court.label([NEW[0], {"prompt": long["prompt"], "response": long["chosen"]}], judge="warm")
    assert list(frame["moot_verdict"].isna()) == [False, True] and "reads 100" in frame["moot_error"][1]
    Path("model/config.json").write_text("{}")
    assert court.replay(frame.attrs["run"])["difference"] is None
    with pytest.raises(Stopped, match="has changed"):
        court.label(NEW[1:], judge="warm")
