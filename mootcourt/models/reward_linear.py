"""A reward that is linear in a response's character n-grams, so it reads any language and needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from mootcourt.data.training_rows import policy_turns
from mootcourt.records import Case, prompt_text

# Stored weights are laid out by these, so a change here breaks every stored model.
_NGRAMS = HashingVectorizer(analyzer="char", ngram_range=(1, 4), n_features=2**18, alternate_sign=False, norm=None)
_OVERLAP_SIZES = (2, 4, 8)


@dataclass(frozen=True)
class LinearReward:
    weights: np.ndarray
    exact: ClassVar[bool] = True

    def rewards(self, cases: Sequence[Case]) -> list[float]:
        return (features(cases) @ self.weights).tolist()

    def arrays(self) -> dict[str, Any]:
        return {"weights": self.weights}


def features(cases: Sequence[Case]) -> sparse.csr_matrix:
    """The response's n-grams, how much of it repeats the prompt and the reference, and a constant."""
    counts = _NGRAMS.transform(case.response for case in cases)
    np.log1p(counts.data, out=counts.data)
    others = [
        [*_overlap(case.response, prompt_text(policy_turns(case))), *_overlap(case.response, case.reference or ""), 1]
        for case in cases
    ]
    return sparse.hstack([normalize(counts, copy=False), sparse.csr_matrix(others, dtype=float)], format="csr")


def _overlap(response: str, source: str) -> list[float]:
    if not source:
        return [0.0] * len(_OVERLAP_SIZES)
    shares = []
    for size in _OVERLAP_SIZES:
        said = _pieces(response.casefold(), size)
        shares.append(len(said & _pieces(source.casefold(), size)) / max(len(said), 1))
    return shares


def _pieces(text: str, size: int) -> set[str]:
    return {text[start : start + size] for start in range(len(text) - size + 1)}
