"""What differs between two prompt versions: their rules, and the rows whose verdict flipped."""

from dataclasses import asdict
from difflib import SequenceMatcher
from itertools import product, zip_longest
from typing import Any

from sqlalchemy import Row, case, func, select, true

from mootcourt.records import Case, PromptVersion, prompt_text
from mootcourt.storage.history import resolve_version
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, results, runs

MOST_FLIPS = 1000
_SETTINGS = ("task", "question", "needs", "templates", "rubric", "artifact")


def diff(store: Store, old_ref: str, new_ref: str) -> dict[str, Any]:
    """`compared` counts the rows of `source` that both versions judged, and `flips` those on which they differ."""
    old, new = resolve_version(store, old_ref), resolve_version(store, new_ref)
    before, after = asdict(old), asdict(new)
    settings = [
        {"name": name, "old": before[name], "new": after[name]} for name in _SETTINGS if before[name] != after[name]
    ]
    return {
        "old": old.ref,
        "new": new.ref,
        "rules": rule_changes(old, new),
        "settings": settings,
        **_flips(store, old, new),
    }


def rule_changes(old: PromptVersion, new: PromptVersion) -> list[dict[str, str | None]]:
    changes = []
    for _, start, stop, new_start, new_stop in SequenceMatcher(
        None, old.rules, new.rules, autojunk=False
    ).get_opcodes():
        for before, after in zip_longest(old.rules[start:stop], new.rules[new_start:new_stop]):
            change = (
                "kept" if before == after else "added" if before is None else "dropped" if after is None else "reworded"
            )
            changes.append({"change": change, "old": before, "new": after})
    return changes


def _flips(store: Store, old: PromptVersion, new: PromptVersion) -> dict[str, Any]:
    """On one set of rows only, since sets overlap. Broken rows come first."""
    if (shared := _largest_shared_part(store, old, new)) is None:
        return {**dict.fromkeys(("compared", "flips", "fixed", "broken"), 0), "source": None, "flipped": []}
    before, after = shared
    first, second = results.alias(), results.alias()
    both = first.join(second, first.c.position == second.c.position)
    decided = (
        *(first.c.run_id == before.run_id, first.c.part == before.name, first.c.decision.is_not(None)),
        *(second.c.run_id == after.run_id, second.c.part == after.name, second.c.decision.is_not(None)),
    )
    differ = first.c.decision != second.c.decision
    fixed, broken = differ & (second.c.decision == second.c.gold), differ & (first.c.decision == second.c.gold)
    kinds = {"compared": true(), "flips": differ, "fixed": fixed, "broken": broken}
    counts = select(*(func.count().filter(kind).label(name) for name, kind in kinds.items()))
    (counted,) = store.read(counts.select_from(both).where(*decided))
    listed = select(first.c.position, first.c.decision.label("old"), second.c.decision.label("new")).select_from(both)
    page = listed.where(*decided, differ).order_by(case((broken, 0), else_=1), first.c.position).limit(MOST_FLIPS)
    rows = store.read(page)
    wanted = (inputs.c.dataset == after.dataset, inputs.c.position.in_([row.position for row in rows]))
    cases = {row.position: Case(**row.body) for row in store.read(select(inputs).where(*wanted))}
    place = {"run": after.run_id, "part": after.name}
    source = (
        f"{after.name.partition('@')[0]} rows of run {after.run_id}"
        if after.kind == "optimize"
        else f"rows of run {after.run_id}"
    )
    return {**counted._asdict(), "source": source, "flipped": [place | _flip(row, cases[row.position]) for row in rows]}


def _largest_shared_part(store: Store, old: PromptVersion, new: PromptVersion) -> tuple[Row[Any], Row[Any]] | None:
    """Verdicts that differ in nothing but the version. A sealed test is never one of the sets."""
    judged = select(results.c.position).where(results.c.run_id == parts.c.run_id, results.c.part == parts.c.name)
    of_runs = parts.join(runs, runs.c.id == parts.c.run_id)
    sealed = select(parts.c.dataset).select_from(of_runs).where(runs.c.kind == "optimize", parts.c.name == "test")
    listed = select(parts, runs.c.kind, runs.c.models, runs.c.settings).select_from(of_runs)
    listed = listed.where(parts.c.record == "Case", judged.exists(), parts.c.dataset.not_in(sealed.correlate(None)))
    olds, news = (
        store.read(listed.where(parts.c.judge == version.ref).order_by(runs.c.started.desc())) for version in (old, new)
    )
    alike = (pair for pair in product(olds, news) if _circumstances(pair[0]) == _circumstances(pair[1]))
    # Of several as large: one run's before two runs', and then the newest.
    return max(alike, key=lambda pair: (pair[0].size, pair[0].run_id == pair[1].run_id), default=None)


def _circumstances(part: Row[Any]) -> tuple[Any, ...]:
    return part.dataset, part.settings.get("method"), {model["identity"] for model in part.models.values()}


def _flip(row: Row[Any], judged: Case) -> dict[str, Any]:
    effect = "fixed" if row.new == judged.label else "broken" if row.old == judged.label else "changed"
    texts = {"id": judged.id, "prompt": prompt_text(judged.prompt), "response": judged.response, "rival": judged.rival}
    return {"position": row.position, **texts, "label": judged.label, "old": row.old, "new": row.new, "effect": effect}
