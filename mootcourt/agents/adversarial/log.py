"""What an optimisation writes down as it goes: versions, verdicts, attacks and rounds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from typing import cast

from mootcourt.agents.adversarial.detector import Detector
from mootcourt.agents.adversarial.reflector import Draft
from mootcourt.data.leaks import leak_keys
from mootcourt.errors import ReplayDiverged
from mootcourt.records import Case, PromptVersion
from mootcourt.runtime.plan import MAIN_MODEL
from mootcourt.runtime.run import Run
from mootcourt.specs.optimize import OptimizeSpec
from mootcourt.storage.history import add_version, find_content
from mootcourt.storage.optimization import Attack, Candidate, Round


class TuningLog:
    def __init__(self, run: Run[OptimizeSpec], detector: Detector, learnt: Sequence[Case]) -> None:
        self._run, self._detector, self._learnt = run, detector, learnt
        self._versions, self._attacks = count(1), count(1)
        self._saved = defaultdict[str, set[int]](set)  # positions, by part

    async def keep_draft(self, draft: Draft, parent: PromptVersion, found: Candidate, generator: str) -> PromptVersion:
        origin = {
            **asdict(found),
            "cited": cited_rows(draft),
            "generator": generator,
            "purpose": self._run.spec.purpose,
        }
        complete = with_learnt(measured(self._run, draft.version), self._learnt)
        version = await self.keep(complete, parent, found.accepted, origin)
        await self.save_verdicts(version)
        return version

    async def keep(
        self, version: PromptVersion, parent: PromptVersion, accepted: bool, origin: Mapping[str, object]
    ) -> PromptVersion:
        return await keep_version(self._run, next(self._versions), version, parent, accepted, origin)

    def keep_attacks(self, attacks: Sequence[Attack]) -> None:
        for attack in attacks:
            self._run.record("attack", next(self._attacks), asdict(attack))

    async def save_verdicts(self, version: PromptVersion) -> None:
        """Those that it has given since the last time. The first version's go under the split's own name."""
        run = self._run
        for split in ("train", "validation", "test"):
            part = split if version.hash == run.plan.prompts["judge"].hash else f"{split}@{version.number}"
            for position, case in enumerate(run.plan.inputs.get(split, ())):
                if position not in self._saved[part] and (verdict := self._detector.verdict(version, case)):
                    if part != split and not self._saved[part]:
                        await run.add_part(part, run.parts[split], version)
                    self._saved[part].add(position)
                    run.save(part, position, case, verdict)

    def show_progress(self, rounds: Sequence[Round], candidates: Mapping[str, Candidate]) -> None:
        """For a page that is open on the run, and for a run that stops."""
        summary = cast(dict[str, object], self._run.summary)
        summary["trajectory"] = list(map(asdict, rounds))
        summary["candidates"] = {ref: asdict(each) for ref, each in candidates.items()}


def measured(run: Run[OptimizeSpec], version: PromptVersion) -> PromptVersion:
    """With the method and the model that this run measures it with, so that later jobs run what was measured."""
    model = run.pinned[run.spec.role_model.get("judge", MAIN_MODEL)]
    return replace(version, method=run.spec.measured(), measured_with=model.name)


def with_learnt(version: PromptVersion, cases: Sequence[Case]) -> PromptVersion:
    keys = {*version.learnt_from, *(key.hex() for case in cases for key in leak_keys(case))}
    return replace(version, learnt_from=tuple(sorted(keys)))


def cited_rows(draft: Draft) -> dict[str, list[dict[str, object]]]:
    """By rule, for `moot prompts blame`."""
    return {rule: [asdict(row.excerpt()) for row in draft.cited[rule]] for rule in draft.version.rules}


async def keep_version(
    run: Run,
    step: int,
    version: PromptVersion,
    parent: PromptVersion | None,
    accepted: bool,
    origin: Mapping[str, object],
) -> PromptVersion:
    """Store a version, and return it with its number. A replay checks that the history holds it instead."""
    if run.replaying:
        stored = find_content(run.store, version)
    else:
        add = partial(add_version, parent=parent.ref if parent else None, accepted=accepted, run_id=run.id)
        stored = await run.journal.after_writes(add, run.store, version, dict(origin))
    facts = {"hash": version.hash, "parent": parent and parent.hash, "accepted": accepted}
    run.record("candidate", step, {"version": stored and stored.ref, **facts})
    if stored is None:
        raise ReplayDiverged(f"The run made {version.hash[:12]}, and no version of {version.name} has that hash.")
    return replace(version, number=stored.number)
