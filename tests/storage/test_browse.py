import pytest

from mootcourt.storage.browse import RowQuery
from mootcourt.storage.review_queues import next_row
from mootcourt.web.run_view import RunView
from tests.reviews import save_review
from tests.scripted_server import Fail, Say, prompt_of

# The response, its gold label, and the judge's probability of good.
ROWS = [
    ("Sure and right", "good", 0.99),
    ('100% "quoted" \\ snake_case', "good", 0.3),
    ("Refused", "bad", None),
    ("春节快乐", "bad", 0.55),
    ("A Note in context", None, 0.1),
]


@pytest.fixture
def judged(court, server):
    def reply(body):
        good = next(good for response, _, good in ROWS if response in prompt_of(body))
        return Fail(400) if good is None else Say(probabilities={"verdict": {"good": good, "bad": 1 - good}})

    server.reply = reply
    rows = [{"prompt": "Q", "response": response, "label": label} for response, label, _ in ROWS]
    return RunView(court.aio.workspace.store, court.perform("label", rows, method="single")["run"]).rows(None)


def shown(judged, show="all", search="", sort="row", **more):
    return judged.positions(RowQuery(show, search=search, sort=sort, **more), 0, 10)


def test_filters_sorting_and_search_agree_on_every_database(db, judged):
    expected = {"all": [0, 1, 2, 3, 4], "wrong": [1, 3], "failed": [2], "overridden": [], "unsure": [1, 3]}
    save_review(judged.store, judged.run_id, judged.cases([4])[0], "bad")
    expected |= {"reviewed": [4], "conflicts": []}
    assert {show: shown(judged, show) for show in expected} == expected
    assert judged.counts() == {show: len(positions) for show, positions in expected.items()}
    assert (shown(judged, said="bad"), shown(judged, gold="good"), shown(judged, "wrong", said="bad")) == (
        [1, 4],
        [0, 1],
        [1],
    )
    assert shown(judged, sort="score") == [4, 1, 3, 0, 2]
    assert shown(judged, sort="-score") == [0, 3, 1, 4, 2]
    assert shown(judged, sort="unsure") == [3, 1, 4, 0, 2]
    assert {gold: sum(bands) for gold, bands in judged.histogram().items()} == {"good": 2, "bad": 1, None: 1}
    assert judged.histogram()["good"][-1] == 1
    searches = {"%": [1], "_": [1], '"quoted" \\': [1], "快乐": [3], "SURE": [0], "s_re": []}
    # These also occur in a stored case's keys and label.
    searches |= {"note": [4], "text": [4], "null": [], "response": [], "good": [], "on": [4], "R": [0, 2]}
    assert {search: shown(judged, search=search) for search in searches} == searches


def test_search_matches_only_what_was_written(db, court):
    turns = [{"role": "user", "content": "Ёлка, café"}, {"role": "assistant", "content": "Hot\nice"}] * 2
    rows = [{"messages": turns, "tools": [{"name": "weather"}]}, {"messages": turns[:2], "role": "nurse"}] * 60
    rows.append({"messages": [turns[0], {"role": "assistant", "content": 'A nice description: {"a":null}'}]})
    run = court.perform("label", rows, method="single", show=["role"])["run"]
    judged = RunView(court.aio.workspace.store, run).rows(None)
    searches = dict.fromkeys(("nice", "description", "null", ":", '"a"'), (120,)) | {"user": (), "parameters": ()}
    searches |= {"weather": range(0, 20, 2), "nurse": range(1, 20, 2), "ёЛКА, CAFÉ": range(10), "hot": range(10)}
    assert {search: shown(judged, search=search) for search in searches} == {
        search: list(found) for search, found in searches.items()
    }


def test_the_queue_passes_over_rows_that_are_reviewed_skipped_or_open_elsewhere(db, judged):
    save_review(judged.store, judged.run_id, judged.cases([1])[0], "bad")
    assert [next_row(judged, "unsure", name, ()) for name in ("ann", "bo", "ann")] == [3, 4, 3]
    assert next_row(judged, "unsure", "ann", [3]) == 0
    assert next_row(judged, "unsure", "cy", ()) == 3


def test_a_split_vote_is_unsure_and_scored_by_its_share(court, server):
    votes = iter(["good", "bad", "good"])
    server.quirks.ignores = ("logprobs", "top_logprobs")
    server.reply = lambda body: {"verdict": next(votes) if "Split" in prompt_of(body) else "good"}
    rows = [{"prompt": "Q", "response": response} for response in ("Plain", "Split")]
    judged = RunView(court.aio.workspace.store, court.perform("label", rows, method="vote", votes=3)["run"]).rows(None)
    assert [row.verdict.score for row in judged.fetch([0, 1])] == pytest.approx([1, 2 / 3])
    assert (shown(judged, "unsure"), shown(judged, sort="unsure")) == ([1], [1, 0])
