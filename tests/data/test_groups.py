import pytest

from mootcourt.data.groups import load_groups
from mootcourt.data.limits import MAX_GROUP
from mootcourt.errors import InputError
from mootcourt.records import Group
from mootcourt.specs.columns import ColumnSpec


def load(rows, allow_empty=False, needs=(), **options):
    return list(load_groups(rows, ColumnSpec(**options), needs=needs, allow_empty=allow_empty))


def long_form(columns, *rows):
    return [dict(zip(columns.split(), row, strict=True)) for row in rows]


def test_scattered_rows_are_gathered_by_prompt():
    rows = long_form("prompt response label", ("p", "a", "good"), ("q", "b", None), ("p", "c", "bad"), ("q", "d", ""))
    assert load(rows) == [Group("1", "p", ["a", "c"], scores=[1, 0]), Group("2", "q", ["b", "d"])]


def test_two_groups_with_one_prompt_are_not_merged():
    rows = long_form("group prompt response", (7, "p", "a"), (8, "p", "b"), (7.0, "p", "c"))
    assert load(rows) == [Group("7", "p", ["a", "c"]), Group("8", "p", ["b"])]
    rows = long_form("context prompt response", ("x", "p", "a"), ("y", "p", "b"))
    assert len(load(rows)) == 2


def test_the_limit_counts_whole_groups():
    rows = long_form("prompt response", ("p", "a"), ("q", "b"), ("p", "c"))
    assert load(rows, limit=1) == [Group("1", "p", ["a", "c"])]


def test_repeated_ids_and_names_are_told_apart():
    rows = [{"id": name, "prompt": "p", "responses": ["a", "b"], "models": ["m", "m"]} for name in ("x", "x", "x#2")]
    groups = load(rows)
    assert [group.id for group in groups] == ["x", "x#2", "x#2#2"]
    assert groups[0].names == ["m", "m#2"]


@pytest.mark.parametrize(
    ("row", "names", "scores"),
    [
        ({"responses": ["a", "b"], "scores": [3, "N/A"]}, None, [3, None]),
        ({"responses": '["a", "b"]'}, None, None),
        ({"responses": {"x": "a", "absent": None, "y": "b"}}, ["x", "y"], None),
        ({"chosen": "a", "rejected": "b"}, None, [1, 0]),
        ({"response_a": "a", "response_b": "b", "winner": "tie"}, None, [0.5, 0.5]),
        ({"answer_1": "a", "answer_2": "b", "answer_3": ""}, ["answer_1", "answer_2"], None),
        (
            {
                "completions": [
                    {"model": m, "response": r, "overall_score": s} for m, r, s in [("x", "a", 2), ("y", "b", 9)]
                ]
            },
            ["x", "y"],
            [2, 9],
        ),
    ],
)
def test_a_wide_row_is_one_group(row, names, scores):
    assert load([{"prompt": "q", **row}]) == [Group("1", "q", ["a", "b"], names, scores)]


def test_every_chosen_response_of_rewardbench_outscores_the_rejected():
    row = {"id": "r", "prompt": "q", "chosen": ["a", "b"], "rejected": ["c"]}
    assert load([row]) == [Group("r", "q", ["a", "b", "c"], scores=[1, 1, 0])]


def test_prompts_alone_are_groups_only_where_the_job_writes_its_own_responses():
    turns = [{"role": "user", "content": "q"}]
    verl = [{"prompt": turns, "reward_model": {"ground_truth": "42"}}] * 2
    assert load(verl, allow_empty=True) == [Group(name, "q", [], reference="42") for name in "12"]
    assert load([{"messages": turns}], allow_empty=True) == [Group("1", "q", [])]
    with pytest.raises(InputError, match="no response column"):
        load(verl)


def test_groups_are_read_up_to_the_stated_size():
    for rows_of in (
        lambda n: [{"prompt": "q", "response": "a"}] * n,
        lambda n: [{"prompt": "q", "responses": ["a"] * n}],
    ):
        assert len(load(rows_of(MAX_GROUP))[0].responses) == MAX_GROUP
        with pytest.raises(InputError, match=r"position 0: .*the limit is 1,024"):
            load(rows_of(MAX_GROUP + 1))


@pytest.mark.parametrize(
    ("rows", "needs", "message"),
    [
        (
            long_form("group prompt response", (1, "p", "a"), (1, "q", "b")),
            [],
            "position 1: group '1' differs in more than its response",
        ),
        (long_form("group prompt response", (1, "p", "a"), ("", "p", "b")), [], "position 1: the group .* is empty"),
        (long_form("prompt response score", ("p", "a", "high")), [], "'high' is neither a plain number"),
        (long_form("prompt response", ("p", "a")), ["label"], "no label column"),
        (long_form("prompt responses", ("p", [])), [], "holds no response"),
    ],
)
def test_a_doubtful_group_is_refused(rows, needs, message):
    with pytest.raises(InputError, match=message):
        load(rows, needs=needs)
