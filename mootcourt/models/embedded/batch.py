"""Rows of tokens that advance together through a network, each token computed once."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import torch
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, DynamicLayer, PreTrainedModel
from transformers.utils import ModelOutput

Tokens = tuple[int, ...]


class Batch(ABC):
    logits: torch.Tensor  # of each row's next token
    cache: Cache

    @abstractmethod
    def feed(self, tokens: Sequence[Tokens]) -> None:
        """Add tokens to each row. Rows get equally many, except that a causal row may get none and wait."""

    @abstractmethod
    def keep(self, rows: list[int]) -> None:
        """Go on with these rows only, in this order. A row may be named twice."""

    def logits_after(self, tokens: Tokens) -> torch.Tensor:
        """Look ahead, leaving this batch where it is."""
        if not tokens:
            return self.logits
        branch = self._branch()
        branch.feed([tokens] * len(self.logits))
        return branch.logits

    def _branch(self) -> Self:
        branch = copy.copy(self)
        branch.cache = copy.deepcopy(self.cache)
        return branch


class CausalBatch(Batch):
    """The prompts' shared start is read once, and each remainder by itself, so no work goes on padding."""

    def __init__(self, network: PreTrainedModel, prompts: Sequence[Tokens]) -> None:
        self._network = network
        distinct = list(dict.fromkeys(prompts))
        shared = _shared_start(distinct) if len(distinct) > 1 else ()
        start = self._read(shared, None).cache if shared else None
        outputs = [self._read(prompt[len(shared) :], copy.deepcopy(start)) for prompt in distinct]
        self.logits = torch.cat([output.logits[:, -1] for output in outputs])
        self.cache = _stack([output.cache for output in outputs])
        self._mask = pad_sequence(
            [torch.ones(len(prompt), dtype=torch.long, device=network.device) for prompt in distinct], batch_first=True
        )
        self.shared_tokens = len(shared)
        if len(distinct) < len(prompts):
            self.keep([distinct.index(prompt) for prompt in prompts])

    def _read(self, tokens: Sequence[int], cache: Cache | None) -> ModelOutput:
        ids = torch.tensor([tokens], device=self._network.device)
        return self._network(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1)

    def feed(self, tokens: Sequence[Tokens]) -> None:
        device, width = self._network.device, max(map(len, tokens))
        fed = torch.tensor([[bool(row)] for row in tokens], device=device)
        positions = fed * (self._mask.sum(1, keepdim=True) + torch.arange(width, device=device))
        self._mask = torch.cat([self._mask, fed.long().expand(-1, width)], 1)
        output = self._network(
            input_ids=torch.tensor([row or (0,) * width for row in tokens], device=device),
            attention_mask=self._mask,
            position_ids=positions,
            cache=self.cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self.logits = torch.where(fed, output.logits[:, -1], self.logits)

    def keep(self, rows: list[int]) -> None:
        index = torch.tensor(rows, device=self._network.device)
        self.cache.reorder_cache(index)
        self.logits, self._mask = self.logits[index], self._mask[index]


def _shared_start(prompts: Sequence[Tokens]) -> Tokens:
    """What all the prompts begin with, leaving each at least one token of its own."""
    first, last = min(prompts), max(prompts)
    most = min(map(len, prompts)) - 1
    return first[: next((at for at in range(most) if first[at] != last[at]), most)]


def _stack(caches: list[Cache]) -> Cache:
    if len(caches) == 1:
        return caches[0]
    return Cache(layers=[_StackedLayer(rows) for rows in zip(*(cache.layers for cache in caches), strict=True)])


class _StackedLayer(DynamicLayer):
    """One layer's keys and values for many rows, with room to grow. Copying them for each token costs 30% more."""

    _ROOM = 64

    def __init__(self, rows: Sequence[DynamicLayer]) -> None:
        super().__init__()
        self.lazy_initialization(rows[0].keys, rows[0].values)
        self._length = max(row.keys.shape[2] for row in rows)
        self._stores = [
            self._side_by_side([row.keys for row in rows]),
            self._side_by_side([row.values for row in rows]),
        ]
        self._expose()

    def _side_by_side(self, states: list[torch.Tensor]) -> torch.Tensor:
        _, heads, _, width = states[0].shape
        store = states[0].new_zeros(len(states), heads, self._length + self._ROOM, width)
        for row, state in enumerate(states):
            store[row, :, : state.shape[2]] = state[0]
        return store

    def _expose(self) -> None:
        self.keys, self.values = (store[:, :, : self._length] for store in self._stores)

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: object, **__: object
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start, self._length = self._length, self._length + keys.shape[2]
        if (lack := self._length - self._stores[0].shape[2]) > 0:
            self._stores = [pad(store, (0, 0, 0, lack + self._ROOM)) for store in self._stores]
        for store, state in zip(self._stores, (keys, values), strict=True):
            store[:, :, start : self._length] = state
        self._expose()
        return self.keys, self.values

    def reorder_cache(self, rows: torch.Tensor) -> None:
        self._stores = [store[rows] for store in self._stores]
        self._expose()


class Seq2SeqBatch(Batch):
    """Each distinct prompt is encoded once and by itself; only the decoder sees padding."""

    def __init__(self, network: PreTrainedModel, prompts: Sequence[Tokens]) -> None:
        self._network = network
        encoder, device = network.get_encoder(), network.device
        distinct = list(dict.fromkeys(prompts))
        encoded = [encoder(input_ids=torch.tensor([prompt], device=device))[0][0] for prompt in distinct]
        self._encoded = pad_sequence(encoded, batch_first=True)
        self._mask = pad_sequence([torch.ones(len(row), dtype=torch.long, device=device) for row in encoded], True)
        self.cache = None
        settings = network.generation_config
        start = (settings.decoder_start_token_id, settings.forced_bos_token_id)
        self.feed([tuple(token for token in start if token is not None)] * len(distinct))
        if len(distinct) < len(prompts):
            self.keep([distinct.index(prompt) for prompt in prompts])

    def feed(self, tokens: Sequence[Tokens]) -> None:
        output = self._network(
            encoder_outputs=(self._encoded,),
            attention_mask=self._mask,
            decoder_input_ids=torch.tensor([row or (0,) for row in tokens], device=self._network.device),
            cache=self.cache,
            use_cache=True,
        )
        self.logits, self.cache = output.logits[:, -1], output.cache

    def keep(self, rows: list[int]) -> None:
        index = torch.tensor(rows, device=self._network.device)
        self.cache.reorder_cache(index)
        self.logits, self._mask, self._encoded = self.logits[index], self._mask[index], self._encoded[index]
