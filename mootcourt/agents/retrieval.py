"""Finding the exemplars whose prompts are most like a case's, without ever handing the case its own label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mootcourt.data.leaks import fingerprint
from mootcourt.records import Case, prompt_text

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, and Hangul joins endings to its words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+")  # \w leaves out accents and Indic vowels
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_CHARACTER_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_POSTINGS_READ = 20_000
_SHORTLIST = 200


def _terms(prompt: str) -> list[str]:
    text = unicodedata.normalize("NFKC", prompt).casefold()
    return _WORD.findall(text) + _CHARACTER.findall(text) + _CHARACTER_PAIR.findall(text)


def _responses(case: Case) -> set[bytes]:
    return {fingerprint(text) for text in (case.judged_text, case.rival) if text is not None}


def _best(scores: NDArray, k: int) -> NDArray:
    """The positions of the k highest scores, highest first. Ties go to the earlier."""
    if len(scores) > k:
        lowest_kept = -np.partition(-scores, k - 1)[k - 1]
        above = np.flatnonzero(scores > lowest_kept)
        kept = np.concatenate([above, np.flatnonzero(scores == lowest_kept)[: k - len(above)]])
    else:
        kept = np.arange(len(scores))
    return kept[np.argsort(-scores[kept], kind="stable")]


class _Index:
    def __init__(self, exemplars: Sequence[Case]) -> None:
        self._size = len(exemplars)
        self._by_response: dict[bytes, list[int]] = defaultdict(list)
        for position, exemplar in enumerate(exemplars):
            for response in _responses(exemplar):
                self._by_response[response].append(position)

    def _allowed(self, case: Case) -> NDArray[np.bool_]:
        """An exemplar that shares a response with the case would give its label away."""
        allowed = np.ones(self._size, dtype=bool)
        for response in _responses(case):
            allowed[self._by_response.get(response, [])] = False
        return allowed


class LexicalIndex(_Index):
    """Cosine similarity of TF-IDF vectors, over words and, for Chinese and the like, characters and their pairs."""

    def __init__(self, exemplars: Sequence[Case]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        super().__init__(exemplars)
        prompts = [prompt_text(exemplar.prompt) for exemplar in exemplars]
        self._columns: dict[str, int] = {}
        if any(map(_terms, prompts)):
            vectorizer = TfidfVectorizer(analyzer=_terms, binary=True, dtype=np.float32)
            self._by_exemplar = vectorizer.fit_transform(prompts)
            self._by_term = self._by_exemplar.tocsc()
            self._columns, self._rarity = vectorizer.vocabulary_, vectorizer.idf_

    def nearest(self, case: Case, k: int) -> list[int]:
        """Positions, most similar first. Exemplars with nothing in common fill any places left, in file order."""
        allowed = self._allowed(case)
        known = {self._columns[term] for term in _terms(prompt_text(case.prompt)) if term in self._columns}
        found = self._matches(np.array(sorted(known)), allowed, k).tolist() if known else []
        if len(found) < k:
            allowed[found] = False
            found += np.flatnonzero(allowed)[: k - len(found)].tolist()
        return found

    def _matches(self, terms: NDArray, allowed: NDArray[np.bool_], k: int) -> NDArray:
        shortlist = self._shortlist(terms, allowed, max(k, _SHORTLIST))
        rows = self._by_exemplar[shortlist]
        scores = np.add.reduceat(
            rows.data * self._rarity[rows.indices] * np.isin(rows.indices, terms), rows.indptr[:-1]
        )
        return shortlist[_best(scores, k)]

    def _shortlist(self, terms: NDArray, allowed: NDArray[np.bool_], size: int) -> NDArray:
        """The best matches by the rarest terms, in file order. Common terms would cost the most and tell the least."""
        index = self._by_term
        terms = terms[np.argsort(-self._rarity[terms], kind="stable")]
        spans, read = [], 0
        for term in terms:
            start, end = index.indptr[term], index.indptr[term + 1]
            if read >= size and read + end - start > _POSTINGS_READ:
                break
            spans.append((term, start, end))
            read += end - start
        positions = np.concatenate([index.indices[start:end] for _, start, end in spans])
        weights = np.concatenate([index.data[start:end] * self._rarity[term] for term, start, end in spans])
        scores = np.bincount(positions, weights, self._size)
        matched = np.flatnonzero((scores > 0) & allowed)
        return matched[np.sort(_best(scores[matched], size))]


class VectorIndex(_Index):
    """Cosine similarity of embeddings. `vectors` lines up with `exemplars`."""

    def __init__(self, exemplars: Sequence[Case], vectors: ArrayLike) -> None:
        super().__init__(exemplars)
        matrix = np.asarray(vectors, dtype=np.float32)
        lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
        self._directions = matrix / np.where(lengths > 0, lengths, 1)

    def nearest(self, case: Case, vector: ArrayLike, k: int) -> list[int]:
        """Positions, most similar first. `vector` is the embedding of the case's prompt."""
        allowed = np.flatnonzero(self._allowed(case))
        if not len(allowed):
            return []
        scores = self._directions @ np.asarray(vector, dtype=np.float32)
        return allowed[_best(scores[allowed], k)].tolist()
