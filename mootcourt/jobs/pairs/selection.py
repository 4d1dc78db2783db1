"""From a prompt's judged candidates to the ones that become training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from mootcourt.records import content_hash
from mootcourt.specs.pairs import LENGTH_TOLERANCE, PairsSpec

NO_CONTRAST, FILTERED, NONE_GOOD, UNJUDGED = "no_contrast", "filtered", "none_good", "unjudged"


@dataclass(frozen=True, slots=True)
class Candidate:
    """It has a `score`, or else an `error`. When ranked, `good` is whether it is above its group's mean."""

    source: str  # such as "given 2" or "sample 1 from MODEL"
    response: str | None  # None where it could not be sampled
    score: float | None = None
    good: bool | None = None
    reason: str | None = None
    error: str | None = None


def select(candidates: Sequence[Candidate], spec: PairsSpec) -> tuple[list[tuple[Candidate, ...]], str | None]:
    """(chosen, rejected) or (completion,) for each row; and if there is none, the cause."""
    judged = [candidate for candidate in candidates if candidate.score is not None]
    judged.sort(key=lambda candidate: content_hash(candidate.response))  # so that a file's order breaks no tie
    if not judged:
        return [], UNJUDGED
    if spec.kind == "preference":
        return _pairs(judged, spec)
    if spec.kind == "kto":
        rows: list[tuple[Candidate, ...]] = [(candidate,) for candidate in judged if candidate.good is not None]
        return rows, None if rows else NO_CONTRAST
    good = [candidate for candidate in judged if candidate.good]
    return ([(max(good, key=lambda candidate: candidate.score or 0),)], None) if good else ([], NONE_GOOD)


def margin(chosen: Candidate, rejected: Candidate) -> float:
    return (chosen.score or 0) - (rejected.score or 0)


def _pairs(judged: list[Candidate], spec: PairsSpec) -> tuple[list[tuple[Candidate, ...]], str | None]:
    """The widest margins first."""
    if spec.reward == "binary":
        contrasts = [(one, other) for one in judged if one.good for other in judged if not other.good]
    else:
        contrasts = [(one, other) for one in judged for other in judged if margin(one, other) > 0]
    pairs: list[tuple[Candidate, ...]] = []
    used: set[Candidate] = set()
    for pair in sorted(contrasts, key=lambda pair: -margin(*pair)):
        if used.isdisjoint(pair) and margin(*pair) >= spec.min_margin and (not spec.match_lengths or _alike(*pair)):
            pairs.append(pair)
            used.update(pair)
    return pairs[: spec.per_prompt], None if pairs else FILTERED if contrasts else NO_CONTRAST


def _alike(*pair: Candidate) -> bool:
    shorter, longer = sorted(len(candidate.response or "") for candidate in pair)
    return longer - shorter <= LENGTH_TOLERANCE * longer
