"""From answers to a verdict, and from several verdicts to one. A failure stays a failure throughout."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from mootcourt.records import BAD, GOOD, LEAN, TIE, A, Answer, B, Verdict


def decision_of(answer: Answer) -> str:
    return answer.fields["winner" if "winner" in answer.fields else "verdict"]


def verdict_from(answers: Sequence[Answer], **details: object) -> Verdict:
    """The last answer decides, unless any of them failed."""
    for answer in answers:
        if answer.error:
            return Verdict(error=f"{answer.role}: {answer.error}", answers=tuple(answers), details=details)
    last = answers[-1]
    if pair := last.probabilities.get("winner"):
        score: float | None = pair.get(A, 0) + pair.get(TIE, 0) / 2
    else:
        score = last.probabilities["verdict"].get(GOOD, 0) if last.probabilities.get("verdict") else None
    return Verdict(decision_of(last), score, last.fields["reason"], None, tuple(answers), details)


def majority(votes: Sequence[Verdict], *, pair: bool) -> Verdict:
    """Good needs more than half. Failed votes are passed over only where they could not have changed the result."""
    cast = [vote for vote in votes if vote.decision]
    lean, missing = sum(LEAN[vote.decision or ""] for vote in cast), len(votes) - len(cast)
    answers = tuple(answer for vote in votes for answer in vote.answers)
    details = {**votes[0].details, "votes": dict(Counter(vote.decision or "failed" for vote in votes))}
    decision = _decide(lean, pair)
    if not cast or _decide(lean - missing, pair) != _decide(lean + missing, pair):
        return Verdict(error=next(vote.error for vote in votes if vote.error), answers=answers, details=details)
    reason = next((vote.reason for vote in cast if vote.decision == decision), "The votes are evenly split.")
    return Verdict(decision, _mean([vote.score for vote in cast]), reason, None, answers, details)


def across_orders(given: Verdict, swapped: Verdict) -> Verdict:
    """One verdict on a pair that was judged as given and with A and B exchanged. Opposite winners cancel."""
    answers = given.answers + swapped.answers
    details = {**given.details, "swapped_from": len(given.answers)}
    if given.decision is None or swapped.decision is None:
        return Verdict(error=given.error or swapped.error, answers=answers, details=details)
    orders = [given.decision, _decide(-LEAN[swapped.decision], pair=True)]
    decision = _decide(sum(LEAN[each] for each in orders), pair=True)
    if decision == given.decision:
        reason = given.reason
    elif decision == TIE:
        reason = "The winner changed when the two responses changed places."
    else:
        reason = f"(From the exchanged order, so its A is B here, and its B is A.) {swapped.reason}"
    score = _mean([given.score, None if swapped.score is None else 1 - swapped.score])
    details["orders"] = orders
    if swapped.details.get("overridden"):
        details["overridden"] = True
    return Verdict(decision, score, reason, None, answers, details)


def _decide(lean: int, pair: bool) -> str:
    if pair:
        return A if lean > 0 else B if lean < 0 else TIE
    return GOOD if lean > 0 else BAD


def _mean(scores: list[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return fmean(known) if len(known) == len(scores) else None
