"""What differs between two prompt versions: their rules, and the rows whose verdict flipped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from difflib import SequenceMatcher
from typing import Literal, NamedTuple, TypedDict

from sqlalchemy import func, select

from mootcourt.records import Case, PromptVersion, prompt_text
from mootcourt.storage.history import resolve_version
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, results, runs
from mootcourt.storage.tags import marks_in

MOST_FLIPS = 1000
_RULES_AHEAD, _LEAST_LIKENESS = 10, 0.4  # in looking for the rule that another became
_SETTINGS = ("task", "question", "needs", "templates", "rubric", "artifact", "examples")

Effect = Literal["fixed", "broken", "changed"]


class Flip(TypedDict):
    run: str  # these three say where the new version's verdict is
    part: str
    position: int
    id: str | None
    prompt: str
    response: str
    rival: str | None
    label: str | None
    old: str
    new: str
    effect: Effect


class Flips(TypedDict):
    compared: int  # the rows that both versions judged
    flips: int  # those on which they differ
    fixed: int
    broken: int
    source: str | None
    flipped: list[Flip]


class Diff(Flips):
    old: str
    new: str
    rules: list[dict[str, str | None]]
    settings: list[dict[str, object]]


def diff(store: Store, old_ref: str, new_ref: str) -> Diff:
    old, new = resolve_version(store, old_ref), resolve_version(store, new_ref)
    before, after = asdict(old), asdict(new)
    settings: list[dict[str, object]] = [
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
    stretches = SequenceMatcher(None, old.rules, new.rules, autojunk=False).get_opcodes()
    for _, start, stop, new_start, new_stop in stretches:
        for before, after in _paired(old.rules[start:stop], new.rules[new_start:new_stop]):
            change = (
                "kept" if before == after else "added" if before is None else "dropped" if after is None else "reworded"
            )
            changes.append({"change": change, "old": before, "new": after})
    return changes


def _paired(old: Sequence[str], new: Sequence[str]) -> list[tuple[str | None, str | None]]:
    """Each old rule with the new one that resembles it, in order. A rewrite shifts rules, so places do not say."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    pairs: list[tuple[str | None, str | None]] = []
    done = 0  # of the new rules
    for rule in old:
        likeness = [_likeness(rule, other) for other in new[done : done + _RULES_AHEAD]]
        if max(likeness, default=0) < _LEAST_LIKENESS:
            pairs.append((rule, None))
            continue
        match = done + likeness.index(max(likeness))
        pairs += [*((None, added) for added in new[done:match]), (rule, new[match])]
        done = match + 1
    return [*pairs, *((None, added) for added in new[done:])]


def _likeness(one: str, other: str) -> float:
    """The share of their runs of three characters that they have in common, which needs no spaces between words."""
    first, second = ({text[at : at + 3] for at in range(max(1, len(text) - 2))} for text in (one, other))
    return 2 * len(first & second) / (len(first) + len(second))


class _Part(NamedTuple):
    run_id: str
    name: str
    dataset: str
    size: int
    kind: str
    circumstances: tuple[str | None, frozenset[str]]  # the method and the models


class _Result(NamedTuple):
    part: _Part
    position: int
    decision: str
    gold: str | None
    tags: str | None

    @property
    def said(self) -> dict[str, str]:
        return {"": self.decision} | marks_in(self.tags, "said")

    def in_words(self) -> str:
        """Where criteria pass or fail, the marks may change while the decision does not."""
        marks = ", ".join(f"{name}: {mark}" for name, mark in marks_in(self.tags, "said").items())
        return self.decision if not marks or self.decision in marks else f"{self.decision} ({marks})"


class _Match(NamedTuple):
    compared: int
    flips: list[tuple[_Result, _Result]]
    parts: list[_Part]  # the new version's


def _flips(store: Store, old: PromptVersion, new: PromptVersion) -> Flips:
    """Only verdicts by the same method and models are compared. Broken rows come first."""
    olds, news = _parts_of(store, old), _parts_of(store, new)
    matches = (
        _match(store, *([part for part in side if part.circumstances == alike] for side in (olds, news)))
        for alike in dict.fromkeys(part.circumstances for part in news)
    )
    match = max(matches, key=lambda each: each.compared, default=_Match(0, [], []))
    effects = sorted(((_effect(*flip), *flip) for flip in match.flips), key=lambda each: each[0] != "broken")
    counts, listed = Counter(effect for effect, _, _ in effects), effects[:MOST_FLIPS]
    cases = _cases(store, [after for _, _, after in listed])
    return {
        "compared": match.compared,
        "flips": len(effects),
        "fixed": counts["fixed"],
        "broken": counts["broken"],
        "source": _described(match.parts) if match.compared else None,
        "flipped": [_flip(*each, judged) for each, judged in zip(listed, cases, strict=True)],
    }


