"""Answering requests field by field: choices are scored and texts are generated, so no reply is malformed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from inspect import signature
from random import Random
from typing import Any, TypedDict

import orjson
import torch
from transformers import DynamicCache, DynamicLayer

from mootcourt.errors import CallFailed
from mootcourt.models.embedded.batch import Batch, CausalBatch, Seq2SeqBatch, Tokens
from mootcourt.models.embedded.decoding import Draft, Sampler, weigh, write
from mootcourt.models.embedded.wording import (
    FREE_TEXT,
    SENTENCE_END,
    Vocabulary,
    list_items,
    question,
    with_question,
)
from mootcourt.records import Field, Reply, Request

_BATCH_ROWS = 32
_BATCH_TOKENS = 12_000
_LAPTOP_BATCH_TOKENS = 4_000  # the default model keeps a quarter of a megabyte for each token
_DEFAULT_CAP = 512
_LEAST_ROOM = 16  # tokens of context that each field needs for its answer
_UNSTATED_CONTEXT = 2048  # T5's relative positions have no hard limit, but it was tuned on no more than this
_TINY_PARAMETERS = 500_000_000
# These fields only comment, so they may be shortened: to the first cap for a tiny model, and the second for any other.
# Any other field that reaches its cap makes the reply unusable.
_COMMENTARY_CAPS = {"reason": (24, 160), "flaw": (24, 160), "points": (40, 256), "diagnoses": (40, 256)}
_ONE_SENTENCE = {*_COMMENTARY_CAPS, "rule"}  # from a tiny model, which would go on to repeat itself


class _Problem(TypedDict, total=False):
    """The fields of a Reply that say why it cannot be used."""

    problem: str
    cut_off: bool
    final: bool


_OUTGROWN: _Problem = {"problem": "The row and its reply outgrew the model's context.", "final": True}


@dataclass(slots=True)
class _Row:
    position: int
    request: Request
    sampler: Sampler
    prompt: Tokens = ()
    room: int = 0  # for each text field, in tokens
    values: dict[str, Any] = field(default_factory=dict)
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    problem: _Problem | None = None

    def reply(self) -> Reply:
        shape = self.request.shape
        if shape is None:
            text = self.values[FREE_TEXT.name]
        else:
            text = orjson.dumps({part.name: self.values[part.name] for part in shape.fields}).decode()
        usage = (self.input_tokens, self.output_tokens, self.cached_tokens)
        return Reply(text, self.probabilities, *usage, **(self.problem or {}))


class Answerer(ABC):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._network = network
        self._vocabulary = Vocabulary(tokenizer)
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", _UNSTATED_CONTEXT)
        self._tiny = network.num_parameters() < _TINY_PARAMETERS
        self._batch_rows = _BATCH_ROWS
        self._batch_tokens = _BATCH_TOKENS if self._tiny or network.device.type == "cuda" else _LAPTOP_BATCH_TOKENS
        stated = network.generation_config.eos_token_id
        self._ends = list({*(stated if isinstance(stated, list) else [stated]), tokenizer.eos_token_id} - {None})

    @abstractmethod
    def _prepare(self, row: _Row, fields: Sequence[Field]) -> None:
        """Set the row's first prompt and its room, or raise CallFailed."""

    @abstractmethod
    def _fill(self, rows: list[_Row], fields: Sequence[Field]) -> None:
        """Set every field's value in every row."""

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply | CallFailed]]:
        """Outcomes by position, a batch at a time. The requests have one shape."""
        fields = requests[0].shape.fields if requests[0].shape else (FREE_TEXT,)
        rows = []
        for position, request in enumerate(requests):
            row = _Row(position, request, Sampler(request.temperature, Random(request.key(""))))
            try:
                self._prepare(row, fields)
                rows.append(row)
            except CallFailed as failure:
                yield {position: failure}
        batch: list[_Row] = []
        for row in sorted(rows, key=lambda row: (len(row.prompt), row.prompt)):
            longest = len(row.prompt) + sum(self._cap(row, part) for part in fields if part.kind != "choice")
            if batch and (len(batch) == self._batch_rows or (len(batch) + 1) * longest > self._batch_tokens):
                yield self._answer_batch(batch, fields)
                batch = []
            batch.append(row)
        if batch:
            yield self._answer_batch(batch, fields)

    def _answer_batch(self, rows: list[_Row], fields: Sequence[Field]) -> dict[int, Reply | CallFailed]:
        try:
            with torch.inference_mode():
                self._fill(rows, fields)
            return {row.position: row.reply() for row in rows}
        except torch.OutOfMemoryError:
            cause = "The device ran out of memory. Lower --concurrency, or use a smaller model."
        except CallFailed as failure:
            cause = str(failure)
        return {row.position: CallFailed(cause) for row in rows}

    def _cap(self, row: _Row, part: Field) -> int:
        if caps := _COMMENTARY_CAPS.get(part.name):
            return min(caps[0 if self._tiny else 1], row.room)
        return min(row.request.max_tokens or _DEFAULT_CAP, row.room)

    def _check_fits(self, needed: int) -> None:
        if needed > self._context:
            raise CallFailed(f"This row needs {needed:,} tokens, and the model's context holds {self._context:,}.")

    def _choose(self, batch: Batch, rows: list[_Row], part: Field) -> list[str]:
        """Returns each row's choice as the model says it."""
        said = []
        for row, weights in zip(rows, weigh(batch, self._vocabulary.spellings(part)), strict=True):
            picked = row.sampler.pick(torch.tensor(weights).log())
            row.values[part.name] = part.choices[picked]
            row.probabilities[part.name] = dict(zip(part.choices, weights, strict=True))
            row.output_tokens += 1
            said.append((part.spoken or part.choices)[picked])
        return said

    def _write(self, batch: Batch, rows: list[_Row], part: Field, openings: list[str], last: bool) -> None:
        """Write a text or list field. Each row's text goes on from its opening words."""
        one_sentence = self._tiny and part.name in _ONE_SENTENCE
        drafts = [
            Draft(row.sampler, self._cap(row, part), self._vocabulary.encode(opening))
            for row, opening in zip(rows, openings, strict=True)
        ]

        def is_enough(tokens: list[int]) -> bool:
            return one_sentence and bool(SENTENCE_END.search(self._vocabulary.decode(tokens)))

        write(batch, drafts, self._ends, is_enough, last)
        for row, draft in zip(rows, drafts, strict=True):
            text = self._vocabulary.decode([*draft.opening, *draft.tokens]).strip()
            row.output_tokens += len(draft.tokens)
            if not draft.finished and part.name in _COMMENTARY_CAPS:
                whole_lines = text.rpartition("\n")[0] if part.kind == "list" else ""
                text = whole_lines or text.rstrip("\ufffd") + "…"
            elif not draft.finished:
                row.problem = _why_unfinished(draft, row.room)
            row.values[part.name] = list_items(text) if part.kind == "list" else text


