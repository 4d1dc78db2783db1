import random
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from mootcourt import Court
from mootcourt.data.splits import split_cases
from mootcourt.errors import InputError, Stopped
from mootcourt.records import Case
from mootcourt.storage.reviews import save_review
from tests.scripted_server import Fail, Say
from tests.tuning_world import START, gold_pairs, gold_rows, role_of, told, world

GOLD_ONLY = {"ablate": ["generator"], "rounds": 1}


@pytest.fixture(autouse=True)
def scripted(server):
    server.reply = world()


def tune(court, rows=None, **options):
    return court.optimize(rows or gold_rows(), **{"name": "cloth", "judge": START, "rounds": 2, **options})


def history(court):
    logs = (court.prompts.log(name).drop(columns=["run", "created"]) for name in ("cloth", "cloth.generator"))
    return [log.to_json() for log in (*logs, court.prompts.trajectory("cloth"))]


def test_it_learns_the_hidden_criteria_proves_the_gain_and_ships_the_judge(court, server):
    report = tune(court, gold_rows(64))
    assert set(court.prompts.show("cloth")["rules"]) == {
        *START,
        "It has no smudge.",
        "It has no stain.",
        "It has no tear.",
    }
    assert (report["accuracy"], report["test"]["significant"]) == (1, True)
    assert len(told(server, "judge")) == len(set(told(server, "judge")))
    assert list(report.frame().fooling_rate[1:]) == [1, 0]
    assert report["trajectory"][0]["recall"] == 1 > report["trajectory"][0]["precision"]
    assert court.prompts.log("cloth.generator").edit.iloc[-1] is None  # it fooled the judge, so needed no coaching

    sealed = split_cases(Case(row["prompt"], row["response"]) for row in gold_rows(64)).test
    first_use = next(at for at, body in enumerate(server.requests) if any(case.prompt in str(body) for case in sealed))
    assert len(server.requests) - first_use == 2 * len(sealed)

    asked = len(server.requests)
    court.label([{"prompt": case.prompt, "response": case.response} for case in sealed], judge="cloth", method="single")
    assert len(server.requests) == asked  # the very requests that the detector made
    court.label(gold_rows(1), judge="cloth")
    assert all("It has no stain." in str(body) for body in server.requests[asked:])


def test_a_rounds_edits_are_one_version_each_and_share_a_race(court):
    assert tune(court, gold_rows(64), max_calls=300, **GOLD_ONLY)["accuracy"] == 1
    log = court.prompts.log("cloth")
    assert (list(log.parent[1:]), list(log.rules)) == (["cloth@1", "cloth@2"], [1, 2, 3])
    assert all("one of 2 edits that together beat cloth@1" in reason for reason in log.reason[1:])
    assert court.replay("latest")["difference"] is None


def test_those_who_write_rules_see_no_held_out_row_and_the_detector_no_explanation(court, server):
    tune(court, [row | {"note": f"My view of {row['prompt']}"} for row in gold_rows()])
    splits = split_cases(Case(row["prompt"], row["response"]) for row in gold_rows())
    authors = "".join(told(server, "reflector") + told(server, "editor") + told(server, "coach"))
    assert not any(case.prompt in authors for case in splits.validation + splits.test)
    assert "My view of Describe" in told(server, "reflector")[0]
    assert not any("There is a tear" in prompt or "My view" in prompt for prompt in told(server, "judge"))


def test_the_generators_rules_evolve_when_it_is_caught(court):
    tune(court, judge=[*START, "It has no tear."])
    assert court.prompts.show("cloth.generator")["rules"][-1] == "Hide the flaw at the end."


def test_a_negative_that_may_be_fine_teaches_nothing(court, server):
    server.reply = world(checker={"flawed": "no"})
    assert tune(court, rounds=1)["bank"] == 0
    assert not any("tear" in prompt for prompt in told(server, "judge") + told(server, "editor"))


def test_it_tunes_a_pairwise_judge(court):
    report = tune(court, gold_pairs(), rounds=1)
    assert (report["test"]["first"]["accuracy"], report["accuracy"]) == (0, 1)
    assert set(court.prompts.bank("cloth").label) == {"A"}
    assert court.replay("latest")["difference"] is None


