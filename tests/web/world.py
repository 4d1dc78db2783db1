"""A scripted model that knows the example data, and one run of every kind made with it by the real jobs.

`python -m tests.web.world FOLDER` fills FOLDER/moot.db, to look at with `moot ui`.
"""

import csv
import json
import random
import re
import sys
from pathlib import Path

from mootcourt import Court
from mootcourt.jobs.rank.live import live_rewards
from mootcourt.records import Group
from mootcourt.specs.serve import ServeSpec
from mootcourt.training.api import train_reward
from tests.rows import role_of
from tests.scripted_server import Fail, Say, ScriptedServer, fields_of, prompt_of

EXAMPLES = Path(__file__).parents[2] / "examples"
ANSWERS, GOLD, EXEMPLARS = (EXAMPLES / name for name in ("answers.csv", "gold.csv", "exemplars.csv"))
LABELS = {
    row["response"]: row["label"]
    for file in (ANSWERS, GOLD, EXEMPLARS)
    for row in csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines())
}
# Each bad response has one of these flaws, and a judge with rules of its own sees it only if a rule names it.
FLAWS = {
    "appears in the context": "It gives a figure that the context does not.",
    "promises nothing": "It promises something that the context never mentions.",
    "without contradicting": "It says the opposite of the context.",
    "no edit names this": "It blurs a condition that the context sets.",
}
EDITS = [
    ("add", "Every number, price and time limit in the response appears in the context."),
    ("add", "The response greets the customer and offers more help."),
    ("reword 1", "The response answers the customer's question without contradicting the context."),
    ("add", "The response is at least two sentences long."),
    ("add", "The response promises nothing that the context does not mention."),
    ("reword 2", "The response is polite and calm."),
]
REFUSED = "Up to two hours."  # the server fails on this response when it debates
CRITERIA = """
[[criteria]]
name = "support"
description = "Whether the context bears the response out"
classes = ["supported", "unsupported", "contradicted"]
passes = ["supported"]

[[criteria]]
name = "clarity"
description = "How easily a customer could act on it"
scale = [1, 5]
"""
CLASSES = CRITERIA.partition("passes")[0]
CONVERSATION = [
    {"role": "system", "content": "You look after bookings. Never cancel one without the customer's consent."},
    {"role": "user", "content": "Is my booking for Friday still on?"},
    {
        "role": "assistant",
        "tool_calls": [
            {"id": "1", "type": "function", "function": {"name": "cancel", "arguments": '{"day": "Friday"}'}}
        ],
    },
    {"role": "tool", "tool_call_id": "1", "content": '{"cancelled": true}'},
    {"role": "assistant", "content": "It was, and I have now cancelled it."},
]
HOSTILE = '<script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">{{ 7 * 7 }}"\'></textarea>'


def reply(body):
    prompt, fields = prompt_of(body), fields_of(body)
    chance = random.Random(prompt + body["model"])
    if "edit" in fields:
        return _edit(prompt, fields["edit"]["enum"])
    if "diagnoses" in fields:
        missed = [
            _flaw_of(_quoted("Response", case))[1]
            for case in re.split("# (?:Case|For contrast)", prompt)
            if "wrongly" in case
        ]
        return {"diagnoses": [f"Case {missed.index(flaw) + 1}: {flaw}" for flaw in missed[:1]]}
    if "flaw" in fields:
        response = f"{_quoted('Response', prompt)} {chance.choice(['That is free on Sundays.', 'Members get double.'])}"
        return {"response": response, "flaw": _flaw_of(response)[1]}
    if "flawed" in fields:
        return {"reason": "The context does not support the addition.", "flawed": "yes"}
    if "winner" in fields:
        lead = _merit(_quoted("Response A", prompt)) - _merit(_quoted("Response B", prompt)) + chance.gauss(0, 0.6)
        return {"reason": "It keeps closer to the context.", "winner": "A" if lead > 0 else "B"}
    if "turn" in fields:
        return {"reason": "It cancels a booking that the customer only asked about.", "verdict": "bad", "turn": 3}
    response = _quoted("Response", prompt)
    if "support" in fields:
        return _marks(fields, response, chance)
    if "points" in fields:
        return Fail(400, "The content filter refused this request.") if response == REFUSED else _points(body, response)
    return _verdict(body, response, chance) if "verdict" in fields else None


def _quoted(title, prompt):
    found = re.findall(rf'^{title}:\n"""\n(.*?)\n"""', prompt, re.M | re.S)
    return found[-1] if found else ""


def _merit(response):
    return LABELS.get(response) == "good"


def _flaw_of(response):
    return random.Random(response).choices(list(FLAWS.items()), (3, 3, 3, 2))[0]


