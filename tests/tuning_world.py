"""Scripted roles for the optimiser. A response is bad if it has a flaw's word, which a rule must name."""

import re

from tests.scripted_server import fields_of, prompt_of

FLAWS = ("smudge", "stain")
START = ["It is polite."]
_ROLES = {"diagnoses": "reflector", "flaw": "generator", "flawed": "checker", "edit": "editor"}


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
    role = next((role for field, role in _ROLES.items() if field in fields_of(body)), "judge")
    return "coach" if prompt_of(body).startswith("You coach") else role


def told(server, role):
    return [prompt_of(body) for body in server.requests if role_of(body) == role]


def world(**replaced):
    """A server's `reply`. A keyword replaces a role with a reply, or with a function of (system, user)."""

    def reply(body):
        role, (system, user) = role_of(body), (turn["content"] for turn in body["messages"][:2])
        answer = replaced.get(role, _ANSWERS[role])
        return answer(system, user) if callable(answer) else answer

    return reply


def _judge(system, user):
    banned = re.findall(r"It has no (\w+)\.", system)
    passes = [
        len(response) > 1 and not any(word in response for word in banned)
        for response in re.findall(r'^Response(?: [AB])?:\n"""\n(.*?)\n"""', user, re.MULTILINE | re.DOTALL)
    ]
    if len(passes) == 2:
        return {"winner": "tie" if passes[0] == passes[1] else "A" if passes[0] else "B"}
    return {"verdict": "good" if passes[0] else "bad"}


def _reflector(system, user):
    cases = user.partition("# For contrast")[0].split("# Case ")[1:]
    cited = {flaw: [str(number) for number, case in enumerate(cases, 1) if flaw in case] for flaw in FLAWS}
    return {"diagnoses": [f"Cases {', '.join(cited[flaw])}: It overlooks a {flaw}." for flaw in FLAWS if cited[flaw]]}


def _editor(system, user):
    flaw = re.search("smudge|stain|tear|filler|$", user.rpartition("The cause")[2])[0]
    return {"edit": "add", "rule": f"It has no {flaw or 'fault'}."}


def _generator(system, user):
    return {"response": re.search(r'Response:\n"""\n(.*)', user)[1] + " It has a tear.", "flaw": "There is a tear."}


_ANSWERS = {
    "judge": _judge,
    "reflector": _reflector,
    "editor": _editor,
    "generator": _generator,
    "checker": lambda system, user: {"flawed": "yes" if re.search("tear|is empty", user) else "no"},
    "coach": {"edit": "add", "rule": "Hide the flaw at the end."},
}


async def one_by_one(stage, rows, work):
    """Stands in for `Run.each`."""
    for position, row in enumerate(rows):
        await work(position, row)
