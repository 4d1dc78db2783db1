import asyncio
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypedDict

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from mootcourt import AsyncCourt, InputError, Verdict
from tests.rows import role_of, rows
from tests.scripted_server import Fail, Say, prompt_of

ROW = {"prompt": "Name a river.", "response": "The Nile."}
GOLD = [row | {"label": number % 2} for number, row in enumerate(rows(60, start=100))]


def by_number(body):
    """Odd answers are good, and it is sure of all but every tenth."""
    number = int(prompt_of(body).partition("Answer ")[2].partition(".")[0] or 0)
    sure = 0.6 if number % 10 == 0 else 0.99
    good = sure if number % 2 else 1 - sure
    return Say(probabilities={"verdict": {"good": good, "bad": 1 - good}})


def stored(table):
    with closing(sqlite3.connect("moot.db")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_judge_gives_the_verdicts_of_label_from_many_threads_under_one_run(court, server, db):
    server.reply, judge = by_number, court.judge("helpfulness")
    with ThreadPoolExecutor(8) as threads:
        verdicts = list(threads.map(lambda row: judge(**row), rows(12)))
    assert asyncio.run(judge.acall(**rows(1)[0])).decision == verdicts[0].decision
    judge.close()
    (run,) = court.runs.list().to_dict("records")
    assert (run["status"], court.runs.show(judge.run)["summary"]["rows"]) == ("done", 13)
    labelled = court.label(rows(12))
    assert [verdict.decision for verdict in verdicts] == list(labelled.moot_verdict)
    assert labelled.attrs["usage"]["calls"] == 0
    with pytest.raises(InputError, match="closed"):
        judge(**ROW)


def test_pairs_conversations_and_criteria_are_judged_and_a_wrong_key_is_refused(court, server):
    Path("tone.toml").write_text('task = "Tone."\n[[criteria]]\nname = "tone"\ndescription = "?"\nclasses = ["x", "y"]')
    judge, turns = court.judge(method="single"), [{"role": role, "content": "Hi."} for role in ("user", "assistant")]
    assert judge(**ROW, rival="Paris.").decision in ("A", "B", "tie")
    assert judge(messages=turns).decision in ("good", "bad")
    assert court.judge("tone.toml", scope="conversation")(messages=turns).marks["tone"] in "xy"
    with pytest.raises(InputError, match="contxt"):
        judge(**ROW, contxt="The Nile is a river.")
    with pytest.raises(InputError, match="needs a `context`"):
        court.judge("groundedness")(**ROW)
    for incomplete in ({}, {"question": "Why?"}, {"response": "The Nile."}):
        with pytest.raises(InputError, match="a `prompt` and a `response`"):
            judge(**incomplete)


@pytest.mark.parametrize("failure", ["Hmm.", Fail(503)])
def test_a_failure_is_no_verdict_and_the_next_call_tries_again(court, server, no_backoff, failure):
    judge, server.reply = court.judge(method="single"), lambda body: failure
    verdict = judge(**ROW)
    assert verdict.decision is None and verdict.error
    server.reply = lambda body: None
    assert judge(**ROW).decision


@pytest.mark.parametrize("keep", [0, 3])
def test_storage_can_be_bounded_or_switched_off(court, monkeypatch, keep):
    monkeypatch.setattr("mootcourt.jobs.serving.pruning.PRUNE_EVERY", 2)
    with court.judge(method="single", keep_calls=keep) as judge:
        for row in rows(10):
            judge(**row)
    assert [stored(table) for table in ("calls", "inputs", "results")] == [keep] * 3


def test_served_rows_can_be_evaluated_later_though_the_program_never_closed_its_court(court, server):
    program = "from mootcourt import Court\nCourt().judge(method='single')(prompt='Hi?', response='Hi.', label='good')"
    subprocess.run([sys.executable, "-c", program], check=True)
    run = court.runs.show("latest")
    assert run["status"] == "done" and court.evaluate(run["run"])["labelled"]["scored"] == 1


async def test_an_async_court_has_judges_too(server):
    async with AsyncCourt(quiet=True) as court:
        judge = await court.judge(method="single")
        assert (await judge.acall(**ROW)).decision == (await asyncio.to_thread(judge, **ROW)).decision
        with pytest.raises(InputError, match="acall"):
            judge(**ROW)


class App(TypedDict, total=False):
    prompt: str
    response: str
    mood: str
    verdict: Verdict


@pytest.mark.parametrize(
    ("options", "number", "agents"),
    [
        ({}, 1, ["judge"]),
        ({}, 10, ["judge", "negative", "positive", "reflect"]),
        ({"method": "vote", "gold": GOLD[:8], "votes": 2}, 1, ["judge"]),
        ({"method": "cascade", "gold": GOLD, "first_model": "cheap", "max_error": 0.3}, 1, ["glance"]),
    ],
)
async def test_the_graph_is_a_subgraph_that_streams_its_agents_steps(court, server, options, number, agents):
    server.reply = by_number
    judge, (row,) = court.judge(**options), rows(1, start=number)
    app = StateGraph(App).add_node("check", judge.graph).add_edge(START, "check").compile(InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    steps = [each async for each in app.astream(row | {"mood": "calm"}, thread, stream_mode="updates", subgraphs=True)]
    assert sorted(name for inside, update in steps if inside for name in update) == sorted([*agents, "read", "verdict"])
    assert all(update[name] for _, update in steps for name in update.keys() & {*agents} - {"glance"})
    assert steps[-1][1]["check"]["verdict"] == judge.graph.invoke(row)["verdict"] == judge(**row)
    assert "verdict" in judge.graph.get_output_jsonschema()["properties"]


def test_a_thread_that_is_used_again_forgets_the_last_rows_debate(court, server):
    judge = court.judge(method="debate")
    graph = judge.graph_reading(App).builder.compile(InMemorySaver())
    for row in rows(2):
        assert graph.invoke(row, {"configurable": {"thread_id": "1"}})["verdict"] == judge(**row)
    assert len(server.requests) == 8


class Rag(MessagesState, total=False):
    question: str
    answer: AIMessage
    retrievedContexts: list[Document]
    label: int
    verdict: Verdict


@pytest.mark.parametrize(
    "texts",
    [
        {"question": "Name a river.", "answer": AIMessage("The Nile."), "messages": [HumanMessage("Hello.")]},
        {"question": "Name a river.", "answer": "The Nile."},
        {"messages": [HumanMessage("Name a river."), AIMessage("The Nile.")]},
    ],
)
def test_the_graph_finds_langchains_objects_under_any_name_that_a_call_does(court, server, texts):
    judge = court.judge(method="single")
    expected = judge(**ROW, context="It is long.")
    app = StateGraph(Rag).add_node("check", judge.graph).add_edge(START, "check").compile()
    assert app.invoke({**texts, "retrievedContexts": [Document("It is long.")], "label": 7})["verdict"] == expected
    assert len(server.requests) == 1


def test_a_debate_hears_the_agents_that_a_user_adds_or_replaces_and_their_failures_count(court, server):
    def length(heard):
        assert heard.case.label is None and heard.ruling.decision
        return [f"It has {len(heard.case.response)} characters."] if "2" not in heard.case.response else 1 / 0

    agents = {"length": length, "negative": "that the arithmetic is wrong", "positive": lambda heard: "It is fine."}
    labelled = court.label(rows(3, label="good"), agents=agents)
    assert list(labelled.moot_verdict.isna()) == [False, False, True] and "ZeroDivision" in labelled.moot_error[2]
    final = next(prompt_of(body) for body in server.requests if role_of(body) == "reflect")
    assert "It has 9 characters." in final and "It is fine." in final
    assert sum("You argue that the arithmetic is wrong" in prompt_of(body) for body in server.requests) == 3
    assert court.replay(labelled.attrs["run"])["difference"] is None
    assert court.judge(agents={"reflect": lambda heard: "bad"}).graph.invoke(ROW)["verdict"].decision == "bad"


def test_a_function_is_evaluated_and_compared_as_a_judge_and_its_failures_count(court, server):
    def odd(case):
        assert case.label is None
        return {"Answer 100.": None, "Answer 101.": 7.5}.get(case.response, int(case.response[-2]) % 2 == 1)

    async def lenient(case):
        return 0.9

    report = court.evaluate(GOLD[:12], judge=odd)
    assert (report["accuracy"], report["failed"], report["status"]) == (1, 2, "failures")
    assert court.replay(report["run"])["difference"] is None
    assert court.evaluate(GOLD[:12], judge=lenient)["accuracy"] == 0.5
    accuracies = court.compare(lambda case: "good", lambda case: "bad", data=GOLD[:3])["accuracies"]
    assert (accuracies["first"], accuracies["second"]) == pytest.approx((1 / 3, 2 / 3)) and not server.requests
    server.reply = by_number
    assert court.compare(lenient, court.judge(method="single"), data=GOLD[:12])["accuracies"]["second"] == 1
