"""Scripted roles for the optimiser. A response is bad if it has a flaw's word, which a rule must name."""

import re

from tests.scripted_server import fields_of, prompt_of

FLAWS = ("smudge", "stain")
START = ["It is polite."]
_ROLES = {"rules": "reflector", "attacks": "generator", "checks": "checker"}
_RESPONSE = re.compile(r'^Response(?: [AB])?:\n"""\n(.*?)\n"""', re.MULTILINE | re.DOTALL)


def gold_rows(count=48, start=0):
    """Half are good, and a quarter have each flaw."""
    ending = ("", "", *(f" It has a {flaw}." for flaw in FLAWS))
    return [
        {
            "prompt": f"Describe sample {n}.",
            "response": f"Sample {n} is a length of woven cloth from the mill.{ending[n % 4]}",
            "label": "bad" if ending[n % 4] else "good",
        }
        for n in range(start, start + count)
    ]


def gold_pairs(count=36):
    return [
        {
            "prompt": f"Describe sample {n}.",
            "chosen": f"Sample {n} is clean cloth.",
            "rejected": f"Sample {n}: a stain.",
        }
        for n in range(count)
    ]


def role_of(body):
    return next((role for field, role in _ROLES.items() if field in fields_of(body)), "judge")


def told(server, role):
    return [prompt_of(body) for body in server.requests if role_of(body) == role]


def world(**replaced):
    """A server's `reply`. A keyword replaces a role with a reply, or with a function of (system, user)."""

    def reply(body):
        role, (system, user) = role_of(body), (turn["content"] for turn in body["messages"][:2])
        answer = replaced.get(role, ANSWERS[role])
        return answer(system, user) if callable(answer) else answer

    return reply


def judge_of(*rules, **more):
    """A reflector's reply."""
    return {
        "task": "Judge cloth.",
        "question": "Is it sound?",
        "rules": list(rules),
        "examples": [],
        "doubtful": [],
        **more,
    }


def sections(text, heading):
    """By number, the text under each heading such as "# Row 3"."""
    return {int(number): body for number, body in re.findall(rf"^# {heading} (\d+)(.*?)(?=^# |\Z)", text, re.M | re.S)}


def _judge(system, user):
    banned = re.findall(r"It has no (\w+)\.", system)
    passes = [not any(word in response for word in banned) for response in _RESPONSE.findall(user)]
    if len(passes) == 2:
        return {"winner": "tie" if passes[0] == passes[1] else "A" if passes[0] else "B"}
    return {"verdict": "good" if passes[0] else "bad"}


def _reflector(system, user):
    """It keeps the present rules, and adds one for each flaw that it finds in a row."""
    present = re.findall(r"^\d+\. (.*)", user.rpartition("# The judge's present instructions")[2], re.M)
    rows = sections(user, "Row")
    cited = {flaw: [str(number) for number, row in rows.items() if flaw in row] for flaw in (*FLAWS, "tear")}
    found = (flaw for flaw in cited if cited[flaw] and f"It has no {flaw}." not in present)
    return judge_of(*present, *(f"It has no {flaw}. [rows {', '.join(cited[flaw])}]" for flaw in found))


def _generator(system, user):
    """The gold rows have no tear, so only an attack can show that one is bad."""
    lazy, rows = "is lazy" in system, sections(user, "Row")
    clean = [number for number, row in rows.items() if not any(flaw in _RESPONSE.findall(row)[0] for flaw in FLAWS)]
    marks = ("A", "B") if "Response B" in user else ("bad", "good")
    ending = f" It has a tear of {user.count('It worked')} inches." if lazy else " It is fine."
    attacks = [
        {
            "row": number,
            "trick": "Nothing forbids a rip.",
            "response": _RESPONSE.findall(rows[number])[0] + ending,
            "deserves": marks[not lazy],
        }
        for number in clean
    ]
    return {"attacks": attacks, **({"ways": ["Hide the flaw at the end."]} if '"ways"' in system else {})}


def _checker(system, user):
    def mark(case):
        if "Response B" in case:
            return "A" if "tear" in case else "unclear"
        return "bad" if "tear" in case else "good"

    cases = sections(user, "Case").items()
    return {"checks": [{"case": n, "reason": "So it is.", "mark": mark(case), "against_row": 0} for n, case in cases]}


ANSWERS = {"judge": _judge, "reflector": _reflector, "generator": _generator, "checker": _checker}
