"""The agents that rule: the judge, and the reflect agent, which rules again after hearing the advocates."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from mootcourt.agents.role import Asker
from mootcourt.records import Case, Field, Shape, Verdict
from mootcourt.scales import Scale
from mootcourt.scales.scale import CONFIDENCE

Retrieve = Callable[[Case], Awaitable[dict[int, Case]]]  # a case's exemplars, by their position

TURN = "turn"
_LOW_CONFIDENCE = (
    "The model stated a confidence under 50%. Such a ruling counts as unsure: it scores 0.5, and --method auto "
    "debates it. If the model does this on most rows, --method single saves those calls."
)


@dataclass(frozen=True, slots=True)
class Heard:
    """What an agent knows when its turn comes. One that has not spoken is None."""

    case: Case
    exemplars: Sequence[Case] = ()
    ruling: Verdict | None = None
    positive: Sequence[str] | None = None
    negative: Sequence[str] | None = None
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the points of agents that the user added

    def values(self) -> dict[str, object]:
        """As a template gets them."""
        ruling = None if self.ruling is None else {"verdict": self.ruling.decision, **self.ruling.answers[-1].fields}
        spoken = {"ruling": ruling, "positive": self.positive, "negative": self.negative, "others": self.others}
        return {"case": self.case, "exemplars": self.exemplars, **spoken}


async def rule(asker: Asker, scale: Scale, heard: Heard, role: str = "judge") -> Verdict:
    shape = scale.shape(heard.case)
    if heard.case.whole:
        shape = _citing_a_turn(shape, heard.case.last_turn)
    answer = await asker.ask(role, shape, template=scale.template, **heard.values())
    verdict = scale.decode(answer)
    if scale.ends and verdict.details.get("score_from") == "confidence" and (answer.number(CONFIDENCE.name) or 0) < 50:
        asker.run.notify(_LOW_CONFIDENCE)
    turn = answer.number(TURN) if heard.case.whole else None
    return verdict.noting(turn=turn) if turn and not scale.passes(verdict.decision) else verdict


@lru_cache
def _citing_a_turn(shape: Shape, last_turn: int) -> Shape:
    turn = Field(TURN, "number", "The number of the first turn at fault, or 0 if none is.", most=last_turn)
    return replace(shape, fields=(*shape.fields, turn))
