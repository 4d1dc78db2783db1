"""Judges that rule without a debate: one call, several samples of one model, or one call to each of several models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mootcourt.agents.judge import Heard, Retrieve, rule
from mootcourt.agents.role import Asker
from mootcourt.records import Case, Verdict
from mootcourt.runtime.branches import together
from mootcourt.scales import Scale, scale_of

VOTE_TEMPERATURE = 0.7


@dataclass(frozen=True, slots=True)
class Panel:
    voters: Sequence[Asker]
    retrieve: Retrieve | None
    both_orders: bool

    async def __call__(self, case: Case) -> Verdict:
        scale = scale_of(self.voters[0].prompt, case.is_pair)
        exemplars = await self.retrieve(case) if self.retrieve else {}
        views = [Heard(view, list(exemplars.values())) for view in scale.views(case, self.both_orders)]
        verdict = scale.join(await together(*(self._rule(scale.of_a_view, heard) for heard in views)))
        return verdict.noting(exemplars=list(exemplars)) if self.retrieve else verdict

    async def _rule(self, scale: Scale, heard: Heard) -> Verdict:
        if len(self.voters) == 1:
            return await rule(self.voters[0], scale, heard)
        return scale.vote(await together(*(rule(voter, scale, heard) for voter in self.voters)))


def samples(asker: Asker, votes: int) -> list[Asker]:
    return [replace(asker, draw=f"{asker.draw}/vote {slot}", temperature=VOTE_TEMPERATURE) for slot in range(votes)]


def jurors(asker: Asker, models: Sequence[str]) -> list[Asker]:
    return [replace(asker, model=model) for model in dict.fromkeys(models)]
