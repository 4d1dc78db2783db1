"""Lists of rows and groups, and the page of one."""

import re
import time

from sqlalchemy import update

from mootcourt.storage import ownership, tables
from mootcourt.storage.runs import find_run
from tests.web.pages import links, read
from tests.web.world import ANSWERS, reply


def listed(viewer, address):
    return len(re.findall(r'<a class="open"', viewer.get(address).text))


def test_every_figure_opens_its_rows_and_filters_combine(runs, viewer, store):
    run, summary = f"/runs/{runs['evaluate']}", find_run(store, runs["evaluate"]).summary
    opened = set(re.findall(r'href="([^"]*/rows\?[^"]*)"', viewer.get(run).text.replace("&amp;", "&")))
    for gold, cells in summary["confusion"].items():
        for said in summary["confusion"]:
            (address,) = (each for each in opened if f"gold={gold}" in each and f"said={said}" in each)
            assert listed(viewer, address) == cells[said]
    part = summary["slices"][0]
    address = next(each for each in opened if part["slice"]["topic"] in each and "show" not in each)
    assert listed(viewer, address) == part["rows"]
    wrong = round(part["labelled"]["scored"] * (1 - part["accuracy"]))
    assert listed(viewer, f"{address}&show=wrong") == wrong
    assert sum(listed(viewer, f"{address}&show=wrong&gold={gold}") for gold in ("good", "bad")) == wrong


def test_rows_are_listed_by_a_criterions_marks(runs, viewer, court):
    rows = f"/runs/{runs['marks']}/rows"
    judged = [court.runs.transcript(runs["marks"], row) for row in range(1, 13)]
    marks = [(each["case"].marks, each["verdict"].marks) for each in judged]
    fives = sum(said["clarity"] == 5 for _, said in marks)
    wrong = sum(gold["support"] != said["support"] for gold, said in marks)
    assert listed(viewer, f"/runs/{runs['classes']}/rows?gold=supported") == sum(
        gold["support"] == "supported" for gold, _ in marks
    )
    assert 0 < fives == listed(viewer, f"{rows}?criterion=clarity&said=5&gold=4") < 12
    assert 0 < wrong == listed(viewer, f"{rows}?criterion=support&show=wrong") < listed(viewer, f"{rows}?show=wrong")


def test_a_conversation_shows_its_calls_beside_their_results_and_the_turn_at_fault(runs, viewer):
    page = read(viewer, f"/runs/{runs['conversation']}/row?row=1")
    assert re.search(
        r'3 Assistant at fault Calls cancel {"day": ?"Friday"} 4 Result {"cancelled": true} 5 Assistant', page
    )
    assert "at fault" not in read(viewer, f"/runs/{runs['conversation']}/review?queue=random").lower()


def test_a_comparison_lists_both_verdicts_of_each_row(runs, viewer):
    assert re.search(
        rf"Second {runs['label']} .* Method debate Model scripted Data answers.csv",
        read(viewer, f"/runs/{runs['compare']}"),
    )
    assert "The other side" in read(viewer, f"/runs/{runs['compare']}/rows?part=second")
    assert "The verdict that it is compared with" in read(viewer, f"/runs/{runs['compare']}/row?part=second&row=1")


def test_the_list_of_runs_names_files_and_failures(runs, viewer):
    assert re.search(rf"{runs['label']} answers.csv some failed 1 failed", read(viewer, "/"))


def test_next_stays_among_the_groups_with_a_cycle(court, viewer):
    wins = {"a": ("xy", "yz", "zx"), "b": ("xy", "yz", "xz"), "c": ("xy", "yz", "zx")}
    court.rank(
        verdicts=[{"group": name, "first": x, "second": y, "winner": "first"} for name in wins for x, y in wins[name]]
    )
    page = viewer.get("/runs/latest/groups?show=cyclic").text.replace("&amp;", "&")
    first, second = re.findall(r'<a class="open" href="([^"]*)"', page)
    assert links(viewer, first)["Next →"] == second


def test_edges_that_a_random_reward_deleted_are_drawn_as_deleted(court, viewer):
    cycle = [{"group": "g7", "first": one, "second": other, "winner": "first"} for one, other in ("ab", "bc", "ca")]
    for reward, fate, edges in (("random-deletion", "deleted", 1), ("elo", "", 0)):
        court.rank(verdicts=cycle, reward=reward)
        page = read(viewer, "/runs/latest/group?group=1")
        assert "Group g7" in page and page.count(f"; {fate}") == edges and ("Kept" in page) == bool(edges)
    assert [listed(viewer, f"/runs/latest/groups?search={text}") for text in ("g7", "g8")] == [1, 0]


def test_a_pairs_run_marks_what_its_file_holds(court, server, viewer):
    server.reply = reply
    (made, *_) = court.pairs(ANSWERS, method="single", judge="groundedness", format="trl", limit=4).to_dict("records")
    page = read(viewer, f"/runs/latest/candidates?search={made['moot_group']}")
    for side in ("chosen", "rejected"):
        text = made[side] if isinstance(made[side], str) else made[side][-1]["content"]
        assert f"{side} {text}" in page


def test_a_service_whose_budget_is_spent_says_so(runs, viewer, store, monkeypatch):
    monkeypatch.setattr(ownership, "is_live", lambda *_: True)
    spent = {"status": "running", "updated": time.time(), "message": "Reached --max-calls 3."}
    with store.write() as connection:
        connection.execute(update(tables.runs).values(spent))
    assert "cannot judge. Reached --max-calls 3." in read(viewer, f"/runs/{runs['serve']}")
