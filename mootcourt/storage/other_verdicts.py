"""What other versions, methods and runs said of the same text."""

from dataclasses import dataclass

from sqlalchemy import and_, select

from mootcourt.records import Case, Verdict
from mootcourt.storage.browse import JudgedRows
from mootcourt.storage.inputs import case_hash
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, results, runs

MOST_OTHERS = 50


@dataclass(frozen=True, slots=True)
class OtherVerdict:
    run_id: str
    part: str
    position: int
    judge: str | None
    verdict: Verdict


def other_verdicts(store: Store, rows: JudgedRows, case: Case, versus: str | None) -> list[OtherVerdict]:
    """By this run, or by a related judge, the newest first; but `versus` is a version that comes before all."""
    its_result = and_(results.c.run_id == parts.c.run_id, results.c.part == parts.c.name)
    listed = (
        select(parts.c.run_id, parts.c.name, inputs.c.position, parts.c.judge, results.c.verdict)
        .select_from(inputs)
        .join(parts, parts.c.dataset == inputs.c.dataset)
        .join(runs, runs.c.id == parts.c.run_id)
        .join(results, its_result & (results.c.position == inputs.c.position))
        .where(inputs.c.case_hash == case_hash(case), (runs.c.kind != "optimize") | ~parts.c.name.startswith("test"))
        .where((parts.c.run_id != rows.run_id) | (parts.c.name != rows.part))
    )
    asked_for = (parts.c.judge == (versus or "")).desc().nulls_last()
    found = store.read(listed.order_by(asked_for, runs.c.started.desc(), parts.c.name).limit(MOST_OTHERS))
    others = {
        (run_id, part): OtherVerdict(run_id, part, position, judge, Verdict.from_json(verdict))
        for run_id, part, position, judge, verdict in found
        if run_id == rows.run_id or (judge and (judge == versus or judge.partition("@")[0] in rows.related_judges))
    }
    return list(others.values())
