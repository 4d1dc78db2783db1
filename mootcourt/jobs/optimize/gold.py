"""The gold rows of an optimisation: which there are, which are sealed, and which may only teach."""

from dataclasses import dataclass, replace
from itertools import chain
from shlex import quote

from mootcourt.agents.adversarial.grading import Grading
from mootcourt.agents.adversarial.reading import NUMBERED, numbered
from mootcourt.data.cases import CaseFile
from mootcourt.data.labels import read_labels
from mootcourt.data.leaks import leak_keys
from mootcourt.data.names import quoted
from mootcourt.data.splits import TEXTS, apart_from, seal
from mootcourt.errors import InputError
from mootcourt.jobs.judging.fair_gold import picked_rows
from mootcourt.records import Case, PromptVersion
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.scales.binary import BINARY, GOOD
from mootcourt.specs.optimize import OptimizeSpec
from mootcourt.storage.provenance import training_rows
from mootcourt.storage.reviews import apply_reviews, require_reviews

LEAST_GROUPS = 10  # a column that happens to be called `group`, and has fewer values, holds kinds of row
LEAST_FAIR_ROWS = 24  # with fewer, hard rows have to validate and test too


@dataclass(frozen=True)
class GoldRows:
    unsealed: list[Case]
    test: list[Case]
    teaching: list[Case]  # for training only
    hard: list[Case]  # chosen for review as the judge's least sure, and yet among the first two
    labelled: list[Case]  # all of the file's, before any was left out


def gold_rows(
    workspace: Workspace, file: CaseFile, spec: OptimizeSpec, start: PromptVersion, current: PromptVersion | None
) -> GoldRows:
    cases, picked = _with_reviews(workspace, file, spec, start)
    cases = _labelled(workspace, file, spec, start, _without_false_groups(workspace, cases, spec))
    fair = [case for case in cases if case.identity() not in picked]
    hard = [case for case in cases if case.identity() in picked]
    learnt = [rows for version in filter(None, (start, current)) for rows in training_rows(workspace.store, version)]
    earlier = _forgotten(workspace, start, cases)
    enough = len(fair) >= LEAST_FAIR_ROWS or not hard
    unsealed, test, left_out = seal([*(fair if enough else cases), *earlier], spec.split_by)
    if left_out:
        workspace.notify(f"Leaving out {left_out:,} rows that repeat a row, or a response of another split.")
    teaching = hard if enough else []
    if teaching:
        workspace.notify(f"{len(hard):,} reviewed rows were not drawn at random, so they teach and do not measure.")
    # An earlier run may have had another file, or another --split-by.
    keys = {key for version in filter(None, (start, current)) for key in version.learnt_from}
    unseen = apart_from([*chain(*learnt), *teaching], test, spec.split_by)
    unseen = [case for case in unseen if keys.isdisjoint(key.hex() for key in leak_keys(case))]
    if len(unseen) < len(test):
        workspace.notify(
            f"Leaving out {len(test) - len(unseen):,} test rows that overlap what {spec.name} learns from."
        )
    return GoldRows(unsealed, unseen, teaching, [] if enough else hard, cases)


def _with_reviews(
    workspace: Workspace, file: CaseFile, spec: OptimizeSpec, start: PromptVersion
) -> tuple[list[Case], set[str]]:
    """The cases, and the identities of those that have gold only because somebody picked them for review."""
    store, names = workspace.store, (start.name, spec.name, spec.reviews_of)
    reviewed = require_reviews(store, file, file.name, *names) if spec.reviews else apply_reviews(store, file, *names)
    if columns := file.layout.describe():
        workspace.notify(columns)
    for notice in file.census.notices(spec):
        workspace.notify(notice)
    if reviewed.reviewed:
        use = "" if spec.reviews else " --reviews would use them."
        workspace.notify(f"{reviewed.reviewed:,} of these rows have reviews.{use}")
    exported, picked = picked_rows(file.table), set()
    some_were_picked = spec.reviews and reviewed.reviewed < len(file)
    for position, case in enumerate(file):
        only_reviewed = some_were_picked and not (case.label or case.marks) and reviewed.review_of(case)
        if position in exported or (only_reviewed and not reviewed.is_random(case)):
            picked.add(case.identity())
    return list(numbered(reviewed if spec.reviews else file)), picked


