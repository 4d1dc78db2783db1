"""The pages and the report of a judge, whatever came of tuning it."""

import gzip
import re
from pathlib import Path

import pytest

from mootcourt.storage.inputs import run_parts
from mootcourt.storage.runs import list_runs
from tests.tuning_world import ANSWERS, START, gold_pairs, gold_rows, judge_of, sections, world
from tests.web.pages import links, read, words_of

LEARNT = "It has no stain. It has no smudge."


@pytest.fixture(autouse=True)
def scripted_roles(server):
    server.reply = world()


def tune(court, rows, **options):
    return court.optimize(rows, **{"name": "cloth", "judge": START, "rounds": 1, "method": "single", **options})


def report(moot, ref="cloth", *options):
    moot("report", ref, "--out", "report.html", *options)
    return words_of(Path("report.html").read_text())


@pytest.mark.parametrize("rows", [gold_rows(96), gold_pairs(48)], ids=["pointwise", "pairwise"])
def test_a_report_tells_of_a_gain_a_rollback_no_gain_and_a_loss(court, server, moot, store, rows):
    gain = tune(court, rows, ablate=["generator"])
    page = report(moot)
    assert gain["conclusion"].startswith("A significant gain") and gain["conclusion"] in page
    assert f"{gain['best']} won the sealed test" in page and "since been moved" not in page

    moot("prompts", "promote", "cloth@1")
    page = report(moot)
    assert gain["conclusion"] in page
    assert f"since been moved to cloth@1. The last optimisation left it meaning {gain['best']}" in page

    sealed = [case.prompt for case in run_parts(store, gain["run"])["test"]]
    for name, reverses, badge in (("same", False, "no clear gain"), ("worse", True, "lost the sealed test")):

        def judge(system, user, reverses=reverses):
            """On the sealed rows, what it has learnt does nothing, or works backwards."""
            if any(prompt in user for prompt in sealed):
                system = LEARNT if reverses and "It has no" not in system else ""
            return ANSWERS["judge"](system, user)

        server.reply = world(judge=judge)
        found = tune(court, rows, name=name, model=name, ablate=["generator"])
        page = report(moot, name)
        assert found["conclusion"] in page and f"{found['best']} {badge}" in page and "The sealed test" in page
        assert (f"The name means {name}@1" in page) == reverses


def test_a_rejected_draft_shows_its_reason_and_its_whole_rule(court, server, moot, viewer):
    rule = "It is woven " + "very " * 12 + "tightly."
    server.reply = world(reflector=judge_of(*START, rule))
    found = tune(court, gold_rows(), ablate=["generator"])
    reason = found["candidates"]["cloth@2"]["reason"]
    for page in (report(moot), read(viewer, f"/runs/{found['run']}/rounds")):
        assert "cloth@2 rejected" in page and rule in page and reason.lower() in page.lower()
    assert found["conclusion"] in report(moot)


def test_each_run_keeps_its_own_reasons_and_versions_are_compared_across_runs(court, viewer):
    first, second = (tune(court, gold_rows(size), ablate=["generator"]) for size in (48, 96))
    for found in (first, second):
        assert found["candidates"]["cloth@2"]["reason"][1:] in read(viewer, f"/runs/{found['run']}/rounds")
    assert first["candidates"]["cloth@2"]["reason"] != second["candidates"]["cloth@2"]["reason"]
    court.label(gold_rows(8, start=200), judge="cloth@1", method="single", model="other")
    court.label(gold_rows(12, start=198), judge="cloth@2", method="single", model="other")
    for run in (first, second):
        court.runs.delete(run["run"])
    assert "4 of the 8 rows" in read(viewer, "/diff?old=cloth@1&new=cloth@2")


def test_a_judge_that_starts_from_another_names_the_others_versions_in_full(court, viewer):
    origin = tune(court, gold_rows(), ablate=["generator"])
    tune(court, gold_rows(), name="silk", judge="cloth", ablate=["generator"])
    assert links(viewer, "/judge?name=silk")["cloth@2"] == "/version?ref=cloth%402"
    assert origin["conclusion"] in read(viewer, "/judge?name=silk")


def test_a_pairs_attack_is_the_generated_response(court, viewer):
    run = tune(court, gold_pairs(), rounds=2)["run"]
    pages = " ".join(read(viewer, f"/runs/{run}/rounds?round={at}") for at in range(3))
    assert re.search(r"B, the attack Sample \d+ is clean cloth. It has a tear", pages)


def test_holes_and_doubtful_gold_are_shown_in_full_unless_rows_must_not_be_quoted(court, server, moot):
    def reflector(system, user):
        odd = [number for number, row in sections(user, "Row").items() if "Gold: bad" in row and "has a" not in row]
        return ANSWERS["reflector"](system, user) | {"doubtful": [f"Row {number}: Nothing is amiss." for number in odd]}

    server.reply = world(reflector=reflector)
    rows = [row | {"context": "Sold by the metre."} for row in gold_rows(96)]
    found = tune(court, [row | {"label": "bad"} if n % 16 == 0 else row for n, row in enumerate(rows)])
    quoted = [found["holes"]["examples"][-1]["case"]["response"], found["doubtful"][-1]["response"]]
    quoted = [re.escape(f"Context Sold by the metre. {response}") for response in quoted]
    assert re.search("Holes that remain.*{}.*Doubtful gold.*{}".format(*quoted), report(moot))
    assert "woven cloth" not in report(moot, "cloth", "--rows", 0)


def test_a_draft_shows_each_failure_with_its_rows(court, server, moot, viewer):
    def reflector(system, user):
        stained = ", ".join(str(number) for number, row in sections(user, "Row").items() if "stain" in row)
        return judge_of("It has no stain.", failures=[{"name": "Stains", "description": "Marked.", "rows": stained}])

    server.reply = world(reflector=reflector)
    court.draft([row | {"label": None} for row in gold_rows()], name="cloth", purpose="Can it be sold?")
    assert re.search("Stains Share 25.0%.*It has a stain.*Rule 1 It has no stain.", read(viewer, "/runs/latest"))
    assert "Stains 25.0%" in read(viewer, "/") and "woven" not in report(moot, "latest", "--rows", 0)


def test_the_first_releases_optimisation_still_has_its_pages(viewer, store, moot):
    fixture = Path(__file__).parents[1] / "fixtures" / "format-0002.db.gz"
    Path("moot.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    runs = list_runs(store)
    for run in runs:
        read(viewer, f"/runs/{run['run']}")
    (tuned,) = (run for run in runs if run["kind"] == "optimize")
    assert re.search(r"accepted.*behind it.*The trick: \w", read(viewer, f"/runs/{tuned['run']}/rounds?round=1"))
    assert tuned["summary"]["conclusion"] in report(moot, "helpdesk")


def test_a_diff_pairs_a_rule_with_its_rewording_and_not_with_what_took_its_place(court, viewer):
    old = ["It is friendly.", "It names every fee that applies.", "回答要具体，不说套话。"]
    new = ["It promises no date.", "It asks for no password.", "It names each fee and deadline that applies."]
    for rules in (old, [*new, "回答要具体，不说套话和空话。"]):
        Path("rules.md").write_text("".join(f"- {rule}\n" for rule in rules))
        court.prompts.import_("rules.md", "desk")
    changes = court.prompts.diff("desk@1", "desk@2")
    assert list(changes["change"]) == ["dropped", "added", "added", "reworded", "reworded"]
    assert "2 rules added 1 rule dropped 2 rules reworded" in read(viewer, "/diff?old=desk@1&new=desk@2")
