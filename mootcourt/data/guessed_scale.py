"""Working out a scale from a file's gold, where there is no judge to give one."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

from mootcourt.data.cells import id_of, is_blank
from mootcourt.data.gold import labellers_in
from mootcourt.data.labels import is_missing, label_parser
from mootcourt.data.layout import LABEL, Kind, Layout, is_role
from mootcourt.data.names import listing, quoted
from mootcourt.data.table import Column, Row, Table, cell, each_row
from mootcourt.errors import InputError
from mootcourt.records import Criterion, Rubric
from mootcourt.scales import NotOnScale
from mootcourt.scales.criteria import criteria_scale
from mootcourt.scales.gold import reads
from mootcourt.scales.ordinal import WIDEST_SCALE
from mootcourt.scales.words import number_of, plain
from mootcourt.specs.columns import ColumnSpec

MOST_GUESSED_CLASSES = 30
USUAL_CLASS = 5  # rows; beside such a class, one row with the start of its name is probably the same
_NEGATIONS = ("un", "in", "im", "ir", "il", "non", "not", "no", "dis", "mis", "a")


class Guess(NamedTuple):
    rubric: Rubric | None  # None for good and bad, for pairs, and where there is no gold
    notice: str  # what the labels were taken for; empty if there is nothing to say


def guess_rubric(table: Table, spec: ColumnSpec) -> Guess:
    """From the label column, or from each `--column CRITERION=NAME`. Raises InputError where it would be unsafe."""
    named = {name: table.require(column) for name, column in spec.column.items() if column and not is_role(name)}
    roles = {role: column for role, column in spec.column.items() if is_role(role)}
    if named:
        values = {name: _values(table, [column]) for name, column in named.items()}
    else:
        layout = Layout(table, spec.model_copy(update={"column": roles}), (LABEL,))
        if layout.kind not in (Kind.SINGLE, Kind.CONVERSATION):
            return Guess(None, "")
        labels = _values(table, layout.gold_columns())
        given = [label for label in labels if not is_missing(label)]
        if reads(label_parser(spec, given, pair=False), given):
            return Guess(None, "")
        values = {"rating" if _are_numbers(labels) else "category": labels}
    criteria = tuple(_criterion(table, name, counts) for name, counts in values.items())
    scales = [scale for each in criteria if isinstance(scale := each.settings.get("scale"), list)]
    rubric = Rubric(criteria, *scales[0]) if scales else Rubric(criteria)
    try:
        criteria_scale(rubric)
    except NotOnScale as problem:
        raise InputError(f"{table.name}: {problem}. Write a judge file, and pass it with --judge.") from None
    taken = (f"{each.name if named else 'the labels'} for {_in_words(each)}" for each in criteria)
    return Guess(rubric, f"Taking {', and '.join(taken)}. To say otherwise, pass a judge file with --judge.")


def _values(table: Table, columns: list[Column]) -> Counter[str]:
    def in_row(row: Row) -> list[object]:
        cells = (cell(row, column) for column in columns)
        return [value for each in cells for value in (labellers_in(each) or {"": each}).values()]

    return Counter(id_of(value) for values in each_row(table, in_row) for value in values if not is_blank(value))


def _are_numbers(counts: Counter[str]) -> bool:
    return all(number_of(value) is not None for value in counts if not is_missing(value))


def _criterion(table: Table, name: str, counts: Counter[str]) -> Criterion:
    if _are_numbers(counts):
        numbers = [number for number in map(number_of, counts) if number is not None]
        whole = numbers and all(number.is_integer() for number in numbers)
        if not whole or min(numbers) < 0 or max(numbers) > WIDEST_SCALE:
            raise InputError(
                f"{table.name}: the gold for {name} is not whole scores from 0 to {WIDEST_SCALE}. Give the lowest good "
                "value with --label-threshold X, or a judge file with --judge."
            )
        highest = next(usual for usual in (1, 2, 3, 5, 7, 10) if usual >= max(numbers))
        return Criterion(name, "", settings={"scale": [0 if 0 in numbers else 1, highest]})
    # Among other classes, "none" is one more. The other spellings of a gap are not.
    classes: dict[str, str] = {}
    for value, _ in counts.most_common():
        if not is_missing(value) or plain(value) == "none":
            classes.setdefault(plain(value), value)
    if len(classes) > MOST_GUESSED_CLASSES:
        raise InputError(
            f"{table.name}: the gold for {name} has {len(classes):,} different values, which looks like free text. "
            "If they are classes, list them in a judge file, and pass it with --judge."
        )
    names = {value: value.replace("\N{NO-BREAK SPACE}", " ") for value in classes.values()}
    if odd := next((value for value, name in names.items() if not name.isprintable()), None):
        raise InputError(f"{_place_of(table, odd)}: the label {quoted(odd)} is not one plain line of text.")
    for one, other in combinations(classes, 2):  # the commoner comes first
        cut_short = counts[classes[other]] == 1 and counts[classes[one]] >= USUAL_CLASS and one.startswith(other)
        decorated = other.strip("*`'\"") == one or one.strip("*`'\"") == other
        if cut_short or decorated or _is_typo(one, other):
            raise InputError(
                f"{_place_of(table, classes[other])}: the labels {quoted(classes[one])} and "
                f"{quoted(classes[other])} look like one class spelt in two ways. "
                "Correct the file or, if both are meant, list the classes in a judge file."
            )
    return Criterion(name, "", settings={"classes": sorted(names.values())})


def _place_of(table: Table, label: str) -> str:
    holding = (at for at, row in enumerate(table.rows()) if label in (str(each).strip() for each in row.values()))
    return next(map(table.where, holding), table.name)


def _is_typo(one: str, other: str) -> bool:
    """A letter or two apart. Not so opposites, such as safe and unsafe, nor a series, such as tier1 and tier2."""
    short, long = sorted((one, other), key=len)
    if sorted(one) == sorted(other) and not any(map(str.isdigit, one)):
        return len(one) > 2 and sum(a != b for a, b in zip(one, other, strict=True)) == 2
    if any(long == prefix + short for prefix in _NEGATIONS) or len(long) < 4:
        return False
    edits = [
        (one[a:b], other[c:d])
        for kind, a, b, c, d in SequenceMatcher(None, one, other).get_opcodes()
        if kind != "equal"
    ]
    if any(letter.isdigit() for edit in edits for letter in "".join(edit)):
        return False
    return sum(max(map(len, edit)) for edit in edits) <= (2 if len(short) >= 10 else 1)


def _in_words(criterion: Criterion) -> str:
    match criterion.settings:
        case {"scale": [lowest, highest]}:
            return f"scores from {lowest} to {highest}"
        case {"classes": list(classes)}:
            return f"the classes {listing(classes)}"
    return ""
