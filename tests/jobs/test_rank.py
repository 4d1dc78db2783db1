import json
import random
from pathlib import Path

import pandas as pd
import pytest

from mootcourt import InputError
from tests.ranked import UNJUDGEABLE, prefers_higher, replies
from tests.scripted_server import Fail, Say, in_turn


@pytest.fixture(autouse=True)
def known_taste(server):
    server.reply = prefers_higher


def group(*numbers, prompt="Say something.", **columns):
    return {"prompt": prompt, "responses": replies(*numbers), **columns}


def verdicts(text, group=1, **columns):
    """`ab bc` is a beats b, and b beats c."""
    return [{"group": group, "first": a, "second": b, "winner": "first", **columns} for a, b in text.split()]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_rank_writes_rewards_and_reports_cycles(moot, server):
    groups = write("groups.jsonl", [group(1, 2, 3, 0), group(5, 4, 6, prompt="Another.")])
    summary = moot("rank", groups, "--out", "rewards.csv", "--json")
    written = pd.read_csv("rewards.csv")
    assert list(written.response) == replies(1, 2, 3, 0, 5, 4, 6)
    assert list(written.reward) == [1, 1, 1, -3, 0, -2, 2]
    assert list(written.advantage[4:]) == pytest.approx([0, -(1.5**0.5), 1.5**0.5])
    assert (summary["cdr"], summary["group_size"], len(server.requests)) == (0.5, [3, 4], 9)
    assert summary["cdr_interval"][0] < 0.5 < summary["cdr_interval"][1]
    assert "50.0%" in moot("rank", groups, "--out", "rewards.csv") and len(server.requests) == 9


@pytest.mark.parametrize(
    ("reward", "expected", "calls"),
    [("dgr", [-3, 1, 1, 1], 6), ("binary", [0, 0, 0, 1], 4), ("listwise", [-3, -1, 1, 3], 1)],
)
def test_each_kind_of_reward_replays(court, server, reward, expected, calls):
    ranked = court.rank([group(0, 1, 2, 3)], reward=reward)
    assert (list(ranked.reward), len(server.requests)) == (expected, calls)
    replayed = court.replay(ranked.attrs["run"])
    assert (replayed["difference"], replayed["entries"]) == (None, 1)


def test_pointwise_is_the_probability_of_good(court, server):
    server.reply = lambda body: Say(probabilities={"verdict": {"good": 0.7, "bad": 0.3}})
    assert list(court.rank([group(1)], reward="pointwise").reward) == [pytest.approx(0.7)]


@pytest.mark.parametrize(
    "options", [{}, {"schedule": "sparse"}, {"reward": "random-deletion"}, {"reward": "listwise"}], ids=str
)
def test_shuffling_changes_no_reward_and_asks_nothing_new_of_a_fickle_judge(court, server, options):
    server.reply = lambda body: None  # by a hash of the prompt, so the sides matter
    numbers = [0, 1, 2, 3, 4, 5, 5]
    first, paid = court.rank([group(*numbers)], **options), len(server.requests)
    again = court.rank([group(*random.Random(1).sample(numbers, 7))], **options)
    assert sorted(zip(first.response, first.reward, strict=True)) == sorted(
        zip(again.response, again.reward, strict=True)
    )
    assert first.reward.nunique() > 1 and len(server.requests) == paid


def test_identical_responses_cost_no_comparison(court, server):
    ranked = court.rank([group(4, 5, 4, 4), group(7, 7, prompt="Again."), group(8, prompt="Alone.")])
    assert (list(ranked.reward), len(server.requests)) == ([-1, 3, -1, -1, 0, 0, 0], 1)


def test_the_sparse_schedule_halves_the_calls_and_weighs_opponents(court, server):
    ranked = court.rank([group(*range(4, 12))], schedule="sparse")
    assert (len(server.requests), ranked.attrs["reward"]) == (14, "bradley-terry-sides")
    assert ranked.reward.corr(pd.Series(range(8))) > 0.8
    assert court.replay(ranked.attrs["run"])["difference"] is None


def test_both_orders_expose_and_cancel_a_bias_for_the_first_shown(court, server):
    server.reply = lambda body: {"winner": "A"}
    ranked = court.rank([group(1, 2, 3)], schedule="both-orders")
    assert list(ranked.advantage) == [0, 0, 0]
    assert [ranked.attrs[name] for name in ("order_disagreement", "first_wins", "tie_rate", "cdr")] == [1, 1, 0, 0]


def test_a_failure_gives_no_reward_and_the_same_command_mends_it(moot, server):
    groups = write("groups.jsonl", [group(4, 5, 6, 666), group(4, 666, prompt="Another.")])
    summary = moot("rank", groups, "--out", "rewards.csv", "--json", status=1)
    written = pd.read_csv("rewards.csv")
    assert list(written.reward[:3]) == [-2, 0, 2] and written.reward[3:].isna().all()
    assert written.error[:3].isna().all() and written.error[3:].str.contains("context").all()
    assert (summary["failed"], summary["unranked_groups"], written.response[3]) == (4, 1, UNJUDGEABLE)
    server.reply, paid = (lambda body: None), len(server.requests)
    assert moot("rank", groups, "--out", "rewards.csv", "--json")["run"] == summary["run"]
    assert len(server.requests) == paid + 4


def test_a_spent_budget_leaves_groups_without_rewards(court):
    ranked = court.rank([group(4, 5), group(4, 5, 6, prompt="Another.")], max_calls=2)
    assert list(ranked.reward[:2]) == [-1, 1] and ranked.error[2:].str.contains("max-calls").all()