def test_with_only_good_responses_it_learns_from_the_generator_and_claims_nothing(court):
    rows = [{"prompt": row["prompt"], "response": row["response"]} for row in gold_rows(80) if row["label"] == "good"]
    report = tune(court, rows, rounds=1)
    assert "It has no tear." in court.prompts.show("cloth")["rules"]
    assert not report["test"]["significant"] and "precision" not in report["test"]["best"]
    assert "cannot measure" in report["limits"][0]


def test_a_rule_that_rejects_everything_is_kept_only_as_a_rejected_candidate(court, server):
    server.reply = world(editor={"edit": "add", "rule": "It has no cloth."})
    report = tune(court, ablate=["generator"], rounds=9, patience=2)
    assert (report["status"], report["ended"], report["rounds"]) == ("done", "patience", 2)
    assert report["conclusion"].startswith("No significant gain")
    assert list(court.prompts.log("cloth").accepted) == [True, False]
    assert court.prompts.show("cloth")["ref"] == "cloth@1"


def test_without_the_referee_anything_is_accepted_but_a_proven_loss_does_not_ship(court, server):
    server.reply = world(editor={"edit": "add", "rule": "It has no cloth."})
    rows = [row for n, row in enumerate(gold_rows(160)) if row["label"] == "good" or n % 16 == 2]
    report = tune(court, rows, ablate=["generator", "referee"], rounds=1)
    assert (report["best"], report["judge"], report["test"]["worse"]) == ("cloth@2", "cloth@1", True)


def test_without_the_reflector_gold_mistakes_teach_nothing(court):
    tune(court, ablate=["reflector"], rounds=1)
    assert court.prompts.show("cloth")["rules"] == [*START, "It has no tear."]


@pytest.mark.parametrize(
    "reply", [Say({"edit": "add", "rule": "It has no"}, finish_reason="length"), '{"edit": "add", "rule": "It has no']
)
def test_an_editor_that_is_cut_off_makes_no_version(court, server, reply):
    server.reply = world(editor=reply)
    report = tune(court, **GOLD_ONLY)
    assert (report["status"], report["refused"], len(court.prompts.log("cloth"))) == ("done", 2, 1)
    assert court.replay("latest")["difference"] is None


@pytest.mark.parametrize("budget", [42, 70, 130])
def test_a_budget_leaves_enough_for_the_sealed_test(court, server, budget):
    report = tune(court, gold_rows(80), max_calls=budget, rounds=20, patience=20)
    assert (report["status"], report["ended"]) == ("done", "budget")
    assert report["test"]["rows"] and report["accepted"] + report["rejected"] and len(server.requests) <= budget


def test_a_budget_in_dollars_does_too(court):
    report = tune(court, max_cost=0.02, input_price=1, output_price=1, rounds=20, patience=20)
    assert (report["status"], report["ended"]) == ("done", "budget")
    assert 0.01 < report["usage"]["cost"] <= 0.02


def test_more_rounds_pay_only_for_what_is_new(court, server):
    first, longer = tune(court, rounds=1), tune(court, rounds=2)
    assert longer["trajectory"][:2] == first["trajectory"]
    assert 0 < longer["usage"]["calls"] <= longer["spent"]["calls"] - first["spent"]["calls"]


def test_a_run_continues_from_the_names_best_version_with_its_bank(court):
    first = tune(court, ablate=["reflector"], rounds=1)
    second = court.optimize(gold_rows(), name="cloth", **GOLD_ONLY)
    assert (second["first"], second["bank"]) == (first["best"], first["bank"])
    assert len(court.prompts.show("cloth")["rules"]) == 4
    assert court.replay(second["run"])["difference"] is None


def test_a_test_row_that_the_start_has_learned_from_is_left_out(court):
    tune(court, **GOLD_ONLY)
    report = court.optimize(gold_rows(), name="cloth", split_by="response", **GOLD_ONLY)
    cases = [Case(row["prompt"], row["response"]) for row in gold_rows()]
    assert report["splits"]["test"] == len(set(split_cases(cases).test) & set(split_cases(cases, "response").test))


