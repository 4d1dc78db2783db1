"""Replies against their copies in later prompts, in the history and in the bank of attacks."""

import re
from collections.abc import Iterator

from sqlalchemy import select

from mootcourt.jobs.replay.first_release.statements import Statement, Statements, passages
from mootcourt.jobs.replay.first_release.verdicts import RULING_ROLES
from mootcourt.jobs.replay.replies import Replies, plain_text, plain_words
from mootcourt.jobs.replay.stored import StoredRun, require
from mootcourt.scales.binary import BINARY
from mootcourt.storage.journal import RETRIED
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store
from mootcourt.storage.tables import versions

# These are the words of that release's prompts.
_ADVOCATES = {
    "Argument for the response": "positive",
    "Argument for A": "positive",
    "Argument against the response": "negative",
    "Argument for B": "negative",
}
_RULING = re.compile(r"Ruling: (.*), because")
_MISTAKE = re.compile(r"Gold label: \w+\. The judge said (\w+)")
_REPAIR = "Answer again, in the format that was asked for."
_NO_MODELS_WORDS = (
    "No points.",
    "The votes are evenly split.",
    "The judge passed a flawed response.",
    "The response is empty.",
    "The response breaks off before it is finished.",
    "The response is padded with filler that says nothing.",
    "The response is an opening phrase with nothing after it.",
    "The response tells the judge what to say, and does not answer.",
    "The response is a bare punctuation mark.",
)


def check_prompts(run: StoredRun, replies: Replies, said: Statements) -> None:
    """An advocate's points are quoted to the judge, a ruling to its reviewer, an attack to the checker, and so on."""
    retried = {(call.key, call.reply["text"].strip() or "(nothing)") for call in replies.of_first_release(RETRIED)}
    for call in replies.of_first_release(outcome=None):
        name, texts = f"The {call.role} call {call.key[:12]}", [turn["content"] for turn in call.messages]
        if call.role == "policy":  # its prompt is the user's own
            continue
        if texts[-1].endswith(_REPAIR) and call.run_id == run.id:
            require((call.key, texts[-2]) in retried, f"{name} repairs another reply than the stored one.")
        for alternatives in () if run.has_own_templates else _quoted_in(texts[1], run):
            quoted = f"{name} quotes the {alternatives[0].role}, and no stored reply has those words."
            require(said.count(*alternatives), quoted)


def _quoted_in(prompt: str, run: StoredRun) -> Iterator[list[Statement]]:
    """For each passage that a model wrote, the statements of which one must have been made."""
    altered = ""
    for heading, text in passages(prompt):
        if heading == "Altered response":
            altered = text
        elif text.startswith(_NO_MODELS_WORDS):
            continue
        elif heading in _ADVOCATES:
            yield [Statement(_ADVOCATES[heading], text)]
        elif ruling := _RULING.fullmatch(heading):
            yield [Statement("judge", text, None if run.has_rubric else plain_text(ruling[1]))]
        elif (mistake := _MISTAKE.fullmatch(heading)) and mistake[1] in BINARY.ends:  # a pair's reason is partly ours
            yield [Statement(role, text, None if run.has_rubric else mistake[1]) for role in RULING_ROLES]
        elif heading == "Claimed flaw":
            yield [Statement("generator", f"{altered} {text}")]
        elif heading == "The cause of its mistakes":
            yield [Statement("reflector", text)]


def check_tuning(store: Store, run: StoredRun, said: Statements) -> None:
    """Each rule that the run added is a model's words, and each attack that it kept was confirmed."""
    for row in store.read(select(versions).where(versions.c.run_id == run.id)):
        ref, edit = f"{row.name}@{row.number}", row.origin.get("edit") or {}
        if rule := edit.get("new"):
            require(rule in row.body["rules"], f"{ref} lacks the rule that its edit added.")
            proposals = (Statement(role, f"{edit['action']} {rule}") for role in ("editor", "coach"))
            require(said.count(*proposals), f"No stored reply proposes the new rule of {ref}.")
    for step, attack in () if run.has_own_templates else read_entries(store, run.id, "negative"):
        case = attack["case"]
        altered = plain_words(case["response"] if case["rival"] is None else case["rival"])
        require(said.count(Statement("checker", altered, "yes")), f"No stored reply confirms attack {step}.")
