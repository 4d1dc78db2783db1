"""A run's input rows and its results."""

from collections import Counter
from dataclasses import dataclass
from hashlib import sha256

import orjson
from pydantic import JsonValue
from sqlalchemy import select

from mootcourt.jobs.replay.replies import Replies
from mootcourt.jobs.replay.stored import StoredRun, StoredVerdict, require, same_score
from mootcourt.jobs.replay.verdicts import disagreement
from mootcourt.storage.inputs import StoredRows, run_parts
from mootcourt.storage.seals import is_intact, is_late
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import inputs, results

RESULTS_AT_ONCE = 100  # their answers' calls are read together


@dataclass(slots=True)
class Tally:
    """Of one part's results."""

    decisions: Counter[str | None]
    labelled: int = 0  # those with both a decision and a gold label
    right: int = 0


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
    tally, given, has_seals = Tally(Counter()), _given_decisions(run, part, parts), False
    its_case = (inputs.c.dataset == parts[part].dataset) & (inputs.c.position == results.c.position)
    listed = select(results, inputs.c.body.label("case")).outerjoin(inputs, its_case)
    of_part = listed.where(results.c.run_id == run.id, results.c.part == part)
    for page in pages(store, of_part, results.c.position, RESULTS_AT_ONCE):
        answers = []
        for row in page:
            place, columns = f"Row {row.position + 1} of {part}", row._asdict()
            if is_late(row.seal):
                require(row.case, f"{place} is stored, but the part has no such row.")
                for name, value in _columns_of(row.verdict, row.case["label"]).items():
                    alike = same_score(row.score, row.verdict["score"]) if name == "score" else columns[name] == value
                    require(alike, f"{place} differs in {name}: its column has {columns[name]!r}, not {value!r}.")
                wrong = "decision" if given and given[row.position] != row.decision else disagreement(row.verdict)
                require(not wrong, f"{place} differs in {wrong} from what it was made from.")
            require(is_intact(results, columns), f"{place} was altered after it was stored.")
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


def _columns_of(verdict: StoredVerdict, gold: str | None) -> dict[str, object]:
    details = verdict["details"]
    split = len(details.get("votes", ())) > 1 or len(set(details.get("orders", ()))) > 1
    flags = {"overridden": bool(details.get("overridden")), "contested": split or bool(details.get("unsure"))}
    return {"decision": verdict["decision"], "score": verdict["score"], "gold": gold, **flags}


def _given_decisions(run: StoredRun, part: str, parts: dict[str, StoredRows]) -> list[JsonValue]:
    """Where the first release took a part's verdicts from the user, and asked no model."""
    if compared := parts.get(f"{part} verdicts"):
        verdicts = compared.first_body().get("verdicts")
        return [each[0] for each in verdicts if isinstance(each, list)] if isinstance(verdicts, list) else []
    if part == "data" and run.settings.get("predictions") and "sheet" in parts:
        decisions = parts["sheet"].first_body().get("decisions")
        return decisions if isinstance(decisions, list) else []
    return []
