"""What differs between two prompt versions: their rules, and the rows whose verdict flipped."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import Literal, NamedTuple, TypedDict

from sqlalchemy import func, select

from mootcourt.prompts.wording import descriptions
from mootcourt.records import Case, PromptVersion, prompt_text
from mootcourt.storage.history import resolve_version
from mootcourt.storage.inputs import IS_SEALED_TEST, StoredRows
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, results, runs, versions
from mootcourt.storage.tags import marks_in

MOST_FLIPS = 1000
_RULES_AHEAD, _LEAST_LIKENESS = 10, 0.4  # in looking for the rule that another became
_WORTH_OF_LIKE_ROWS = 2  # a row that both judged by one method and model counts as this many that they did not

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
    caveat: str | None  # where the two were run by different methods or models
    flipped: list[Flip]


class Diff(Flips):
    old: str
    new: str
    rules: list[dict[str, str | None]]
    settings: list[dict[str, str | None]]  # a name, with its old and new text


def diff(store: Store, old_ref: str, new_ref: str) -> Diff:
    old, new = resolve_version(store, old_ref), resolve_version(store, new_ref)
    before, after = _settings(old), _settings(new)
    settings = [
        {"name": name, "old": before.get(name), "new": after.get(name)}
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    return {
        "old": old.ref,
        "new": new.ref,
        "rules": rule_changes(old, new),
        "settings": settings,
        **_flips(store, old, new),
    }


def _settings(version: PromptVersion) -> dict[str, str]:
    """All but its rules, in pieces that can be read side by side."""
    found = {"task": version.task, "question": version.question, "needs": ", ".join(version.needs)}
    for name, meaning in descriptions(version).items():
        criterion, _, of_class = name.partition("=")
        found[f"class {of_class} of {criterion}" if of_class else f"criterion {name}"] = meaning or "(no description)"
    if rubric := version.rubric:
        found["scale"] = f"{rubric.lowest} to {rubric.highest}"
        found["pass mark"] = "" if rubric.pass_mark is None else f"{rubric.pass_mark:g}"
        for each in rubric.criteria:
            found[f"weight of {each.name}"] = "" if each.weight == 1 else f"{each.weight:g}"
            found |= {f"{key} of {each.name}": str(value) for key, value in each.settings.items() if key != "classes"}
    found |= {f"template {role}": source for role, source in version.templates.items()}
    for number, case in enumerate(version.examples, 1):
        texts = (prompt_text(case.prompt), case.response, case.rival, _gold_in_words(case), case.note)
        found[f"example {number}"] = "\n".join(filter(None, texts))
    return {name: text for name, text in (found | {"weights": version.artifact or ""}).items() if text}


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


class _Setup(NamedTuple):
    """How a run judged."""

    method: str | None
    models: frozenset[tuple[str, str]]  # names and identities


class _Part(NamedTuple):
    run_id: str
    name: str
    dataset: str
    size: int
    kind: str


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
    """Broken rows come first."""
    by_content = old.hash != new.hash  # or else each side would hold the other's verdicts
    match, setups = _best_match(store, _parts_of(store, old, by_content), _parts_of(store, new, by_content))
    effects = sorted(((_effect(*flip), *flip) for flip in match.flips), key=lambda each: each[0] != "broken")
    counts, listed = Counter(effect for effect, _, _ in effects), effects[:MOST_FLIPS]
    cases = _cases(store, [after for _, _, after in listed])
    return {
        "compared": match.compared,
        "flips": len(effects),
        "fixed": counts["fixed"],
        "broken": counts["broken"],
        "source": _described(match.parts) if match.compared else None,
        "caveat": _caveat(old, new, *setups) if setups else None,
        "flipped": [_flip(*each, judged) for each, judged in zip(listed, cases, strict=True)],
    }


def _best_match(
    store: Store, olds: dict[_Setup, list[_Part]], news: dict[_Setup, list[_Part]]
) -> tuple[_Match, tuple[_Setup, _Setup] | None]:
    """Each version's verdicts come from one setup. Of all such pairs, this one has the most rows in common."""

    def worth(old: _Setup, new: _Setup, rows: int) -> int:
        return rows * (_WORTH_OF_LIKE_ROWS if old == new else 1)

    def most_worth(setups: tuple[_Setup, _Setup]) -> int:
        return worth(*setups, min(sum(part.size for part in side) for side in (olds[setups[0]], news[setups[1]])))

    best, its_setups, its_worth = _Match(0, [], []), None, 0
    for old, new in sorted(product(olds, news), key=most_worth, reverse=True):
        if most_worth((old, new)) > its_worth:
            match = _match(store, olds[old], news[new])
            if worth(old, new, match.compared) > its_worth:
                best, its_setups, its_worth = match, (old, new), worth(old, new, match.compared)
    return best, its_setups