def test_a_worse_run_does_not_replace_the_names_best(court, server):
    best = tune(court, **GOLD_ONLY)["best"]
    server.reply = world(editor={"edit": "add", "rule": "It is brief."})
    assert tune(court, judge=["It is kind."], **GOLD_ONLY)["judge"] == best == court.prompts.show("cloth")["ref"]


def test_a_run_stopped_at_a_call_of_any_role_resumes_to_the_same_history(court, server):
    options = {"rows": gold_rows(32), "judge": [*START, "It has no tear."]}
    tune(court, **options)
    expected, calls = history(court), len(server.requests)
    answer, answered, stops = world(), [], Counter()

    def stop_often(body):
        role = role_of(body)
        if not stops[role] or not stops[len(answered) // 25]:
            stops.update([role, len(answered) // 25])
            return Fail(429, "You exceeded your current quota", "insufficient_quota")
        answered.append(body)
        return answer(body)

    server.reply = stop_often
    for _ in range(30):
        with Court("stopped.db", quiet=True) as resumed:
            try:
                tune(resumed, **options)
            except Stopped:
                continue
            assert history(resumed) == expected
            assert (len(answered), len(resumed.runs.list())) == (calls, 1)
            assert stops.keys() >= {"judge", "generator", "checker", "reflector", "editor", "coach"}
            return
    pytest.fail("It never finished.")


def test_latency_changes_neither_the_history_nor_the_replay(court, server):
    tune(court)
    server.latency = lambda body: random.Random(str(body)).random() / 100
    with Court("shuffled.db", quiet=True) as shuffled:
        tune(shuffled)
        assert history(shuffled) == history(court)
        asked = len(server.requests)
        assert shuffled.replay("latest")["difference"] is None
        assert len(server.requests) == asked


def test_a_replay_names_a_version_that_was_altered(court):
    tune(court, **GOLD_ONLY)
    with closing(sqlite3.connect("moot.db")) as database, database:
        database.execute("UPDATE versions SET body = replace(body, 'no stain', 'no spot')")
    assert "no version of cloth has that hash" in court.replay("latest")["difference"]


def test_a_judge_that_always_fails_stops_the_job_and_is_tried_again(court, server):
    server.reply = world(judge="Hmm.")
    with pytest.raises(Stopped, match="failed on every validation row"):
        tune(court, **GOLD_ONLY)
    server.reply = world()
    assert tune(court, **GOLD_ONLY)["accuracy"] == 1


def test_reviews_replace_the_files_labels_only_on_request(court, server):
    rows = gold_rows()
    for row in rows:
        save_review(
            court.aio.workspace.store, "", Case(row["prompt"], row["response"]), row.pop("label"), "Look closely."
        )
    assert "precision" not in tune(court, rows, rounds=1)["test"]["best"]
    assert tune(court, rows, reviews=True, **GOLD_ONLY)["accepted"] == 2
    assert "Look closely." in told(server, "reflector")[-1]


def test_exemplars_that_are_held_out_rows_are_left_out(court):
    report = tune(court, exemplars=gold_rows(), **GOLD_ONLY)
    assert court.runs.show("latest")["parts"]["exemplars"]["rows"] == report["splits"]["train"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (gold_rows(6), {}, "Too few rows.*moot eval"),
        ([row | {"prompt": "Describe it."} for row in gold_rows()], {}, "--split-by"),
        ([row | {"label": "bad"} for row in gold_rows()], {}, "Add good rows"),
        ([row | {"label": "good"} for row in gold_rows()], GOLD_ONLY, "passes everything"),
        (None, {"name": "a@b"}, "must be up to 80 letters"),
        (None, {"name": None}, "--name"),
        (None, {"max_calls": 10}, "at least 42 calls"),
        (None, {"role_model": {"critic": "x"}}, "no role"),
        (None, {"ablate": ["generator", "reflector"]}, "must stay"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid_for_or_stored(court, server, rows, options, message):
    with pytest.raises(InputError, match=message):
        tune(court, rows, **options)
    assert not server.requests and not Path("moot.db").exists()
