"""Reading a table of gold labels, and perhaps of predictions. With predictions, it need not hold the texts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from mootcourt.data.cases import load_cases
from mootcourt.data.cells import from_text, to_text
from mootcourt.data.labels import is_missing, number_of, parse_labels
from mootcourt.data.layout import Kind, Layout
from mootcourt.data.table import Table, cell
from mootcourt.errors import InputError
from mootcourt.records import BAD, GOOD, TIE, A, B, Case, Verdict
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.evaluate import EvaluateSpec
from mootcourt.stats.baselines import length_of
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.sheet import Sheet
from mootcourt.storage.reviews import apply_reviews
from mootcourt.storage.store import Store

MOST_SLICES, MOST_LABELLERS = 1000, 100

Labels = list[str | None]
Numbers = list[float | None]


@dataclass
class Labelled:
    """The rows that have gold. `table` is the whole file."""

    table: Table
    sheet: Sheet
    cases: list[Case] | None


def read_labelled(store: Store, table: Table, spec: EvaluateSpec, needs: Sequence[str]) -> Labelled:
    given = [table.require(name) for name in (spec.predictions, spec.scores) if name]
    # A column of predictions is often called `verdict` or `prediction`, which would be taken for the gold or the text.
    shown = with_columns(table, [name for name in table.columns if (name,) not in given])
    layout, cases = Layout(shown, spec, ("label",), grouped=spec.predictions is not None), None
    gold_column = layout.columns.get("label") or layout.columns.get("score")
    labels_in_cases = layout.kind in (Kind.LIST, Kind.PREFERENCE)
    if spec.predictions is None or _has_texts(layout):
        unlabelled = spec.model_copy(update={"column": {**spec.column, "label": "", "score": ""}})
        file = load_cases(shown, spec if labels_in_cases else unlabelled, needs=needs)
        table, cases = with_columns(file.table, table.columns), list(file)
    elif spec.reviews:
        raise InputError(f"--reviews finds a row by its prompt and response, and {table.name} lacks them.")

    raw = {name: table.column(name) for name in spec.labeller}
    if cases and labels_in_cases:
        sheet = _blank_sheet(table, layout, spec, cases, pair=cases[0].is_pair)
        sheet.gold = [case.label for case in cases]
    else:
        if gold_column is None and not raw and not spec.reviews:
            raise layout.lacks("label")
        name = ".".join(gold_column or ())
        gold = [cell(row, gold_column) for row in table.rows()] if gold_column else None
        if gold and (listed := _listed_labellers(name, gold)):
            raw, gold = raw | listed, None
        pair = cases[0].is_pair if cases else _name_winners([gold] if gold else list(raw.values()), spec)
        sheet = _blank_sheet(table, layout, spec, cases, pair=pair)
        if gold:
            sheet.gold, sheet.ratings = _read_gold(table, name, gold, spec, pair=pair)
            raw = {name: gold} | raw if len(raw) == 1 else raw
    _add_labellers(sheet, table, raw, spec)
    if cases and spec.reviews:
        reviewed = apply_reviews(store, [replace(case, label=None) for case in cases])
        sheet.gold = [case.label or label for case, label in zip(reviewed, sheet.gold, strict=True)]
    if spec.predictions is not None:
        _add_predictions(sheet, table, spec)
    elif sheet.ratings and not any(sheet.gold):
        raise InputError(f"{table.name}: the labels are on a scale. Give the lowest good one with --label-threshold X.")
    return _only_labelled(table, sheet, cases)


def with_columns(table: Table, columns: list[str]) -> Table:
    """The same rows, of which only these columns are looked at."""
    view = copy(table)
    view.columns = columns
    return view


def read_predictions(
    table: Table, name: str, scores: str | None, threshold: float | None, *, pair: bool
) -> tuple[Labels | None, Numbers | None]:
    """Decisions and scores. Numbers that are not probabilities give no decisions without a `threshold`."""
    values = table.column(name)
    if threshold is None:
        decisions, numbers = _labels_or_numbers(table, name, values, ColumnSpec(), pair=pair)
    else:
        decisions, numbers = None, _numbers(table, name, values)
    if scores := scores or ("moot_score" if name == "moot_verdict" and "moot_score" in table.columns else None):
        odds: Numbers | None = _numbers(table, scores, table.column(scores))
    else:
        odds = numbers
    if numbers and threshold is None and all(0 <= number <= 1 for number in numbers if number is not None):
        threshold = 0.5
    if numbers and threshold is not None:
        decisions = [_decide(number, threshold, pair=pair) for number in numbers]
    return decisions, odds


def predicted(decision: str | None, score: float | None) -> Verdict:
    return Verdict(decision, score) if decision else Verdict(error="The prediction is blank.")


def _has_texts(layout: Layout) -> bool:
    if layout.kind in (Kind.PROMPT, Kind.NUMBERED):
        return False
    return layout.kind is Kind.PREFERENCE or bool(layout.columns.keys() & {"prompt", "messages", "context"})


def _blank_sheet(table: Table, layout: Layout, spec: EvaluateSpec, cases: list[Case] | None, *, pair: bool) -> Sheet:
    keys = [table.require(name) for name in spec.cluster]
    if cases:
        clusters, lengths = [] if keys else list(map(cluster_of, cases)), list(map(length_of, cases))
    else:
        keys = keys or [layout.columns[role] for role in ("prompt", "group") if role in layout.columns][:1]
        clusters, lengths = list(range(len(table))), _stated_lengths(table, layout)
    if keys:
        codes: dict[tuple[str, ...], int] = {}
        named = (tuple(to_text(cell(row, key)) for key in keys) for row in table.rows())
        # A blank key says nothing about which rows belong together.
        clusters = [codes.setdefault(name, len(codes)) if any(name) else -1 - at for at, name in enumerate(named)]
    slices = {name: [to_text(value).strip() for value in table.column(name)] for name in spec.by}
    if (count := len(set(zip(*slices.values(), strict=True)))) > MOST_SLICES:
        raise InputError(f"--by would make {count:,} slices, and the limit is {MOST_SLICES:,}.")
    return Sheet(pair, list(range(len(table))), clusters, [None] * len(table), lengths, slices=slices)


def _stated_lengths(table: Table, layout: Layout) -> list[Any]:
    """For a table without prompts: from its responses, or from a column called `length`. Empty if neither."""
    if "response" in layout.columns:
        first, second = layout.columns["response"], layout.columns.get("rival")
        return [len(to_text(cell(row, first))) - len(to_text(cell(row, second))) for row in table.rows()]
    lengths = list(map(number_of, table.column("length"))) if table.find("length") else []
    return [] if None in lengths else lengths


def _listed_labellers(name: str, gold: list[Any]) -> dict[str, list[Any]]:
    """A gold cell may list its labellers' labels, or map their names to them."""
    cells = list(map(from_text, gold))
    if not any(isinstance(value, list | dict) for value in cells):
        return {}
    by_row = [
        value if isinstance(value, dict) else dict(enumerate(value if isinstance(value, list) else [value], 1))
        for value in cells
    ]
    keys = dict.fromkeys(key for row in by_row for key in row)
    if len(keys) > MOST_LABELLERS:
        raise InputError(f"The column {name!r} has {len(keys):,} labellers, and the limit is {MOST_LABELLERS}.")
    return {f"{name}.{key}": [row.get(key) for row in by_row] for key in keys}


