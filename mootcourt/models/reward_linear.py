"""A reward that is linear in a response's character n-grams, so it reads any language and needs only NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from unicodedata import normalize

import numpy as np

from mootcourt.data.training_rows import policy_turns
from mootcourt.records import Case, prompt_text

# Stored weights are laid out by these, so a change here breaks every stored model.
_BITS = 18
_COUNTED_UP_TO = 4
_OVERLAP_SIZES = (2, 4, 8)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LAST_COLUMNS = np.arange(2 * len(_OVERLAP_SIZES) + 1, dtype=np.int32) + 2**_BITS
COLUMNS = int(_LAST_COLUMNS[-1]) + 1


@dataclass(frozen=True)
class LinearReward:
    weights: np.ndarray
    exact: ClassVar[bool] = True

    def rewards(self, cases: Sequence[Case]) -> list[float]:
        return [float(values @ self.weights[columns]) for columns, values in map(features, cases)]

    def arrays(self) -> dict[str, Any]:
        return {"weights": self.weights}


def features(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Columns and values: the response's n-grams, how much of it repeats the prompt and the reference, and a 1."""
    said = _ngrams(case.response)
    hashed = np.concatenate(said[:_COUNTED_UP_TO]) >> (64 - _BITS)
    columns, counts = np.unique(hashed.astype(np.int32), return_counts=True)
    damped = np.log1p(counts)
    others = [*_overlap(said, prompt_text(policy_turns(case))), *_overlap(said, case.reference or ""), 1.0]
    return np.concatenate([columns, _LAST_COLUMNS]), np.concatenate([damped / np.linalg.norm(damped), others])


def _ngrams(text: str) -> list[np.ndarray]:
    """A hash of every piece of one character, of two, and so on. scikit-learn's takes ten times as long."""
    plain = " ".join(normalize("NFC", text).casefold().split())
    characters = np.frombuffer(plain.encode("utf-32-le"), "<u4").astype(np.uint64)
    hashes = [characters * _MIXER]
    for before in range(1, _OVERLAP_SIZES[-1]):
        hashes.append((hashes[-1][:-1] ^ characters[before:]) * _MIXER)
    return hashes


def _overlap(said: list[np.ndarray], source: str) -> list[float]:
    if not source:
        return [0.0] * len(_OVERLAP_SIZES)
    given, shares = _ngrams(source), []
    for size in _OVERLAP_SIZES:
        pieces, known = said[size - 1], np.sort(given[size - 1])
        found = known.searchsorted(pieces, "right") > known.searchsorted(pieces)
        shares.append(int(np.count_nonzero(found)) / max(len(pieces), 1))
    return shares
