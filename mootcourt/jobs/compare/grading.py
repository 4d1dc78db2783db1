"""How one side's verdicts were reached, so that the other side is graded alike and cannot differ by its grader."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import Row, select

from mootcourt.data.cells import to_text
from mootcourt.data.labels import number_of
from mootcourt.data.needs import CONVERSATION
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.records import PromptVersion
from mootcourt.runtime.plan import PinnedModel
from mootcourt.specs.base import flag
from mootcourt.specs.evaluate import CompareSpec
from mootcourt.specs.judging import TRAITS, Traits
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.runs import find_run, read_verdicts
from mootcourt.storage.store import Store
from mootcourt.storage.tables import parts, runs

REPEATED = ("method", "without", "votes", "juror", "agents", "model", "role_model", "seed", "show")
ONE_GRADING = ("label", "evaluate", "judge", "serve", "audit", "optimize")  # runs that judge all their rows alike


@dataclass(frozen=True)
class Grading:
    side: str  # the name of the side that has verdicts
    judge: PromptVersion  # with the method and threshold that gave them
    spec: CompareSpec
    run: Row

    @classmethod
    def of(cls, store: Store, side: str, judge: PromptVersion | None, run: Row | None, spec: CompareSpec) -> Self:
        if judge is None or run is None or run.settings.get("predictions") or "judge" not in run.prompts:
            raise _refusal(side, judge, f"{store.name} has no run that shows how they were reached")
        settings, used = run.settings, PromptVersion.from_json(run.prompts["judge"])
        agents = settings.get("agents", {}).values()
        has_own_code = judge.kind == "function" or not all(isinstance(each, str) for each in agents)
        held = run_parts(store, run.id)
        used_other_files = TRAITS.get(settings.get("method"), Traits()).bounded or "exemplars" in held
        if has_own_code or used_other_files or run.kind not in ONE_GRADING or "student" in run.summary:
            raise _refusal(side, judge, f"this command cannot repeat how run {run.id} reached them")
        repeated = {name: settings[name] for name in REPEATED if name in settings}
        # The stored scope may be a default that the judge overrode, so the rows tell.
        whole = any(next(iter(rows)).whole for rows in held.values() if rows.record == "Case" and len(rows))
        repeated["scope"] = CONVERSATION if whole else "reply"
        for name, value in repeated.items():
            if spec.was_given(name) and getattr(spec, name) != value:
                raise _refusal(side, judge, f"run {run.id} reached them with another {flag(name)}")
        if spec.exemplars is not None:
            raise _refusal(side, judge, f"run {run.id} reached them without --exemplars")
        spec = spec.model_copy(update=repeated)
        kept = spec.kept_threshold(used) if used.hash == judge.hash else None
        threshold = run.summary.get("calibration", {}).get("threshold", kept)
        return cls(side, replace(judge, method=spec.measured(), threshold=threshold), spec, run)

    def require_same_models(self, models: Mapping[str, PinnedModel]) -> None:
        for use, model in models.items():
            if (then := self.run.models.get(use)) and then["identity"] != model.identity:
                why = f"run {self.run.id} asked {then['name']} with other settings, such as --base-url or --extra-body"
                raise _refusal(self.side, self.judge, why)


def reached_differently(first: Row | None, second: Row | None) -> bool:
    """Whether two runs are known to differ in method, model or fitted threshold."""
    known = [run for run in (first, second) if run and run.kind in ONE_GRADING and run.models]
    ways = [
        (
            [run.settings.get(name) for name in ("method", "without", "votes")],
            {use: model["identity"] for use, model in run.models.items()},
            run.summary.get("calibration", {}).get("threshold", run.prompts["judge"].get("threshold")),
        )
        for run in known
    ]
    return len(ways) == 2 and ways[0] != ways[1]


def run_behind(store: Store, table: Table, judge: PromptVersion) -> Row | None:
    """The run of this judge whose verdicts the table holds, though its rows were moved, filtered or a few edited."""
    has_reasons = "moot_reason" in table.columns

    def telling(decision: object, score: object, reason: object, stage: object) -> tuple[object, ...]:
        if has_reasons:
            return to_text(decision), *to_text(reason).split(), to_text(stage)
        return to_text(decision), round(number_of(score) or 0, 4)

    cells = ([row.get(f"moot_{name}") for name in ("verdict", "score", "reason", "stage")] for row in table.rows())
    written = Counter(telling(*each) for each in cells if each[0])
    of_judge = select(runs.c.id, runs.c.settings, parts.c.size).join(parts, parts.c.run_id == runs.c.id)
    of_judge = of_judge.where(parts.c.name == "data", parts.c.judge == judge.ref)
    best, most = None, written.total() // 2
    for run in store.read(of_judge.order_by(runs.c.updated.desc())):
        if run.size <= most or run.settings.get("predictions"):
            continue
        given = filter(None, read_verdicts(store, run.id, "data", run.size))
        stored = Counter(telling(each.decision, each.score, each.reason, each.details.get("stage")) for each in given)
        if (shared := (written & stored).total()) > most:
            best, most = run.id, shared
        if most == written.total():
            break
    return find_run(store, best) if best else None


def _refusal(side: str, judge: PromptVersion | None, why: str) -> InputError:
    return InputError(
        f"Only {side} has verdicts, and the other side cannot be graded in the same way: {why}. "
        f"To grade both sides now, add --judge {judge.ref if judge else 'JUDGE'}."
    )