class CausalAnswerer(Answerer):
    """Asks for each field in a turn of its own, and keeps what the model has read from one turn to the next."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__(network, tokenizer)
        # A batch's rows have masked gaps, which a sliding window or a recurrent state would count as text.
        plain = all(type(layer) is DynamicLayer for layer in DynamicCache(config=network.config).layers)
        if not plain or "position_ids" not in signature(network.forward).parameters:
            self._batch_rows = 1

    def _prepare(self, row: _Row, fields: Sequence[Field]) -> None:
        messages = with_question(row.request.messages, question(fields[0]))
        row.prompt = self._vocabulary.chat(messages)
        row.input_tokens = len(row.prompt) + sum(len(self._vocabulary.next_turn(question(part))) for part in fields[1:])
        self._check_fits(row.input_tokens + _LEAST_ROOM * len(fields))
        self._vocabulary.check_readable("".join(turn["content"] for turn in messages), row.prompt)
        row.room = (self._context - row.input_tokens) // len(fields) - _LEAST_ROOM // 2

    def _fill(self, rows: list[_Row], fields: Sequence[Field]) -> None:
        batch = CausalBatch(self._network, [row.prompt for row in rows])
        for row in rows[1:]:
            row.cached_tokens = batch.shared_tokens
        for part in fields:
            last = part is fields[-1]
            if part is not fields[0]:
                batch.feed([self._vocabulary.next_turn(question(part))] * len(rows))
            if part.kind != "choice":
                self._write(batch, rows, part, ["1." if part.kind == "list" else ""] * len(rows), last)
                continue
            said = [self._vocabulary.encode(word) for word in self._choose(batch, rows, part)]
            for step in range(0 if last else max(map(len, said))):
                batch.feed([tokens[step : step + 1] for tokens in said])


class Seq2SeqAnswerer(Answerer):
    """Asks each question afresh, because an encoder's reading of the text depends on the question.

    A `reason` just before a choice is written after it, from the same reading.
    """

    def _prepare(self, row: _Row, fields: Sequence[Field]) -> None:
        text = self._text(row, _asked(fields)[0][0])
        row.prompt = self._vocabulary.encode(text, whole=True)
        self._check_fits(len(row.prompt))
        self._vocabulary.check_readable(text, row.prompt)
        row.room = self._context - _LEAST_ROOM

    def _fill(self, rows: list[_Row], fields: Sequence[Field]) -> None:
        earlier: list[Field] = []
        for number, (part, reason) in enumerate(_asked(fields)):
            for row in rows:
                if number:
                    row.prompt = self._vocabulary.encode(self._text(row, part, earlier), whole=True)
                row.input_tokens += len(row.prompt)
                if len(row.prompt) > self._context:
                    row.problem = _OUTGROWN
                    row.prompt = row.prompt[-1:]  # it keeps its place in the batch, at no cost
            batch = Seq2SeqBatch(self._network, [row.prompt for row in rows])
            if part.kind != "choice":
                self._write(batch, rows, part, [""] * len(rows), last=True)
                earlier.append(part)
                continue
            said = self._choose(batch, rows, part)
            if reason is not None:
                self._write(batch, rows, reason, [f"{word[:1].upper()}{word[1:]}, because" for word in said], last=True)

    def _text(self, row: _Row, part: Field, earlier: Sequence[Field] = ()) -> str:
        answers = [row.values[done.name] for done in earlier]
        history = [
            f"{done.ask} {answer if isinstance(answer, str) else ' '.join(answer)}"
            for done, answer in zip(earlier, answers, strict=True)
        ]
        messages = with_question(row.request.messages, "\n".join([*history, question(part)]))
        return "\n".join(turn["content"] for turn in messages)


def _why_unfinished(draft: Draft, room: int) -> _Problem:
    if draft.is_stuck:
        return {"problem": "The model got stuck repeating itself.", "final": not draft.sampler.temperature}
    if draft.cap < room:
        return {"problem": f"The reply was cut off at {draft.cap:,} tokens.", "cut_off": True}
    return _OUTGROWN


def _asked(fields: Sequence[Field]) -> list[tuple[Field, Field | None]]:
    """The fields that need a reading of their own, each with its reason if it has one."""
    asked: list[tuple[Field, Field | None]] = []
    for part in fields:
        explained = part.kind == "choice" and asked and asked[-1][0].kind == "text" and asked[-1][0].name == "reason"
        asked.append((part, asked.pop()[0] if explained else None))
    return asked
