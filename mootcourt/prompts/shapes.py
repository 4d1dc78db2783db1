"""The reply shapes of the debate's roles."""

from functools import lru_cache
from typing import Literal

from mootcourt.records import BAD, GOOD, TIE, A, B, Field, PromptVersion, Shape

_POINTS_ASK = {
    ("positive", False): "What are the strengths of the response?",
    ("negative", False): "What are the weaknesses of the response?",
    ("positive", True): "In what ways is response A better than response B?",
    ("negative", True): "In what ways is response B better than response A?",
}
_REASON = Field("reason", "text", "Give the deciding reason in a sentence or two.")
_WINNER = Field("winner", "choice", "Which response is better?", (A, B, TIE))
_PAIR_DECISION = Shape("decision", (_REASON, _WINNER))


@lru_cache
def points_shape(side: Literal["positive", "negative"], pair: bool) -> Shape:
    return Shape("points", (Field("points", "list", _POINTS_ASK[side, pair]),))


def decision_shape(judge: PromptVersion, pair: bool) -> Shape:
    """The reason comes first, so that a model thinks before it decides."""
    return _PAIR_DECISION if pair else _verdict_shape(judge.question)


@lru_cache
def _verdict_shape(question: str) -> Shape:
    return Shape("decision", (_REASON, Field("verdict", "choice", question, (GOOD, BAD), ("yes", "no"))))
