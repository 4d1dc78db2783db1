"""When an optimisation may conclude something, and when it may move a name."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from mootcourt.agents.adversarial.comparison import Both, Comparison
from mootcourt.agents.adversarial.grading import Grading
from mootcourt.data.splits import seal
from mootcourt.jobs.optimize.sealed_test import limits, sealed_test
from mootcourt.records import Case, Criterion, Rubric, Verdict
from mootcourt.scales.binary import BINARY
from mootcourt.scales.criteria import criteria_scale
from mootcourt.storage.reviews import Review, save_reviews
from mootcourt.storage.store import Store
from tests.scripted_server import Fail, prompt_of
from tests.tuning_world import ANSWERS, START, gold_rows, judge_of, role_of, told, world

ROWS = gold_rows(64)
CASES = [Case(row["prompt"], row["response"], label=row["label"]) for row in ROWS]
SEALED = seal(CASES).test
COMMAND = ("optimize", "gold.jsonl", "--name", "cloth", "--judge", "rules.md", "--ablate", "generator", "--rounds", 1)
REFUSED = Fail(400, "The request was not understood.")


@pytest.fixture(autouse=True)
def files(server):
    server.reply = world()
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    Path("rules.md").write_text(f"- {START[0]}\n")


def meaning(moot):
    return moot("prompts", "show", "cloth", "--json")["ref"]


def is_sealed(text):
    return any(case.prompt in text for case in SEALED)


@pytest.mark.parametrize(
    ("fails", "reply"),
    [
        (lambda body: role_of(body) == "judge" and "sample 1" not in prompt_of(body), REFUSED),
        (lambda body: is_sealed(prompt_of(body)), REFUSED),
        (lambda body: is_sealed(prompt_of(body)), "Hmm."),
        (lambda body: role_of(body) == "reflector", REFUSED),
        (lambda body: role_of(body) == "reflector", "Hmm."),
        (lambda body: role_of(body) == "reflector", judge_of()),
    ],
)
def test_too_few_answers_conclude_nothing_and_the_same_command_finishes(moot, server, fails, reply):
    answer = world()
    server.reply = lambda body: reply if fails(body) else answer(body)
    assert "significant" not in moot(*COMMAND, status=1)
    assert meaning(moot) == "cloth@1"
    server.reply = answer
    done = moot(*COMMAND, "--json")
    assert (done["accuracy"], done["test"]["rows"], meaning(moot)) == (1, len(SEALED), "cloth@2")
    assert len(moot("runs", "list", "--json")) == 1 and moot("replay", "latest", "--json")["difference"] is None


def test_a_figure_names_the_rows_that_were_answered(moot, server):
    answer, first = world(), []

    def reply(body):
        if role_of(body) == "judge":
            first.append(body["messages"][1]["content"])
        return REFUSED if first and body["messages"][1]["content"] == first[0] else answer(body)

    server.reply = reply
    assert "fail again will be left out" in moot(*COMMAND, status=1)
    rows = moot(*COMMAND, "--json")["splits"]["validation"]
    assert moot("prompts", "log", "cloth", "--json")[1]["validation_rows"] == rows - 1


@pytest.mark.parametrize("measurable", [True, False])
def test_a_weaker_start_does_not_displace_the_names_version(moot, server, measurable):
    moot(*COMMAND)
    Path("rules.md").write_text("- It is kind.\n")
    answer = world(reflector=judge_of("It has no stain."))
    server.reply = lambda body: REFUSED if "no smudge" in prompt_of(body) and not measurable else answer(body)
    moot(*COMMAND, "--fresh", status=0 if measurable else 1)
    assert meaning(moot) == "cloth@2"


def test_the_name_stays_if_the_sealed_test_leans_to_the_old_version(moot, server):
    spoilt = [case.prompt for case in SEALED if case.label == "good"][:2]

    def judge(system, user):
        if not is_sealed(user):
            return ANSWERS["judge"](system, user)
        return {"verdict": "bad" if "no stain" in system and any(each in user for each in spoilt) else "good"}

    server.reply = world(judge=judge)
    assert "favours cloth@1, by 2 rows to 0" in moot(*COMMAND)
    assert meaning(moot) == "cloth@1"


def test_a_promotion_during_the_run_stands(moot, court, server):
    def reflector(system, user):
        court.prompts.promote(court.prompts.import_(["It is mine."], "cloth").ref)
        return ANSWERS["reflector"](system, user)

    server.reply = world(reflector=reflector)
    assert "promoted while" in moot(*COMMAND)
    assert moot("prompts", "show", "cloth", "--json")["rules"] == ["It is mine."]


@pytest.mark.parametrize("rules", [["It has no stain."], START])
def test_later_jobs_run_the_method_that_was_measured(moot, server, rules):
    server.reply = world(reflector=judge_of(*rules))
    moot(*COMMAND, "--method", "vote", "--votes", 2)
    assert (
        moot("label", "gold.jsonl", "--limit", 1, "--judge", "cloth", "--out", "out.csv", "--json")["method"] == "vote"
    )


@pytest.mark.parametrize("random_rows", [0, 44])
def test_every_review_teaches_and_only_random_ones_measure(moot, server, random_rows):
    unlabelled = [*ROWS, *gold_rows(8, start=64)]
    Path("gold.jsonl").write_text("\n".join(json.dumps(row | {"label": None}) for row in unlabelled))
    store = Store("moot.db")
    save_reviews(store, [Review(case, queue="random" if n < random_rows else "unsure") for n, case in enumerate(CASES)])
    store.close()
    done = moot(*COMMAND, "--reviews", "--json")
    assert done["judge"] == "cloth@2"
    if random_rows:
        assert done["accuracy"] == 1
        assert all(case.prompt in told(server, "reflector")[0] for case in CASES[random_rows:])
        assert not any(case.prompt in "".join(told(server, "judge")) for case in CASES[random_rows:])
    else:
        assert "accuracy" not in done and not done["test"]["significant"] and "random queue" in done["limits"][0]


@pytest.mark.parametrize("trials", [1, 4])
def test_between_equally_good_versions_a_gain_is_seldom_claimed(trials):
    """Simulated. The trials of one task share their luck, so they must not count as separate evidence."""
    chance, grading, claimed = random.Random(0), Grading(BINARY, BINARY.parts), 0
    cases = [replace(case, group=str(n // trials)) for n, case in enumerate(CASES)]
    for _ in range(200):
        luck = {case.group: (chance.random() < 0.7, chance.random() < 0.7) for case in cases}
        said = [
            [Verdict("good" if right == (case.label == "good") else "bad") for right in luck[case.group]]
            for case in cases
        ]
        both = Comparison(grading, [Both(case, *verdicts) for case, verdicts in zip(cases, said, strict=True)])
        claimed += sealed_test(both, is_fair_sample=True).significant
    assert claimed <= 0.05 * 200


def test_a_significant_gain_whose_interval_includes_zero_says_why():
    scale = criteria_scale(Rubric((Criterion("clarity", "It is clear."),)))
    old, new = (Verdict(mark, details={"marks": {"clarity": int(mark)}}) for mark in "45")
    cases = [replace(case, label=None, marks={"clarity": "5554"[n // 7]}) for n, case in enumerate(CASES[:28])]
    rows = [Both(case, old, new if number < 8 else old) for number, case in enumerate(cases)]
    both = Comparison(Grading(scale, scale.parts), rows)
    test = sealed_test(both, is_fair_sample=True)
    assert test.significant and test.gain_interval[0] < 0
    assert "rare, large loss" in limits(test, both, len(rows), is_fair_sample=True)[0]
