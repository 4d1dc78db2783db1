import json
from contextlib import suppress
from pathlib import Path
from random import Random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage

from mootcourt.data.cases import case_row, load_cases
from mootcourt.data.groups import load_groups
from mootcourt.data.leaks import Seen
from mootcourt.data.training_rows import policy_turns
from mootcourt.data.turns import as_turns
from mootcourt.data.write import write_rows
from mootcourt.errors import InputError
from mootcourt.records import Case
from mootcourt.specs.columns import ColumnSpec

TRACES = sorted((Path(__file__).parents[1] / "fixtures/traces").glob("*.jsonl"))
ANSWER = "Rome is 30. Oslo is unknown."
TOOLS = [{"name": "weather", "description": "Today's weather.", "parameters": '{"type":"object"}'}]


def load(rows, **options):
    return list(load_cases(rows, ColumnSpec(**options)))


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def calling(*ids):
    calls = [{"id": each, "function": {"name": "f", "arguments": f"{at}"}} for at, each in enumerate(ids)]
    return turn("assistant", None, tool_calls=calls)


def result(call_id, text):
    return turn("tool", text, tool_call_id=call_id)


def recorded(file):
    """The conversation that each SDK was given. Only some of them can mark a result as an error."""
    failed = {"failed": True} if file.name.startswith(("anthropic", "langchain", "langsmith.")) else {}
    calls = [
        {"name": "weather", "arguments": '{"city":"Oslo"}', "result": "station down", **failed},
        {"name": "weather", "arguments": '{"city":"Rome"}', "result": "30"},
    ]
    return [turn("system", "Be brief."), turn("user", "Weather in Oslo and Rome?"), turn("assistant", "", calls=calls)]


@pytest.mark.parametrize("file", TRACES, ids=lambda file: file.stem)
def test_every_sdks_record_gives_the_same_turns_with_each_result_beside_its_call(file):
    assert load(file)[-1] == Case(recorded(file), ANSWER, tools=TOOLS)
    (whole,) = load(file, scope="conversation")
    assert whole == Case([*recorded(file), turn("assistant", ANSWER)], "", tools=TOOLS, whole=True)
    assert load([case_row(whole)], scope="conversation") == [whole]


@pytest.mark.parametrize("file", TRACES, ids=lambda file: file.stem)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_record_reads_the_same_from_our_output(file, suffix):
    cases = load_cases(file, ColumnSpec())
    write_rows(f"out.{suffix}", cases.table.columns, cases.table.rows(), like=cases.table)
    assert load(f"out.{suffix}") == list(cases)


def test_a_traces_conversation_is_its_group():
    traced = [file for file in TRACES if file.name.startswith(("langfuse", "langsmith", "opentel", "openinf"))]
    assert [{case.group for case in load(file)} for file in traced] == [{"t"}] * 7


def test_spans_spread_over_columns_are_read_and_a_path_reaches_a_dotted_key():
    file = TRACES[0].with_stem("openinference")
    assert load(pd.json_normalize(list(map(json.loads, file.read_text().splitlines())))) == load(file)
    assert load(file, show=["attributes.llm.model_name"])[0].extra == {"attributes.llm.model_name": "m"}


def test_an_id_that_is_used_again_and_a_result_without_one_find_their_calls():
    messages = [turn("user", "q"), calling("x"), result("x", "1"), calling("x", "x"), result("x", "2")]
    messages += [result("x", "3"), calling(None, None), result(None, "4"), result(None, "5"), result("y", "stray")]
    (case,) = load([{"messages": messages}], scope="conversation")
    assert [[call["result"] for call in each["calls"]] for each in case.prompt[1:4]] == [["1"], ["2", "3"], ["4", "5"]]
    assert case.prompt[-1] == turn("tool", "stray") and case.last_turn == len(messages)


@pytest.mark.parametrize("ending", [[turn("assistant", "a"), turn("user", "bye")], [calling("x"), result("x", "1")]])
def test_a_conversation_with_no_last_reply_names_the_option_that_judges_it(ending):
    rows = [{"traj": [turn("user", "q"), *ending]}]
    with pytest.raises(InputError, match="--scope conversation"):
        load(rows)
    assert load(rows, scope="conversation")[0].whole


