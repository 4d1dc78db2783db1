"""What differs between two prompt versions: their rules, and the rows whose verdict flipped."""

from dataclasses import asdict
from difflib import SequenceMatcher
from itertools import product, zip_longest
from typing import Any

from sqlalchemy import Row, func, select

from mootcourt.records import Case, PromptVersion, prompt_text
from mootcourt.storage.history import resolve_version
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, results, runs

MOST_FLIPS = 1000
_SETTINGS = ("task", "question", "needs", "templates", "rubric", "artifact")


def diff(store: Store, old_ref: str, new_ref: str) -> dict[str, Any]:
    """`compared` counts the stored rows that both versions judged, and `flips` those on which they differ."""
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
    compared, flips, flipped = 0, 0, list[dict[str, Any]]()
    first, second = results.alias(), results.alias()
    for before, after in _shared_parts(store, old, new):
        both = first.join(second, first.c.position == second.c.position)
        decided = (
            *(first.c.run_id == before.run_id, first.c.part == before.name, first.c.decision.is_not(None)),
            *(second.c.run_id == after.run_id, second.c.part == after.name, second.c.decision.is_not(None)),
        )
        differ = first.c.decision != second.c.decision
        counts = select(func.count().label("compared"), func.count().filter(differ).label("flips"))
        (counted,) = store.read(counts.select_from(both).where(*decided))
        compared, flips = compared + counted.compared, flips + counted.flips
        with_case = both.join(inputs, (inputs.c.dataset == after.dataset) & (inputs.c.position == first.c.position))
        listed = select(first.c.position, first.c.decision.label("old"), second.c.decision.label("new"), inputs.c.body)
        page = listed.select_from(with_case).where(*decided, differ).order_by(first.c.position)
        place = {"run": after.run_id, "part": after.name}
        flipped += [place | _flip(row) for row in store.read(page.limit(MOST_FLIPS - len(flipped)))]
    return {"compared": compared, "flips": flips, "flipped": flipped}


def _shared_parts(store: Store, old: PromptVersion, new: PromptVersion) -> list[tuple[Row[Any], Row[Any]]]:
    """For each set of rows, verdicts that differ in nothing but the version. A sealed test's rows are never shown."""
    judged = select(results.c.position).where(results.c.run_id == parts.c.run_id, results.c.part == parts.c.name)
    sealed = (runs.c.kind == "optimize") & parts.c.name.startswith("test")
    listed = select(parts, runs.c.models, runs.c.settings).join(runs, runs.c.id == parts.c.run_id)
    listed = listed.where(parts.c.record == "Case", judged.exists(), ~sealed).order_by(runs.c.started)
    olds, news = (store.read(listed.where(parts.c.judge == version.ref)) for version in (old, new))
    alike = [pair for pair in product(olds, news) if _circumstances(pair[0]) == _circumstances(pair[1])]
    # Of several on the same rows, the last stays: one run's before two runs', and then the newest.
    alike.sort(key=lambda pair: pair[0].run_id == pair[1].run_id)
    return list({pair[0].dataset: pair for pair in alike}.values())


def _circumstances(part: Row[Any]) -> tuple[Any, ...]:
    return part.dataset, part.settings.get("method"), {model["identity"] for model in part.models.values()}


def _flip(row: Row[Any]) -> dict[str, Any]:
    case, old, new = Case(**row.body), row.old, row.new
    effect = "fixed" if new == case.label else "broken" if old == case.label else "changed"
    texts = {"prompt": prompt_text(case.prompt), "response": case.response, "rival": case.rival}
    return {"position": row.position, **texts, "label": case.label, "old": old, "new": new, "effect": effect}
