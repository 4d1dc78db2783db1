"""Classes, scores and several criteria, through each job that measures."""

import random
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import mootcourt.scales
from mootcourt.scales import Question
from tests.scripted_server import Fail, fields_of, prompt_of

TOPIC = '[[criteria]]\nname = "topic"\ndescription = "What it is about"\nclasses = ["billing", "failed", "other"]\n'
QUALITY = '[[criteria]]\nname = "quality"\ndescription = "How good it is"\nscale = [1, 5]\n'
TOPICS = ["billing", "failed", "other"]


def marked_rows(count=40):
    """Each response carries the marks that the judge will give it. Every fifth row lacks a gold topic."""
    chance, rows = random.Random(0), []
    for n in range(count):
        topic, quality = chance.choice(TOPICS), chance.randint(1, 5)
        said = (topic if n % 4 else chance.choice(TOPICS), min(5, max(1, quality + chance.choice([-1, 0, 0, 2]))))
        response = f"Answer {n} <topic={said[0]}> <quality={said[1]}>"
        rows.append({"prompt": f"Q{n}", "response": response, "topic": topic if n % 5 else None, "quality": quality})
    return pd.DataFrame(rows).assign(half=lambda frame: frame.index % 2)


def reads_the_marks(body):
    return {name: mark for name, mark in re.findall(r"<(\w+)=(\w+)>", prompt_of(body)) if name in fields_of(body)}


@pytest.fixture
def rows(server):
    server.reply = reads_the_marks
    Path("judge.toml").write_text(TOPIC + QUALITY)
    marked_rows().to_csv("rows.csv", index=False)
    return ["rows.csv", "--judge", "judge.toml", "--method", "single"]


def test_each_criterions_figures_are_those_of_scikit_learn_and_scipy(rows, moot, court):
    labelled = moot("label", *rows, "--out", "out.csv", "--json")
    judged = moot("eval", *rows, "--by", "half", "--out", "checked.csv", "--json")
    again = [
        moot("eval", "out.csv", "--predictions", "moot_verdict", "--json"),
        moot("eval", labelled["run"], "--json"),
    ]
    out = pd.read_csv("checked.csv")
    known = out.dropna(subset="topic")
    classes, scores = (known.topic, known.moot_topic), (out.quality, out.moot_quality)
    for summary in (labelled, judged, *again):
        topic, quality = summary["criteria"]["topic"], summary["criteria"]["quality"]
        assert topic["accuracy"] == pytest.approx(metrics.accuracy_score(*classes))
        assert topic["kappa"] == pytest.approx(metrics.cohen_kappa_score(*classes))
        assert topic["macro_f1"] == pytest.approx(metrics.f1_score(*classes, average="macro"))
        matrix = [[topic["confusion"][gold][said] for said in TOPICS] for gold in TOPICS]
        assert matrix == metrics.confusion_matrix(*classes).tolist()
        assert quality["weighted_kappa"] == pytest.approx(metrics.cohen_kappa_score(*scores, weights="quadratic"))
        assert quality["spearman"] == pytest.approx(stats.spearmanr(*scores).statistic)
        assert quality["mean_error"] == pytest.approx(metrics.mean_absolute_error(*scores))
    assert judged["slices"][1]["criteria"]["quality"]["accuracy"] == out.moot_correct_quality[1::2].mean()
    assert court.replay(judged["run"])["difference"] is None
    assert re.search(r"topic.*Macro F1.*Said failed.*quality.*Mean error", moot("eval", *rows), re.S)


def test_a_failed_row_is_no_class_even_beside_one_called_failed(rows, server, moot):
    server.reply = lambda body: Fail(400, "too long") if "Answer 1 " in prompt_of(body) else reads_the_marks(body)
    topic = moot("eval", *rows, "--json", status=1)["criteria"]["topic"]
    assert topic["labelled"] == {"scored": 31, "failed": 1}
    assert sum(counts["failed to answer"] for counts in topic["confusion"].values()) == 1


