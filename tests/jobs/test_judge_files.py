"""A judge that leaves its database: for a colleague, for git, or for a plain SDK."""

import gzip
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from openai import OpenAI

from mootcourt import Case, Court
from mootcourt.prompts.judges import BUILTIN_JUDGES, judge_from_rules
from mootcourt.records import MeasuredMethod
from mootcourt.storage.history import add_version
from tests.rows import rows
from tests.scripted_server import Say, prompt_of

ROOT = Path(__file__).parents[2]
JUDGES = {
    "desk.md": "- 语气得体。\n- It has no {{ braces }}.\n",
    "classes.toml": '[[criteria]]\nname = "topic"\nclasses = { billing = "Money", access = "Logins" }\n',
    "scores.toml": (ROOT / "examples/rubric.toml").read_text(),
}
ROW = {"prompt": "Say {{response}}.", "response": 'It said """"good"""" \\1.', "context": "春节"}


def requests_of(server, work):
    before = len(server.requests)
    work()
    return sorted(json.dumps(body) for body in server.requests[before:])


@pytest.mark.parametrize("file", JUDGES)
def test_an_export_sends_the_same_bytes_from_another_database_and_through_the_plain_sdk(court, server, moot, file):
    Path(file).write_text(JUDGES[file])
    own = requests_of(server, lambda: court.label([ROW], judge=file, method="single"))
    ref = court.runs.show("latest")["judge"]
    moot("prompts", "export", ref, "--run", "latest", "--out", "judge.json")
    with Court("other.db", quiet=True) as other:
        assert requests_of(server, lambda: other.label([ROW], judge="judge.json")) == own
    assert moot("prompts", "export", ref, "--run", "latest", "--db", "other.db") == Path("judge.json").read_text()

    moot("prompts", "export", ref, "--messages", "--show", "context", "--out", "request.json")
    (recipe,) = re.findall(r"```python\n(import json.*?)```", (ROOT / "docs/prompts.md").read_text(), re.DOTALL)
    exec(recipe, documented := {})
    with OpenAI(base_url=server.url, api_key="none") as sdk:
        sdk.chat.completions.create(model="scripted", **documented["request_for"](ROW))
    ours = {name: value for name, value in json.loads(own[0]).items() if "logprobs" not in name}
    assert {name: json.dumps(value) for name, value in server.requests[-1].items()} == {
        name: json.dumps(value) for name, value in ours.items()
    }


def test_a_calibrated_judge_keeps_its_method_threshold_and_model(court, server, moot):
    def sure_of_all(body):
        good = 0.95 if "Fine" in prompt_of(body) else 0.7
        return Say({"verdict": "good"}, {"verdict": {"good": good, "bad": 1 - good}})

    server.reply = sure_of_all
    gold = [
        {"prompt": f"Q{n}", "response": f"{word} {n}", "label": label}
        for n in range(4)
        for word, label in (("Fine", "good"), ("Poor", "bad"))
    ]
    data = [{"prompt": "Q", "response": "Fine."}, {"prompt": "Q", "response": "Poor."}]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, data)))
    court.label(data, judge=["It is fine."], method="vote", votes=2, gold=gold)
    court.label(data, judge="custom", method="debate")  # an experiment, which measures nothing
    assert "method vote, threshold 0.8" in moot("prompts", "export", "custom", "--out", "judge.json")

    moot("prompts", "import", "judge.json", "--db", "other.db")
    for judge in ("judge.json", "custom"):
        with Court("other.db", quiet=True, fresh=True) as other:
            labelled = other.label(data, judge=judge)
        assert list(labelled.moot_verdict) == ["good", "bad"] and labelled.attrs["usage"]["calls"] == 4
    command = ("label", "data.jsonl", "--judge", "judge.json", "--out", "-")
    assert "measured with" not in moot(*command)
    assert moot(*command, "--model", "larger").count("was measured with scripted") == 1


