"""What the student sees of a row: the reward model's n-grams, and how the response compares with the other texts."""

import re
from collections.abc import Iterable
from itertools import pairwise
from math import log1p, sqrt
from zlib import crc32

import numpy as np
from scipy import sparse

from mootcourt.models.reward_linear import COLUMNS, counted, feature_matrix, ngrams, overlap
from mootcourt.records import Case, prompt_text

_MOST_COLUMNS = 600  # for one text, so that memory grows with the number of rows and not with their length
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese put no spaces between words
_STEM = 5  # letters: "shifted" and "shifts" count as one word
_NEW_WORD_WEIGHT = 0.4
_MEASURE_WEIGHT = 0.15  # of each standardised measure, beside n-grams that weigh 1 together

Vector = tuple[np.ndarray, np.ndarray]  # columns, and their values


def describe(cases: Iterable[Case]) -> sparse.csr_matrix:
    """A row of numbers for each case. For a pair, it is the first response's less the second's."""
    measures: list[np.ndarray] = []

    def read(case: Case) -> Vector:
        (columns, values), measured = _read(case, case.judged_text)
        if case.rival is not None:
            (rival_columns, rival_values), rival_measured = _read(case, case.rival)
            columns, values = np.concatenate([columns, rival_columns]), np.concatenate([values, -rival_values])
            measured -= rival_measured
        measures.append(measured)
        return columns, values

    texts = feature_matrix(map(read, cases), 2 * COLUMNS)
    texts.sum_duplicates()
    table = np.array(measures)
    varying = table[:, np.ptp(table, axis=0) > 0]
    standardised = (varying - varying.mean(0)) / varying.std(0)
    return sparse.hstack([texts, sparse.csr_matrix(_MEASURE_WEIGHT * standardised)], format="csr")


def _read(case: Case, response: str) -> tuple[Vector, np.ndarray]:
    """The response's n-grams and the words that it adds to its sources; and its length and overlap with each text."""
    prompt, said, words = "" if case.whole else prompt_text(case.prompt), ngrams(response), _stems(response)
    measures = [log1p(len(response)), sqrt(len(response)), log1p(len(words))]
    unsourced = set(words)
    context = "\n".join(filter(None, [case.context, *case.extra.values()]))
    for source, is_evidence in ((prompt, False), (context, True), (case.reference or "", True)):
        given = _stems(source)
        measures += [log1p(len(source)), *overlap(said, source), *_word_overlap(words, given)]
        if is_evidence:
            unsourced -= set(given)
    columns, values = _at_most(counted(said))
    if (context or case.reference) and unsourced:
        new = np.unique([crc32(word.encode()) % COLUMNS for word in unsourced])[:_MOST_COLUMNS].astype(np.int32)
        columns = np.concatenate([columns, COLUMNS + new])
        values = np.concatenate([values, np.full(len(new), _NEW_WORD_WEIGHT / sqrt(len(new)))])
    return (columns, values), np.array(measures, np.float32)


def _at_most(vector: Vector) -> Vector:
    """Columns are hashes, so the lowest are a random sample, and much the same sample in every row."""
    columns, values = (part[:_MOST_COLUMNS].copy() for part in vector)
    return columns, values / np.linalg.norm(values)


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(text.casefold())]


def _word_overlap(words: list[str], given: list[str]) -> list[float]:
    if not words or not given:
        return [0.0] * 7
    known, known_pairs = set(given), set(pairwise(given))
    new = [word not in known for word in words]
    new_lengths = [len(word) for word in set(words) - known]
    return [
        sum(new) / len(words),
        log1p(sum(new)),
        log1p(sum(new_lengths)),
        log1p(new_lengths.count(_STEM)),  # long words are seldom mere grammar
        log1p(sum(first and second for first, second in pairwise(new))),
        sum(pair in known_pairs for pair in pairwise(words)) / len(words),
        len(known.intersection(words)) / len(known),
    ]
