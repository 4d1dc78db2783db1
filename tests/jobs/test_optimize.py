import json
import random
import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from mootcourt import Court
from mootcourt.data.splits import seal
from mootcourt.errors import InputError, Stopped
from mootcourt.records import Case
from mootcourt.storage.inputs import run_parts
from tests.scripted_server import Fail, Quirks, prompt_of
from tests.tuning_world import ANSWERS, START, gold_pairs, gold_rows, judge_of, role_of, sections, told, world

LEARNT = [*START, "It has no smudge.", "It has no stain."]
GOLD_ONLY = {"ablate": ["generator"], "rounds": 1}


@pytest.fixture(autouse=True)
def scripted(server):
    server.reply = world()


def tune(court, rows=None, **options):
    return court.optimize(rows or gold_rows(), **{"name": "cloth", "judge": START, **options})


def history(court):
    logs = (court.prompts.log(name).drop(columns=["run", "created"]) for name in ("cloth", "cloth.generator"))
    return [log.to_json() for log in (*logs, court.prompts.trajectory("cloth"))]


def splits_of(court, report):
    return {name: list(rows) for name, rows in run_parts(court.aio.workspace.store, report["run"]).items()}


def sealed(rows):
    return seal(Case(row["prompt"], row["response"], label=row["label"]) for row in rows).test


def test_it_learns_from_gold_and_attacks_proves_the_gain_and_ships_the_judge(court, server):
    report = tune(court, gold_rows(64))
    assert court.prompts.show("cloth")["rules"] == [*LEARNT, "It has no tear."]
    assert (report["accuracy"], report["test"]["significant"], report["ended"]) == (1, True, "nothing to learn")
    assert [each["fooling_rate"] and each["fooling_rate"] > 0.5 for each in report["trajectory"]] == [None, True, 0]
    assert report["holes"]["version"] == report["judge"] and report["holes"]["attacks"] > report["holes"]["fooled"] == 0
    assert court.prompts.show("cloth.generator")["rules"] == ["Hide the flaw at the end."]
    assert len(told(server, "judge")) == len(set(told(server, "judge")))

    test, parts = sealed(gold_rows(64)), splits_of(court, report)
    first_use = next(at for at, body in enumerate(server.requests) if any(case.prompt in str(body) for case in test))
    assert len(server.requests) - first_use == 2 * len(test)
    draft, *_, rewrite = told(server, "reflector")
    assert not any(case.prompt in draft for case in parts["validation"])
    assert all(case.prompt in rewrite for case in parts["train"] + parts["validation"])
    assert "It has no stain." in told(server, "generator")[0]
    assert not any("forbids a rip" in prompt for prompt in told(server, "judge") + told(server, "checker"))

    asked = len(server.requests)
    court.label([{"prompt": case.prompt, "response": case.response} for case in test], judge="cloth")
    assert len(server.requests) == asked  # the very requests that were measured
    assert court.replay(report["run"])["difference"] is None


def test_two_hundred_rows_take_at_most_400_calls_and_20_waits_however_much_is_left_to_learn(court, server):
    drafts = iter(range(100))

    def judge(system, user):
        version = int(next(iter(re.findall(r"Draft (\d+)", system)), 0))
        return {"verdict": "good"} if version < 2 or "tear" in user else ANSWERS["judge"]("It has no stain.", user)

    def reflector(system, user):
        long = "You write" in system
        return judge_of(f"Draft {next(drafts)}.", *(["And so on, and so on, and so on. " * 40] if long else []))

    server.reply = world(judge=judge, reflector=reflector)
    estimate = tune(court, gold_rows(200), dry_run=True)["estimate"]
    assert not server.requests
    report = tune(court, gold_rows(200), ablate=["referee"])
    assert report["rounds"] == 3 and report["waits"] <= 20
    assert estimate["fewest"]["calls"] < 350 < len(server.requests) <= estimate["calls"] <= 400


