import re
import tomllib

import pytest

from mootcourt.data.cases import load_cases
from mootcourt.data.guessed_scale import guess_rubric
from mootcourt.data.opening import open_table
from mootcourt.errors import InputError
from mootcourt.records import Criterion, Rubric
from mootcourt.scales.binary import BINARY
from mootcourt.scales.criteria import Criteria
from mootcourt.specs.columns import ColumnSpec

SUPPORT = {"classes": ["supported", "partly supported", "none"]}
FAULT = {"classes": ["yes", "no"], "passes": ["no"]}
SCORE = {"scale": [1, 5]}


def scale(pass_mark=None, **criteria):
    return Criteria(Rubric(tuple(Criterion(name, "", settings=own) for name, own in criteria.items()), 1, 5, pass_mark))


def rows(**columns):
    cells = zip(*columns.values(), strict=True)
    return [
        {"prompt": "q", "response": f"a{at}", **dict(zip(columns, row, strict=True))} for at, row in enumerate(cells)
    ]


def gold(data, judge=BINARY, **options):
    return [(case.label, case.marks) for case in load_cases(data, ColumnSpec(**options), scale=judge)]


def test_the_label_is_the_gold_of_an_only_criterion_and_is_neither_good_nor_bad():
    found = gold(rows(label=["Partly_Supported", "none", "N/A", ""]), scale(support=SUPPORT))
    assert found == [(None, {"support": "partly supported"}), (None, {"support": "none"}), (None, {}), (None, {})]


def test_each_criterion_has_its_column_and_the_label_follows_where_the_marks_settle_it():
    data = rows(Quality=[5, 2, None, None, 3.5], rude=["no", "no", "yes", "no", False])
    found = gold(data, scale(quality=SCORE | {"pass_mark": 3}, offends=FAULT), column={"offends": "rude"})
    assert [label for label, _ in found] == ["good", "bad", None, None, "good"]
    assert found[0][1] == {"quality": "5", "offends": "no"} and found[2][1] == {"offends": "yes"}


def test_a_label_column_wins_over_the_marks():
    assert gold(rows(quality=[5], label=["bad"]), scale(3, quality=SCORE)) == [("bad", {"quality": "5"})]


def test_a_yes_is_bad_where_the_judge_says_so():
    assert [label for label, _ in gold(rows(label=["yes", "no"]), scale(offends=FAULT))] == ["bad", "good"]


@pytest.mark.parametrize(("labels", "options"), [(["good", "bad"], {}), ([1, 0], {}), ([9, 6], {"label_threshold": 7})])
def test_a_rubric_with_a_pass_mark_still_takes_plain_labels(labels, options):
    assert gold(rows(label=labels), scale(3, quality=SCORE), **options) == [("good", {}), ("bad", {})]


def test_a_threshold_and_not_the_pass_mark_cuts_the_gold():
    assert gold(rows(label=[3]), scale(3, quality=SCORE), label_threshold=4) == [("bad", {"quality": "3"})]


def test_a_mark_off_the_scale_is_refused_with_its_place():
    with pytest.raises(InputError, match=r"position 1: '7' is not a score from 1 to 5.*--column quality="):
        gold(rows(quality=[1, 7]), scale(quality=SCORE))
    with pytest.raises(InputError, match="no gold for 'quality', 'offends'"):
        load_cases(rows(x=[1]), ColumnSpec(), needs=["label"], scale=scale(quality=SCORE, offends=FAULT))


def test_classes_under_a_binary_judge_are_answered_with_a_judge_that_takes_them():
    with pytest.raises(InputError) as refusal:
        gold(rows(label=["billing", "bug"]))
    (criterion,) = tomllib.loads(re.search(r"\[\[criteria.*\]", str(refusal.value), re.DOTALL)[0])["criteria"]
    assert criterion["classes"] == ["billing", "bug"]


