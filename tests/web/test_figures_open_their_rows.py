import re
from html import unescape

import pytest

from tests.judged import reads_the_score, scored_rows, spread
from tests.web.pages import read


def rows_behind(viewer, run, link):
    """The row numbers on the page that a link of the run's page opens. `link` is a pattern of its address and text."""
    found = re.search(rf'href="(/runs/{run}/rows\?{link})</a>', viewer.get(f"/runs/{run}").text)
    listed = viewer.get(unescape(found[1].partition('"')[0])).text
    return sorted({int(number) for number in re.findall(r"/row\?[^\"]*?\brow=(\d+)", listed)})


@pytest.fixture
def rows(server):
    server.reply = reads_the_score
    return [row | {"topic": "ab"[n % 2]} for n, row in enumerate(scored_rows(spread(10), cut=0.7))]


def test_a_confusion_cell_and_a_slice_open_their_rows(court, rows, viewer):
    run = court.evaluate(rows, method="single", by=["topic"])["run"]
    assert rows_behind(viewer, run, r'gold=bad&amp;said=good">2') == [6, 7]
    assert rows_behind(viewer, run, r'among=topic[^"]*">b') == [2, 4, 6, 8, 10]


def test_a_comparison_opens_the_rows_that_differ_and_an_audits_finding_those_that_passed(court, rows, viewer):
    edited = [*rows[:9], rows[9] | {"response": "Worse <0.100>"}]
    run = court.compare(rows, edited)["run"]
    assert rows_behind(viewer, run, r'[^"]*">on 1 of them') == [10]
    run = court.audit(rows[5:], repeats=2)["run"]
    assert len(rows_behind(viewer, run, r'part=padded&amp;among=passed">100[^<]*')) == 5


def test_the_page_says_all_that_the_terminal_says(moot, runs, viewer):
    for name in (
        "label",
        "marks",
        "stopped",
        "evaluate",
        "methods",
        "compare",
        "audit",
        "rank",
        "pairs",
        "train",
        "serve",
    ):
        printed = re.split(
            "^(?:Data|Models|Status) .*\n(?: .*\n)*", moot("runs", "show", runs[name]), flags=re.MULTILINE
        )[-1]
        page = read(viewer, f"/runs/{runs[name]}")
        lines = (" ".join(line.split()) for line in printed.partition("Paid for")[0].splitlines() if "─" not in line)
        assert [line for line in lines if line not in page] == [], name


def test_the_share_of_groups_with_a_cycle_opens_them(runs, viewer):
    assert (
        f"/runs/{runs['rank']}/groups?show=cyclic"
        in re.search("with a cycle</h3>.*", viewer.get(f"/runs/{runs['rank']}").text)[0]
    )