def _without_false_groups(workspace: Workspace, cases: list[Case], spec: OptimizeSpec) -> list[Case]:
    groups = {case.group for case in cases if case.group}
    asked_for = spec.column.get("group") or spec.split_by not in (None, *TEXTS)
    if asked_for or not 0 < len(groups) < LEAST_GROUPS:
        return cases
    workspace.notify(f"The rows have only {len(groups)} groups, too few to split by, so their groups are ignored.")
    return [replace(case, group=None) for case in cases]


def _labelled(
    workspace: Workspace, file: CaseFile, spec: OptimizeSpec, start: PromptVersion, cases: list[Case]
) -> list[Case]:
    grading = Grading.of(start, cases)
    gold = [case for case in cases if grading.gold(case)]
    if not gold and file.is_pair:
        raise InputError(f"{file.name} does not say which response of each pair is the better, and this needs to know.")
    if not gold and not grading.scale.gates:
        names = ", ".join(part.name for part in grading.scale.parts)
        raise InputError(f"{file.name} has no gold for {names}. Without labels, `moot draft` can write a judge.")
    if not gold:
        _refuse_unread_labels(file, spec)
        hint = " If a column holds labels, add --column label=NAME." if file.layout.unused() else ""
        workspace.notify(f"{file.name} has no labels, so every response is taken for a good one.{hint}")
        gold = [replace(case, label=GOOD) for case in cases]
    elif len(gold) < len(cases):
        workspace.notify(f"Leaving out {len(cases) - len(gold):,} rows that have no label.")
    if absent := Grading.of(start, gold).absent_classes(gold):
        workspace.notify(f"No row is {' or '.join(absent)}. If {start.name} should not give that, use a new --name.")
    if Grading.of(start, gold).has_one_label(gold):
        if not scale_of(start).passes(gold[0].label):
            advice = "good rows" if gold[0].label and not file.is_pair else "other rows"
            raise InputError(f"Every row has the same gold, so a judge that always gives it would win. Add {advice}.")
        if "generator" in spec.ablate:
            raise InputError("Every row is good, so without the generator a judge that passes everything would win.")
    return gold


def _refuse_unread_labels(file: CaseFile, spec: OptimizeSpec) -> None:
    """To take bad responses for good ones would spend the whole run on teaching the opposite."""
    for column in [] if "label" in spec.column else file.layout.unused():
        try:
            labels = set(read_labels(file.table, column, spec))
        except InputError:
            continue
        if labels >= set(BINARY.ends):
            raise InputError(
                f"{file.name} has no label column, but {quoted(column)} reads as labels. Pass "
                f"--column {quote(f'label={column}')}, or --column label= if every response is a good one."
            )


def _forgotten(workspace: Workspace, start: PromptVersion, cases: list[Case]) -> list[Case]:
    """Rows that the start learnt from, of files that this one does not replace.

    A file that holds most of an earlier one is taken for its new edition, from which rows were removed on purpose.
    """
    grading, here = Grading.of(start, cases), {case.identity() for case in cases}
    learnt = {case.identity(): case for rows in training_rows(workspace.store, start) for case in rows}
    missing = [case for identity, case in learnt.items() if identity not in here]
    if 2 * len(missing) <= len(learnt):
        return []
    alike = (case for case in missing if (case.is_pair, case.whole) == (cases[0].is_pair, cases[0].whole))
    if kept := [case for case in alike if grading.gold(case)]:
        workspace.notify(f"Adding {len(kept):,} rows that {start.ref} learnt from, so that it does not forget them.")
    # A number in another file would point to the wrong row of this one.
    return [replace(case, id=None) if (case.id or "").startswith(NUMBERED) else case for case in kept]