def _caveat(old: PromptVersion, new: PromptVersion, before: _Setup, after: _Setup) -> str | None:
    if before == after:
        return None
    ways = [
        f"by the method {setup.method} on {', '.join(sorted({name for name, _ in setup.models})) or 'no model'}"
        for setup in (before, after)
    ]
    other = ways[1] if ways[0] != ways[1] else "on another server or with other settings"
    return f"{old.ref} judged them {ways[0]}, and {new.ref} {other}. That alone can flip a verdict."


def _parts_of(store: Store, version: PromptVersion, by_content: bool) -> dict[_Setup, list[_Part]]:
    """Those that hold its verdicts, the newest first; `by_content`, under any name. A sealed test is never one."""
    twins = store.read(select(versions.c.name, versions.c.number).where(versions.c.hash == version.hash))
    refs = [f"{name}@{number}" for name, number in twins] if by_content else [version.ref]
    judged = select(results.c.position).where(results.c.run_id == parts.c.run_id, results.c.part == parts.c.name)
    of_runs = parts.join(runs, runs.c.id == parts.c.run_id)
    sealed = select(parts.c.dataset).select_from(of_runs).where(IS_SEALED_TEST)
    listed = select(parts, runs.c.kind, runs.c.models, runs.c.settings).select_from(of_runs)
    listed = listed.where(parts.c.record == "Case", judged.exists(), parts.c.dataset.not_in(sealed.correlate(None)))
    # These jobs keep other methods' verdicts, or altered rows, under the one judge's name.
    listed = listed.where(parts.c.judge.in_(refs), runs.c.kind.not_in(("methods", "audit")))
    found: dict[_Setup, list[_Part]] = {}
    for row in store.read(listed.order_by(runs.c.started.desc(), parts.c.name)):
        models = frozenset((model["name"], model["identity"]) for model in row.models.values())
        part = _Part(row.run_id, row.name, row.dataset, row.size, row.kind)
        found.setdefault(_Setup(row.settings.get("method"), models), []).append(part)
    return found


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
    cases = {
        part: StoredRows(store, part.dataset, "Case", part.size).at(
            [each.position for each in wanted if each.part == part]
        )
        for part in {result.part for result in wanted}
    }
    return [cases[result.part][result.position] for result in wanted]


def _described(held: list[_Part]) -> str:
    splits = dict.fromkeys(part.name.partition("@")[0] if part.kind == "optimize" else "" for part in held)
    run_ids = list(dict.fromkeys(part.run_id for part in held))
    named = "" if "" in splits else f"{' and '.join(splits)} "
    return f"{named}rows of {f'run {run_ids[0]}' if len(run_ids) == 1 else f'{len(run_ids)} runs'}"


def _flip(effect: Effect, before: _Result, after: _Result, judged: Case) -> Flip:
    return {
        "run": after.part.run_id,
        "part": after.part.name,
        "position": after.position,
        "id": judged.id,
        "prompt": prompt_text(judged.prompt),
        "response": judged.response,
        "rival": judged.rival,
        "label": _gold_in_words(judged),
        "old": before.in_words(),
        "new": after.in_words(),
        "effect": effect,
    }


def _gold_in_words(case: Case) -> str | None:
    return case.label or ", ".join(f"{name}: {mark}" for name, mark in case.marks.items()) or None
