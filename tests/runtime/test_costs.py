import pytest

from mootcourt import Court, InputError
from mootcourt.runtime.prices import list_prices
from tests.rows import rows
from tests.scripted_server import Say, prompt_of

PRICES = {"input_price": 1000.0, "output_price": 2000.0}


def test_a_cost_of_which_a_part_is_unknown_is_not_given_as_the_total(server, moot):
    with Court(quiet=True, models={"priced": PRICES}) as court:
        usage = court.label(rows(3), method="jury", juror=["priced", "unpriced"]).attrs["usage"]
        paid = court.runs.show("latest")["paid"]
    assert usage["cost"] is None and paid["cost"] is None
    assert usage["cost_at_least"] == pytest.approx(paid["cost_at_least"]) and paid["cost_at_least"] > 0
    assert "at least $" in moot("runs", "show", "latest")


def test_a_resumed_run_counts_each_call_once(court):
    first = court.label(rows(10), method="single", max_calls=4, **PRICES).attrs["usage"]
    second = court.label(rows(10), method="single", **PRICES).attrs["usage"]
    paid = court.runs.show("latest")["paid"]
    assert (paid["calls"], paid["reused"]) == (10, 0) and second["whole_run"] == paid
    assert paid["cost"] == pytest.approx(first["cost"] + second["cost"])


def test_an_answer_costs_what_all_its_attempts_cost_whether_it_is_paid_for_or_stored(court, server):
    def reply(body):
        repairing = body["messages"][-2]["role"] == "assistant"
        return "Hmm." if "Answer 0." in prompt_of(body) or not repairing else None

    server.reply, labelled = reply, [row | {"label": "good"} for row in rows(3)]
    options = {"skip": ["vote", "debate", "auto"], **PRICES}
    first = court.methods(labelled, **options)
    later = court.methods(labelled, **options)
    for report in (first, later):
        assert report["methods"][0]["calls"] == first["usage"]["calls"] == 7
        assert report["methods"][0]["cost"] == pytest.approx(first["usage"]["cost"])
    assert court.replay(first["run"])["difference"] is None


def test_a_known_model_has_list_prices_unless_others_are_given(court, server):
    listed = court.label(rows(2), method="single", model="gpt-4o-mini", max_cost=1).attrs["usage"]
    assert listed["list_prices"]
    assert listed["cost"] == pytest.approx((0.15 * listed["input_tokens"] + 0.6 * listed["output_tokens"]) / 1e6)
    own = court.label(rows(2), method="single", model="gpt-4o-mini", fresh=True, input_price=0, output_price=0)
    assert own.attrs["usage"]["cost"] == 0 and "list_prices" not in own.attrs["usage"]


def test_open_weights_have_list_prices_only_at_a_provider(court):
    assert list_prices("llama-3.3-70b-versatile", "https://api.groq.com/openai/v1")
    assert not list_prices("llama-3.3-70b-versatile", "https://llm.example.com/v1")
    with pytest.raises(InputError, match="--max-cost needs --input-price"):
        court.label(rows(1), model="gpt-oss-20b", max_cost=1)


def test_a_server_that_reports_no_usage_has_no_cost_and_cannot_be_held_to_a_cap(court, server):
    server.reply = lambda body: Say(completion={"usage": None})
    capped = court.label(rows(10), method="single", max_cost=5, **PRICES).attrs
    assert (capped["status"], len(server.requests)) == ("stopped", 1) and "--max-cost" in capped["message"]
    assert court.label(rows(10), method="single", **PRICES).attrs["usage"]["cost"] is None