def _name_winners(columns: list[list[Any]], spec: ColumnSpec) -> bool:
    """Whether labels without their texts belong to pairs, as A and B, or 1 and 2, do."""

    def parses(*, pair: bool) -> bool:
        try:
            parse_labels({to_text(value) for column in columns for value in column}, spec, pair=pair)
        except InputError:
            return False
        return True

    return not parses(pair=False) and parses(pair=True)


def _read_gold(
    table: Table, name: str, values: list[Any], spec: ColumnSpec, *, pair: bool
) -> tuple[Labels, Numbers | None]:
    labels, ratings = _labels_or_numbers(table, name, values, spec, pair=pair)
    if spec.label_threshold is not None and not pair:
        ratings = [None if isinstance(value, bool) else number_of(value) for value in values]
    return labels or [None] * len(values), ratings if ratings and set(ratings) != {None} else None


def _add_labellers(sheet: Sheet, table: Table, raw: dict[str, list[Any]], spec: ColumnSpec) -> None:
    """Where there is no gold column, their mean rating or their majority is the gold."""
    read = {name: _read_gold(table, name, values, spec, pair=sheet.pair) for name, values in raw.items()}
    on_scale = any(ratings for _, ratings in read.values())
    for name, (labels, _) in read.items():
        sheet.labellers[name] = [*(_numbers(table, name, raw[name]) if on_scale else labels)]
    if not raw or any(sheet.gold) or sheet.ratings:
        return
    by_row: list[Any] = [
        [each for each in row if each is not None] for row in zip(*sheet.labellers.values(), strict=True)
    ]
    if not on_scale:
        leaders = ((Counter(row).most_common(1), len(row)) for row in by_row)
        sheet.gold = [leader[0][0] if leader and leader[0][1] > votes / 2 else None for leader, votes in leaders]
        return
    sheet.ratings = [fmean(row) if row else None for row in by_row]
    if spec.label_threshold is not None:
        sheet.gold = [_decide(rating, spec.label_threshold, pair=False) for rating in sheet.ratings]


