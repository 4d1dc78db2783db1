import pandas as pd
import pytest

from mootcourt.data.cases import load_cases
from mootcourt.data.write import write_rows
from mootcourt.errors import InputError
from mootcourt.records import Case
from mootcourt.specs.columns import ColumnSpec


def load(rows, needs=(), **options):
    return list(load_cases(rows, ColumnSpec(**options), needs=needs))


def chat(*texts, system=None):
    turns = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    return [{"role": "system", "content": system}, *turns] if system else turns


def reply(text):
    return [{"role": "assistant", "content": text}]


def transcript(*texts):
    return "".join(f"\n\n{('Human', 'Assistant')[at % 2]}: {text}" for at, text in enumerate(texts))


SINGLE = [Case("q", "a")]
PAIR = [Case("q", "a", "b", label="A")]
CALL = [{"type": "function", "function": {"name": "f", "arguments": "{}"}}]
SHAPES = {
    "synonyms": ({"Question ": "q", "Model Output": "a"}, SINGLE),
    "chinese headers": ({"问题": "q", "回答": "a", "标签": "好"}, [Case("q", "a", label="good")]),
    "an exact name wins": ({"prompt": "q", "query": "x", "response": "a", "output": "y"}, SINGLE),
    "a system column that names a model": ({"prompt": "q", "response": "a", "system": "t5"}, SINGLE),
    "an earlier output": ({"prompt": "q", "response": "a", "moot_verdict": "bad", "moot_score": 0.25}, SINGLE),
    "an unasked-for score": ({"prompt": "q", "response": "a", "score": 3.5}, SINGLE),
    "a note": (
        {"prompt": "q", "response": "a", "label": 0, "Note": "rude"},
        [Case("q", "a", label="bad", note="rude")],
    ),
    "a summary": ({"document": "text", "output": "a"}, [Case("", "a", context="text")]),
    "retrieval": (
        {"user_input": "q", "response": "a", "retrieved_contexts": ["x", "y"], "ground_truth": "r"},
        [Case("q", "a", context="x\n\ny", reference="r")],
    ),
    "openai": ({"messages": chat("q", "a")}, SINGLE),
    "openai multi-turn": (
        {"messages": chat("p", "x", "春节快乐", "a", system="s")},
        [Case(chat("p", "x", "春节快乐", system="s"), "a")],
    ),
    "openai parts": ({"messages": chat([{"type": "text", "text": "q"}], [{"type": "text", "text": "a"}])}, SINGLE),
    "openai tool call": (
        {"messages": [*chat("q"), {"role": "assistant", "content": None, "tool_calls": CALL}]},
        [Case("q", "Tool call: f({})")],
    ),
    "messages beside their response": ({"messages": chat("q", "a"), "response": "a"}, SINGLE),
    "sharegpt": (
        {"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}], "system": "s"},
        [Case(chat("q", system="s"), "a")],
    ),
    "alpaca": ({"instruction": "q", "input": "", "output": "a"}, SINGLE),
    "alpaca in full": (
        {"instruction": "q", "input": "i", "output": "a", "system": "s", "history": [["p", "x"]]},
        [Case(chat("p", "x", "q\ni", system="s"), "a")],
    ),
    "trl unpaired": ({"prompt": chat("q"), "completion": reply("a"), "label": True}, [Case("q", "a", label="good")]),
    "llama-factory kto": ({"messages": chat("q", "a"), "kto_tag": False}, [Case("q", "a", label="bad")]),
    "trl preference": ({"prompt": "q", "chosen": "a", "rejected": "b"}, PAIR),
    "trl conversational": ({"prompt": chat("q"), "chosen": reply("a"), "rejected": reply("b")}, PAIR),
    "trl implicit": ({"chosen": chat("q", "a"), "rejected": chat("q", "b")}, PAIR),
    "trl implicit text": (
        {"chosen": "Sky is blue", "rejected": "Sky is black"},
        [Case("Sky is", "blue", "black", label="A")],
    ),
    "llama-factory alpaca": ({"instruction": "q", "input": "", "chosen": "a", "rejected": "b"}, PAIR),
    "llama-factory sharegpt": (
        {
            "conversations": [{"from": "human", "value": "q"}],
            "chosen": {"from": "gpt", "value": "a"},
            "rejected": {"from": "gpt", "value": "b"},
        },
        PAIR,
    ),
    "binarized tie": (
        {"prompt": "q", "chosen": chat("q", "a"), "rejected": chat("q", "b"), "messages": chat("q", "a")}
        | {"score_chosen": 7.0, "score_rejected": 7.0},
        [Case("q", "a", "b", label="tie")],
    ),
    "hh-rlhf": (
        {"chosen": transcript("p", "x", "q", "a"), "rejected": transcript("p", "x", "q", "b")},
        [Case(chat("p", "x", "q"), "a", "b", label="A")],
    ),
    "hh-rlhf with a marker inside a reply": (
        {"chosen": transcript("q", "a"), "rejected": transcript("q", "b", "more", "c")},
        [Case("q", "a", "b\n\nUser: more\n\nAssistant: c", label="A")],
    ),
    "rewardbench 2": (
        {"id": "0", "prompt": "q", "chosen": ["a"], "rejected": ["b", "c"], "num_correct": 1},
        [*PAIR, Case("q", "a", "c", label="A")],
    ),
    "ultrafeedback": (
        {
            "instruction": "q",
            "completions": [{"response": "a", "overall_score": 8}, {"response": "b", "overall_score": 2}],
        },
        [Case("q", "a"), Case("q", "b")],
    ),
    "named responses": (
        {"prompt": "q", "responses": {"x": "a", "y": "b"}, "labels": {"y": 0, "x": 1}},
        [Case("q", "a", label="good"), Case("q", "b", label="bad")],
    ),
    "numbered pair": ({"prompt": "q", "output_1": "a", "output_2": "b", "gold": 2}, [Case("q", "a", "b", label="B")]),
    "arena": ({"conversation_a": chat("q", "a"), "conversation_b": chat("q", "b"), "winner": "model_a"}, PAIR),
    "verl": (
        {"prompt": chat("q"), "response": "a", "reward_model": {"ground_truth": "42", "style": "rule"}},
        [Case("q", "a", reference="42")],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_is_recognised_without_options(shape):
    row, cases = SHAPES[shape]
    assert load([row]) == cases


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_output_lines_up_with_its_cases_and_reads_back_as_them(tmp_path, shape, suffix):
    row, cases = SHAPES[shape]
    table = load_cases([row], ColumnSpec()).table
    write_rows(out := tmp_path / f"out.{suffix}", table.columns, table.rows(), like=table)
    assert len(table) == len(cases)
    assert load(out) == cases


def test_a_conversation_that_pandas_wrote_to_csv_is_read(tmp_path):
    pd.DataFrame([{"messages": chat("it's \"x\" 'y'", "a")}]).to_csv(tmp_path / "a.csv")
    assert load(tmp_path / "a.csv") == [Case("it's \"x\" 'y'", "a")]


@pytest.mark.parametrize(
    "text",
    ["", "NA", " 007 ", r"\frac{{a}}{b} {% x {response}", '[{"role": "user", "content": "x"}]', transcript("x", "y")],
)
def test_a_response_is_kept_as_it_is(text):
    assert load([{"prompt": "q", "response": text}]) == [Case("q", text)]


def test_repeated_ids_and_rows_are_all_kept():
    assert [case.response for case in load([{"id": 0, "prompt": "q", "response": text} for text in "aba"])] == list(
        "aba"
    )


def test_a_scale_inside_a_list_takes_the_threshold():
    assert [case.label for case in load([SHAPES["ultrafeedback"][0]], label_threshold=7)] == ["good", "bad"]


def test_the_limit_bounds_the_cases_of_an_expanded_file():
    assert len(load([SHAPES["rewardbench 2"][0]] * 5, limit=3)) == 3


def test_options_map_reach_into_and_turn_off_columns():
    row = {"ask": "q", "result": {"text": "a"}, "label": "sports"}
    assert load([row], column={"prompt": "ASK", "response": "result.text", "label": ""}) == SINGLE
    assert load([SHAPES["trl preference"][0]], column={"response": "chosen"}) == SINGLE


def test_other_files_of_a_job_are_read_whole_and_may_use_other_names():
    spec = ColumnSpec(column={"response": "text", "label": ""}, limit=1, label_threshold=4).for_other_files()
    cases = load_cases([{"prompt": "q", "answer": "a", "label": label} for label in (1, 0)], spec, needs=["label"])
    assert [case.label for case in cases] == ["good", "bad"]


GOOD_ROW = {"prompt": "q", "response": "a"}


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"prompt": "q", "answer": "a", "output": "b"}], {}, "any of 'answer', 'output'.*--column response=answer"),
        ([{**GOOD_ROW, "chosen": "b", "rejected": "c"}], {}, "any of 'response', 'chosen', 'rejected'"),
        (
            [{"prompt": "q", "text": "a"}],
            {},
            "no response column. Its columns are 'prompt', 'text'.*--column response=",
        ),
        ([{"ask": "q", "response": "a"}], {}, "no prompt column"),
        ([{"ask": "q", "chosen": "a", "rejected": "b"}], {}, "no prompt column"),
        ([{"prompt": "q", "output_1": "a", "output_2": "b", "output_3": "c"}], {}, "no response column"),
        ([GOOD_ROW], {"column": {"answer": "response"}}, "'answer' is not a role"),
        ([GOOD_ROW], {"column": {"label": "mine"}}, "no column 'mine'"),
        ([GOOD_ROW, {"prompt": "q"}], {}, "position 1: column 'response' is missing"),
        ([GOOD_ROW, {"prompt": " ", "response": "a"}], {}, "position 1: the prompt .* is empty"),
        ([{"prompt": "q", "response": ["a", "b"]}], {}, "--column responses=response"),
        ([{"prompt": "q", "response": "\ud83d"}], {}, "broken character"),
        ([{**GOOD_ROW, "label": 4}], {}, "scale.*--label-threshold"),
        ([{**GOOD_ROW, "label": "sports"}], {}, "'sports' is not understood.*--column label="),
        ([GOOD_ROW], {"needs": ["context"]}, "no context column"),
        ([{**GOOD_ROW, "context": "x"}, GOOD_ROW], {"needs": ["context"]}, "position 1: column 'context' is missing"),
        ([{**GOOD_ROW, "context": ""}] * 2, {"needs": ["context"]}, "context is empty in every row"),
        ([{**GOOD_ROW, "reference": ""}], {"needs": ["reference"]}, "position 0: the reference .* is empty"),
        ([GOOD_ROW], {"needs": ["label"]}, "no label column"),
        ([{**GOOD_ROW, "label": ""}], {"needs": ["label"]}, "no labelled row"),
        ([{"messages": chat("q")}], {}, "ends with a 'user' turn"),
        ([{"messages": chat([{"type": "image_url", "image_url": {}}], "a")}], {}, "reads only text"),
        ([{"chosen": chat("p", "a"), "rejected": chat("q", "b")}], {}, "must be the same up to"),
        ([{"prompt": "q", "responses": ["a", "b"], "label": [1]}], {}, "one value for each of the 2"),
        ([{"prompt": "q", "chosen": ["a"] * 40, "rejected": ["b"] * 40}], {}, "1,600 pairs, and the limit is 1,024"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause_and_the_fix(rows, options, message):
    with pytest.raises(InputError, match=message):
        load(rows, **options)


def test_any_column_can_be_shown_to_the_judge_under_its_own_name():
    rows = [{**GOOD_ROW, "Plan": plan, "meta": {"seats": 3}} for plan in ("pro", None)]
    extras = [case.extra for case in load(rows, show=["plan", "meta.seats"])]
    assert extras == [{"Plan": "pro", "meta.seats": "3"}, {"meta.seats": "3"}]


def test_the_gold_is_never_shown_to_the_judge():
    with pytest.raises(InputError, match="'gold' holds the gold"):
        load([{**GOOD_ROW, "gold": "good"}], show=["gold"])


def test_the_notice_of_an_ignored_column_names_the_option_that_shows_it():
    notice = load_cases([{**GOOD_ROW, "topic": "x"}], ColumnSpec()).layout.describe()
    assert notice == "Ignoring the column 'topic'. To show it to the judge, add --show topic."


def test_columns_that_look_like_classes_and_notes_are_offered_as_such():
    rows = [{**GOOD_ROW, "topic": "ab"[n % 2], "Failure type": "xy"[n % 2], "QA notes": n} for n in range(6)]
    notice = load_cases(rows, ColumnSpec()).layout.describe()
    assert "--column 'label=Failure type'" in notice and "--column 'note=QA notes'" in notice


def test_a_search_that_found_nothing_is_judged_and_mentioned():
    cases = load_cases([{**GOOD_ROW, "context": found} for found in (["c"], [], None)], ColumnSpec(), needs=["context"])
    assert [case.context for case in cases] == ["c", "", ""]
    assert "In 2 rows of the list the context is empty" in cases.census.notices(ColumnSpec())[0]


def test_a_trace_or_a_conversation_names_its_row():
    cases = [load([{**GOOD_ROW, name: "t"}])[0] for name in ("trace_id", "conversation_id")]
    assert [(case.id, case.group) for case in cases] == [("t", None), ("t", "t")]


def test_a_case_knows_its_group():
    row = {**GOOD_ROW, "task_id": 7.0, "context": "c", "team": "red"}
    assert load([row])[0].group == load([row | {"task_id": "7.0"}])[0].group == "7"
    assert load([row], column={"group": "team"})[0].group == "red"
    assert load([row], column={"group": ""})[0].group is None
    (case,) = load_cases([row], ColumnSpec(), group_by="context")
    assert (case.group, case.context) == ("c", "c")