SAID = {"ann": 1, "bo": 2, "cy": 5}
REPEATED = [{"prompt": "q", "response": "a", "annotator": who, "quality": mark} for who, mark in SAID.items()]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (rows(quality=[SAID]), {}),
        (rows(label=[str(SAID)]), {}),
        (rows(ann=[1], bo=[2], cy=[5]), {"labeller": list(SAID)}),
        (rows(ann_quality=[1], quality_bo=[2], cy=[{"quality": 5}]), {"labeller": list(SAID)}),
        (REPEATED, {}),
    ],
)
def test_several_labellers_are_kept_and_combined_by_the_scale(data, options):
    (case,) = load_cases(data, ColumnSpec(**options), scale=scale(quality=SCORE))
    assert (case.marks, case.labellers) == ({"quality": "2"}, {"quality": {"ann": "1", "bo": "2", "cy": "5"}})


def test_repeated_rows_stay_apart_where_asked_or_where_a_labeller_marked_one_twice():
    assert len(load_cases(REPEATED, ColumnSpec(), scale=scale(quality=SCORE), keep_rows=True)) == 3
    assert len(load_cases(REPEATED + REPEATED[:1], ColumnSpec(), scale=scale(quality=SCORE))) == 4


def test_labellers_who_are_evenly_split_give_no_label():
    first, second = load_cases(rows(label=[["good", "bad"], [1, None, 0, 1]]), ColumnSpec())
    assert (first.label, first.labellers) == (None, {"label": {"1": "good", "2": "bad"}})
    assert second.label == "good"


def guess(data, **options):
    return guess_rubric(open_table(data, ColumnSpec()), ColumnSpec(**options))


@pytest.mark.parametrize(
    ("labels", "settings", "words"),
    [
        (["safe", "Unsafe", "unsafe", "unsafe", "N/A"], {"classes": ["safe", "unsafe"]}, "classes 'safe', 'unsafe'"),
        (["tier 1", "tier 2", "none"], {"classes": ["none", "tier 1", "tier 2"]}, "classes"),
        ([2, "4", [3.0, 2]], {"scale": [1, 5]}, "scores from 1 to 5"),
    ],
)
def test_a_scale_is_worked_out_from_the_labels_and_named(labels, settings, words):
    rubric, notice = guess(rows(label=labels))
    assert [criterion.settings for criterion in rubric.criteria] == [settings] and words in notice
    assert load_cases(rows(label=labels), ColumnSpec(), scale=Criteria(rubric)).labelled >= 3


def test_good_and_bad_need_no_criteria_and_named_columns_become_some():
    assert guess(rows(label=["pass", "0"])).rubric is None
    assert guess(rows(label=[2, 5]), label_threshold=4).rubric is None
    rubric, _ = guess(rows(q=[1, 5], rude=["yes", "no"]), column={"quality": "q", "rude": "rude"})
    assert [(each.name, *each.settings) for each in rubric.criteria] == [("quality", "scale"), ("rude", "classes")]


@pytest.mark.parametrize(
    "labels", [["billing", "biling", "bug"], ["good", "bad", "godo"], ["good", "bad", "goood"], ["refund", "refunds"]]
)
def test_classes_that_look_like_typos_are_refused(labels):
    with pytest.raises(InputError, match="look like one class"):
        guess(rows(label=labels))


def test_a_lone_label_that_is_the_start_of_a_usual_one_is_refused_with_its_row():
    with pytest.raises(InputError, match="position 6: the labels 'Rude tone' and 'Rude' look like one class"):
        guess(rows(label=[*["Rude tone"] * 5, "Fine", "Rude"]))


@pytest.mark.parametrize("odd", ["Biling error", "**Billing error**", "Billing error\nand late"])
def test_a_slip_among_guessed_classes_is_refused_with_its_place(odd):
    labels = ["Billing\N{NO-BREAK SPACE}error", "Late"] * 2
    guessed = guess_rubric(open_table(rows(label=labels), ColumnSpec()), ColumnSpec())
    assert guessed.rubric.criteria[0].settings == {"classes": ["Billing error", "Late"]}
    with pytest.raises(InputError, match="position 4: the label"):
        guess_rubric(open_table(rows(label=[*labels, odd]), ColumnSpec()), ColumnSpec())
