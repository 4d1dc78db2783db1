"""Answering with an entailment classifier: a response is as well supported as its least supported sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import isfinite

import orjson
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from mootcourt.errors import CallFailed
from mootcourt.models.embedded.sentences import Passages, claims
from mootcourt.models.embedded.specifics import Specifics
from mootcourt.models.embedded.wording import Vocabulary
from mootcourt.models.entailment import entailment_label
from mootcourt.records import Reply, Request
from mootcourt.scales.binary import BAD, BINARY, GOOD

_SUPPORTED = 0.5  # the least chance of entailment
_DOUBT = 10  # each name or number that the context lacks divides the odds of entailment by this
_MOST_PREMISES = 3  # for each sentence, so that the time does not grow with the context's length times the response's
_WINDOW = 512  # tokens: entailment models are trained on no more, whatever they can hold
_MARKS = 8  # tokens that go around a premise and its claim
_BATCH_TOKENS = 600  # more would only add padding


@dataclass(slots=True)
class _Check:
    """One sentence of a response."""

    claim: str
    premises: list[str]  # from the context, the likeliest first
    lacking: list[str]  # its names and numbers that are nowhere in the context
    entailed: float = 0.0  # the chance, from the best premise tried
    tokens: int = 0

    @property
    def support(self) -> float:
        return self.entailed / (self.entailed + (1 - self.entailed) * _DOUBT ** len(self.lacking))


class Entailer:
    def __init__(self, network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self._network, self._tokenizer, self._vocabulary = network, tokenizer, Vocabulary(tokenizer)
        self._entailed = entailment_label(network.config.id2label)
        window = min(_WINDOW, tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", _WINDOW))
        self._claim_tokens = window // 4
        self._premise_tokens = window - self._claim_tokens - _MARKS

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply | CallFailed]]:
        checks: dict[int, list[_Check]] = {}
        for position, request in enumerate(requests):
            try:
                checks[position] = self._checks(*(turn["content"] for turn in request.messages))
            except CallFailed as failure:
                yield {position: failure}
        for attempt in range(_MOST_PREMISES):
            every = (check for own in checks.values() for check in own)
            self._try(
                [check for check in every if check.support < _SUPPORTED and attempt < len(check.premises)], attempt
            )
        if checks:
            yield {position: _outcome(own) for position, own in checks.items()}

    def _checks(self, context: str, response: str) -> list[_Check]:
        sentences = dict.fromkeys(claims(response, self._size, self._claim_tokens))
        if [sentence.casefold().strip(".! ") for sentence in sentences] in (["yes"], ["no"]):
            raise CallFailed("A bare yes or no means nothing without its question, so it needs a chat model.")
        for text in (response, context[: 10 * _WINDOW]):
            self._vocabulary.check_readable(text, self._vocabulary.encode(text))
        passages, specifics = Passages(context, self._size, self._premise_tokens), Specifics(context)
        return [
            _Check(claim, list(islice(passages.premises(claim), _MOST_PREMISES)), specifics.lacking(claim))
            for claim in sentences
        ]

    def _try(self, checks: list[_Check], attempt: int) -> None:
        """Weigh each check's next premise, in batches of about equal length."""
        sized = sorted(
            ((self._size(check.premises[attempt]) + self._size(check.claim), check) for check in checks),
            key=lambda each: each[0],
        )
        while sized:
            batch = [sized.pop() for _ in range(min(len(sized), max(1, _BATCH_TOKENS // (sized[-1][0] + _MARKS))))]
            chances = self._entailed_by([(check.premises[attempt], check.claim) for _, check in batch])
            for (tokens, check), chance in zip(batch, chances, strict=True):
                check.entailed = max(check.entailed, chance) if isfinite(chance) else chance
                check.tokens += tokens

    def _entailed_by(self, pairs: list[tuple[str, str]]) -> list[float]:
        """The chance that each premise entails its claim."""
        inputs = self._tokenizer(pairs, padding=True, split_special_tokens=True, verbose=False, return_tensors="pt")
        with torch.inference_mode():
            logits = self._network(**inputs.to(self._network.device)).logits
        return logits.float().softmax(-1)[:, self._entailed].tolist()

    def _size(self, text: str) -> int:
        return len(self._vocabulary.encode(text))


def _outcome(checks: list[_Check]) -> Reply | CallFailed:
    if not all(isfinite(check.support) for check in checks):
        return CallFailed("The model's scores are not numbers. Its weights may be damaged.")
    support, reason = 0.0, "The response states nothing."
    if checks:
        weakest = min(checks, key=lambda check: check.support)
        support, reason = weakest.support, f"Least supported sentence ({weakest.support:.0%}): “{weakest.claim}”"
        if weakest.lacking:
            reason += f" Not in the context: {', '.join(weakest.lacking)}."
    text = orjson.dumps({"reason": reason, "verdict": BINARY.decision_at(support, _SUPPORTED)}).decode()
    return Reply(text, {"verdict": {GOOD: support, BAD: 1 - support}}, sum(check.tokens for check in checks))
