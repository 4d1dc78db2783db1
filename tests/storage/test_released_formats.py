"""Each released format has a database in tests/fixtures, made with a scripted model.

Never write one anew: users have files like them. For a new format, add one that holds each new kind of content.
"""

import gzip
from collections import Counter
from pathlib import Path

from mootcourt import Court

ROOT = Path(__file__).parents[2]


def unpack(released):
    Path("moot.db").write_bytes(gzip.decompress((ROOT / f"tests/fixtures/format-{released}.db.gz").read_bytes()))


def test_format_0002_opens_whole_and_replays(moot):
    unpack("0002")
    runs = {run["kind"]: run["run"] for run in moot("runs", "list", "--json")}
    replayed = {kind: moot("replay", run, "--json") for kind, run in runs.items()}
    assert {each["mode"] for each in replayed.values()} == {"verified"}
    assert replayed["label"]["results"] == 8 and replayed["optimize"]["entries"] > 3
    assert "Exemplar" in moot("runs", "show", runs["label"], "--row", "1")
    log = moot("prompts", "log", "helpdesk", "--json")
    assert any(version["accepted"] and version["edit"] for version in log)
    assert moot("prompts", "diff", "helpdesk@1", "helpdesk", "--json")["flipped"]
    for run in runs.values():
        moot("report", run, "--out", "report.html")


def test_format_0003_opens_whole_and_replays(moot):
    unpack("0003")
    runs = [run["run"] for run in reversed(moot("runs", "list", "--json"))]
    criteria, classes, conversation, auto, student, tuning, served = runs
    replayed = {run: moot("replay", run, "--json") for run in runs if run != served}
    assert [replayed[run]["results"] for run in (criteria, classes, conversation, auto, student)] == [4, 4, 1, 32, 160]
    assert replayed[tuning]["entries"] > 3

    with Court() as court:

        def verdicts(run, rows):
            return [court.runs.transcript(run, row)["verdict"] for row in range(1, rows + 1)]

        assert set(verdicts(criteria, 1)[0].marks) == {"support", "clarity"}
        assert verdicts(classes, 1)[0].decision in ("supported", "unsupported", "contradicted")
        assert verdicts(conversation, 1)[0].turn == 3
        assert {len(verdict.answers) for verdict in verdicts(auto, 32)} == {1, 4}
        assert all(verdict.decision for verdict in verdicts(served, 3))
        assert court.runs.show(student)["summary"]["student"]["rows"] > 0
        reviewers = Counter((review.reviewer, review.queue) for review in court.reviews.of(auto))
        assert reviewers == {("first", "random"): 3, ("second", "file"): 3}
    assert moot("prompts", "diff", "helpdesk@1", "helpdesk", "--json")["flipped"]
    for run in runs:
        moot("report", run, "--out", "report.html")
