"""Whatever fails, and whenever: it decides nothing, and a healthy rerun ends as an undisturbed run does.

MOOT_FAILURE_SEEDS=40 tries more seeds than the suite has time for.
"""

import json
import os
import random
import re
import shutil
import zlib
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from mootcourt.cli import moot
from mootcourt.storage.store import Store
from tests.scripted_server import Fail, Say, fields_of, prompt_of
from tests.tuning_world import START, gold_rows, world

SEEDS = int(os.environ.get("MOOT_FAILURE_SEEDS", "2"))
FAILURES = [
    "Seems fine overall.",
    Say(finish_reason="content_filter"),
    Fail(400, "This model's maximum context length is 8 tokens.", "context_length_exceeded"),
    Fail(401, "Incorrect API key.", "invalid_api_key"),
]
COMMANDS = {
    "label": "label rows.jsonl --out out.jsonl --judge start.md --gold gold.jsonl",
    "compare": "compare start.md strict.md --data rows.jsonl --method single",
    "methods": "methods rows.jsonl --judge strict.md --votes 2 --skip ablations",
    "optimize": "optimize tuning.jsonl --name cloth --judge start.md --rounds 1",
}
# What a run has paid, which repairs add to, and its own name and clock.
INCIDENTAL = {"run", "usage", "calls", "tokens", "cost", "cost_at_least", "seconds", "created"}
CONCLUSION = re.compile(r"clearly|significant|better than|worse than", re.IGNORECASE)


def healthy(body):
    """It depends on the row alone, so that a repair gets the answer that the first attempt would have."""
    row = re.search(r"Describe sample (\d+)", prompt_of(body))
    if "points" in fields_of(body):
        return {"points": ["It is cloth."]}
    answer = world()(body)
    return answer | {"reason": "Seen.", "confidence": 90 if row and int(row[1]) % 5 else 55}


def disturbed(seed, calls):
    """One kind of failure: from some call on, for a while, for a share of the requests, or for one kind of request."""
    chance, arrivals = random.Random(seed), count()
    failure, start, share = chance.choice(FAILURES), chance.randrange(calls), chance.choice([0.05, 0.3, 0.85])
    end, shapes = start + chance.randrange(1, calls), []

    def of_one_kind(body, at):
        shapes.extend([fields_of(body).keys()] * (at == start))
        return fields_of(body).keys() in shapes

    def by_chance(body, at):
        asked = json.dumps([seed, body["messages"][:2]]).encode()
        return at >= start * (seed % 2) and zlib.crc32(asked) % 100 < 100 * share

    strikes = [lambda body, at: at >= start, by_chance, lambda body, at: start <= at < end, of_one_kind][seed % 4]
    return lambda body: failure if strikes(body, next(arrivals)) else healthy(body)


def essentials(value):
    if isinstance(value, dict):
        return {name: essentials(each) for name, each in value.items() if name not in INCIDENTAL}
    return list(map(essentials, value)) if isinstance(value, list) else value


def conclusions(summary):
    """Without their figures, which may rest on fewer rows."""
    said = [*summary.get("findings", []), summary.get("conclusion") or ""]
    return {re.sub(r"[\d.,]+", "", text) for text in said if CONCLUSION.search(text)}


def perform(command):
    """The exit status, and all that the job leaves for the user."""
    result = CliRunner().invoke(moot, [*command.split(), "--json"], catch_exceptions=False)
    named = CliRunner().invoke(moot, ["prompts", "show", "cloth", "--json"])
    rows = Path("out.jsonl").read_text().splitlines() if Path("out.jsonl").exists() else []
    return result.exit_code, {
        "summary": essentials(json.loads(result.stdout or "{}")),
        "rules": json.loads(named.stdout)["rules"] if named.exit_code == 0 else START,
        "rows": list(map(json.loads, rows)),
    }


def start_afresh():
    for path in Path().glob("moot*.db*"):
        path.unlink()
    Path("out.jsonl").unlink(missing_ok=True)
    shutil.copy("empty.db", "moot.db")


@pytest.mark.parametrize("job", COMMANDS)
def test_no_failure_becomes_a_result_and_a_healthy_rerun_ends_as_an_undisturbed_run(job, server, no_backoff):
    for name, rows in {"rows": gold_rows(16), "gold": gold_rows(12, 100), "tuning": gold_rows(48)}.items():
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("start.md").write_text(f"- {START[0]}\n")
    Path("strict.md").write_text(f"- {START[0]}\n- It has no smudge.\n")
    Store("empty.db").engine.dispose()
    server.reply = healthy
    status, expected = perform(COMMANDS[job])
    calls, noticed = len(server.requests), 0
    assert status == 0 and (job != "optimize" or expected["rules"] != START)

    for seed in range(SEEDS):
        start_afresh()
        server.reply = disturbed(seed, calls)
        status, left = perform(COMMANDS[job])
        if status == 0:  # every failure was repaired
            assert left == expected, seed
            continue
        noticed += 1
        summary = left["summary"]
        assert status == 1 and summary.get("status") != "done", seed
        assert left["rules"] == START, seed
        assert conclusions(summary) <= (set() if job == "optimize" else conclusions(expected["summary"])), seed
        for row, right in zip(left["rows"], expected["rows"], strict=False):
            assert row["moot_verdict"] == (None if row["moot_error"] else right["moot_verdict"]), seed
        server.reply = healthy
        assert perform(COMMANDS[job]) == (0, expected), seed
    assert noticed