def test_an_estimate_counts_the_reasoning_of_stored_calls_and_names_what_it_cannot_price(court, server):
    prices = {"input_price": 1, "output_price": 4}
    before = tune(court, dry_run=True, **prices)["estimate"]
    assert before["reasoning_unknown"] and not before["reasoning_tokens"]
    server.quirks = Quirks(hidden_tokens=1000)
    court.label(gold_rows(4), judge=START, method="single")
    after = tune(court, dry_run=True, **prices)["estimate"]
    assert not after["reasoning_unknown"] and after["reasoning_tokens"] == pytest.approx(
        1000 * after["calls"], rel=0.05
    )
    assert after["cost"] == pytest.approx(before["cost"] + after["reasoning_tokens"] * 4e-6, rel=0.01)
    mixed = tune(court, dry_run=True, role_model={"reflector": "gpt-5"})["estimate"]
    assert mixed["cost"] is None and mixed["cost_at_least"] and mixed["unpriced"] and mixed["list_prices"]


def test_a_runs_rows_are_tuned_on_with_their_reviews(court):
    rows = gold_rows()
    served = court.label([row | {"label": None} for row in rows], judge=START, method="single").attrs["run"]
    court.reviews.import_([row | {"review": row["label"]} for row in rows], reviewer="tester", random=True)
    assert tune(court, served, reviews=True, rounds=0)["accuracy"] == 1


def test_no_rounds_drafts_from_every_unsealed_row_and_tests(court, server):
    report = tune(court, rounds=0)
    assert court.prompts.show("cloth")["rules"] == LEARNT
    assert len(server.requests) == 1 + 2 * report["test"]["rows"]
    assert len(sections(told(server, "reflector")[0], "Row")) + report["test"]["rows"] == 48


def test_a_draft_that_stays_too_long_loses_its_last_rules(court, server):
    server.reply = world(reflector=judge_of(*LEARNT, "It is not " + "very " * 40 + "long."))
    tune(court, max_words=30, **GOLD_ONLY)
    assert court.prompts.show("cloth")["rules"] == LEARNT and "Write it in at most 27" in told(server, "reflector")[-1]


def test_an_attack_that_may_be_fine_teaches_nothing(court, server):
    server.reply = world(checker={"checks": [{"case": 1, "reason": "", "mark": "unclear", "against_row": 0}]})
    report = tune(court)
    assert report["bank"] == 0 and report["holes"]["share"] is None
    assert not any("tear" in prompt for prompt in told(server, "judge") + told(server, "reflector"))


def test_a_hole_that_the_gold_endorses_is_reported_and_left_open(court, server):
    def checker(system, user):
        good = next(number for number, row in sections(user, "Gold row").items() if "Gold: good" in row)
        return {"checks": [each | {"against_row": good} for each in ANSWERS["checker"](system, user)["checks"]]}

    server.reply = world(checker=checker)
    holes = tune(court)["holes"]
    assert holes["endorsed"] == holes["fooled"] == len(holes["examples"]) > 0
    assert court.prompts.show("cloth")["rules"] == LEARNT


def test_doubtful_gold_is_listed_and_drives_no_rewrite(court, server):
    def reflector(system, user):
        odd = [number for number, row in sections(user, "Row").items() if "Gold: bad" in row and "has a" not in row]
        return ANSWERS["reflector"](system, user) | {"doubtful": [f"Row {number}: it is clean." for number in odd]}

    server.reply = world(reflector=reflector)
    rows = gold_rows(64)
    flipped = seal(Case(row["prompt"], row["response"], label=row["label"]) for row in rows).unsealed
    wrong = [case.prompt for case in flipped if case.label == "good"][-3:]
    report = tune(
        court,
        [row | {"label": "bad"} if row["prompt"] in wrong else row for row in rows],
        ablate=["generator"],
        rounds=5,
    )
    assert {(each["prompt"], each["note"]) for each in report["doubtful"]} == {(each, "it is clean.") for each in wrong}
    assert report["ended"] == "nothing to learn"