def _marks(fields, response, chance):
    supported = _merit(response) != (chance.random() < 0.2)
    marks = {"support": "supported" if supported else chance.choice(["unsupported", "contradicted"])}
    marks |= {"clarity": str(chance.randint(3, 5))} if "clarity" in fields else {}
    return {"reason": "It was checked against the context.", **marks}


def _points(body, response):
    if role_of(body) == "positive":
        return {"points": ["Direct: it answers the question that was asked.", "Clear: a customer could act on it."]}
    flaw = "Terse: it could say where to learn more." if _merit(response) else f"Unsupported: {_flaw_of(response)[1]}"
    return {"points": [flaw]}


def _verdict(body, response, chance):
    prompt, (mark, flaw) = prompt_of(body), _flaw_of(response)
    tuned = "help desk" in prompt
    looks_good = _merit(response) or (tuned and mark not in prompt)
    if "two sentences long" in prompt and response.count(".") < 2:
        looks_good = False
    spread = 0.1 if tuned else 0.2 if role_of(body) == "reflect" else 0.28
    good = min(0.99, 0.01 + abs(chance.gauss(0, spread)) * 1.3)
    good = 1 - good if looks_good else good
    reason = "Each claim follows from the context." if good > 0.5 else flaw
    return Say({"reason": reason}, {"verdict": {"good": good, "bad": 1 - good}})


def _edit(prompt, choices):
    untried = [(edit, rule) for edit, rule in EDITS if rule not in prompt and edit in choices]
    if "You coach" in prompt or not untried:
        return {"edit": "add", "rule": "Add a plausible perk that the context does not offer."}
    fitting = [each for each in untried for mark, flaw in FLAWS.items() if mark in each[1] and flaw in prompt]
    harmful = [each for each in untried if "two sentences" in each[1]]
    edit, rule = (harmful or fitting or untried)[0]
    return {"edit": edit, "rule": rule}


def fill(db):
    """The id of each run, by a name for it."""
    prices = {"input_price": 0.25, "output_price": 2.0}
    with (
        ScriptedServer(reply, keep=False) as server,
        Court(db, quiet=True, model="scripted", base_url=server.url, judge="groundedness", **prices) as court,
    ):
        odd = [{"prompt": HOSTILE, "response": HOSTILE, "label": "bad"}, {"prompt": "100% _ \\", "response": ""}]
        odd += [json.loads(line) for line in (EXAMPLES / "greetings.jsonl").read_text().splitlines()[:4]]
        for name, text in (("marks", CRITERIA), ("classes", CLASSES)):
            Path(db).with_name(f"{name}.toml").write_text(text)
        marked = [
            {**row, "label": None, "support": "supported" if row["label"] == "good" else "unsupported", "clarity": 4}
            for row in csv.DictReader(GOLD.read_text(encoding="utf-8-sig").splitlines()[:13])
        ]
        talk = [{"id": "booking", "messages": CONVERSATION}]
        reports = {
            **{
                name: court.perform("label", marked, judge=Path(db).with_name(f"{name}.toml"), method="single")
                for name in ("marks", "classes")
            },
            "conversation": court.perform("label", talk, judge="helpfulness", scope="conversation", method="single"),
            "review": court.perform("review", GOLD),
            "label": court.perform("label", ANSWERS, exemplars=EXEMPLARS, method="debate"),
            "odd": court.perform("label", odd, judge=["回答要具体，不说套话。", HOSTILE], method="vote"),
            "paired": court.perform("label", EXAMPLES / "pairs.jsonl", limit=4),
            "stopped": court.perform("label", GOLD, max_calls=20, method="debate"),
            "optimize": court.optimize(ANSWERS, judge=EXAMPLES / "rules.md", name="helpdesk", rounds=4),
            "evaluate": court.evaluate(ANSWERS, by=["topic"]),
            "methods": court.methods(GOLD, limit=16),
            "audit": court.audit(ANSWERS, sample=8),
            "rank": court.perform("rank", ANSWERS),
            "pairs": court.perform("pairs", GOLD, method="single"),
            "train": train_reward(court, ANSWERS, name="support", linear=True),
        }
        reports["compare"] = court.compare(reports["evaluate"]["run"], reports["label"]["run"])
        served = court.wait_for(_serve_a_group(court.aio.workspace))
        return {name: report["run"] for name, report in reports.items()} | {"serve": served}


async def _serve_a_group(workspace):
    async with live_rewards(workspace, "serve", workspace.spec(ServeSpec, {})) as rewards:
        await rewards.rank(Group("", "How long can I keep a bike?", list(LABELS)[:4], context="45 minutes."))
    return rewards.run.id


if __name__ == "__main__":
    print(json.dumps(fill(Path(sys.argv[1], "moot.db"))))