def test_a_tuned_judge_keeps_its_leak_check_when_it_is_shared_and_edited(server, moot):
    Path("moot.db").write_bytes(gzip.decompress((ROOT / "tests/fixtures/format-0002.db.gz").read_bytes()))
    evaluate = ("eval", ROOT / "examples/answers.csv", "--json", "--judge")
    moot("prompts", "export", "helpdesk", "--out", "judge.json")
    moot("prompts", "import", "judge.json", "--db", "other.db")
    moot("prompts", "export", "helpdesk", "--out", "edited.md", "--db", "other.db")
    Path("edited.md").write_text(Path("edited.md").read_text() + "- It is short.\n")
    leaks = [
        moot(*evaluate, judge, "--db", db)["leaks"]["training"]
        for judge, db in (("helpdesk", "moot.db"), ("judge.json", "third.db"), ("edited.md", "other.db"))
    ]
    assert leaks == [48, 48, 48]
    assert "leak check cannot" in moot("prompts", "import", "edited.md", "--db", "fourth.db")


@pytest.mark.parametrize("file", ["desk.json", "desk.md", "renamed.txt", "bare.md"])
def test_an_edited_export_descends_from_the_version_that_was_exported(court, moot, file):
    for rules in (["It is polite."], ["It is polite.", "It is true."]):
        court.prompts.promote(court.prompts.import_(rules, "desk").ref)
    court.prompts.promote("desk@1", "prod")
    moot("prompts", "export", "desk@prod", "--out", file)
    text = Path(file).read_text()
    text = text.replace('polite."', 'polite.", "It is short."') if file.endswith("json") else text + "- It is short.\n"
    Path(file).write_text(text.partition("-->")[2] if file == "bare.md" else text)
    moot("prompts", "import", file, "--name", "desk")
    newest = moot("prompts", "log", "desk", "--json")[-1]
    assert (newest["parent"], newest["added"], newest["dropped"]) == ("desk@1", ["It is short."], [])


def test_worked_examples_and_templates_come_back_whole_and_read_well_in_a_diff(court, moot):
    example = Case(
        [{"role": "user", "content": "Hi."}], "Hello.", label="good", note="Warm.", extra={"b": "1", "a": "2"}
    )
    judge = replace(judge_from_rules(["It is kind."]), examples=(example,), templates={"judge": "Rule.\n{{ case }}\n"})
    stored = add_version(court.aio.workspace.store, judge, {"reason": "a test"})
    moot("prompts", "export", "custom", "--out", "judge.json")
    assert "null" not in (text := Path("judge.json").read_text()) and "\\n" not in text
    assert moot("prompts", "import", "judge.json", "--db", "other.db", "--json")["hash"] == stored.hash


def test_an_export_of_the_first_release_opens_with_its_hash(moot):
    released = {
        "name": "helpdesk",
        "task": "You are checking a help desk's answers to customers.",
        "question": "Is the response a sound answer to the customer?",
        "rules": ["The response answers the question that was asked.", "The response is polite."],
        **{"needs": [], "templates": {}, "rubric": None, "kind": "judge", "artifact": None, "number": 1},
        "hash": "e691e34718938e3df53522d3659d2f53",
    }
    Path("judge.json").write_text(json.dumps(released))
    assert moot("prompts", "import", "judge.json", "--json")["hash"] == released["hash"]


@pytest.mark.parametrize(
    ("added", "named"),
    [
        ({"treshold": 0.5}, "Did you mean 'threshold'"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"method": {"method": "vote", "votes": 0}}, "votes"),
        ({"method": {"method": "poll"}}, "method"),
        ({"learnt_from": ["row 1"]}, "learnt_from"),
    ],
)
def test_a_slip_in_an_edited_file_is_named(server, moot, added, named):
    Path("judge.json").write_text(
        json.dumps({"name": "a", "task": "Judge.", "question": "Good?", "rules": ["Yes."]} | added)
    )
    Path("data.jsonl").write_text(json.dumps(rows(1)[0]))
    assert named in moot("label", "data.jsonl", "--judge", "judge.json", "--out", "-", status=2)


