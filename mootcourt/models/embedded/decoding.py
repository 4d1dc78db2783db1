"""The two things an embedded model is asked to do: weigh a few choices, and write."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from random import Random

import torch

from mootcourt.errors import CallFailed
from mootcourt.models.embedded.batch import Batch, Tokens

_LONGEST_HONEST_REPEAT = 64  # tokens


def weigh(batch: Batch, spellings: Sequence[Collection[Tokens]]) -> list[list[float]]:
    """Each row's probability of each choice, summed over the choice's spellings and normalised.

    A spelling is followed only until it parts from the other choices, which is usually at its first token.
    """

    @cache
    def next_token(path: Tokens) -> torch.Tensor:
        return batch.logits_after(path).cpu().double().softmax(-1)

    def mass(path: Tokens, rivals: list[Tokens]) -> torch.Tensor:
        steps = [next_token(path[:depth])[:, token] for depth, token in enumerate(path)]
        # "1" must not be credited with "10".
        if onward := list({rival[len(path)] for rival in rivals if rival[: len(path)] == path != rival}):
            steps.append(1 - next_token(path)[:, onward].sum(1))
        return torch.stack(steps).prod(0).clamp(min=0)

    columns = []
    for position, own in enumerate(spellings):
        rivals = [spelling for other, theirs in enumerate(spellings) if other != position for spelling in theirs]
        paths = sorted({_until_distinct(spelling, rivals) for spelling in own})
        columns.append(torch.stack([mass(path, rivals) for path in paths]).sum(0))
    masses = torch.stack(columns, 1)
    return (masses / masses.sum(1, keepdim=True)).tolist()


def _until_distinct(spelling: Tokens, rivals: list[Tokens]) -> Tokens:
    for length in range(1, len(spelling)):
        if all(rival[:length] != spelling[:length] for rival in rivals):
            return spelling[:length]
    return spelling


@dataclass(frozen=True, slots=True)
class Sampler:
    """A request's own source of chance, so that its reply does not depend on its neighbours in the batch."""

    temperature: float
    chance: Random

    def pick(self, logits: torch.Tensor) -> int:
        highest, likeliest = logits.max(0)
        if not highest.isfinite():
            raise CallFailed("The model's scores are not numbers. Its weights may be damaged.")
        if not self.temperature:
            return int(likeliest)
        cumulative = (logits.cpu().double() / self.temperature).softmax(-1).cumsum(-1)
        return int(torch.searchsorted(cumulative, self.chance.random() * cumulative[-1], right=True))


@dataclass(slots=True)
class Draft:
    """One row's text as it is written. The model goes on from `opening`, for at most `cap` tokens."""

    sampler: Sampler
    cap: int
    opening: Tokens = ()
    tokens: list[int] = field(default_factory=list)
    finished: bool = False  # it ended before the cap

    @property
    def is_stuck(self) -> bool:
        """It has written the same stretch four times running, and at length. A small model does not recover."""
        tokens = self.tokens
        for period in range(1, len(tokens) // 4 + 1):
            if tokens[-1] == tokens[-1 - period]:
                repeated = max(3 * period, _LONGEST_HONEST_REPEAT)
                if tokens[-repeated:] == tokens[-repeated - period : -period]:
                    return True
        return False


def write(
    batch: Batch, drafts: Sequence[Draft], ends: list[int], is_enough: Callable[[list[int]], bool], last: bool
) -> None:
    """Fill in each row's draft. If this is the batch's `last` use, rows leave it as they finish."""
    rows, writing, step = list(drafts), [True] * len(drafts), 0
    while True:
        fed: list[Tokens] = [()] * len(rows)
        for row, draft in enumerate(rows):
            if not writing[row]:
                continue
            if step < len(draft.opening):
                fed[row] = (draft.opening[step],)
                continue
            logits = batch.logits[row]
            if not draft.tokens:  # an empty answer is of no use
                logits = logits.index_fill(0, torch.tensor(ends, device=logits.device), -torch.inf)
            token = draft.sampler.pick(logits)
            if token not in ends:
                draft.tokens.append(token)
                fed[row] = (token,)
            draft.finished = token in ends or is_enough(draft.tokens)
            writing[row] = not draft.finished and len(draft.tokens) < draft.cap and not draft.is_stuck
        # Leaving copies the cache, so rows leave in groups.
        if last and 0 < sum(writing) <= 0.75 * len(rows):
            staying = [row for row, still in enumerate(writing) if still]
            batch.keep(staying)
            rows, fed, writing = [rows[row] for row in staying], [fed[row] for row in staying], [True] * len(staying)
        if any(writing) or (any(fed) and not last):
            batch.feed(fed)
        if not any(writing):
            return
        step += 1
