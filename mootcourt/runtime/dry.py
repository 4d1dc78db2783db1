"""Replies for a dry run: each request is written down, and answered with a placeholder."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import orjson

from mootcourt.models.reply_format import estimate_input_tokens, final_messages
from mootcourt.records import Field, Message, PromptVersion, Reply, Request, Rows
from mootcourt.runtime.plan import PinnedModel
from mootcourt.runtime.sinks import Sink
from mootcourt.runtime.sources import Source
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.paid import Habits
from mootcourt.storage.store import Store

GUESSED_TOKENS = {"text": 50, "list": 120, "objects": 120, "choice": 5, "number": 5, "response": 200}


class Dry(Source):
    pays = False

    def __init__(self, habits: Mapping[str, Habits | None]) -> None:
        """`habits` are each model's, by its identity, where it has stored calls."""
        self.weight = 1.0  # the real requests that each one stands for
        self.prompts: dict[str, list[Message]] = {}  # each role's first
        self.totals: dict[PinnedModel, Counter[str]] = {}
        self._habits = habits
        self._asked: set[str] = set()

    async def reply(self, role: str, request: Request, model: PinnedModel) -> Reply:
        messages, key = final_messages(request), request.key(model.identity)
        self.prompts.setdefault(role, messages)
        if request.shape is None:  # samples must differ, or they would be judged as one
            text, guess = f"<the {role} agent's response {key[:8]}>", GUESSED_TOKENS["response"]
        else:
            text = orjson.dumps({field.name: _placeholder(role, field) for field in request.shape.fields}).decode()
            guess = sum(GUESSED_TOKENS[field.kind] for field in request.shape.fields)
        habits = self._habits.get(model.identity)
        reasoning = habits.reasoning_tokens if habits else 0
        output = habits.output_tokens.get(role, guess + reasoning) if habits else guess
        if key not in self._asked:  # a real run would find it in the journal
            self._asked.add(key)
            prompt = estimate_input_tokens(request) + _unwritten_tokens(messages)
            used = {"calls": 1, "input_tokens": prompt, "output_tokens": output, "reasoning_tokens": reasoning}
            self.totals.setdefault(model, Counter()).update({name: self.weight * n for name, n in used.items()})
        return Reply(text)


@dataclass(frozen=True, slots=True)
class UnstoredRows(StoredRows):
    rows: Rows = ()

    def __iter__(self) -> Iterator[object]:
        return iter(self.rows)

    @classmethod
    def of(cls, store: Store, rows: Rows) -> "UnstoredRows":
        return cls(store, "", "", len(rows), rows=rows)


class Unstored(Sink):
    """It keeps no results, and holds parts in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def add_part(self, name: str, rows: Rows, judge: PromptVersion | None) -> StoredRows:
        return UnstoredRows.of(self._store, rows)


def _placeholder(role: str, field: Field) -> object:
    if field.kind == "choice":
        return field.choices[0]
    if field.kind == "number":
        return field.most and (field.most + 1) // 2  # as a confidence, it is unsure: the dearer case
    if field.kind == "objects":
        return [{each.name: _placeholder(role, each) for each in field.fields}]
    text = f"<the {role} agent's {field.name}>"
    return [text] if field.kind == "list" else text


def _unwritten_tokens(messages: list[Message]) -> int:
    """A placeholder in a prompt is far shorter than what the agent would have written."""
    text = "".join(message["content"] for message in messages)
    lists, responses = text.count(" agent's points>"), text.count(" agent's response ")
    return lists * GUESSED_TOKENS["list"] + responses * GUESSED_TOKENS["response"]
