"""What other versions, methods and runs said of the same text."""

from dataclasses import dataclass

from sqlalchemy import case as choose
from sqlalchemy import func, select

from mootcourt.records import Case, Verdict
from mootcourt.storage.browse import JudgedRows
from mootcourt.storage.inputs import IS_SEALED_TEST, case_hash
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
    # Looked up first, or the database would go through every result of every run.
    copies = select(inputs.c.dataset, func.min(inputs.c.position)).where(inputs.c.case_hash == case_hash(case))
    places = store.read(copies.group_by(inputs.c.dataset))
    position = choose(dict(map(tuple, places)), value=parts.c.dataset)
    its_result = (results.c.run_id == parts.c.run_id, results.c.part == parts.c.name, results.c.position == position)
    verdict = select(results.c.verdict).where(*its_result).scalar_subquery()
    listed = (
        select(parts.c.run_id, parts.c.name, position, parts.c.judge, verdict)
        .join(runs, runs.c.id == parts.c.run_id)
        .where(verdict.is_not(None), ~IS_SEALED_TEST)
        .where((parts.c.run_id != rows.run_id) | (parts.c.name != rows.part))
    )
    asked_for = (parts.c.judge == (versus or "")).desc().nulls_last()
    found = store.read(listed.order_by(asked_for, runs.c.started.desc(), parts.c.name).limit(MOST_OTHERS))
    return [
        OtherVerdict(run_id, part, position, judge, Verdict.from_json(verdict))
        for run_id, part, position, judge, verdict in found
        if run_id == rows.run_id or (judge and (judge == versus or judge.partition("@")[0] in rows.related_judges))
    ]
