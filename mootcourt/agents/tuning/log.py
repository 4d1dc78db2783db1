"""What an optimisation writes down: its versions, their verdicts, its rounds and its bank of negatives."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.negatives import Negative
from mootcourt.errors import ReplayDiverged
from mootcourt.records import GOOD, A, Case, PromptVersion, Verdict
from mootcourt.stats.classification import precision_recall_f1
from mootcourt.stats.intervals import cluster_of, share
from mootcourt.storage.history import add_version, find_content
from mootcourt.storage.lineage import MEASURED


class TuningLog:
    def __init__(self, calls: TuningCalls) -> None:
        self._calls, self._run = calls, calls.run
        self.bank: list[Negative] = [Negative.from_json(row) for row in self._run.plan.inputs.get("bank", ())]
        self.rounds: list[dict[str, Any]] = []
        self.candidates: dict[str, dict[str, Any]] = {}  # by version. An earlier run may have measured it otherwise
        self.accepted = {self._run.plan.prompts["judge"].hash}
        self.round = 0
        self.banked = self._versions = 0
        self._outcomes: dict[str, list[str]] = {"accepted": [], "rejected": [], "refused": []}

    async def keep(
        self, prompt: PromptVersion, parent: PromptVersion, accepted: bool, origin: dict[str, Any]
    ) -> PromptVersion:
        """Store a candidate, and return it with its number. A replay checks that the history holds it instead."""
        run = self._run
        origin = {**origin, "round": self.round, "calls": self._calls.spent.calls}
        if run.replaying:
            stored = find_content(run.store, prompt)
        else:
            stored = await run.journal.after_writes(
                lambda: add_version(run.store, prompt, origin, parent=parent.ref, accepted=accepted, run_id=run.id)
            )
        self._versions += 1
        facts = {"hash": prompt.hash, "parent": parent.hash, "accepted": accepted}
        run.record("candidate", self._versions, {"version": stored and stored.ref, **facts})
        if stored is None:
            raise ReplayDiverged(
                f"Round {self.round} made {prompt.hash[:12]}, and no version of {prompt.name} has that hash."
            )
        if prompt.kind == "judge":
            measured = {name: origin.get(name) for name in MEASURED}
            self.candidates[stored.ref] = {"parent": parent.ref, "accepted": accepted, **measured}
            self._outcomes["accepted" if accepted else "rejected"].append(stored.ref)
            self.accepted |= {stored.hash} if accepted else set()
        return stored

    def refuse(self, reason: str) -> None:
        self._outcomes["refused"].append(reason)

    def deposit(self, negatives: Sequence[Negative]) -> None:
        """The bank takes the checked ones, once each."""
        for negative in negatives:
            if negative.checked and all(negative.case != banked.case for banked in self.bank):
                self.bank.append(negative)
                self.banked += 1
                kept = {name: value for name, value in asdict(negative).items() if name not in ("author", "checked")}
                self._run.record("negative", self.banked, {**kept, "round": self.round})

    async def save_verdicts(self, split: str, prompt: PromptVersion, cases: Sequence[Case]) -> None:
        """Those that are known. The first version's go under the split's own name."""
        verdicts = self._calls.known(prompt, cases)
        part = split if prompt.hash == self._run.plan.prompts["judge"].hash else f"{split}@{prompt.number}"
        if part != split and any(verdicts):
            await self._run.add_part(part, self._run.parts[split], prompt)
        for position, (case, verdict) in enumerate(zip(cases, verdicts, strict=True)):
            if verdict:
                self._run.save(part, position, case, verdict)

    def close_round(
        self, judge: PromptVersion, generator: PromptVersion, figures: dict[str, Any], negatives: Sequence[Negative]
    ) -> dict[str, Any]:
        fooled = [negative.fooled for negative in negatives if negative.author and negative.fooled is not None]
        entry = {
            "round": self.round,
            "version": judge.ref,
            "generator": generator.ref,
            **dict.fromkeys(("accuracy", "accuracy_interval", "precision", "recall", "f1")),
            **figures,
            "fooling_rate": sum(fooled) / len(fooled) if fooled else None,
            "negatives": len(fooled),
            **self._outcomes,
            **asdict(self._calls.spent),
        }
        self._run.record("round", self.round, entry)
        self.rounds.append(entry)
        self.round += 1
        self._outcomes = {outcome: [] for outcome in self._outcomes}
        return entry


def figures_of(cases: Sequence[Case], verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """Accuracy, precision, recall and F1 on the rows that got a verdict. Good is positive, and for pairs A is."""
    rows = [(case, verdict.decision) for case, verdict in zip(cases, verdicts, strict=True) if verdict.decision]
    if not rows:
        return {}
    clusters = [cluster_of(case) for case, _ in rows]
    good, passed = [case.label in (GOOD, A) for case, _ in rows], [decision in (GOOD, A) for _, decision in rows]
    figures = share([case.label == decision for case, decision in rows], clusters).named("accuracy")
    measurable = ("precision", "recall", "f1") if not all(good) else ("recall",)
    return figures | {name: value for name, value in precision_recall_f1(good, passed).items() if name in measurable}
