"""What every scale does: shape a reply, decode it, combine votes, and say how wrong a verdict is."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Literal

from mootcourt.records import Answer, Case, Details, Field, Shape, Verdict
from mootcourt.scales.question import Question

Side = Literal["positive", "negative"]

SURE = 0.7  # the least confidence that needs no debate; a strong model's errors gather below it
CONFIDENCE = Field(
    "confidence", "number", "The chance, in percent, that another careful judge would answer as you did.", most=100
)


class Scale(ABC):
    parts: tuple[Question, ...]  # what has gold and figures: the decision, or each criterion
    # The decision that a high score stands for, and the one that a low score does. None: nothing passes or wins.
    ends: tuple[str, str] | None
    gates = False  # its verdicts pass or fail
    template: str | None = None  # in place of the judge's and the reflect agent's own
    reason = Field("reason", "text", "Give the deciding reason in a sentence or two.")

    def shape(self, case: Case) -> Shape:
        """The reason comes first, so that a model thinks before it decides."""
        return self._shape

    @cached_property
    def _shape(self) -> Shape:
        stated = (CONFIDENCE,) if self._asks_confidence else ()
        return Shape("decision", (self.reason, *(part.field() for part in self.parts), *stated))

    @cached_property
    def _asks_confidence(self) -> bool:
        """A criterion of that name needs the reply's key for itself."""
        return all(part.name.casefold() != CONFIDENCE.name for part in self.parts)

    def decode(self, answer: Answer) -> Verdict:
        if answer.error:
            return Verdict(error=f"{answer.role}: {answer.error}", answers=(answer,))
        decision, details = self.decide({part.name: answer.text(part.name) for part in self.parts})
        score = None
        if all(answer.probabilities.get(part.name) for part in self.parts):
            score, details["score_from"] = self.score(answer), "probabilities"
        elif self._asks_confidence and (stated := answer.number(CONFIDENCE.name)) is not None:
            score, details["score_from"] = self.score_from_confidence(decision, stated / 100), "confidence"
        return Verdict(decision, score, answer.text("reason"), None, (answer,), details)

    @abstractmethod
    def decide(self, marks: Mapping[str, str]) -> tuple[str, Details]:
        """The decision that follows from a mark for each part."""

    @abstractmethod
    def score(self, answer: Answer) -> float:
        """From the model's odds on every part's choices."""

    @abstractmethod
    def brief(self, side: Side, after_ruling: bool) -> str:
        """What an advocate argues."""

    def views(self, case: Case, both_orders: bool) -> list[Case]:
        """The case as the model is shown it, once or several times."""
        return [case]

    @property
    def of_a_view(self) -> "Scale":
        return self

    def join(self, verdicts: Sequence[Verdict]) -> Verdict:
        """One verdict from those on each of the views."""
        return verdicts[0]

    def lean(self, decision: str) -> int:
        """1 for the high end, -1 for the low end, and 0 for anything else."""
        return 0 if self.ends is None else (decision == self.ends[0]) - (decision == self.ends[1])

    def passes(self, decision: str | None) -> bool | None:
        """For a verdict's decision or a case's label. None for a failure, and where nothing passes or fails."""
        return self.lean(decision) > 0 if self.gates and decision else None

    def decision_at(self, score: float, threshold: float) -> str | None:
        """What a score alone comes to. None where nothing passes or wins."""
        return self.ends and self.ends[score < threshold]

    def worth(self, verdict: Verdict) -> float | None:
        """A reward from 0 to 1. None for a failure, and where the judge does not say what is better."""
        passed = self.passes(verdict.decision)
        return None if passed is None else float(passed) if verdict.score is None else verdict.score

    @property
    def measured(self) -> dict[str, Question]:
        """What has figures of its own: the verdict as a whole, under the name "", and each criterion."""
        return {"": self.parts[0]}

    @property
    def deciding(self) -> tuple[Question, ...]:
        """The parts whose marks bear on passing."""
        return self.parts

    def has_gold(self, case: Case) -> bool:
        return case.label is not None or any(part.gold(case) is not None for part in self.parts)

    def loss(self, case: Case, verdict: Verdict) -> float | None:
        """From 0 to 1, over the parts that have gold. None for a failure or a row without gold."""
        marks = ((part, part.gold(case), part.given(verdict)) for part in self.parts)
        if losses := [part.loss(gold, given) for part, gold, given in marks if gold is not None and given is not None]:
            return fmean(losses)
        return float(case.label != verdict.decision) if case.label and verdict.decision else None

    def vote(self, votes: Sequence[Verdict]) -> Verdict:
        """Failed votes are passed over only where they could not have changed the result."""
        cast = [vote for vote in votes if vote.decision]
        answers = tuple(answer for vote in votes for answer in vote.answers)
        tally = dict(Counter(vote.decision or "failed" for vote in votes))
        if not cast or self._could_change(cast, missing=len(votes) - len(cast)):
            error = next(vote.error for vote in votes if vote.error)
            return Verdict(error=error, answers=answers, details={"votes": tally})
        elected = replace(self.elect(cast), answers=answers).noting(votes=tally)
        if len(votes) == 1:
            return votes[0].noting(votes=tally)
        if self.ends and all(vote.details.get("score_from") == "probabilities" for vote in cast):
            return replace(elected, score=fmean(vote.score or 0 for vote in cast)).noting(score_from="probabilities")
        return replace(elected, score=self._share(cast, elected)).noting(score_from="votes")

    @property
    def voted_on(self) -> tuple[Question, ...]:
        return self.parts

    def elect(self, cast: Sequence[Verdict]) -> Verdict:
        """Each part's own winner, with the reason of the vote that is nearest to them."""
        marks = {part.name: part.combine([part.given(vote) or "" for vote in cast]) for part in self.parts}
        nearest = max(cast, key=lambda vote: sum(part.given(vote) == marks[part.name] for part in self.parts))
        backed = any(part.given(nearest) == marks[part.name] for part in self.parts)
        decision, details = self.decide(marks)
        reason = nearest.reason if backed else "The votes are evenly split."
        return Verdict(decision, None, reason, details={**nearest.details, **details})

    def _could_change(self, cast: Sequence[Verdict], missing: int) -> bool:
        for part in self.voted_on if missing else ():
            given = [part.given(vote) or "" for vote in cast]
            if len({part.combine([choice] * missing + given) for choice in part.choices}) > 1:
                return True
        return False

    def _share(self, cast: Sequence[Verdict], elected: Verdict) -> float:
        """Of the votes for the high end; or, where there is none, for the least agreed of the marks."""
        if self.ends:
            return fmean((1 + self.lean(vote.decision or "")) / 2 for vote in cast)
        return min(fmean(part.given(vote) == part.given(elected) for vote in cast) for part in self.parts)

    def score_from_confidence(self, decision: str, confidence: float) -> float:
        if self.ends is None:
            return confidence
        # Under a half, the score would contradict the decision. Such a model is simply unsure.
        return round(0.5 + self.lean(decision) * max(confidence - 0.5, 0), 2)
