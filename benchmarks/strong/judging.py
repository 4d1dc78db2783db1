"""What the contenders share: a court for a task, a judge from a written prompt, and a chat call."""

import os
from dataclasses import replace

from openai import OpenAI

from benchmarks.strong.tasks import STARTS
from mootcourt import Court
from mootcourt.data.cases import load_cases
from mootcourt.jobs.judging.plan import find_judge
from mootcourt.scales import scale_of
from mootcourt.specs.columns import ColumnSpec

PATIENCE = 7200  # seconds; a model behind a queue can take long


def open_court(work, task, model):
    return Court(work / f"{task}.db", model=model, timeout=PATIENCE, concurrency=64, quiet=True)


def start_of(court, task):
    return find_judge(court.aio.workspace.store, STARTS[task])


def judge_of(court, work, task, contender):
    """The start; a prompt that a peer wrote, in place of the start's task and rules; or a version that we tuned."""
    if contender == "start":
        return start_of(court, task)
    if (written := work / f"{task}-{contender}.txt").exists():
        return with_prompt(start_of(court, task), contender, written.read_text())
    return find_judge(court.aio.workspace.store, contender)


def with_prompt(start, name, prompt):
    return replace(start, name=name, task=prompt.strip(), rules=(), number=None)


def prompt_of(judge):
    """All that a judge is told, as a peer would be given it."""
    criteria = [f"- {part.explained()}" for part in scale_of(judge).parts] if judge.rubric else [judge.question]
    examples = [f"Example: {each.response} -> {each.marks or each.label}" for each in judge.examples]
    return "\n".join([judge.task, *criteria, *(f"- {rule}" for rule in judge.rules), *examples])


def cases_of(path, judge):
    return list(load_cases(path, ColumnSpec(), scale=scale_of(judge)))


def chat(model, text):
    client = OpenAI(timeout=PATIENCE, api_key=os.environ.get("OPENAI_API_KEY", "none"))
    reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content