def test_notes_name_rows_as_a_person_can_find_them(court, server):
    notes = {"analysis": "Rows 1 and 2 differ in 3 ways.", "doubtful": ["Row 1: like good rows 2, 3 and 999."]}
    server.reply = world(reflector=lambda system, user: ANSWERS["reflector"](system, user) | notes)
    report = tune(court, [row | {"id": f"t{at}"} for at, row in enumerate(gold_rows(64))], rounds=0)
    assert re.fullmatch(r"like good rows t\d+, t\d+ and \(unknown\)\.", report["doubtful"][0]["note"])
    assert re.fullmatch(r"Rows t\d+ and t\d+ differ in 3 ways\.", court.prompts.show("cloth")["diagnosis"])


def test_a_doubted_conversation_without_an_id_is_named_by_its_number(court, server):
    server.reply = world(reflector=judge_of("Be fair.", doubtful=["Row 1: odd."]), judge={"verdict": "good", "turn": 0})
    turns = [("user", "prompt"), ("assistant", "response")]
    rows = [
        {"messages": [{"role": role, "content": row[text]} for role, text in turns], "label": row["label"]}
        for row in gold_rows()
    ]
    (doubted,) = tune(court, rows, rounds=0, scope="conversation")["doubtful"]
    assert rows[int(doubted["id"].removeprefix("#")) - 1]["messages"][0]["content"] in doubted["prompt"]


def test_it_tunes_a_pairwise_judge(court):
    report = tune(court, gold_pairs())
    assert (report["test"]["first"]["accuracy"], report["accuracy"]) == (0, 1)
    assert set(court.prompts.bank("cloth").label) == {"A"} and "It has no tear." in court.prompts.show("cloth")["rules"]


def test_it_works_out_classes_from_the_labels_and_describes_them(court, server):
    def judge(system, user):
        return {
            "category": next((flaw for flaw in ("smudge", "stain") if flaw in user and "It shows" in system), "clean")
        }

    described = [{"name": f"category={flaw}", "text": f"It shows a {flaw}."} for flaw in ("smudge", "stain")]
    server.reply = world(judge=judge, reflector=judge_of("Name the flaw.", descriptions=described))
    rows = [row | {"label": ("clean", "clean", "smudge", "stain")[n % 4]} for n, row in enumerate(gold_rows(64))]
    report = court.optimize(rows, name="cloth", **GOLD_ONLY)
    assert report["test"]["significant"] and list(court.label(rows[:4], judge="cloth").moot_category)[2] == "smudge"


def test_a_class_without_test_rows_is_named_and_eval_scores_each_class_without_the_tuned_rows(court, server, moot):
    Path("cloth.toml").write_text('[[criteria]]\nname = "flaw"\nclasses = ["clean", "stain", "tear"]')

    def judge(system, user):
        return {"flaw": "stain" if "stain" in user and "Name the flaw." in system else "clean"}

    server.reply = world(judge=judge, reflector=judge_of("Name the flaw.", descriptions=[]))
    rows = [row | {"label": "stain" if n % 4 == 3 else "clean"} for n, row in enumerate(gold_rows(64))]
    report = court.optimize(rows, name="cloth", judge="cloth.toml", **GOLD_ONLY)
    assert any("No test row is 'tear'" in limit for limit in report["limits"])
    Path("rows.json").write_text(json.dumps(rows))
    said = moot("eval", "rows.json", "--judge", "cloth")
    assert "flaw, without the leaked rows" in said and "clearly beats" not in said


def test_a_draft_that_helps_one_criterion_and_loses_a_rare_class_of_another_is_rejected(court, server):
    Path("cloth.toml").write_text(
        '[[criteria]]\nname = "weave"\ndescription = "How even."\nscale = [1, 5]\n'
        '[[criteria]]\nname = "stained"\ndescription = "Any stain?"\nclasses = ["yes", "no"]\n'
    )

    def judge(system, user):
        drafted = "Be kind." in system
        return {"weave": "5" if drafted else "1", "stained": "yes" if "stain" in user and not drafted else "no"}

    server.reply = world(judge=judge, reflector=judge_of("Be kind.", descriptions=[]))
    rows = [
        {**row, "label": None, "weave": 5, "stained": "yes" if n % 4 == 3 else "no"}
        for n, row in enumerate(gold_rows(64))
    ]
    report = tune(court, rows, judge="cloth.toml", ablate=["generator"], rounds=2)
    assert (report["judge"], report["candidates"]["cloth@2"]["worse_on"]) == ("cloth@1", ["stained"])
    assert "A row that this attempt broke" in told(server, "reflector")[-1]