def _parts_of(store: Store, version: PromptVersion) -> list[_Part]:
    """Those that hold its verdicts, the newest first. A sealed test is never one of them."""
    judged = select(results.c.position).where(results.c.run_id == parts.c.run_id, results.c.part == parts.c.name)
    of_runs = parts.join(runs, runs.c.id == parts.c.run_id)
    sealed = select(parts.c.dataset).select_from(of_runs).where(runs.c.kind == "optimize", parts.c.name == "test")
    listed = select(parts, runs.c.kind, runs.c.models, runs.c.settings).select_from(of_runs)
    listed = listed.where(parts.c.record == "Case", judged.exists(), parts.c.dataset.not_in(sealed.correlate(None)))
    # These jobs keep other methods' verdicts, or altered rows, under the one judge's name.
    listed = listed.where(parts.c.judge == version.ref, runs.c.kind.not_in(("methods", "audit")))
    return [
        _Part(row.run_id, row.name, row.dataset, row.size, row.kind, (row.settings.get("method"), identities))
        for row in store.read(listed.order_by(runs.c.started.desc(), parts.c.name))
        for identities in [frozenset(model["identity"] for model in row.models.values())]
    ]


def _match(store: Store, olds: list[_Part], news: list[_Part]) -> _Match:
    """Rows are matched by their text, in whichever runs and files the two versions met them."""
    if len(olds) == len(news) == 1 and olds[0].dataset == news[0].dataset:
        return _match_in_place(store, olds[0], news[0])
    before, after = _by_text(store, olds), _by_text(store, news)
    shared = [(before[text], result) for text, result in after.items() if text in before]
    flips = [(one, other) for one, other in shared if one[2:] != other[2:] and one.said != other.said]
    return _Match(len(shared), flips, list(dict.fromkeys(other.part for _, other in shared)))


def _match_in_place(store: Store, old: _Part, new: _Part) -> _Match:
    """The same rows in the same order, which the database can compare far faster."""
    first, second = results.alias(), results.alias()
    both = first.join(second, first.c.position == second.c.position)
    decided = (
        *(first.c.run_id == old.run_id, first.c.part == old.name, first.c.decision.is_not(None)),
        *(second.c.run_id == new.run_id, second.c.part == new.name, second.c.decision.is_not(None)),
    )
    ((compared,),) = store.read(select(func.count()).select_from(both).where(*decided))
    differ = (first.c.decision != second.c.decision) | (first.c.tags != second.c.tags)
    columns = (side.c[name] for side in (first, second) for name in _Result._fields[1:])
    found = store.read(select(*columns).select_from(both).where(*decided, differ).order_by(first.c.position))
    return _Match(compared, [(_Result(old, *row[:4]), _Result(new, *row[4:])) for row in found], [new])


def _by_text(store: Store, of_version: list[_Part]) -> dict[tuple[str, int], _Result]:
    """By a text's hash, and which of a file's copies of it this is. The newest verdict stands."""
    found: dict[tuple[str, int], _Result] = {}
    for part in of_version:
        its_text = (inputs.c.dataset == part.dataset) & (inputs.c.position == results.c.position)
        listed = select(inputs.c.case_hash, *(results.c[name] for name in _Result._fields[1:]))
        of_part = (results.c.run_id == part.run_id, results.c.part == part.name, results.c.decision.is_not(None))
        copies = Counter[str]()
        for text, *result in store.read(listed.where(its_text, *of_part).order_by(results.c.position)):
            copies[text] += 1
            found.setdefault((text, copies[text]), _Result(part, *result))
    return found


def _effect(before: _Result, after: _Result) -> Effect:
    """Both are held against the newer run's gold, in case a label was corrected in between."""
    gold = ({"": after.gold} if after.gold else {}) | marks_in(after.tags, "gold")
    were, are = (len(gold.items() - result.said.items()) for result in (before, after))
    return "fixed" if are < were else "broken" if are > were else "changed"


def _cases(store: Store, wanted: list[_Result]) -> list[Case]:
    cases: dict[tuple[str, int], Case] = {}
    for dataset in {result.part.dataset for result in wanted}:
        positions = [result.position for result in wanted if result.part.dataset == dataset]
        found = store.read(select(inputs).where(inputs.c.dataset == dataset, inputs.c.position.in_(positions)))
        cases |= {(dataset, row.position): Case(**row.body) for row in found}
    return [cases[result.part.dataset, result.position] for result in wanted]


def _described(held: list[_Part]) -> str:
    splits = dict.fromkeys(part.name.partition("@")[0] if part.kind == "optimize" else "" for part in held)
    run_ids = list(dict.fromkeys(part.run_id for part in held))
    named = "" if "" in splits else f"{' and '.join(splits)} "
    return f"{named}rows of {f'run {run_ids[0]}' if len(run_ids) == 1 else f'{len(run_ids)} runs'}"


def _flip(effect: Effect, before: _Result, after: _Result, judged: Case) -> Flip:
    marks = ", ".join(f"{name}: {mark}" for name, mark in judged.marks.items())
    return {
        "run": after.part.run_id,
        "part": after.part.name,
        "position": after.position,
        "id": judged.id,
        "prompt": prompt_text(judged.prompt),
        "response": judged.response,
        "rival": judged.rival,
        "label": judged.label or marks or None,
        "old": before.in_words(),
        "new": after.in_words(),
        "effect": effect,
    }
