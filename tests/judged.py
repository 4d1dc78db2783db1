"""Labelled rows whose responses carry the score that a scripted judge will give them."""

import re

from tests.scripted_server import Say, fields_of, prompt_of


def scored_rows(scores, start=0, *, cut=0.5, **columns):
    """A row is good where its score reaches `cut`."""
    return [
        {"prompt": f"Question {n}?", "response": f"Answer {n:05} <{score:.3f}>", "label": int(score >= cut), **columns}
        for n, score in enumerate(scores, start)
    ]


def spread(count):
    return [(n + 0.5) / count for n in range(count)]


def score_in(body):
    found = re.findall(r"<(\d\.\d+)>", prompt_of(body))
    return float(found[-1]) if found else 0.01


def saying(score):
    return Say(probabilities={"verdict": {"good": score, "bad": 1 - score}})


def reads_the_score(body):
    return saying(score_in(body)) if "verdict" in fields_of(body) else None