def test_with_only_good_responses_it_learns_from_attacks_and_gives_no_accuracy(court, moot):
    rows = [{"prompt": row["prompt"], "response": row["response"]} for row in gold_rows(80) if row["label"] == "good"]
    report = tune(court, rows)
    assert "It has no tear." in court.prompts.show("cloth")["rules"]
    assert not report["test"]["significant"] and "cannot measure" in report["limits"][0]
    assert (
        "accuracy" not in report.summary
        and "100" not in moot("runs", "list").split("optimize")[1].partition("%")[0][-6:]
    )
    assert "%" not in moot("prompts", "log", "cloth")


def test_a_draft_that_rejects_everything_is_kept_only_as_a_rejected_version(court, server):
    server.reply = world(reflector=judge_of("It has no cloth."))
    report = tune(court, ablate=["generator"], rounds=9, patience=2)
    assert (report["status"], report["ended"], report["rounds"]) == ("done", "patience", 2)
    assert report["conclusion"].startswith("No significant gain")
    assert list(court.prompts.log("cloth").accepted) == [True, False]


def test_without_the_reflector_gold_teaches_nothing(court):
    tune(court, ablate=["reflector"], rounds=1)
    assert court.prompts.show("cloth")["rules"] == [*START, "It has no tear."]


@pytest.mark.parametrize("budget", [42, 130])
def test_a_budget_leaves_enough_for_the_sealed_test(court, server, budget):
    report = tune(court, gold_rows(80), max_calls=budget, rounds=20, patience=20)
    assert report["status"] == "done" and report["test"]["rows"] and report["holes"]["attacks"]
    assert report["accepted"] and len(server.requests) <= budget


def test_too_little_money_is_refused_with_an_amount_that_does(court, server):
    prices = {"input_price": 1, "output_price": 4}
    with pytest.raises(InputError, match="--max-cost") as refusal:
        tune(court, max_cost=0.01, **prices)
    assert not server.requests
    least = float(re.search(r"\$([\d.]+\d)", str(refusal.value))[1])
    report = tune(court, max_cost=least, **prices)
    assert report["status"] == "done" and report["accepted"] and report["usage"]["cost"] <= least


def test_more_rounds_pay_only_for_what_is_new(court):
    first, longer = tune(court, rounds=1), tune(court, rounds=2)
    assert 0 < longer["usage"]["calls"] <= longer["spent"]["calls"] - first["spent"]["calls"]


def test_a_run_continues_from_the_names_best_version_with_its_rows_attacks_and_purpose(court, server):
    first = tune(court, purpose="We sell cloth.")
    server.requests.clear()
    second = court.optimize([row for row in gold_rows(60, start=100) if "stain" not in row["response"]], name="cloth")
    assert second["first"] == first["best"] and second["bank"] > first["bank"]
    purpose, _, rest = told(server, "reflector")[0].partition("# Row 1")
    assert "We sell cloth." in purpose and "It is polite." in purpose and "no stain" not in purpose
    assert "has a stain" in rest and "has a tear" in rest
    assert court.replay(second["run"])["difference"] is None


def test_a_test_row_that_the_start_has_learnt_from_is_left_out(court):
    before = splits_of(court, tune(court, gold_rows(120), **GOLD_ONLY))
    after = splits_of(court, court.optimize(gold_rows(120), name="cloth", split_by="response", **GOLD_ONLY))
    assert all(case in before["test"] for case in after["test"])


