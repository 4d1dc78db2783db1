import pandas as pd
import pytest

from mootcourt.errors import InputError
from mootcourt.judges.cascade import Trust
from mootcourt.records import Case, Verdict
from mootcourt.scales.pair import PAIR
from tests.judged import reads_the_score, saying, score_in, scored_rows, spread
from tests.scripted_server import Fail

GOLD = scored_rows(spread(80), start=1000)


def cheap_is_lost_in_the_middle(body):
    score = score_in(body)
    return saying(0.5) if body["model"] == "cheap" and 0.4 < score < 0.6 else reads_the_score(body)


def test_only_what_the_first_stage_is_unsure_of_is_debated(server, court):
    server.reply = cheap_is_lost_in_the_middle
    data = scored_rows(spread(20))
    labelled = court.label(data, method="cascade", gold=GOLD, first_model="cheap", unsure="unsure.csv")
    assert list(labelled.moot_stage) == ["first"] * 8 + ["debate"] * 4 + ["first"] * 8
    assert labelled.attrs["accuracy"] == 1
    assert labelled.attrs["cascade"]["answered"] == {"first": 16, "debate": 4, "unsure": 4}
    assert len(server.requests) == (80 + 4 * 16) + (20 + 4 * 4)
    assert labelled.attrs["cascade"]["calibration"]["calls"] == 80 + 4 * 16
    assert list(pd.read_csv("unsure.csv").prompt) == [row["prompt"] for row in data[8:12]]
    assert court.replay(labelled.attrs["run"])["difference"] is None


def test_a_first_stage_that_cannot_meet_the_bound_is_not_even_asked(server, court):
    server.reply = lambda body: saying(0.99) if body["model"] == "cheap" else reads_the_score(body)
    labelled = court.label(scored_rows(spread(4)), method="cascade", gold=GOLD[::2], first_model="cheap")
    assert set(labelled.moot_stage) == {"debate"}
    assert sum(body["model"] == "cheap" for body in server.requests) == 40
    assert not labelled.moot_unsure.any()


def test_a_row_that_the_first_stage_fails_on_is_debated(server, court):
    def reply(body):
        return Fail(400, "too long") if body["model"] == "cheap" and score_in(body) == 0.777 else reads_the_score(body)

    server.reply = reply
    labelled = court.label(scored_rows([0.777]), method="cascade", gold=GOLD[::2], first_model="cheap")
    assert (labelled.moot_verdict[0], labelled.moot_stage[0]) == ("good", "debate")


def test_agreeing_with_itself_does_not_earn_trust():
    def pairs(right):
        gold = ["A" if n < right else "B" for n in range(200)]
        return [(Case(str(n), "a", "b", label=gold[n]), PAIR.join([Verdict("A"), Verdict("B")])) for n in range(200)]

    assert Trust.fit(PAIR, pairs(right=120), 0.1).gate.shut
    assert not Trust.fit(PAIR, pairs(right=196), 0.1).gate.shut


def test_a_trained_model_can_be_the_first_stage_but_not_on_its_own_training_rows(server, court, moot):
    def rows(start):
        words = ["dull and wrong", "bright and right"]
        return [
            {"prompt": f"Q{n}", "response": f"{words[n % 2]} {chr(0x4E00 + n)}", "label": n % 2}
            for n in range(start, start + 60)
        ]

    pd.DataFrame(rows(0)).to_csv("train.csv", index=False)
    moot("train", "reward", "train.csv", "--name", "quick", "--linear")
    labelled = court.label(rows(100), method="cascade", gold=rows(200), first_judge="quick")
    assert labelled.attrs["accuracy"] == 1
    assert labelled.attrs["cascade"]["answered"]["first"] > 50
    report = court.evaluate("train.csv", judge="quick")
    assert report["leaks"]["training"] >= 40
    mixed = court.label(rows(100)[:2], method="cascade", gold=rows(0) + rows(200), first_judge="quick")
    assert mixed.attrs["gold_left_out"] == report["leaks"]["training"]


def test_a_dry_run_counts_both_stages_and_makes_no_call(server, court):
    report = court.perform(
        "label", scored_rows(spread(20)), method="cascade", gold=GOLD, first_model="cheap", dry_run=True
    )
    assert report["estimate"]["calls"] == 5 * 100
    assert not server.requests


def test_gold_rows_that_are_in_the_data_do_not_calibrate(server, court):
    server.reply = reads_the_score
    data = scored_rows([0.6, 0.7, 0.75], cut=0)
    labelled = court.label(data, method="single", gold=[*data, *scored_rows([0.1, 0.8, 0.9], start=10, cut=0.85)])
    assert labelled.attrs["calibration"]["threshold"] == pytest.approx(0.85)
    assert (labelled.attrs["gold_left_out"], labelled.attrs["leaks"]["gold"]) == (3, 3)
    assert set(labelled.moot_verdict) == {"bad"}


PAIRS = [{"prompt": "Which?", "chosen": "The better of the two.", "rejected": "The worse of the two."}]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (GOLD, {"method": "cascade"}, "--gold FILE"),
        (GOLD, {"method": "cascade", "gold": GOLD}, "apart from both"),
        (GOLD, {"method": "jury", "juror": ["one", "one"]}, "two different models"),
        (GOLD, {"gold": scored_rows([0.9])}, "both good and bad"),
        (PAIRS, {"gold": GOLD}, "the data is pairs"),
        (PAIRS, {"method": "cascade", "gold": GOLD}, "needs gold pairs"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(server, court, data, options, message):
    with pytest.raises(InputError, match=message):
        court.label(data, **options)
    assert not server.requests
