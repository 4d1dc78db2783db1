"""Answering requests field by field: choices are scored and texts are generated, so no reply is malformed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from inspect import signature
from random import Random
from typing import TypedDict

import orjson
import torch
from transformers import DynamicCache, DynamicLayer, PreTrainedModel, PreTrainedTokenizerBase

from mootcourt.errors import CallFailed
from mootcourt.models.embedded.batch import Batch, CausalBatch, Seq2SeqBatch, Tokens
from mootcourt.models.embedded.decoding import Draft, Sampler, weigh, write
from mootcourt.models.embedded.steps import Place, Step, assembled, is_kept, steps_for, whole_number
from mootcourt.models.embedded.wording import (
    FREE_TEXT,
    SENTENCE_END,
    Vocabulary,
    list_items,
    question,
    with_question,
)
from mootcourt.prompts.templates import blanked
from mootcourt.records import Field, FieldValue, Message, Reply, Request

_BATCH_ROWS = 32
_BATCH_TOKENS = 12_000
_LAPTOP_BATCH_TOKENS = 4_000  # the default model keeps a quarter of a megabyte for each token
_DEFAULT_CAP = 512
_NUMBER_CAP = 8
_LEAST_ROOM = 16  # tokens of context that each field needs for its answer
_UNSTATED_CONTEXT = 2048  # T5's relative positions have no hard limit, but it was tuned on no more than this
_TINY_PARAMETERS = 500_000_000
_SMALL_PARAMETERS = 3_000_000_000  # below this, a model decides before it explains, and its lean to yes is corrected
_MOST_LEAN = 10.0  # odds: a model that is surer than this about a blank case may be right, as in "Is it harmless?"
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
    values: dict[Place, FieldValue] = field(default_factory=dict)
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    problem: _Problem | None = None

    def reply(self) -> Reply:
        if self.request.shape is None:
            text = str(self.values[FREE_TEXT.name,])
        else:
            text = orjson.dumps(assembled(self.request.shape.fields, self.values)).decode()
        usage = (self.input_tokens, self.output_tokens, self.cached_tokens)
        return Reply(text, self.probabilities, *usage, **(self.problem or {}))


class Answerer(ABC):
    def __init__(self, network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self._network = network
        self._vocabulary = Vocabulary(tokenizer)
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", _UNSTATED_CONTEXT)
        self._tiny = network.num_parameters() < _TINY_PARAMETERS
        self._small = network.num_parameters() < _SMALL_PARAMETERS
        # An encoder would have to read the text twice to decide after it has explained.
        self._deciding_first = self._small or network.config.is_encoder_decoder
        self._lean = lru_cache(256)(self._measure_lean)
        self._batch_rows = _BATCH_ROWS
        self._batch_tokens = _BATCH_TOKENS if self._tiny or network.device.type == "cuda" else _LAPTOP_BATCH_TOKENS
        stated = network.generation_config.eos_token_id
        self._ends = list({*(stated if isinstance(stated, list) else [stated]), tokenizer.eos_token_id} - {None})

    @abstractmethod
    def _encode(self, messages: Sequence[Message]) -> Tokens:
        """A conversation, as the network takes it."""

    @abstractmethod
    def _read(self, prompts: Sequence[Tokens]) -> Batch: ...

    @abstractmethod
    def _make_room(self, row: _Row, steps: Sequence[Step]) -> None:
        """Set the row's room, or raise CallFailed."""

    @abstractmethod
    def _fill(self, rows: list[_Row], steps: Sequence[Step]) -> None:
        """Take every step in every row."""

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply | CallFailed]]:
        """Outcomes by position, a batch at a time. The requests have one shape."""
        fields = requests[0].shape.fields if requests[0].shape else (FREE_TEXT,)
        steps, rows = steps_for(fields, deciding_first=self._deciding_first), []
        for position, request in enumerate(requests):
            row = _Row(position, request, Sampler(request.temperature, Random(request.key(""))))
            try:
                self._prepare(row, steps)
                rows.append(row)
            except CallFailed as failure:
                yield {position: failure}
        batch: list[_Row] = []
        for row in sorted(rows, key=lambda row: (len(row.prompt), row.prompt)):
            longest = len(row.prompt) + sum(self._cap(row, step) for step in steps)
            if batch and (len(batch) == self._batch_rows or (len(batch) + 1) * longest > self._batch_tokens):
                yield self._answer_batch(batch, steps)
                batch = []
            batch.append(row)
        if batch:
            yield self._answer_batch(batch, steps)

    def _prepare(self, row: _Row, steps: Sequence[Step]) -> None:
        messages = with_question(row.request.messages, question(steps[0].field))
        row.prompt = self._encode(messages)
        self._make_room(row, steps)
        self._vocabulary.check_readable("".join(turn["content"] for turn in messages), row.prompt)

    def _answer_batch(self, rows: list[_Row], steps: Sequence[Step]) -> dict[int, Reply | CallFailed]:
        try:
            with torch.inference_mode():
                self._fill(rows, steps)
            return {row.position: row.reply() for row in rows}
        except torch.OutOfMemoryError:
            cause = "The device ran out of memory. Lower --concurrency, or use a smaller model."
        except CallFailed as failure:
            cause = str(failure)
        return {row.position: CallFailed(cause) for row in rows}

    def _cap(self, row: _Row, step: Step) -> int:
        """The most tokens that the model may write at this step."""
        if step.field.kind == "choice":
            return min(_COMMENTARY_CAPS["reason"][0], row.room) if step.reason else 0
        if step.field.kind == "number":
            return _NUMBER_CAP
        if caps := _COMMENTARY_CAPS.get(step.field.name):
            return min(caps[0 if self._tiny else 1], row.room)
        return min(row.request.max_tokens or _DEFAULT_CAP, row.room)

    def _check_fits(self, needed: int) -> None:
        if needed > self._context:
            raise CallFailed(f"This row needs {needed:,} tokens, and the model's context holds {self._context:,}.")

    def _choose(self, batch: Batch, rows: list[_Row], step: Step) -> list[str]:
        """Returns each row's choice as the model says it."""
        part, said = step.field, []
        words, whole_reply = part.spoken or part.choices, len(step.place) == 1
        for row, weights in zip(rows, weigh(batch, self._vocabulary.spellings(part)), strict=True):
            if self._small and whole_reply and words == ("yes", "no"):
                told = "\n".join(turn["content"] for turn in row.request.messages if turn["role"] == "system")
                blank = blanked(row.request.messages[-1]["content"])
                yes, no = weights[0] / self._lean(told, blank, part), weights[1]
                weights = [yes / (yes + no), no / (yes + no)]
            picked = row.sampler.pick(torch.tensor(weights).log())
            row.values[step.place] = part.choices[picked]
            if whole_reply:
                row.probabilities[part.name] = dict(zip(part.choices, weights, strict=True))
            row.output_tokens += 1
            said.append(words[picked])
        return said

    def _measure_lean(self, instructions: str, blank: str, part: Field) -> float:
        """The odds on yes for a blank case (Zhao et al., arXiv:2102.09690), or 1 if the model says no.

        The blank keeps the case's headings, because much of the lean comes from them.
        """
        turns: list[Message] = [{"role": "system", "content": instructions}, {"role": "user", "content": blank}]
        batch = self._read([self._encode(with_question(turns if instructions else turns[1:], question(part)))])
        [[yes, no]] = weigh(batch, self._vocabulary.spellings(part))
        return max(1.0, yes / max(no, yes / _MOST_LEAN))

    def _explain(self, batch: Batch, rows: list[_Row], step: Step, said: list[str], last: bool) -> None:
        self._write(batch, rows, step, [f"{word[:1].upper()}{word[1:]}, because" for word in said], last)

    def _write(self, batch: Batch, rows: list[_Row], step: Step, openings: list[str], last: bool) -> None:
        """Write a text, a list, a number or a choice's reason. Each row's text goes on from its opening words."""
        place, part = (step.reason or step).place, (step.reason or step).field
        one_sentence = step.reason is not None or (self._tiny and part.name in _ONE_SENTENCE)
        drafts = [
            Draft(row.sampler, self._cap(row, step), self._vocabulary.encode(opening))
            for row, opening in zip(rows, openings, strict=True)
        ]

        def is_enough(tokens: list[int]) -> bool:
            return one_sentence and bool(SENTENCE_END.search(self._vocabulary.decode(tokens)))

        write(batch, drafts, self._ends, is_enough, last)
        for row, draft in zip(rows, drafts, strict=True):
            text = self._vocabulary.decode([*draft.opening, *draft.tokens]).strip()
            row.output_tokens += len(draft.tokens)
            if part.kind == "number":
                row.values[place] = whole_number(text)
                continue
            if not draft.finished and part.name in _COMMENTARY_CAPS:
                whole_lines = text.rpartition("\n")[0] if part.kind == "list" else ""
                text = whole_lines or text.rstrip("\ufffd") + "…"
            elif not draft.finished and is_kept(place, row.values):
                row.problem = _why_unfinished(draft, row.room)
            row.values[place] = list_items(text)[: part.most] if part.kind == "list" else text


