import pytest

from mootcourt.data.labels import parse_labels, read_labels
from mootcourt.data.opening import open_table
from mootcourt.errors import InputError
from mootcourt.scales.words import number_of
from mootcourt.specs.columns import ColumnSpec


@pytest.mark.parametrize(
    "values",
    [
        (1, 0),
        ("1.0", "0,0"),
        (True, False),
        ("TRUE", "FALSE"),
        (" yes", "No."),
        ("Good", "BAD"),
        ("pass", "fail"),
        (1, -1),
    ],
)
def test_usual_spellings_are_understood(values):
    assert parse_labels(values, ColumnSpec()) == ["good", "bad"]


def test_blank_is_unlabelled():
    assert parse_labels([None, "", " ", float("nan"), "N/A"], ColumnSpec()) == [None] * 5


@pytest.mark.parametrize("values", [(1, 2), (0, 0.5), (-1, 0, 1), ("5",)])
def test_a_scale_asks_for_its_threshold(values):
    with pytest.raises(InputError, match="--label-threshold"):
        parse_labels(values, ColumnSpec())


def test_the_threshold_itself_is_good():
    assert parse_labels([1, 3.5, "4", 5, "yes"], ColumnSpec(label_threshold=4)) == [
        "bad",
        "bad",
        "good",
        "good",
        "good",
    ]


def test_a_threshold_for_one_column_does_not_fail_every_row_of_a_binary_one():
    assert parse_labels([0, 1], ColumnSpec(label_threshold=4)) == ["bad", "good"]


def test_winners_are_understood():
    values = ["a", "Model B", "tie (bothbad)", 1, "2", "Output (b)", "first", None]
    assert parse_labels(values, ColumnSpec(), pair=True) == ["A", "B", "tie", "A", "B", "B", "A", None]


@pytest.mark.parametrize("value", [0, True, "good"])
def test_a_winner_that_could_mean_either_side_is_refused(value):
    table = open_table([{"theirs": "A"}, {"theirs": value}], ColumnSpec())
    with pytest.raises(InputError, match=r"position 1, column 'theirs'.*does not name a winner"):
        read_labels(table, "theirs", ColumnSpec(), pair=True)


def test_numbers_are_read_as_typed_unless_that_is_ambiguous():
    typed = ["4,5", "0,125", "４．５", "−2", "1,200", "inf"]
    assert [number_of(text) for text in typed] == [4.5, 0.125, 4.5, -2, None, None]
