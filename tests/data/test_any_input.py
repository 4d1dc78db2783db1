"""Whatever comes in, the result is well-formed or an InputError."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mootcourt.data.cases import load_cases
from mootcourt.data.groups import load_groups
from mootcourt.data.opening import open_table
from mootcourt.data.write import to_frame, write_rows
from mootcourt.errors import InputError
from mootcourt.records import content_hash, prompt_text
from mootcourt.specs.columns import ColumnSpec

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

texts = st.sampled_from(
    ["", "q", "a b", "1", "good", "[]", "{1}", "[b'x']", "\ud800", "\n\nHuman: q\n\nAssistant: a", "Human:"]
)
scalars = texts | st.text(max_size=4) | st.none() | st.booleans() | st.integers() | st.floats()
keys = st.sampled_from(
    ["role", "content", "from", "value", "type", "text", "response", "score", "model", "messages", ""]
)
turns = st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant", "system", None]), "content": texts})
values = st.recursive(
    scalars | turns, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=5
)
cells = texts | values | values.map(json.dumps) | st.lists(turns, max_size=3) | st.lists(texts, max_size=3)
SHAPES = ["prompt response", "messages", "messages response", "chosen rejected", "prompt chosen rejected", "prompt"]
SHAPES += ["instruction input output", "prompt responses", "output_1 output_2", "prompt answer_1 answer_2 answer_3"]
EXTRAS = ["label", "score", "context", "history", "system", "group", "name", "note", "reward_model", "num_correct"]


@st.composite
def tables(draw):
    columns = draw(st.sampled_from(SHAPES)).split() + draw(st.lists(st.sampled_from(EXTRAS), max_size=2))
    return draw(st.lists(st.fixed_dictionaries(dict.fromkeys(columns, cells)), min_size=1, max_size=2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any_input")


def check_readers(source, threshold=None):
    spec = ColumnSpec(label_threshold=threshold)
    with suppress(InputError):
        cases = load_cases(source, spec)
        assert len(list(cases)) == len(cases.table)
        for case in cases:
            assert content_hash(case) and isinstance(prompt_text(case.prompt) + case.response, str)
            assert case.label in (("A", "B", "tie", None) if cases.is_pair else ("good", "bad", None))
            assert case.is_pair == cases.is_pair
    with suppress(InputError):
        for group in load_groups(source, spec, allow_empty=True):
            assert content_hash(group) and isinstance("".join([prompt_text(group.prompt), *group.responses]), str)
            assert all(len(beside) == len(group.responses) for beside in (group.names, group.scores) if beside)


@quick
@given(rows=tables(), threshold=st.sampled_from([None, 4]))
@example(rows=[{"prompt": "q", "chosen": ["a"], "rejected": "{(1, 2): 3}", "num_correct": 1}], threshold=None)
@example(rows=[{"messages": [{"role": "user", "content": "q"}], "name": "x"}], threshold=None)
def test_any_rows_give_cases_or_a_message(rows, threshold):
    check_readers(rows, threshold)


PIECES = [
    b"prompt",
    b"response",
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b'"',
    b"{",
    b"}",
    b"[",
    b"]",
    b":",
    b"1",
    b" ",
    b"\0",
]
PIECES += [
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\xe9",
    b"\x1f\x8b",
    b"PAR1",
    b"prompt,response\n",
    b'{"prompt":"q","response":',
]


@quick
@given(
    content=st.lists(st.sampled_from(PIECES) | st.binary(max_size=2)).map(b"".join),
    suffix=st.sampled_from(["csv", "tsv", "json"]),
)
def test_any_bytes_give_cases_or_a_message(folder, content, suffix):
    (path := folder / f"in.{suffix}").write_bytes(content)
    check_readers(path)


@quick
@given(column=st.lists(values, min_size=1, max_size=3), suffix=st.sampled_from(["jsonl", "csv", "parquet", "xlsx"]))
@example(column=["\ud800"], suffix="csv")
@example(column=[10**30, None], suffix="parquet")
def test_any_column_that_was_read_can_be_written(folder, column, suffix):
    table = open_table([{"prompt": "q", "response": "a", "extra": value} for value in column], ColumnSpec())
    write_rows(out := folder / f"out.{suffix}", table.columns, table.rows(), like=table)
    assert len(load_cases(out, ColumnSpec())) == len(to_frame(table.columns, table.rows(), like=table)) == len(column)