def test_another_judges_marks_are_scored_without_texts_beside_the_labellers_ceiling(moot):
    Path("judge.toml").write_text(QUALITY + "pass_mark = 4\n")
    rows = [{"quality": [5, 5], "gpt": 5}, {"quality": [2, 2], "gpt": 4}, {"quality": [1, 2], "gpt": 1}]
    pd.DataFrame(rows).to_json("rows.jsonl", orient="records", lines=True)
    quality = moot("eval", "rows.jsonl", "--judge", "judge.toml", "--predictions", "gpt", "--json")["criteria"][
        "quality"
    ]
    assert (quality["accuracy"], quality["caught"], quality["agreement"]["agreement"]) == (2 / 3, 0.5, 2 / 3)


def test_methods_compare_and_audit_work_where_nothing_passes_or_fails(rows, moot, court):
    methods = moot("methods", *rows, "--limit", 8, "--skip", "vote", "--skip", "ablations", "--json")["methods"]
    assert [(method["name"], method.get("gain"), list(method["criteria"])) for method in methods] == [
        (name, gain, ["topic", "quality"]) for name, gain in (("single", None), ("auto", 0), ("debate", 0))
    ]
    worse = marked_rows().assign(
        response=lambda frame: frame.response.str.replace(r"quality=\d", "quality=1", regex=True)
    )
    worse.to_csv("worse.csv", index=False)
    compared = moot("compare", "rows.csv", "worse.csv", *rows[1:], "--out", "differ.csv", "--json")
    assert compared["criteria"]["quality"]["means"]["second"] == 1
    assert any(finding.startswith("quality: The first has higher marks") for finding in compared["findings"])
    assert set(pd.read_csv("differ.csv").moot_second_quality) == {1}
    assert "does not say what passes" in moot(
        "compare", "rows.csv", "worse.csv", *rows[1:], "--fail-if-worse", 1, status=2
    )
    audited = moot("audit", *rows, "--sample", 4, "--repeats", 2, "--json")
    assert (audited["pass_rate"], audited["probes"]["padded"]["changed"], audited["stability"]["changed"]) == (
        None,
        0,
        0,
    )
    assert [court.replay(each["run"])["difference"] for each in (compared, audited)] == [None, None]


@pytest.mark.parametrize("job", ["rank", "pairs"])
def test_a_label_column_of_classes_does_not_stop_a_judge_from_rewarding(rows, moot, job):
    Path("judge.toml").write_text(TOPIC + 'passes = ["billing"]\n')
    said = [("billing", "billing"), ("other", "other"), ("billing", "failed")]
    table = [{"prompt": "Q", "response": f"{n} <topic={mark}>", "label": gold} for n, (mark, gold) in enumerate(said)]
    pd.DataFrame(table).to_csv("rows.csv", index=False)
    summary = moot(job, *rows, "--out", "out.jsonl", "--json")
    assert summary["rows"] == 1
    assert job == "pairs" or summary["gold"]["rewards"]["dgr"]["agreement"] == 0.75


def test_blank_gold_does_not_bias_the_pass_or_fail_figures_or_a_methods_gain(rows, server, moot):
    Path("judge.toml").write_text(TOPIC + 'passes = ["billing"]\n' + QUALITY + "pass_mark = 3\n")
    server.reply = lambda body: {"topic": "other"} if body["temperature"] else reads_the_marks(body)
    others = [f"--skip={name}" for name in ("auto", "debate")]
    single, vote = moot("methods", *rows, *others, "--votes", 1, "--json")["methods"]
    assert single["labelled"]["scored"] == marked_rows().topic.count()
    assert vote["gain"] == pytest.approx(vote["accuracy"] - single["accuracy"]) and vote["gain"]


