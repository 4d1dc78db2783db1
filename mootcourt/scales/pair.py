"""Of two responses, A or B is better, or they tie."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mootcourt.records import Answer, Case, Details, Field, Verdict
from mootcourt.scales.binary import BAD, GOOD, Decision
from mootcourt.scales.question import NotOnScale
from mootcourt.scales.scale import Scale, Side
from mootcourt.scales.words import number_of, plain, shown

if TYPE_CHECKING:
    from mootcourt.stats.figures import Figures
    from mootcourt.stats.marks import Scored


A, B, TIE = "A", "B", "tie"
_SPELLINGS = {
    A: "a 1 first left chosen modela responsea response1 outputa output1 answera answer1",
    B: "b 2 second right rejected modelb responseb response2 outputb output2 answerb answer2",
    TIE: "tie draw equal same both neither tiebothbad bothbad 平局",
}
_WINNERS = {word: winner for winner, words in _SPELLINGS.items() for word in words.split()}
EXCHANGED = {A: B, B: A, TIE: TIE}


def winner_by(lead: float) -> str:
    return A if lead > 0 else B if lead < 0 else TIE


def winner_and_loser(pair: Case) -> list[Case]:
    """A labelled pair as a good and a bad response. A tie says nothing of either."""
    if pair.label not in (A, B) or pair.rival is None:
        return []
    labelled = zip((pair.response, pair.rival), (GOOD, BAD) if pair.label == A else (BAD, GOOD), strict=True)
    return [replace(pair, response=text, rival=None, label=label) for text, label in labelled]


class Winner(Decision):
    choices = (A, B, TIE)

    def field(self) -> Field:
        return Field(self.name, "choice", self.description, self.choices)

    def read(self, cell: object) -> str:
        if (winner := _WINNERS.get(plain(cell) if number_of(cell) else re.sub(r"\W", "", plain(cell)))) is None:
            raise NotOnScale(f"the label {shown(cell)} does not name a winner. Use A, B or tie (or 1 and 2)")
        return winner

    def figures(self, scored: "Scored") -> "Figures":
        from mootcourt.stats.by_scale import winner_figures

        return winner_figures(scored, A, B)

    def combine(self, votes: Sequence[str]) -> str:
        """Opposite winners cancel."""
        return winner_by(votes.count(A) - votes.count(B))


class Pair(Scale):
    parts = (Winner("winner", "Which response is better?", {}),)
    ends = (A, B)

    def decide(self, marks: Mapping[str, str]) -> tuple[str, Details]:
        return marks["winner"], {}

    def score(self, answer: Answer) -> float:
        odds = answer.probabilities["winner"]
        return odds.get(A, 0.0) + odds.get(TIE, 0.0) / 2

    def decision_at(self, score: float, threshold: float) -> str:
        return winner_by(score - threshold)

    def brief(self, side: Side, after_ruling: bool) -> str:
        return f"for response {A if side == 'positive' else B}: that it is the better one"

    def views(self, case: Case, both_orders: bool) -> list[Case]:
        if not both_orders or case.rival is None:
            return [case]
        return [case, replace(case, response=case.rival, rival=case.response, label=None)]

    def join(self, verdicts: Sequence[Verdict]) -> Verdict:
        if len(verdicts) == 1:
            return verdicts[0]
        given, swapped = verdicts
        answers, details = given.answers + swapped.answers, given.details | {"swapped_from": len(given.answers)}
        if given.decision is None or swapped.decision is None:
            return Verdict(error=given.error or swapped.error, answers=answers, details=details)
        details["orders"] = [given.decision, EXCHANGED[swapped.decision]]
        decision = self.parts[0].combine(details["orders"])
        if decision == given.decision:
            reason = given.reason
        elif decision == TIE:
            reason = "The winner changed when the two responses changed places."
        else:
            reason = f"(From the exchanged order, so its A is B here, and its B is A.) {swapped.reason}"
        if given.score is None or swapped.score is None:
            details.pop("score_from", None)
            return Verdict(decision, None, reason, None, answers, details)
        return Verdict(decision, (given.score + 1 - swapped.score) / 2, reason, None, answers, details)


PAIR = Pair()
