"""The agents that rule: the judge, and the reflect agent, which rules again after hearing the advocates."""

from collections.abc import Sequence
from dataclasses import dataclass

from mootcourt.agents.role import Asker
from mootcourt.records import Case, Verdict
from mootcourt.scales import Scale


@dataclass(frozen=True, slots=True)
class Heard:
    """What an agent knows when its turn comes. One that has not spoken is None."""

    case: Case
    exemplars: Sequence[Case] = ()
    ruling: Verdict | None = None
    positive: Sequence[str] | None = None
    negative: Sequence[str] | None = None

    def values(self) -> dict[str, object]:
        """As a template gets them."""
        ruling = self.ruling and {"verdict": self.ruling.decision, **self.ruling.answers[-1].fields}
        spoken = {"ruling": ruling, "positive": self.positive, "negative": self.negative}
        return {"case": self.case, "exemplars": self.exemplars, **spoken}


async def rule(asker: Asker, scale: Scale, heard: Heard, role: str = "judge") -> Verdict:
    return scale.decode(await asker.ask(role, scale.shape(heard.case), template=scale.template, **heard.values()))