def test_gold_scores_give_every_rewards_agreement(court):
    gold = court.rank([group(1, 2, 3, 0, scores=[1, 2, 3, 0])]).attrs["gold"]
    assert (gold["pairs"], gold["rewards"]["dgr"]["agreement"], len(gold["rewards"])) == (6, 0.75, 8)
    assert (gold["dropped_wrong"], gold["kept_wrong"]) == pytest.approx((1 / 3, 2 / 15))


def test_recorded_verdicts_need_no_model_and_are_ranked_per_judge(moot):
    Path("moot.toml").unlink()
    rows = verdicts("ab bc ca", judge="fickle") + verdicts("ab bc ac", judge="steady")
    file, gold = write("verdicts.jsonl", random.Random(0).sample(rows, 6)), write("gold.jsonl", verdicts("ac"))
    summary = moot("rank", "--verdicts", file, "--preferences", gold, "--out", "rewards.jsonl", "--json")
    written = pd.read_json("rewards.jsonl", lines=True).sort_values(["judge", "response"])
    assert list(written.reward) == [0, 0, 0, 2, 0, -2]
    judges = summary["judges"].values()
    assert [(own["cdr"], own["gold"]["rewards"]["elo"]["agreement"]) for own in judges] == [(1, 0.5), (0, 1)]
    assert moot("replay", summary["run"], "--json")["entries"] == 2
    assert "steady's agreement" in moot("rank", "--verdicts", file, "--preferences", gold, "--out", "rewards.csv")


def test_a_blank_winner_is_a_missing_comparison(court):
    ranked = court.rank(verdicts=verdicts("ab bc") + verdicts("ca", winner=None), reward="win-rate")
    assert (list(ranked.reward), ranked.attrs["missing"], ranked.attrs["status"]) == ([1, 0.5, 0], 1, "done")


def test_a_number_and_its_text_name_one_response(court):
    rows = [
        {"group": 7, "first": 1, "second": "2", "winner": " First"},
        {"group": "7", "first": 2.0, "second": 3, "winner": "first"},
    ]
    assert list(court.rank(verdicts=rows).reward) == [1, 0, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either groups"),
        ({"verdicts": verdicts("ab", winner="a")}, "not first, second or tie"),
        ({"verdicts": verdicts("aa")}, "compared with itself"),
        ({"verdicts": verdicts("ab", group="")}, "'group' is empty"),
        ({"verdicts": verdicts("ab"), "reward": "listwise"}, "needs a judge"),
        ({"verdicts": verdicts("ab"), "preferences": verdicts("xy")}, "prefers no response"),
        ({"verdicts": [{**verdicts("ab")[0], "second": n} for n in range(256)]}, "limit is 256"),
        ({"data": [group(*range(257))]}, "at most 256"),
        ({"data": [group(*range(27))], "reward": "listwise"}, "at most 26"),
        ({"data": [group(1, 2)], "gold": [{}]}, "--preferences"),
    ],
)
def test_bad_input_is_refused_before_any_call(court, server, options, message):
    with pytest.raises(InputError, match=message):
        court.rank(**options)
    assert not server.requests


def test_the_output_cannot_replace_the_verdicts(moot):
    file = write("verdicts.jsonl", verdicts("ab"))
    assert "same file" in moot("rank", "--verdicts", file, "--out", file, status=2)


def test_the_output_keeps_the_prompt_and_the_users_own_columns(court, server):
    server.reply = prefers_higher
    rows = [{"ckpt": n, "prompt": f"Prompt {n % 2}.", "answer": f"reply {n + 4}"} for n in range(4)]
    ranked = court.rank(rows)
    assert list(zip(ranked.ckpt, ranked.reward, strict=True)) == [(0, -1), (2, 1), (1, -1), (3, 1)]
    listed = court.rank([{"prompt": "Prompt 0.", "responses": replies(4, 6), "scores": [0, 1], "ckpt": 7}])
    assert list(listed.columns[-2:]) == ["prompt", "ckpt"] and list(listed.ckpt) == [7, 7]


@pytest.mark.parametrize(
    ("job", "options"),
    [
        ("rank", {}),
        ("rank", {"schedule": "sparse"}),
        ("rank", {"reward": "listwise"}),
        ("pairs", {"samples": 2, "method": "debate"}),
    ],
)
def test_a_dry_run_counts_the_calls_that_the_job_then_makes(court, server, job, options):
    groups = [{"prompt": f"Prompt {n}.", "responses": replies(*range(6))} for n in range(3)]
    server.reply = lambda body: None if "response_format" in body else f"sample {len(server.requests)}"
    estimate = court.perform(job, groups, dry_run=True, **options)["estimate"]
    assert not server.requests and court.runs.list().empty
    assert court.perform(job, groups, **options)["usage"]["calls"] == estimate["calls"]


def test_the_cause_of_a_failed_comparison_is_given_though_every_response_has_a_reward(court, server):
    server.reply = in_turn(Fail(400, "Over the context length"), None)
    summary = court.rank([{"prompt": "Say something.", "responses": replies(4, 5, 6, 7)}]).attrs
    assert (summary["unranked_responses"], list(summary["errors"].values())) == (0, [1])


def test_a_file_with_nothing_to_compare_is_pointed_to_another_reward(server, moot):
    Path("rows.csv").write_text("prompt,response\nP,A\nQ,B\n")
    assert "--reward pointwise" in moot("rank", "rows.csv", "--out", "out.csv")
