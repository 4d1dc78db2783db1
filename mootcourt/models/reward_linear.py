"""A reward that is linear in a response's character n-grams, so it reads any language and needs only NumPy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar
from unicodedata import normalize

import numpy as np

from mootcourt.data.training_rows import policy_turns
from mootcourt.records import Case, prompt_text

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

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

    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights}


def features(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Columns and values: the response's n-grams, how much of it repeats the prompt and the reference, and a 1."""
    said = ngrams(case.response)
    columns, values = counted(said)
    others = [*overlap(said, prompt_text(policy_turns(case))), *overlap(said, case.reference or ""), 1.0]
    return np.concatenate([columns, _LAST_COLUMNS]), np.concatenate([values, others])


def counted(pieces: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The columns of a text's shorter n-grams, in order, and their damped counts as a vector of length 1."""
    hashed = np.concatenate(pieces[:_COUNTED_UP_TO]) >> (64 - _BITS)
    columns, counts = np.unique(hashed.astype(np.int32), return_counts=True)
    damped = np.log1p(counts)
    return columns, damped / np.linalg.norm(damped)


def feature_matrix(rows: Iterable[tuple[np.ndarray, np.ndarray]], width: int) -> "csr_matrix":
    """From each row's columns and values."""
    from scipy.sparse import csr_matrix

    columns, values = zip(*((at, value.astype(np.float32)) for at, value in rows), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    return csr_matrix((np.concatenate(values), np.concatenate(columns), starts), (len(columns), width))


def ngrams(text: str) -> list[np.ndarray]:
    """A hash of every piece of one character, of two, and so on. scikit-learn's takes ten times as long."""
    plain = " ".join(normalize("NFC", text).casefold().split())
    characters = np.frombuffer(plain.encode("utf-32-le"), "<u4").astype(np.uint64)
    hashes = [characters * _MIXER]
    for before in range(1, _OVERLAP_SIZES[-1]):
        hashes.append((hashes[-1][:-1] ^ characters[before:]) * _MIXER)
    return hashes


def overlap(said: list[np.ndarray], source: str) -> list[float]:
    """The share of a text's short, middling and long pieces that are also in `source`."""
    if not source:
        return [0.0] * len(_OVERLAP_SIZES)
    given, shares = ngrams(source), []
    for size in _OVERLAP_SIZES:
        pieces, known = said[size - 1], np.sort(given[size - 1])
        found = known.searchsorted(pieces, "right") > known.searchsorted(pieces)
        shares.append(int(np.count_nonzero(found)) / max(len(pieces), 1))
    return shares
