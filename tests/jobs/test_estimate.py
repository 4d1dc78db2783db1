import json
from pathlib import Path

import pytest

from tests.rows import rows
from tests.scripted_server import Quirks

LABELLED = [row | {"label": number % 2} for number, row in enumerate(rows(6))]


@pytest.mark.parametrize(
    ("job", "data", "options"),
    [
        ("methods", LABELLED, {"votes": 2, "skip": ["ablations"]}),
        ("audit", rows(3), {"repeats": 2, "method": "single"}),
        ("compare", ("helpfulness", "creative-writing"), {"data": LABELLED, "method": "vote", "votes": 2}),
    ],
)
def test_a_dry_run_counts_the_calls_that_the_job_then_makes(court, server, job, data, options):
    estimate = court.perform(job, data, dry_run=True, **options)["estimate"]
    assert not server.requests and not Path("moot.db").exists()
    assert court.perform(job, data, **options)["usage"]["calls"] == estimate["calls"]


def test_a_sample_stands_for_a_large_file(court):
    many = [row | {"label": number % 2} for number, row in enumerate(rows(1000))]
    assert court.perform("label", many, method="single", dry_run=True)["estimate"]["calls"] == 1000
    assert court.methods(many, skip=["vote", "debate", "auto"], dry_run=True)["estimate"]["calls"] == 1000


def test_reasoning_is_counted_once_a_stored_call_shows_it_and_until_then_the_cost_line_says_so(moot, server):
    server.quirks = Quirks(hidden_tokens=1500)
    Path("rows.json").write_text(json.dumps(rows(20)))
    command = ("label", "rows.json", "--out", "out.csv", "--model", "gpt-5-mini", "--method", "single")
    cost_line = moot(*command, "--dry-run").partition("\nCost")[2]
    assert "at list prices" in cost_line and "Reasoning tokens are not counted" in cost_line
    moot(*command, "--max-calls", 2, status=1)
    estimate = moot(*command, "--dry-run", "--json")["estimate"]
    assert not estimate["reasoning_unknown"] and estimate["reasoning_tokens"] == pytest.approx(20 * 1500, rel=0.05)
    assert estimate["cost"] == pytest.approx(moot(*command, "--json")["usage"]["whole_run"]["cost"], rel=0.1)
    assert moot(*command, "--dry-run", "--json", "--model", "gpt-5")["estimate"]["reasoning_unknown"] == ["gpt-5"]


def test_with_a_student_the_estimate_is_marked_as_a_ceiling(court):
    estimate = court.perform("label", rows(4), agreement=0.9, dry_run=True)["estimate"]
    assert estimate["with_student"] and estimate["calls"] == 16
    assert "fewest" not in estimate
