"""One response is good or bad."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from mootcourt.records import Answer, Case, Details, Field, Verdict
from mootcourt.scales.question import NotOnScale, Question
from mootcourt.scales.scale import Scale, Side
from mootcourt.scales.words import NO, YES, plain, shown, words

if TYPE_CHECKING:
    from mootcourt.stats.figures import Figures
    from mootcourt.stats.marks import Scored


GOOD, BAD = "good", "bad"
_GOOD_WORDS = YES | words("good pass passed ok correct positive pos accept accepted approved 好 正确 合格 通过 👍 ✅")
_BAD_WORDS = NO | words(
    "bad fail failed incorrect wrong negative neg reject rejected 差 坏 不好 错 错误 不合格 不通过 👎 ✗ ✘ ❌"
)


class Decision(Question):
    """A question whose mark is the verdict's decision itself, and whose gold is the case's label."""

    def gold(self, case: Case) -> str | None:
        return case.label

    def given(self, verdict: Verdict) -> str | None:
        return verdict.decision


class GoodOrBad(Decision):
    choices = (GOOD, BAD)
    passing = frozenset({GOOD})

    def field(self) -> Field:
        return Field(self.name, "choice", self.description, self.choices, ("yes", "no"))

    def read(self, cell: object) -> str:
        word = plain(cell)
        if word not in _GOOD_WORDS and word not in _BAD_WORDS:
            raise NotOnScale(f"the label {shown(cell)} is not understood. Use good/bad, yes/no, pass/fail or 1/0")
        return GOOD if word in _GOOD_WORDS else BAD

    def figures(self, scored: "Scored") -> "Figures":
        from mootcourt.stats.by_scale import pass_figures

        return pass_figures(scored, [GOOD])

    def combine(self, votes: Sequence[str]) -> str:
        """Good needs more than half."""
        return GOOD if 2 * votes.count(GOOD) > len(votes) else BAD


class Binary(Scale):
    ends = (GOOD, BAD)
    gates = True

    def __init__(self, question: str) -> None:
        self.parts = (GoodOrBad("verdict", question, {}),)

    def decide(self, marks: Mapping[str, str]) -> tuple[str, Details]:
        return marks["verdict"], {}

    def score(self, answer: Answer) -> float:
        return answer.probabilities["verdict"].get(GOOD, 0.0)

    def brief(self, side: Side, after_ruling: bool) -> str:
        return "for the response: that it is good" if side == "positive" else "against the response: that it is bad"


binary_scale = lru_cache(Binary)
BINARY = binary_scale("Does the response pass?")  # for verdicts whose judge is not known
