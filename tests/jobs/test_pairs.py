import json
from itertools import count
from pathlib import Path

import pytest

from mootcourt import InputError
from tests.scripted_server import Fail, Say, fields_of, prompt_of

# A response names its own score, and the scripted judge agrees.
SCORES = {"superb": 0.95, "fine": 0.7, "weak": 0.4, "awful": 0.05}


def scores_in(body):
    text = prompt_of(body)
    return [SCORES[word] for _, word in sorted((text.index(f"#{word}"), word) for word in SCORES if f"#{word}" in text)]


def by_score(body):
    if "winner" in fields_of(body):
        first, second = scores_in(body)
        return {"winner": "A" if first > second else "B"}
    if "verdict" in fields_of(body):
        (score,) = scores_in(body)
        return Say(probabilities={"verdict": {"good": score, "bad": 1 - score}})
    return None


def group(*responses, prompt="Greet me.", **more):
    return {"prompt": prompt, "responses": list(responses), **more}


def said(frame, column):
    return [turns[0]["content"] for turns in frame[column]]


@pytest.fixture(autouse=True)
def judging(server):
    server.reply = by_score


ALL = [group("#weak", "#superb", "#awful", "#fine")]


def test_a_debate_labels_the_candidates_and_the_widest_pair_is_kept(court, server):
    frame = court.pairs(ALL, method="debate")
    assert (said(frame, "chosen"), said(frame, "rejected")) == (["#superb"], ["#awful"])
    assert frame["moot_margin"][0] == pytest.approx(0.9, abs=1e-3)
    row = frame.iloc[0]
    assert (row.moot_chosen_source, row.moot_rejected_source) == ("given 2", "given 3")
    assert (row.moot_group, row.moot_judge, row.moot_run) == ("1", "helpfulness@1", frame.attrs["run"])
    assert len(server.requests) == 4 * 4


def test_no_response_is_in_two_pairs_and_narrow_margins_are_filtered(court):
    assert said(court.pairs(ALL, per_prompt=5), "chosen") == ["#superb", "#fine"]
    assert said(court.pairs(ALL, per_prompt=5, min_margin=0.5), "chosen") == ["#superb"]
    nothing = court.pairs(ALL, min_margin=0.95)
    assert nothing.empty and nothing.attrs["skipped"] == {"filtered": 1}


def test_two_good_responses_make_a_pair_only_when_ranked(court):
    rows = [group("#fine", "#superb")]
    assert court.pairs(rows).attrs["skipped"] == {"no_contrast": 1}
    ranked = court.pairs(rows, reward="dgr")
    assert (said(ranked, "chosen"), ranked.attrs["method"]) == (["#superb"], "single")


def test_matching_lengths_takes_away_the_longer_responses_lead(court):
    rows = [group("#superb" + " and long" * 9, "#fine", "#awful", prompt=f"Greet {number}.") for number in range(5)]
    assert court.pairs(rows, method="single").attrs["longer_chosen"] == 1
    matched = court.pairs(rows, method="single", match_lengths=True)
    assert (said(matched, "chosen"), matched.attrs["longer_chosen"]) == (["#fine"] * 5, 0)


def test_kto_labels_every_candidate_and_sft_keeps_only_a_good_best(court):
    kto = court.pairs(ALL, kind="kto", method="single")
    assert dict(zip(said(kto, "completion"), kto["label"], strict=True)) == {
        f"#{w}": s > 0.5 for w, s in SCORES.items()
    }
    sft = court.pairs([*ALL, group("#weak", "#awful", prompt="Again.")], kind="sft", method="single")
    assert (said(sft, "completion"), sft.attrs["skipped"]) == (["#superb"], {"none_good": 1})


def test_candidates_are_sampled_from_the_policy_with_the_context_and_the_run_replays(court, server):
    words = (["#weak", "#superb", "#superb"][turn] for turn in count())
    server.reply = lambda body: next(words) if body["model"] == "writer" else by_score(body)
    frame = court.pairs([{"prompt": "Greet me.", "context": "I am Bo."}], samples=3, policy="writer", method="single")
    asked = [{"role": "user", "content": "I am Bo.\n\nGreet me."}]
    assert [body["messages"] for body in server.requests if body["model"] == "writer"] == [asked] * 3
    assert (frame["prompt"][0], said(frame, "chosen"), frame.attrs["candidates"]) == (asked, ["#superb"], 2)
    assert frame["moot_rejected_source"][0].endswith("from writer")
    replayed = court.replay(frame.attrs["run"])
    assert (replayed["difference"], replayed["entries"]) == (None, 1)


def test_a_failed_verdict_is_never_a_rejection_and_is_tried_again(court, server):
    rows = [group("#superb", "#awful")]
    server.reply = lambda body: Fail(400) if "#awful" in prompt_of(body) else by_score(body)
    first = court.pairs(rows, method="single")
    assert (len(first), first.attrs["failed"], first.attrs["status"]) == (0, 1, "failures")
    server.reply = by_score
    again = court.pairs(rows, method="single")
    assert (len(again), again.attrs["run"], again.attrs["usage"]["calls"]) == (1, first.attrs["run"], 1)


def test_a_spent_budget_keeps_the_prompts_that_were_reached(court):
    rows = [group("#superb", "#awful", prompt=f"Greet {number}.") for number in range(5)]
    frame = court.pairs(rows, method="single", max_calls=4)
    assert (list(frame["moot_group"]), frame.attrs["status"]) == (["1", "2"], "stopped")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("preference", {"chosen": {"from": "gpt", "value": "#superb"}, "rejected": {"from": "gpt", "value": "#awful"}}),
        ("kto", {"kto_tag": True}),
        ("sft", {"conversations": [{"from": "human", "value": "Greet me."}, {"from": "gpt", "value": "#superb"}]}),
    ],
)
def test_llama_factory_rows_have_the_columns_that_their_dataset_info_names(moot, kind, expected):
    Path("in.json").write_text(json.dumps([group("#superb", "#awful")]))
    summary = moot("pairs", "in.json", "--out", "out.json", "--kind", kind, "--format", "llama-factory", "--json")
    rows, info = json.loads(Path("out.json").read_text()), summary["dataset_info"]
    assert any(row.items() >= expected.items() for row in rows)
    assert set(info["columns"].values()) <= set(rows[0]) and info["ranking"] == (kind == "preference")


def test_the_command_reports_a_preference_for_length(moot):
    rows = [group("#superb and long", "#awful", prompt=f"Greet {number}.") for number in range(6)]
    Path("in.json").write_text(json.dumps(rows))
    shown = moot("pairs", "in.json", "--out", "out.jsonl", "--method", "single")
    assert "the longer response was chosen in 100.0%" in shown and "--match-lengths" in shown


@pytest.mark.parametrize(
    ("options", "message"), [({}, "--samples"), ({"kind": "sft", "min_margin": 0.1}, "without --kind preference")]
)
def test_what_cannot_give_rows_is_refused_before_any_call(court, server, options, message):
    with pytest.raises(InputError, match=message):
        court.pairs([{"prompt": "Greet me.", "response": "#fine"}], **options)
    assert not server.requests