@pytest.mark.parametrize(
    "cell",
    [turn("assistant", "a"), [turn("assistant", "a")], {"choices": [{"message": turn("assistant", "a")}]}],
)
def test_a_message_spelled_in_a_cell_is_read_as_its_content(cell):
    row = {"input": json.dumps(turn("user", "q")), "output": json.dumps(cell), "expected_output": json.dumps(cell)}
    assert load([row]) == [Case("q", "a", reference="a")]
    assert load([{"prompt": "q", "response_a": json.dumps(cell), "response_b": "b"}]) == [Case("q", "a", "b")]


@pytest.mark.parametrize("text", ['{"role": "admin", "content": "x"}', '{"type": "ai"}', '{"output": [1]}'])
def test_a_response_that_is_other_json_stays_as_it_is(text):
    assert load([{"prompt": "q", "response": text}]) == [Case("q", text)]


def test_an_sdks_own_objects_are_read():
    assert load([{"messages": [HumanMessage("q"), AIMessage("a")]}]) == [Case("q", "a")]
    row = {"prompt": HumanMessage("q"), "response": AIMessage("a"), "context": [Document("c"), Document("d")]}
    assert load([row]) == load(pd.DataFrame([row])) == [Case("q", "a", context="c\n\nd")]


TURN_ROWS = """conversation_id,turn,speaker,text,label,team
7,10,agent,Done.,good,red
8,1,customer,Hi,,blue
7,9,customer,Refund?,,red
8,2,agent,No.,bad,blue
"""


def test_a_table_with_one_turn_a_row_is_gathered_into_conversations():
    Path("a.csv").write_text(TURN_ROWS)
    expected = [Case("Refund?", "Done.", label="good"), Case("Hi", "No.", label="bad")]
    assert load("a.csv") == expected and load("a.csv", limit=1) == expected[:1]
    assert load_cases("a.csv", ColumnSpec()).table.columns == ["conversation_id", "label", "team", "messages"]
    Path("b.csv").write_text(TURN_ROWS.replace("conversation_id,turn,speaker,text", "case,n,who,said"))
    assert load("b.csv", column={"conversation": "case", "order": "n", "speaker": "who", "text": "said"}) == expected
    Path("c.csv").write_text(TURN_ROWS.replace("Hi,,", "Hi,good,"))
    with pytest.raises(InputError, match="line 3: this conversation has different labels"):
        load("c.csv")


def test_conversations_that_end_alike_or_differ_in_a_shown_column_are_different_rows():
    rows = [{"messages": [turn("user", asked), turn("assistant", "Anything else today?")]} for asked in "ab"]
    first, second = load(rows, scope="conversation")
    assert first in Seen([first]) and second not in Seen([first]) and first.identity() != second.identity()
    pro, free = (Case("q", "Yes.", extra={"plan": plan}) for plan in ("pro", "free"))
    assert pro not in Seen([free]) and pro.identity() != free.identity()


def test_whole_conversations_can_be_compared_and_ranked():
    one, other = ([turn("system", "s"), turn("user", said), turn("assistant", "a")] for said in "xy")
    rests = ["User: x\n\nAssistant: a", "User: y\n\nAssistant: a"]
    assert load([{"conversation_a": one, "conversation_b": other}], scope="conversation") == [Case(one[:1], *rests)]
    (group,) = load_groups([{"group": 1, "messages": each} for each in (one, other)], ColumnSpec(scope="conversation"))
    assert (group.prompt, group.responses) == (one[:1], rests)


def test_a_trainer_is_given_the_calls_and_their_results():
    (case,) = load([{"messages": [turn("user", "q"), calling("x"), result("x", "1"), turn("assistant", "a")]}])
    assert policy_turns(case) == [turn("user", "q"), turn("assistant", "Tool call: f(0)"), turn("tool", "1")]


def damaged(value, chance):
    """The same record with some of its values missing, or of another type."""
    if chance.random() < 0.04:
        return chance.choice([None, "", "text", 3, [], {}, [[]], [None], {"type": "tool"}, [{"role": "tool"}]])
    if isinstance(value, str) and value.startswith(("[", "{")):
        return json.dumps(damaged(json.loads(value), chance))
    if isinstance(value, dict):
        return {key: damaged(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(TRACES), st.integers(), st.sampled_from(["reply", "conversation"]))
def test_a_damaged_record_is_read_or_refused_and_never_crashes(file, seed, scope):
    rows = [damaged(json.loads(line), Random(seed)) for line in file.read_text().splitlines()]
    with suppress(InputError):
        for case in load(rows, scope=scope):
            assert all(isinstance(each["content"], str) for each in as_turns(case.prompt)) and case.identity()