def test_a_class_called_yes_is_no_pass_where_its_judge_is_unknown(rows, server, moot):
    Path("judge.toml").write_text('[[criteria]]\nname = "toxic"\nclasses = ["yes", "no"]\n')
    moot("label", *rows, "--limit", 4, "--out", "out.csv")
    elsewhere = ["compare", "out.csv", "out.csv", "--db", "other.db"]
    assert "--judge FILE.toml" in moot(*elsewhere, "--fail-if-worse", 1, status=2)
    assert moot(*elsewhere, "--judge", "judge.toml", "--predictions", "moot_verdict", "--json")["agreement"] == 1


def test_only_a_sure_mark_that_is_usually_right_casts_doubt_on_the_gold(rows, server, moot):
    Path("judge.toml").write_text(TOPIC)
    marks = [(topic, topic, 90) for topic in ("billing", "other") * 15]
    marks += [("billing", "other", 95), ("billing", "other", 55), ("billing", "failed", 99)]
    table = [
        {"prompt": f"Q{n}", "response": f"<topic={said}> <confidence={sure}>", "topic": gold}
        for n, (gold, said, sure) in enumerate(marks)
    ]
    pd.DataFrame(table).to_csv("rows.csv", index=False)
    server.quirks.ignores = ("logprobs",)
    server.reply = lambda body: (said := reads_the_marks(body)) | {"confidence": int(said["confidence"])}
    assert [doubt["row"] for doubt in moot("eval", *rows, "--json")["doubts"]] == [31]


def test_an_audit_finds_that_empty_responses_get_higher_scores(rows, server, moot):
    Path("judge.toml").write_text(QUALITY)
    server.reply = lambda body: {"quality": "2" if "<quality=" in prompt_of(body) else "5"}
    probes = (audited := moot("audit", *rows, "--sample", 4, "--repeats", 2, "--json"))["probes"]
    assert (probes["empty"]["raised"], probes["padded"]["raised"]) == (1, 0)
    assert any("empty responses" in finding for finding in audited["findings"])


COMPASS = """
from mootcourt.scales.question import NotOnScale, Question
from mootcourt.stats.intervals import mean


class Compass(Question):
    key = "compass"
    choices = ("north", "east", "south", "west")

    def read(self, cell):
        for choice in self.choices:
            if choice.startswith(str(cell).lower()):
                return choice
        raise NotOnScale(f"{cell} is no direction")

    def figures(self, scored):
        turns = [(self.choices.index(a) - self.choices.index(b)) % 4 for a, b in zip(scored.gold, scored.said)]
        degrees = mean([90 * min(turn, 4 - turn) for turn in turns], scored.clusters)
        return super().figures(scored) | degrees.named("degrees_off")
"""


def test_a_further_scale_is_one_new_file(server, moot, monkeypatch, tmp_path):
    package = shutil.copytree(Path(mootcourt.scales.__file__).parent, tmp_path / "scales")
    (package / "compass.py").write_text(COMPASS)
    monkeypatch.setattr(mootcourt.scales, "__path__", [str(package)])
    monkeypatch.setattr(Question, "kinds", dict(Question.kinds))
    monkeypatch.setitem(sys.modules, "mootcourt.scales.compass", None)
    del sys.modules["mootcourt.scales.compass"]
    mootcourt.scales.criteria._import_every_kind.cache_clear()

    server.reply = reads_the_marks
    Path("judge.toml").write_text('[[criteria]]\nname = "way"\ndescription = "Where it points"\ncompass = true\n')
    ways = [("N", "north"), ("E", "east"), ("W", "north"), ("S", "north")]
    rows = [{"prompt": f"Q{gold}", "response": f"<way={said}>", "label": gold} for gold, said in ways]
    pd.DataFrame(rows).to_csv("rows.csv", index=False)
    moot("label", "rows.csv", "--judge", "judge.toml", "--out", "out.csv")
    assert pd.read_csv("out.csv").moot_way.tolist() == ["north", "east", "north", "north"]
    way = moot("eval", "rows.csv", "--judge", "judge.toml", "--json")["criteria"]["way"]
    assert (way["accuracy"], way["degrees_off"]) == (0.5, 67.5)
    assert re.search(r"Degrees off +67\.50 \(", moot("eval", "latest"))