def test_a_diff_finds_verdicts_under_any_name_and_says_if_their_methods_differ(court, moot):
    for name, rule in (("first", "It is polite."), ("twin", "It is polite."), ("second", "It is kind.")):
        court.prompts.import_([rule], name=name)
    court.label(rows(6), judge="first", method="debate")
    court.label(rows(6), judge="second", method="single")
    diff = moot("prompts", "diff", "twin", "second", "--json")
    assert diff["compared"] == 6 and "debate on scripted, and second@1 by the method single" in diff["caveat"]
    court.label(rows(4), judge="first", method="single")
    diff = moot("prompts", "diff", "twin", "second", "--json")
    assert (diff["compared"], diff["caveat"]) == (4, None)


def test_a_diff_names_each_class_that_changed(moot):
    for meaning in ("Too slow.", "Took over a day."):
        classes = f'classes = {{late = "{meaning}", rude = "Not polite."}}'
        Path("desk.toml").write_text(f'[[criteria]]\nname = "fault"\ndescription = "What is wrong?"\n{classes}\n')
        moot("prompts", "import", "desk.toml")
    changed = moot("prompts", "diff", "desk@1", "desk@2", "--json")["settings"]
    assert changed == [{"name": "class late of fault", "old": "Too slow.", "new": "Took over a day."}]
    assert moot("prompts", "log", "desk", "--json")[1]["redescribed"] == ["fault=late"]


@pytest.mark.parametrize("file", JUDGES)
def test_a_list_or_toml_export_is_the_same_judge_in_another_database(court, moot, file):
    Path(file).write_text(JUDGES[file])
    kept = {
        "needs": ("column:a",),
        "method": MeasuredMethod("vote", votes=3),
        "threshold": 0.8,
        "measured_with": "a-->",
    }
    judge = add_version(court.aio.workspace.store, replace(court.prompts.import_(file), **kept), {"reason": "a test"})
    Path(file).unlink()
    moot("prompts", "export", judge.ref, "--out", file)
    with Court("other.db") as other:
        assert other.prompts.import_(file) == replace(judge, number=1)
        assert other.prompts.show(judge.name)["hash"] == judge.hash


def test_a_list_never_quietly_stands_for_a_judge_that_it_does_not_hold(court, moot):
    store, judge = court.aio.workspace.store, judge_from_rules(["It is kind."])
    shows = add_version(store, replace(judge, examples=(Case("Hi.", "Hello.", label="good"),)), {"reason": "a test"})
    moot("prompts", "export", "custom", "--out", "custom.md")
    assert moot("prompts", "import", "custom.md", "--json")["hash"] == shows.hash
    assert "worked examples" in moot("prompts", "import", "custom.md", "--db", "other.db", status=2)
    add_version(store, replace(judge, question="Say whether it is kind."), {"reason": "a test"})
    assert "Export it as .json" in moot("prompts", "export", "custom@2", "--out", "custom.md", status=2)


@pytest.mark.parametrize("option", [{"exemplars": rows(2, start=50)}, {"show": ["team"]}, {"scope": "conversation"}])
def test_an_export_says_what_it_was_measured_with_and_cannot_hold(court, moot, option):
    court.evaluate(
        [row | {"team": "red", "label": "good"} for row in rows(4)], judge=["It is fine."], method="debate", **option
    )
    printed = moot("prompts", "export", "custom", "--out", "judge.json")
    assert f"with --{next(iter(option))}" in printed and "method" not in json.loads(Path("judge.json").read_text())
    assert "cannot hold" in moot("prompts", "export", "custom", "--run", "latest", status=2)


def test_a_built_in_judge_is_exported_before_its_first_use_and_a_table_is_no_judge(moot):
    moot("prompts", "export", "groundedness", "--out", "my judge.md")
    assert moot("prompts", "import", "my judge.md", "--json")["hash"] == BUILTIN_JUDGES["groundedness"].hash
    assert "holds rows to judge" in moot("prompts", "import", ROOT / "examples/answers.csv", status=2)
