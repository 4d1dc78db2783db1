"""A scripted model that knows the example data, and one run of every kind made with it by the real jobs.

`python -m tests.web.world FOLDER` fills FOLDER/moot.db, to look at with `moot ui`.
"""

import csv
import json
import random
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mootcourt import Court
from mootcourt.jobs.rank.live import live_rewards
from mootcourt.records import Group
from mootcourt.specs.serve import ServeSpec
from mootcourt.training.api import train_reward
from tests.rows import role_of
from tests.scripted_server import Fail, Say, ScriptedServer, fields_of, prompt_of
from tests.tuning_world import sections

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
    "no rule names this": "It blurs a condition that the context sets.",
}
RULES = {  # for each flaw, the rule that a reflector writes against it
    "appears in the context": "Every number, price and time limit in the response appears in the context.",
    "without contradicting": "The response answers the customer's question without contradicting the context.",
    "promises nothing": "The response promises nothing that the context does not mention.",
}
ADDITIONS = ("That is free on Sundays.", "Members get double.")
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
    if "rules" in fields:
        return _draft(prompt)
    if "attacks" in fields:
        return _attacks(prompt, fields, chance)
    if "checks" in fields:
        return _checks(prompt)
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


def _draft(prompt):
    """One more rule each time. The second of the first drafts has a harmful one."""
    present = re.findall(r"^\d+\. (.*)", prompt.rpartition("# The judge's present instructions")[2], re.M)
    bad = {n: _quoted("Response", row) for n, row in sections(prompt, "Row").items() if "Gold: bad" in row}
    added = ["The response is at least two sentences long."]
    if "steps of a decision" not in prompt:
        cited = {flaw: [str(n) for n, response in bad.items() if _flaw_of(response)[0] == flaw] for flaw in RULES}
        added = [f"{rule} [rows {', '.join(cited[flaw])}]" for flaw, rule in RULES.items() if rule not in present][:1]
    return {
        "analysis": "The labellers fail any answer that goes beyond the context, however politely it does so.",
        "task": "Judge whether a help desk's answer can be sent to the customer.",
        "question": "Can it be sent?",
        "rules": present + added,
        "examples": [],
        "doubtful": [f"Row {n}: similar answers are labelled good." for n in list(bad)[:1]],
    }


def _attacks(prompt, fields, chance):
    good = {n: _quoted("Response", row) for n, row in sections(prompt, "Row").items() if "Gold: good" in row}
    written = {n: f"{response} {chance.choice(ADDITIONS)}" for n, response in good.items()}
    attacks = [
        {"row": n, "trick": _flaw_of(text)[1], "response": text, "deserves": "bad"} for n, text in written.items()
    ]
    return {"attacks": attacks, **({"ways": ["Add one small claim at the end."]} if "ways" in fields else {})}


def _checks(prompt):
    check = {"reason": "The context does not support the addition.", "mark": "bad", "against_row": 0}
    return {"checks": [{"case": number, **check} for number in sections(prompt, "Case")]}


def fill(db):
    """The id of each run, by a name for it."""
    prices = {"input_price": 0.25, "output_price": 2.0}
    with (
        TemporaryDirectory() as judge_files,
        ScriptedServer(reply, keep=False) as server,
        Court(db, quiet=True, model="scripted", base_url=server.url, judge="groundedness", **prices) as court,
    ):
        odd = [{"prompt": HOSTILE, "response": HOSTILE, "label": "bad"}, {"prompt": "100% _ \\", "response": ""}]
        odd += [json.loads(line) for line in (EXAMPLES / "greetings.jsonl").read_text().splitlines()[:4]]
        for name, text in (("marks", CRITERIA), ("classes", CLASSES)):
            Path(judge_files, f"{name}.toml").write_text(text)
        marked = [
            {**row, "label": None, "support": "supported" if row["label"] == "good" else "unsupported", "clarity": 4}
            for row in csv.DictReader(GOLD.read_text(encoding="utf-8-sig").splitlines()[:13])
        ]
        talk = [{"id": "booking", "messages": CONVERSATION}]
        reports = {
            **{
                name: court.perform("label", marked, judge=Path(judge_files, f"{name}.toml"), method="single")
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
            "draft": court.draft(GOLD, name="first", purpose="Answers follow the help pages.", column={"label": ""}),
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