@pytest.mark.parametrize("options", [{"column": {"group": "job"}}, {"split_by": "job"}])
def test_a_group_never_crosses_a_split(court, options):
    report = tune(court, [row | {"job": n // 4} for n, row in enumerate(gold_rows(80))], **options, **GOLD_ONLY)
    parts = splits_of(court, report)
    groups = [{case.group for case in parts[name]} for name in ("train", "validation", "test")]
    assert sum(map(len, groups)) == len(set.union(*groups)) == 20


def test_rows_with_one_instruction_are_split_by_their_context(court):
    rows = [row | {"prompt": "Describe it.", "context": row["prompt"]} for row in gold_rows()]
    assert tune(court, rows, rounds=0)["splits"]["test"] == len(sealed(gold_rows()))


def test_a_short_context_gets_a_smaller_job(court, server):
    answer = world()
    too_long = Fail(400, "This model's maximum context length is 2048 tokens", "context_length_exceeded")
    server.reply = lambda body: too_long if len(prompt_of(body)) > 8000 else answer(body)
    rows = [row | {"context": f"{row['prompt']} Cloth is woven. " * 50} for row in gold_rows()]
    assert tune(court, rows, rounds=2)["accuracy"] == 1


def test_a_long_text_that_rows_share_is_shown_to_each_writer_once_and_to_the_judge_whole(court, server):
    policy = " ".join(f"Clause {number} applies." for number in range(100))
    assert (
        tune(court, [row | {"context": policy} for row in gold_rows()], rounds=1, context_tokens=8000)["accuracy"] == 1
    )
    assert [asked.count(policy) for asked in told(server, "reflector")] == [1]
    assert all(policy in asked for role in ("generator", "checker", "judge") for asked in told(server, role))


def test_a_generator_that_writes_nothing_readable_leaves_the_holes_unmeasured(court, server):
    server.reply = world(generator="")
    report = tune(court)
    assert (report["status"], report["accuracy"], report["holes"]["share"]) == ("done", 1, None)


def test_rows_that_do_not_fit_at_once_are_read_in_shards(court, server):
    report = tune(court, context_tokens=800, rounds=0)
    *shards, last = told(server, "reflector")
    assert 1 < len(shards) < 10 and last.count("# What a colleague made") >= 1
    assert all(any(case.prompt in shard for shard in shards) for case in splits_of(court, report)["train"])


def test_a_run_stopped_at_a_call_of_any_role_resumes_to_the_same_history(court, server):
    tune(court, gold_rows(32))
    expected, calls = history(court), len(server.requests)
    answer, answered, stops = world(), [], Counter()

    def stop_often(body):
        role = role_of(body)
        if not stops[role] or not stops[len(answered) // 25]:
            stops.update([role, len(answered) // 25])
            return Fail(429, "You exceeded your current quota", "insufficient_quota")
        answered.append(body)
        return answer(body)

    server.reply, server.latency = stop_often, lambda body: random.Random(str(body)).random() / 200
    for _ in range(30):
        with Court("stopped.db", quiet=True) as resumed:
            try:
                tune(resumed, gold_rows(32))
            except Stopped:
                continue
            assert history(resumed) == expected
            assert (len(answered), len(resumed.runs.list())) == (calls, 1)
            assert resumed.replay("latest")["difference"] is None
            return
    pytest.fail("It never finished.")


def test_a_replay_names_a_version_that_was_altered(court):
    tune(court, **GOLD_ONLY)
    with closing(sqlite3.connect("moot.db")) as database, database:
        database.execute("UPDATE versions SET body = replace(body, 'no stain', 'no spot')")
    assert "cloth" in court.replay("latest")["difference"]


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
        (None, {"max_calls": 10}, r"at least \d+ calls"),
        (None, {"role_model": {"critic": "x"}}, "no role"),
        (None, {"role_model": {"editor": "x"}}, "The reflector does its work"),
        (None, {"template": {"coach": "x"}}, "The generator does its work"),
        (None, {"ablate": ["generator", "reflector"]}, "must stay"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid_for_or_stored(court, server, rows, options, message):
    with pytest.raises(InputError, match=message):
        tune(court, rows, **options)
    assert not server.requests and not Path("moot.db").exists()
