"""A row's gold, read through the judge's scale: its label, each criterion's mark, and what each labeller said."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from shlex import quote
from typing import NamedTuple

from mootcourt.data.cells import from_text, is_blank, to_text
from mootcourt.data.labels import is_missing, label_parser
from mootcourt.data.layout import LABEL, Layout
from mootcourt.data.limits import MAX_LABELLERS, RowProblem
from mootcourt.data.names import quoted
from mootcourt.data.table import Row, cell, each_row
from mootcourt.scales import NotOnScale, Question, Scale
from mootcourt.scales.gold import criteria_of, holds_marks, label_from_marks, reads
from mootcourt.scales.words import number_of
from mootcourt.specs.columns import ColumnSpec

_MOST_DISTINCT = 1000  # values that are looked at to tell what a column holds
_CLASSES_SHOWN = 12


class Gold(NamedTuple):
    label: str | None
    marks: dict[str, str]
    labellers: dict[str, dict[str, str]]


class _Written(NamedTuple):
    """One question's gold as the row spells it."""

    settled: object  # None leaves it to the labellers
    by_labeller: dict[str, object]


class GoldReader:
    """`label_cell` is for shapes in which the label is not simply a column's cell."""

    def __init__(
        self,
        layout: Layout,
        spec: ColumnSpec,
        scale: Scale,
        *,
        pair: bool = False,
        label_cell: Callable[[Row], object] | None = None,
    ) -> None:
        self._layout, self._scale, self._pair = layout, scale, pair
        self._named = spec.column
        self._label_cell = label_cell or partial(
            cell, column=layout.columns.get("label") or layout.columns.get("score")
        )
        self._parser = label_parser(spec, self._label_values(), pair=pair)
        self._spellings: dict[object, str | None] = {}
        # Each criterion, with the name under which its gold is written.
        self._criteria = [] if pair else [(part, part.name) for part in criteria_of(scale)]
        self._has_label = pair or scale.gates
        only = self._criteria[0][0] if len(self._criteria) == 1 else None
        if (
            only
            and not layout.has_gold_for(only.name)
            and holds_marks(scale, self._distinct_labels(), spec.label_threshold)
        ):
            self._criteria = [(only, LABEL)]
            # The label follows from the mark, unless a threshold cuts these scores elsewhere.
            self._has_label &= spec.label_threshold is not None and only.height(only.choices[0]) is not None

    def __call__(self, row: Row) -> Gold:
        marks, labellers = {}, {}
        for part, name in self._criteria:
            mark, by_labeller = self._mark(row, part, name)
            if mark is not None:
                marks[part.name] = mark
            if by_labeller:
                labellers[part.name] = by_labeller
        label = None
        if self._has_label:
            label, by_labeller = self._label(row)
            if by_labeller:
                labellers[LABEL] = by_labeller
        return Gold(label or label_from_marks(self._scale, marks), marks, labellers)

    def _mark(self, row: Row, part: Question, name: str) -> tuple[str | None, dict[str, str]]:
        def given(value: object) -> bool:
            return not is_blank(value) and (not is_missing(value) or reads(part, [value]))  # a class may be "none"

        settled, by_labeller = self._written(row, name)
        try:
            marks = {labeller: part.read(value) for labeller, value in by_labeller.items() if given(value)}
            if given(settled):
                return part.read(settled), marks
        except NotOnScale as problem:
            raise RowProblem(f"{problem}{self._how_to_ignore(name)}") from None
        return part.consensus(list(marks.values())) if marks else None, marks

    def _label(self, row: Row) -> tuple[str | None, dict[str, str]]:
        """A file has few spellings of a label, so each is read only once."""
        if type(written := self._label_cell(row)) not in (str, int) or self._layout.labellers:
            return self._read_label(row)
        if written not in self._spellings:
            if (found := self._read_label(row))[1] or len(self._spellings) >= _MOST_DISTINCT:
                return found
            self._spellings[written] = found[0]
        return self._spellings[written], {}

    def _read_label(self, row: Row) -> tuple[str | None, dict[str, str]]:
        settled, by_labeller = self._written(row, LABEL)
        given = {labeller: value for labeller, value in by_labeller.items() if not is_missing(value)}
        try:
            labels = {labeller: self._parser.read(value) for labeller, value in given.items()}
            if not is_missing(settled):
                return self._parser.read(settled), labels
        except NotOnScale as problem:
            raise RowProblem(f"{problem}{self._how_to_ignore(LABEL)}{self._how_to_judge_these()}") from None
        return self._parser.consensus(list(given.values())) if given else None, labels

    def _written(self, row: Row, name: str) -> _Written:
        own = self._label_cell(row) if name == LABEL else cell(row, self._layout.criteria.get(name))
        others = {labeller: cell(row, column) for labeller, column in self._layout.labellers.get(name, {}).items()}
        if (listed := labellers_in(own)) is not None:
            return _Written(None, listed | others)
        if len(others) == 1 and not is_missing(own):  # a second opinion on the gold
            return _Written(own, {self._layout.gold_name(name): own, **others})
        return _Written(own, others)

    def _label_values(self) -> Iterator[object]:
        for settled, by_labeller in each_row(self._layout.table, partial(self._written, name=LABEL)):
            yield from (value for value in (settled, *by_labeller.values()) if not is_missing(value))

    def _distinct_labels(self) -> list[object]:
        distinct: dict[str, object] = {}
        for value in self._label_values():
            if len(distinct) < _MOST_DISTINCT:
                distinct.setdefault(to_text(value).strip(), value)
        return list(distinct.values())

    def _how_to_ignore(self, name: str) -> str:
        if self._named.get(name):  # whoever named the column does not want it ignored
            return f" (column {quoted(self._layout.gold_name(name))})"
        role = "score" if name == LABEL and "score" in self._layout.columns else name
        return f"; to ignore the column, pass --column {quote(f'{role}=')}"

    def _how_to_judge_these(self) -> str:
        """For labels that a good-or-bad judge cannot give."""
        if self._pair or self._criteria:
            return ""
        values = self._distinct_labels()
        numbers = [number for number in map(number_of, values) if number is not None]
        if len(numbers) == len(values):
            kind, setting = "scores", f"scale = [{min(numbers):.0f}, {max(numbers):.0f}]"
        else:
            names = [f"{to_text(value).strip():.40}" for value in islice(values, _CLASSES_SHOWN)]
            kind, setting = "classes", f"classes = {json.dumps(names, ensure_ascii=False)}"
        return (
            f".\nFor a judge that gives these {kind}, save this as judge.toml:\n\n"
            f'  [[criteria]]\n  name = "{"rating" if kind == "scores" else "category"}"\n'
            f'  description = "What to decide"\n  {setting}\n\n'
            "Then give it to `moot label` or `moot eval` as --judge judge.toml"
        )


def labellers_in(value: object) -> dict[str, object] | None:
    """A cell may list its labellers' marks, or map their names to them."""
    listed = from_text(value)
    if not isinstance(listed, list | dict):
        return None
    if len(listed) > MAX_LABELLERS:
        raise RowProblem(f"{quoted(value)} has {len(listed):,} labellers, and the limit is {MAX_LABELLERS}")
    return dict(listed) if isinstance(listed, dict) else {str(at): each for at, each in enumerate(listed, 1)}
