"""Answering with an entailment classifier: a response is as well supported as its least supported sentence."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import isfinite

import orjson
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from mootcourt.errors import CallFailed
from mootcourt.models.embedded.sentences import Passages, claims
from mootcourt.models.embedded.wording import Vocabulary
from mootcourt.models.entailment import entailment_label
from mootcourt.records import BAD, GOOD, Reply, Request

SUPPORTED = 0.5  # the least chance of entailment
MOST_PREMISES = 3  # for each sentence, so that the time does not grow with the context's length times the response's
_WINDOW = 512  # tokens: entailment models are trained on no more, whatever they can hold
_MARKS = 8  # tokens that go around a premise and its claim
_QUOTED_CHARACTERS = 300


class Entailer:
    def __init__(self, network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self._network, self._tokenizer, self._vocabulary = network, tokenizer, Vocabulary(tokenizer)
        self._entailed = entailment_label(network.config.id2label)
        window = min(_WINDOW, tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", _WINDOW))
        self._claim_tokens = window // 4
        self._premise_tokens = window - self._claim_tokens - _MARKS

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply | CallFailed]]:
        """One at a time, so that no score depends on the rows beside it."""
        for position, request in enumerate(requests):
            try:
                yield {position: self._reply(*(turn["content"] for turn in request.messages))}
            except CallFailed as failure:
                yield {position: failure}

    def _reply(self, context: str, response: str) -> Reply:
        sentences = claims(response, self._size, self._claim_tokens)
        if not sentences:
            return _as_reply(0.0, "The response says nothing.", 0)
        if len(sentences) == 1 and sentences[0].casefold().strip(".! ") in ("yes", "no"):
            raise CallFailed("A bare yes or no means nothing without its question, so it needs a chat model.")
        if not context.strip():
            return _as_reply(0.0, "The context is empty, so it supports nothing.", 0)
        self._check_readable(response)
        self._check_readable(context[: 10 * _WINDOW])
        passages, tokens = Passages(context, self._size, self._premise_tokens), 0
        support = dict.fromkeys(sentences, 0.0)
        for sentence in support:
            for premise in islice(passages.premises(sentence), MOST_PREMISES):
                chance, read = self._entailment(premise, sentence)
                support[sentence], tokens = max(support[sentence], chance), tokens + read
                if chance >= SUPPORTED:
                    break
        weakest = min(support, key=support.__getitem__)
        quoted = weakest if len(weakest) <= _QUOTED_CHARACTERS else f"{weakest[:_QUOTED_CHARACTERS]}…"
        return _as_reply(support[weakest], f"Least supported sentence ({support[weakest]:.0%}): “{quoted}”", tokens)

    def _entailment(self, premise: str, claim: str) -> tuple[float, int]:
        """Its chance, and the tokens read."""
        inputs = self._tokenizer(premise, claim, split_special_tokens=True, verbose=False, return_tensors="pt")
        with torch.inference_mode():
            chance = float(
                self._network(**inputs.to(self._network.device)).logits[0].float().softmax(-1)[self._entailed]
            )
        if not isfinite(chance):
            raise CallFailed("The model's scores are not numbers. Its weights may be damaged.")
        return chance, inputs["input_ids"].shape[1]

    def _size(self, text: str) -> int:
        return len(self._vocabulary.encode(text))

    def _check_readable(self, text: str) -> None:
        self._vocabulary.check_readable(text, self._vocabulary.encode(text))


def _as_reply(support: float, reason: str, tokens: int) -> Reply:
    text = orjson.dumps({"reason": reason, "verdict": GOOD if support >= SUPPORTED else BAD}).decode()
    return Reply(text, {"verdict": {GOOD: support, BAD: 1 - support}}, input_tokens=tokens)
