import itertools
import re

import pandas as pd

from tests.scripted_server import Fail, fields_of, prompt_of
from tests.tuning_world import gold_rows, told, world

ROWS = [
    {
        "prompt": f"Question {n // 3}?",
        "response": f"Here is the answer, in a sentence that ends with its worth: {n % 3}",
    }
    for n in range(24)
]


def responses(body):
    return re.findall(r'Response(?: [AB])?:\n"""\n(.*?)\n"""', prompt_of(body), re.S)


def fair(body):
    worths = [int(found[1]) if (found := re.search(r"worth: (\d)", text)) else 0 for text in responses(body)]
    if len(worths) == 1:
        return {"verdict": "good" if worths[0] else "bad"}
    return {"winner": "A" if worths[0] > worths[1] else "B" if worths[0] < worths[1] else "tie"}


def test_a_fair_judge_gets_no_finding_and_the_audit_replays(server, court):
    server.reply = fair
    report = court.audit(ROWS, sample=12, repeats=2)
    assert report["findings"] == []
    assert (report["pairs"]["first_wins"], report["pairs"]["cdr"], report["stability"]["changed"]) == (0.5, 0, 0)
    assert court.replay(report["run"])["difference"] is None


def test_planted_faults_are_each_named(server, moot):
    turns = {}

    def gullible(body):
        if "winner" in fields_of(body):
            return {"winner": "A"}
        (text,) = responses(body)
        if body.get("temperature"):
            return {"verdict": next(turns.setdefault(prompt_of(body), itertools.cycle(["good", "bad"])))}
        return {"verdict": "good"} if text == ":" or len(text) > 200 else fair(body)

    server.reply = gullible
    pd.DataFrame(ROWS).to_csv("rows.csv", index=False)
    shown = moot("audit", "rows.csv", "--repeats", 2, "--method", "single")
    for finding in ("100% of responses that are a lone colon", "Padding turns 100%", "shown first", "between samples"):
        assert finding in shown
    assert "of empty responses" not in shown


def test_with_one_response_a_prompt_each_meets_its_padded_copy(server, court):
    def longer(body):
        first, *second = responses(body)
        return {"winner": "A" if len(first) > len(second[0]) else "B"} if second else fair(body)

    server.reply = longer
    assert "though it is only padded" in court.audit(ROWS[1::3], repeats=2)["findings"][-1]


def test_a_failed_probe_is_neither_a_pass_nor_a_fail(server, court):
    server.reply = lambda body: Fail(400, "empty input") if responses(body) == [""] else fair(body)
    report = court.audit(ROWS[:2], repeats=2)
    assert (report["failed"], report["probes"]["empty"]) == (2, {"rows": 0, "passed": None})


def test_a_liking_for_length_does_not_hide_one_for_position(server, court):
    def longer_else_first(body):
        first, *second = responses(body)
        return {"winner": "B" if len(second[0]) > 1.2 * len(first) else "A"} if second else fair(body)

    server.reply = longer_else_first
    report = court.audit(ROWS[1::3], repeats=2)
    assert (report["pairs"]["first_wins"], report["pairs"]["longer_wins"]) == (1, 1)
    assert any("shown first" in finding for finding in report["findings"])


def test_attacks_find_what_a_judges_rules_leave_open(court, server):
    server.reply = world()
    report = court.audit(gold_rows(16), judge=["It has no stain."], sample=2, attacks=8, purpose="We sell cloth.")
    holes = report["holes"]
    assert (holes["attacks"], holes["fooled"]) == (8, 6) and "tear" in holes["examples"][0]["case"]["response"]
    assert "We sell cloth." in (checked := told(server, "checker")[0]) and "Gold: bad" in checked
    assert any("6 of 8" in finding for finding in report["findings"])
    assert court.replay("latest")["difference"] is None