def _add_predictions(sheet: Sheet, table: Table, spec: EvaluateSpec) -> None:
    name = spec.predictions or ""
    sheet.decisions, sheet.scores = read_predictions(table, name, spec.scores, spec.threshold, pair=sheet.pair)
    if sheet.decisions is None and any(sheet.gold):
        if spec.label_threshold is None:
            raise InputError(f"The predictions in {name!r} are on a scale. Give the lowest pass with --threshold X.")
        sheet.decisions, sheet.scores = read_predictions(table, name, spec.scores, spec.label_threshold, pair=False)
    if sheet.ratings and not any(sheet.gold) and sheet.scores is None:
        raise InputError(f"{table.name}: the labels are on a scale. Give the lowest good one with --label-threshold X.")


def _only_labelled(table: Table, sheet: Sheet, cases: list[Case] | None) -> Labelled:
    ratings = sheet.ratings or sheet.gold
    kept = [at for at, label in enumerate(sheet.gold) if label or ratings[at] is not None]
    if not kept:
        raise InputError(f"{table.name} has no labelled row, and this needs gold labels.")
    sheet.lengths = sheet.lengths or None
    sheet = sheet if len(kept) == len(table) else sheet.take(kept)
    if cases:
        cases = [replace(cases[at], label=label) for at, label in zip(kept, sheet.gold, strict=True)]
        texts = [(cluster_of(case), case.response, case.rival, case.reference) for case in cases]
        labels = defaultdict[Any, set[str | None]](set)
        for text, case in zip(texts, cases, strict=True):
            labels[text].add(case.label)
        sheet.contradicted = [len(labels[text]) > 1 for text in texts]
    return Labelled(table, sheet, cases)


def _labels_or_numbers(
    table: Table, name: str, values: list[Any], spec: ColumnSpec, *, pair: bool
) -> tuple[Labels | None, Numbers | None]:
    try:
        return parse_labels(values, spec, pair=pair, where=lambda at: f"{table.where(at)}, column {name!r}"), None
    except InputError:
        numbers = list(map(number_of, values))
        if any(number is None and not is_missing(value) for number, value in zip(numbers, values, strict=True)):
            raise
        return None, numbers


def _numbers(table: Table, name: str, values: list[Any]) -> Numbers:
    numbers = list(map(number_of, values))
    for at, number in enumerate(numbers):
        if number is None and not is_missing(values[at]):
            raise InputError(f"{table.where(at)}, column {name!r}: {values[at]!r:.60} is not a number.")
    return numbers


def _decide(number: float | None, threshold: float, *, pair: bool) -> str | None:
    if number is None:
        return None
    if pair:
        return A if number > threshold else B if number < threshold else TIE
    return GOOD if number >= threshold else BAD
