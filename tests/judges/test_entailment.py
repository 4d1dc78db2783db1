import re
from pathlib import Path

import pytest

from mootcourt import Court
from mootcourt.errors import InputError, Stopped
from mootcourt.judges import entailment
from mootcourt.models.embedded.entailing import Entailer
from tests.tiny_models import tiny_entailment

CONTEXT = "The museum opens at nine. Entry costs five euros."
TRUE, FALSE = "The museum opens at nine.", "Parking is free all day."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_entailment(tmp_path_factory.mktemp("entailment"))


@pytest.fixture
def classifier(folder, monkeypatch):
    """It stands in for the default, and finds a sentence entailed if the premise holds it word for word."""
    monkeypatch.setattr(entailment, "DEFAULT_ENTAILMENT_MODEL", str(folder))
    monkeypatch.setattr(
        Entailer, "_entailed_by", lambda _, pairs: [0.9 if claim in text else 0.1 for text, claim in pairs]
    )
    return f"local:{folder}"


def label(rows, **options):
    with Court(quiet=True) as court:
        return court.label(rows, **{"judge": "groundedness", **options})


def rows(*responses, context=CONTEXT):
    return [{"prompt": "Tell me.", "context": context, "response": response} for response in responses]


def test_with_no_model_groundedness_uses_a_classifier_and_names_the_least_supported_sentence(classifier, moot):
    labelled = label(rows(f"Sure! {TRUE} I hope this helps.", f"{TRUE} {FALSE} {TRUE}", " "))
    assert list(labelled["moot_verdict"]) == ["good", "bad", "bad"]
    assert labelled["moot_reason"][1] == f"Least supported sentence (10%): “{FALSE}”"
    assert labelled.attrs["method"] == "single"
    assert "moot_case_for" not in labelled
    moot("replay", labelled.attrs["run"])


def test_a_name_that_the_context_lacks_outweighs_a_lenient_classifier(classifier, monkeypatch):
    monkeypatch.setattr(Entailer, "_entailed_by", lambda _, pairs: [0.8] * len(pairs))
    labelled = label(rows("The museum opens at 9.", "The museum in Oslo opens at nine."))
    assert list(labelled["moot_verdict"]) == ["good", "bad"]
    assert labelled["moot_reason"][1].endswith("Not in the context: Oslo.")


def test_support_is_found_anywhere_in_a_long_context(classifier):
    long = "Nothing much happens here on most days. " * 3000
    assert list(label(rows(TRUE, FALSE, context=f"{long}{CONTEXT} {long}"))["moot_verdict"]) == ["good", "bad"]


def test_a_real_network_reads_a_response_and_a_context_longer_than_its_window(folder):
    labelled = label(rows("x" * 600, context="many words go on " * 500), model=f"local:{folder}")
    assert 0 < labelled["moot_score"][0] < 1
    assert re.fullmatch(r"Least supported sentence \(\d+%\): “x+”", labelled["moot_reason"][0])


def test_a_job_that_will_take_long_says_so(classifier, moot, monkeypatch):
    monkeypatch.setattr("mootcourt.models.embedded.model._LONG_JOB_SECONDS", 0)
    table = "prompt,context,response\n" + "".join(f"Q,{CONTEXT},Room {n} is open.\n" for n in range(40))
    Path("rows.csv").write_text(table)
    printed = moot("label", "rows.csv", "--judge", "groundedness", "--out", "out.csv", "--concurrency", 4)
    assert printed.count("This may take hours") == 1
    assert "is an entailment classifier" in printed


def test_eval_and_compare_use_the_classifier_that_label_does(classifier):
    old, new = (rows(response) for response in (FALSE, TRUE))
    with Court(quiet=True, judge="groundedness") as court:
        assert court.evaluate([old[0] | {"label": "bad"}, new[0] | {"label": "good"}])["accuracy"] == 1
        assert not court.compare(old, new, judge="groundedness")["failed"]


def test_a_dry_run_asks_for_no_price_of_a_model_on_this_machine(classifier, moot):
    Path("rows.csv").write_text(f"prompt,context,response\nQ,{CONTEXT},{TRUE}\n")
    printed = moot("label", "rows.csv", "--judge", "groundedness", "--dry-run")
    assert "none: the model runs on this machine" in printed
    assert "price" not in printed


def test_a_bare_yes_gets_no_verdict(classifier):
    assert "needs a chat model" in label(rows("Yes.", TRUE))["moot_error"][0]


def test_the_better_supported_response_of_a_pair_wins(classifier):
    pairs = [(FALSE, TRUE), (TRUE, FALSE), (TRUE, TRUE)]
    table = [{"prompt": "Tell me.", "context": CONTEXT, "response_a": a, "response_b": b} for a, b in pairs]
    assert list(label(table)["moot_verdict"]) == ["B", "A", "tie"]


@pytest.mark.parametrize(
    "options",
    [
        {"judge": ["It is polite."]},
        {"method": "debate"},
        {"method": "auto"},
        {"method": "vote"},
        {"exemplars": rows("Hi")},
    ],
)
def test_it_is_never_passed_off_as_following_rules_or_debating(classifier, options):
    with pytest.raises(InputError, match="is an entailment classifier, so it cannot"):
        label(rows(TRUE), model=classifier, **options)


def test_it_cannot_be_given_another_role(classifier, server):
    with pytest.raises(Stopped, match="cannot follow rules, debate or write"):
        label(rows(TRUE), method="debate", role_model={"negative": classifier})


def test_as_a_cascades_first_stage_it_spares_the_chat_model(classifier, server):
    gold = [
        {
            "prompt": f"Question {n}",
            "context": f"Room {n} is open.",
            "response": f"Room {n} is {('shut', 'open')[n % 2]}.",
            "label": n % 2,
        }
        for n in range(60)
    ]
    labelled = label(rows(TRUE, FALSE), method="cascade", first_model=classifier, gold=gold)
    assert list(zip(labelled["moot_verdict"], labelled["moot_stage"], strict=True)) == [
        ("good", "first"),
        ("bad", "first"),
    ]
    assert not server.requests


def test_a_classifier_of_something_else_is_refused(tmp_path):
    with pytest.raises(Stopped, match="none of its labels is 'entailment'"):
        label(rows(TRUE), model=f"local:{tiny_entailment(tmp_path / 'moods', ('sad', 'glad'))}")
