"""The judge that debates: every row, or only those whose first ruling does not settle them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from mootcourt.agents.judge import Retrieve
from mootcourt.agents.role import Asker
from mootcourt.graphs.debate import NODES, Courtroom, Debate, debate_graph
from mootcourt.graphs.invoke import invoke
from mootcourt.records import Case, Verdict
from mootcourt.scales.scale import SURE
from mootcourt.specs.judging import MethodOptions

FIRST, DEBATE = "first", "debate"  # the stage that answered


@dataclass(frozen=True, slots=True)
class Debater:
    room: Courtroom
    nodes: frozenset[str]
    staged: bool = False  # its verdicts name their stage

    @classmethod
    def of(cls, asker: Asker, options: MethodOptions, retrieve: Retrieve | None, both_orders: bool) -> Self:
        room = Courtroom(asker, retrieve, both_orders, agents=options.agents)
        off = {*options.without, *([] if retrieve else ["retrieve"])}
        if "reflect" in off:  # the advocates need somebody to hear them, so the judge rules last instead of first
            room, off = replace(room, last_role="judge"), off - {"reflect"} | {"judge"}
        return cls(room, frozenset((NODES.keys() | options.agents.keys()) - off))

    def only_unless(self, settles: Callable[[Case, Verdict], bool]) -> Self:
        """Debate a row only if its first ruling does not settle it."""
        return replace(self, room=replace(self.room, settles=settles), nodes=self.nodes | {"judge"}, staged=True)

    async def __call__(self, case: Case) -> Verdict:
        state = await invoke(debate_graph(self.nodes), Debate(case=case), self.room, steps=len(NODES))
        return self.verdict_in(state)

    def verdict_in(self, state: Debate) -> Verdict:
        verdict = state["verdict"]
        if "exemplars" in state:
            verdict = verdict.noting(exemplars=list(state["exemplars"]))
        if self.staged and verdict.decision:
            verdict = verdict.noting(stage=DEBATE if "overridden" in verdict.details else FIRST)
        return verdict


def is_sure(case: Case, ruling: Verdict) -> bool:
    """What settles a row under `--method auto`. A ruling with no score at all stands."""
    return not ruling.contested and (ruling.score is None or round(max(ruling.score, 1 - ruling.score), 9) >= SURE)
