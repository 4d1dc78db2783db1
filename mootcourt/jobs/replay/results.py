"""A run's input rows, results and entries."""

from collections import Counter
from hashlib import sha256

import orjson
from sqlalchemy import select

from mootcourt.jobs.replay.first_release.verdicts import check_result, given_decisions
from mootcourt.jobs.replay.replies import Replies
from mootcourt.jobs.replay.stored import StoredRun, Tally, require
from mootcourt.storage.inputs import StoredRows, run_parts
from mootcourt.storage.seals import is_intact, is_late
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import entries, inputs, results

RESULTS_AT_ONCE = 100  # their answers' calls are read together


def check_inputs(store: Store, run: StoredRun) -> None:
    """A dataset is named by its content, so its name is its seal."""
    for name, rows in {rows.dataset: (name, rows) for name, rows in run_parts(store, run.id).items()}.values():
        digest, size = sha256(), 0
        for page in pages(store, select(inputs).where(inputs.c.dataset == rows.dataset), inputs.c.position):
            digest.update(b"".join(orjson.dumps(row.body) for row in page))
            size += len(page)
        intact = digest.hexdigest().startswith(rows.dataset) and size == rows.size
        require(intact, f"The input rows of {name} are not those that the run was given.")


def check_results(store: Store, run: StoredRun, replies: Replies) -> dict[str, Tally]:
    parts = run_parts(store, run.id)
    return {name: _check_part(store, run, name, parts, replies) for name in parts}


def _check_part(store: Store, run: StoredRun, part: str, parts: dict[str, StoredRows], replies: Replies) -> Tally:
    tally, given, has_seals = Tally(Counter()), given_decisions(run, part, parts), False
    its_case = (inputs.c.dataset == parts[part].dataset) & (inputs.c.position == results.c.position)
    listed = select(results, inputs.c.body.label("case")).outerjoin(inputs, its_case)
    of_part = listed.where(results.c.run_id == run.id, results.c.part == part)
    for page in pages(store, of_part, results.c.position, RESULTS_AT_ONCE):
        answers = []
        for row in page:
            place = f"Row {row.position + 1} of {part}"
            if is_late(row.seal):
                check_result(place, row, given)
            require(is_intact(results, row._asdict()), f"{place} was altered after it was stored.")
            has_seals |= not is_late(row.seal)
            answers += [(place, answer, not is_late(row.seal)) for answer in row.verdict["answers"]]
            tally.decisions[row.decision] += 1
            tally.labelled += bool(row.decision and row.gold)
            tally.right += bool(row.decision and row.decision == row.gold)
        replies.check_answers(answers)
    stored, size = tally.decisions.total(), parts[part].size
    if run.finished and stored and not has_seals and run.kind != "optimize":  # a search may drop a judge part-way
        require(stored == size, f"Only {stored:,} of the {size:,} results of {part} are stored.")
    return tally


def check_entries(store: Store, run: StoredRun) -> int:
    """Returns how many there are."""
    count, of_run = 0, select(entries).where(entries.c.run_id == run.id)
    for (kind,) in store.read(of_run.with_only_columns(entries.c.kind).distinct()):
        for page in pages(store, of_run.where(entries.c.kind == kind), entries.c.step):
            for row in page:
                intact = is_intact(entries, row._asdict())
                require(intact, f"{kind.capitalize()} {row.step} was altered after it was stored.")
            count += len(page)
    return count