class CausalAnswerer(Answerer):
    """Asks for each field in a turn of its own, and keeps what the model has read from one turn to the next."""

    def __init__(self, network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(network, tokenizer)
        # A batch's rows have masked gaps, which a sliding window or a recurrent state would count as text.
        plain = all(type(layer) is DynamicLayer for layer in DynamicCache(config=network.config).layers)
        if not plain or "position_ids" not in signature(network.forward).parameters:
            self._batch_rows = 1

    def _encode(self, messages: Sequence[Message]) -> Tokens:
        return self._vocabulary.chat(messages)

    def _read(self, prompts: Sequence[Tokens]) -> CausalBatch:
        return CausalBatch(self._network, prompts)

    def _make_room(self, row: _Row, steps: Sequence[Step]) -> None:
        later_turns = (self._vocabulary.next_turn(question(step.field)) for step in steps[1:])
        row.input_tokens = len(row.prompt) + sum(map(len, later_turns))
        self._check_fits(row.input_tokens + _LEAST_ROOM * len(steps))
        row.room = (self._context - row.input_tokens) // len(steps) - _LEAST_ROOM // 2

    def _fill(self, rows: list[_Row], steps: Sequence[Step]) -> None:
        batch = self._read([row.prompt for row in rows])
        for row in rows[1:]:
            row.cached_tokens = batch.shared_tokens
        for step in steps:
            last = step is steps[-1]
            if step is not steps[0]:
                batch.feed([self._vocabulary.next_turn(question(step.field))] * len(rows))
            if step.field.kind != "choice":
                self._write(batch, rows, step, ["1." if step.field.kind == "list" else ""] * len(rows), last)
                continue
            said = self._choose(batch, rows, step)
            if step.reason:
                self._explain(batch, rows, step, said, last)
            elif not last:
                spelt = [self._vocabulary.encode(word) for word in said]
                for at in range(max(map(len, spelt))):
                    batch.feed([tokens[at : at + 1] for tokens in spelt])


class Seq2SeqAnswerer(Answerer):
    """Asks each question afresh, because an encoder's reading of the text depends on the question."""

    def _encode(self, messages: Sequence[Message]) -> Tokens:
        return self._vocabulary.encode("\n".join(turn["content"] for turn in messages), whole=True)

    def _read(self, prompts: Sequence[Tokens]) -> Seq2SeqBatch:
        return Seq2SeqBatch(self._network, prompts)

    def _make_room(self, row: _Row, steps: Sequence[Step]) -> None:
        self._check_fits(len(row.prompt))
        row.room = self._context - _LEAST_ROOM

    def _fill(self, rows: list[_Row], steps: Sequence[Step]) -> None:
        written: list[Step] = []
        for step in steps:
            for row in rows:
                if step is not steps[0]:
                    asked = [*(_as_history(done, row.values[done.place]) for done in written), question(step.field)]
                    row.prompt = self._encode(with_question(row.request.messages, "\n".join(asked)))
                row.input_tokens += len(row.prompt)
                if len(row.prompt) > self._context:
                    row.problem = _OUTGROWN
                    row.prompt = row.prompt[-1:]  # it keeps its place in the batch, at no cost
            batch = self._read([row.prompt for row in rows])
            if step.field.kind != "choice":
                self._write(batch, rows, step, [""] * len(rows), last=True)
                written.append(step)
                continue
            said = self._choose(batch, rows, step)
            if step.reason:
                self._explain(batch, rows, step, said, last=True)


def _as_history(step: Step, value: FieldValue) -> str:
    return f"{step.field.ask} {' '.join(map(str, value)) if isinstance(value, list) else value or ''}"


def _why_unfinished(draft: Draft, room: int) -> _Problem:
    if draft.is_stuck:
        return {"problem": "The model got stuck repeating itself.", "final": not draft.sampler.temperature}
    if draft.cap < room:
        return {"problem": f"The reply was cut off at {draft.cap:,} tokens.", "cut_off": True}
    return _OUTGROWN
