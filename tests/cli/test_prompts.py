import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mootcourt.prompts.judges import judge_from_rules
from mootcourt.storage.history import add_version
from mootcourt.storage.store import Store
from tests.tuning_world import gold_rows, world

HOSTILE = "[red]\x1b[2J"


@pytest.fixture
def tuned(server, moot):
    server.reply = world()
    rows = (row | {"response": HOSTILE + row["response"]} for row in gold_rows())
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("rules.md").write_text("- It is polite.\n")
    return moot("optimize", "gold.jsonl", "--name", "cloth", "--judge", "rules.md", "--rounds", 2)


def test_the_history_shows_what_changed_and_why(tuned, moot, court):
    assert "--judge cloth now means cloth@3; it was cloth@1" in tuned
    assert {each["name"]: each["best"] for each in moot("prompts", "list", "--json")}["cloth"] == "cloth@3"

    log = moot("prompts", "log", "cloth", "--json")
    assert [each["parent"] for each in log] == [None, "cloth@1", "cloth@2"]
    assert log[0]["accuracy"] < log[1]["accuracy"] == log[2]["accuracy"] == 1

    diff = moot("prompts", "diff", "cloth@1", "cloth", "--json")
    assert [rule["change"] for rule in diff["rules"]] == ["kept", "added", "added", "added"]
    assert {(row["effect"], row["part"]) for row in diff["flipped"]} == {("fixed", "validation@3")}
    assert diff["flips"] == round((1 - log[0]["accuracy"]) * diff["compared"])
    assert set(court.prompts.flipped("cloth", "cloth@1").effect) == {"broken"}

    blame = court.prompts.blame("cloth").set_index("rule")
    assert blame.ref["It is polite."] == "cloth@1"
    assert all("stain" in mistake["response"] for mistake in blame.mistakes["It has no stain."])
    assert blame["round"]["It has no stain."] == 1 and blame.mistakes["It has no tear."][0]["generated"]

    views = (["list"], ["log", "cloth"], ["show", "cloth@2"], ["diff", "cloth@1", "cloth"], ["blame", "cloth"])
    shown = "".join(moot("prompts", *view) for view in views)
    assert "+ It has no stain." in shown and "[red]\\x1b[2J" in shown and "\x1b" not in shown


def test_the_trajectory_and_the_bank_become_files(tuned, moot):
    assert "Fooled by" in moot("prompts", "log", "cloth", "--trajectory", "--chart", "rounds.svg")
    assert "<svg" in Path("rounds.svg").read_text()
    moot("prompts", "export", "cloth", "--bank", "--out", "bank.jsonl")
    bank = [json.loads(line) for line in Path("bank.jsonl").read_text().splitlines()]
    assert {row["label"] for row in bank} == {"good", "bad"} and any("tear" in row["response"] for row in bank)
    assert (
        moot("label", "bank.jsonl", "--out", "out.csv", "--judge", "cloth", "--method", "single", "--json")["accuracy"]
        == 1
    )
    assert moot("eval", "bank.jsonl", "--judge", "cloth", "--json")["rows"] == len(bank)


def test_a_name_changes_its_meaning_only_by_promotion(moot):
    for rule in ("It is polite.", "It is kind."):
        Path("rules.md").write_text(f"- {rule}\n")
        moot("prompts", "import", "rules.md", "--name", "desk")
    assert moot("prompts", "show", "desk", "--json")["ref"] == "desk@1"
    moot("prompts", "promote", "desk@latest", "prod")
    moot("prompts", "promote", "desk@prod", "best")
    assert moot("prompts", "show", "desk", "--json")["aliases"] == ["best", "prod"]
    assert moot("prompts", "diff", "desk@1", "desk", "--json")["rules"][0]["change"] == "reworded"
    moot("prompts", "promote", "desk@1")
    assert moot("prompts", "show", "desk", "--json")["rules"] == ["It is polite."]
    for alias in ("latest", "7", "a b"):
        moot("prompts", "promote", "desk", alias, status=2)
    for ref in ("desk@9", "desk@" + "9" * 30, "desk@"):
        assert f"There is no '{ref}'. Use a number" in moot("prompts", "show", ref, status=2)
    for ref in ("@1", "other"):
        assert "There is no prompt version" in moot("prompts", "show", ref, status=2)


@pytest.mark.parametrize("file", ["desk.json", "desk.md"])
def test_an_export_imports_with_the_same_hash(moot, file):
    Path("desk.txt").write_text(
        "You check answers.\n\nIs it sound?\n\n- 语气得体。\n- It has no {{ braces }}.\n", "utf-8"
    )
    stored = moot("prompts", "import", "desk.txt", "--json")
    moot("prompts", "export", "desk", "--out", file)
    assert moot("prompts", "import", file, "--db", "other.db", "--json") == stored
    assert "same file" in moot("prompts", "export", "desk", "--out", "moot.db", status=2)


