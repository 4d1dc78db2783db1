from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.ranking.group import rank_comparisons
from mootcourt.web.charts import MOST_POINTS, Point, Series, chart
from mootcourt.web.family_tree import family_tree
from mootcourt.web.preference_graph import diagram
from mootcourt.web.word_changes import word_changes

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def changed(old, new):
    return [[text for text, differs in side if differs] for side in word_changes(old, new)]


def test_changes_are_whole_words_and_phrases():
    assert changed("Be brief and very kind.", "Be briefer and truly exact.") == [
        ["brief", "very kind"],
        ["briefer", "truly exact"],
    ]


def test_chinese_changes_by_the_character():
    assert changed("祝福要具体，不说套话", "祝福要真诚，不用GPT套话") == [["具体", "说"], ["真诚", "用GPT"]]


@quick
@given(st.text("ab 好,\n", max_size=30), st.text("ab 好,\n", max_size=30))
def test_marking_loses_no_text_and_leaves_the_same_text_unmarked(old, new):
    sides = word_changes(old, new)
    assert ["".join(text for text, _ in side) for side in sides] == [old, new]
    assert len({"".join(text for text, differs in side if not differs) for side in sides}) == 1


@quick
@given(st.lists(st.tuples(st.integers(0, 10**6), st.floats(-1e12, 1e12)), min_size=1, max_size=5))
def test_every_point_falls_inside_its_chart(pairs):
    drawn = chart([Series("", [Point(*pair) for pair in pairs])], "x", "y")
    assert all(-0.01 <= at <= 100.01 for pair in pairs for at in drawn.place(*pair))
    assert 2 <= len(drawn.y.ticks) <= 8


def test_a_long_curve_is_thinned_and_keeps_its_end():
    (series,) = chart([Series("", [Point(step, 1.0) for step in range(10_001)])], "x", "y").series
    assert len(series.points) <= MOST_POINTS and series.points[-1] == Point(10_000, 1.0)


def test_the_dropped_edge_is_the_one_that_runs_backwards():
    wins = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3)]
    drawn = diagram(rank_comparisons(4, [(*pair, "first") for pair in wins], "dgr"))
    assert list(drawn.places) == [0, 1, 2, 3] and len(drawn.arcs) == 6
    assert [(arc.winner, arc.loser, arc.dropped) for arc in drawn.arcs if arc.dropped or arc.height > 0] == [(3, 0, 1)]


def test_a_rejected_candidate_hangs_from_its_own_parent_and_a_fork_breaks_the_trunk():
    log = [("1", None, True), ("2", "1", True), ("3", "1", False), ("4", "2", False), ("5", "1", True)]
    tree = family_tree([dict(zip(("ref", "parent", "accepted"), version, strict=True)) for version in log])
    assert [(version["ref"], *joins) for version, *joins in tree] == [
        ("1", True, False, True),
        ("3", False, True, True),
        ("2", True, True, True),
        ("4", False, True, False),
        ("5", True, False, False),
    ]
