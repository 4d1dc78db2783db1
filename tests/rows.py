"""Made-up rows, and a way to tell which role a scripted server is answering."""

from tests.scripted_server import prompt_of

_ROLE_MARKS = {
    "positive": ("You argue for the response", "You argue for response A", "You argue for the first ruling"),
    "negative": ("You argue against", "You argue for response B"),
    "reflect": ("You review a ruling", "You give the final ruling"),
}


def rows(count, start=0, **columns):
    return [{"prompt": f"Question {n}?", "response": f"Answer {n}.", **columns} for n in range(start, start + count)]


def role_of(body):
    prompt = prompt_of(body)
    return next((role for role, marks in _ROLE_MARKS.items() if any(mark in prompt for mark in marks)), "judge")