VALID = {"name": "desk", "task": "Judge.", "question": "Good?", "rules": ["It is polite."]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not a prompt version"),
        ("[" * 5000, "not a prompt version"),
        (" " * 1_000_001, "too long"),
        (json.dumps(VALID | {"rules": "It is polite."}), "rules"),
        (json.dumps(VALID | {"rules": [" "]}), "blank"),
        (json.dumps(VALID | {"name": "../desk"}), "must be up to"),
        (json.dumps(VALID | {"needs": ["__class__"]}), "needs"),
        (json.dumps(VALID | {"rubric": {"criteria": [], "lowest": 1, "highest": 5, "pass_mark": 3}}), "rubric"),
        (json.dumps(VALID | {"kind": "reward"}), "weights"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_version_is_refused(moot, content, message):
    Path("desk.json").write_text(content)
    assert message in moot("prompts", "import", "desk.json", status=2)
    assert moot("prompts", "list", "--json") == []


def test_jobs_that_share_a_database_lose_and_repeat_no_version_number():
    def add_ten(job):
        store = Store("moot.db")
        rules = ([f"Rule {n} of job {job}."] for n in range(10))
        numbers = [add_version(store, judge_from_rules(each), {"reason": "test"}).number for each in rules]
        store.close()
        return numbers

    with ThreadPoolExecutor(4) as jobs:
        assert sorted(number for numbers in jobs.map(add_ten, range(4)) for number in numbers) == list(range(1, 41))


def test_a_diff_counts_each_row_once_and_never_a_sealed_test(tuned, moot):
    run = moot("runs", "show", "latest", "--json")["run"]
    validation = moot("prompts", "diff", "cloth@1", "cloth", "--json")["compared"]
    moot("compare", f"{run}:test", f"{run}:test@3")
    assert moot("prompts", "diff", "cloth@1", "cloth", "--json")["compared"] == validation
    moot("compare", "cloth@1", "cloth", "--data", "gold.jsonl")
    diff = moot("prompts", "diff", "cloth@1", "cloth", "--json")
    assert (diff["compared"], diff["flips"], diff["fixed"], diff["broken"]) == (48, 24, 24, 0)


def test_a_version_is_shown_as_the_run_with_most_rows_measured_it_and_a_report_as_its_own_run_did(server, moot):
    server.reply = world()
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, gold_rows(120))))
    Path("rules.md").write_text("- It is polite.\n")
    command = ("optimize", "gold.jsonl", "--name", "cloth", "--judge", "rules.md", "--rounds", 1, "--json")
    small, full = moot(*command, "--validation-rows", 12), moot(*command)
    rows = full["splits"]["validation"]
    assert (
        rows > 12 and [each["validation_rows"] for each in moot("prompts", "log", "cloth", "--json")][:2] == [rows] * 2
    )
    for subject, own, other in ((small["run"], 12, rows), (full["run"], rows, 12), ("cloth", rows, 12)):
        moot("report", subject, "--out", "report.html")
        page = Path("report.html").read_text()
        assert (
            f">of {own}<" in page
            and f"of {other} cases" not in page
            and f">of {other}<" not in page
            and "It has no stain." in page
        )


def test_an_optimisation_says_where_it_starts_if_that_may_surprise(tuned, moot):
    command = ("optimize", "gold.jsonl", "--rounds", 1, "--name")
    assert "'clth' is a new name (did you mean 'cloth'?)" in moot(*command, "clth")
    Path("rules.md").write_text("- It is polite.\n- It is short.\n")
    moot("prompts", "import", "rules.md", "--name", "cloth", "--reason", "for the app")
    assert "--judge cloth@4 would start from that" in moot(*command, "cloth")
    assert (
        "imported from rules.md: for the app\n" in (log := moot("prompts", "log", "cloth")) and "+ It is short." in log
    )


def test_labels_under_an_unknown_name_are_not_all_taken_for_good(server, moot):
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, gold_rows())).replace('"label"', '"lable"'))
    assert "--column label=lable" in moot("optimize", "gold.jsonl", "--name", "cloth", status=2)
    assert not server.requests


def test_an_alias_or_an_unused_name_can_be_deleted(tuned, moot):
    assert "a new alias" in moot("prompts", "promote", "cloth@2", "prdo")
    assert "it was cloth@2" in moot("prompts", "promote", "cloth@3", "prdo")
    moot("prompts", "delete", "cloth@prdo")
    assert "one of: best, latest" in moot("label", "gold.jsonl", "--judge", "cloth@prdo", "--dry-run", status=2)
    moot("prompts", "delete", "cloth@2", status=2)
    assert "Delete it first" in moot("prompts", "delete", "cloth", status=2)
    moot("runs", "delete", "latest")
    moot("prompts", "delete", "cloth")
    assert moot("prompts", "list", "--json") == []
