"""Columns that hold someone's verdicts: as labels, as numbers, or as a mark for each criterion."""

from copy import copy
from dataclasses import dataclass, field
from typing import Self, TypeVar

from mootcourt.data.labels import is_missing, number_of
from mootcourt.data.names import listing, quoted
from mootcourt.data.needs import CONVERSATION
from mootcourt.data.table import Column, Table
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.sheet import Labels, Numbers
from mootcourt.jobs.judging.plan import named_judge, resolve_judge
from mootcourt.jobs.judging.verdict_columns import verdicts_are_bare_marks
from mootcourt.records import PromptVersion, Verdict
from mootcourt.scales import NotOnScale, Question, Scale, scale_of
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.judging import JudgeSpec
from mootcourt.storage.store import Store

S = TypeVar("S", bound=FileSpec)
OURS = "moot_"  # begins the name of each column that `moot label` writes


def scale_for(judge: PromptVersion | None, *, pair: bool) -> Scale:
    """Also for verdicts whose judge is not known."""
    return scale_of(judge, pair) if judge else PAIR if pair else BINARY


def judge_of_predictions(store: Store, table: Table, name: str, spec: JudgeSpec) -> PromptVersion | None:
    """The one that wrote them, if this database has it. A judge with criteria can be named, to say what they mean."""
    if spec.was_given("judge") and (given := resolve_judge(store, spec)).rubric:
        return given
    judge = named_judge(store, table, name)
    if judge is None and name == f"{OURS}verdict" and verdicts_are_bare_marks(table):
        raise InputError(
            f"The verdicts in {table.name} are classes or scores, from a judge that {store.name} does not have. "
            f"To say what they mean, add --judge FILE.toml --predictions {name}."
        )
    return judge


def scoped_as_judged(spec: S, table: Table, judge: PromptVersion | None) -> S:
    """Verdicts on whole conversations, which alone cite a turn, are read back with the whole conversations."""
    return spec.scoped_for([CONVERSATION] if f"{OURS}turn" in table.columns else judge.needs if judge else ())


def with_columns(table: Table, columns: list[str]) -> Table:
    """The same rows, of which only these columns are looked at.

    A column of predictions is often called `verdict` or `prediction`, and would be taken for the gold or the response.
    """
    view = copy(table)
    view.columns = columns
    return view


@dataclass
class Predictions:
    """The lists have a place for each row. Numbers that are no probabilities give no decisions without a threshold."""

    decisions: Labels | None
    scores: Numbers | None
    scale: Scale
    marks: dict[str, Labels] = field(default_factory=dict)  # by criterion

    @staticmethod
    def columns(table: Table, name: str, judge: PromptVersion | None) -> list[Column]:
        """Those that hold the predictions called `name`."""
        of_criteria = _criteria_columns(table, name, scale_for(judge, pair=False))
        return [
            table.require(each) for each in {*of_criteria.values(), *([name] if table.find(name) else [])} or [name]
        ]

    @classmethod
    def read(
        cls,
        table: Table,
        name: str,
        judge: PromptVersion | None,
        scores: str | None = None,
        threshold: float | None = None,
        *,
        pair: bool,
    ) -> Self:
        scale, numbers = scale_for(judge, pair=pair), None
        if scores is None and name == f"{OURS}verdict" and f"{OURS}score" in table.columns:
            scores = f"{OURS}score"
        columns = _criteria_columns(table, name, scale)
        marks = {part: _read_marks(table, column, scale.measured[part]) for part, column in columns.items()}
        if marks and not (scale.gates and name == f"{OURS}verdict"):  # ours may have been calibrated, so it stands
            decisions: Labels | None = [
                _decision(scale, dict(zip(marks, row, strict=True))) for row in zip(*marks.values(), strict=True)
            ]
        elif "" in scale.measured:
            decisions, numbers = _decisions(table, name, scale, threshold)
        else:
            wanted = listing(f"{name}_{part}" for part in scale.measured)
            raise InputError(f"{table.name} needs a column of predictions for each criterion: {wanted}.")
        return cls(decisions, read_numbers(table, scores) if scores else numbers, scale, marks)

    def verdicts(self) -> list[Verdict]:
        decisions = self.decisions or []
        scores = self.scores or [None] * len(decisions)
        return [
            predicted(self.scale, decision, scores[at], {part: marks[at] for part, marks in self.marks.items()})
            for at, decision in enumerate(decisions)
        ]


def predicted(scale: Scale, decision: str | None, score: float | None, marks: dict[str, str | None]) -> Verdict:
    if decision is None:
        return Verdict(error="The prediction is blank.")
    cells = {name: scale.measured[name].cell(mark) for name, mark in marks.items() if mark is not None}
    return Verdict(decision, score, details={"marks": cells} if cells else {})


def read_numbers(table: Table, name: str) -> Numbers:
    values = table.column(name)
    numbers = [None if is_missing(value) else number_of(value) for value in values]
    for at, number in enumerate(numbers):
        if number is None and not is_missing(values[at]):
            problem = f"{quoted(values[at])} is not a number, and other values there are"
            raise InputError(f"{table.where(at)}, column {name!r}: {problem}.")
    return numbers


def _criteria_columns(table: Table, name: str, scale: Scale) -> dict[str, str]:
    """By criterion: moot_CRITERION for our own verdicts, else NAME_CRITERION, or NAME itself for a lone criterion.

    Empty unless each criterion has one.
    """
    criteria = list(filter(None, scale.measured))
    for prefix in (OURS,) if name.startswith(OURS) else (f"{name}_", f"{name}."):
        if all(table.find(prefix + part) for part in criteria):
            return {part: prefix + part for part in criteria}
    return {criteria[0]: name} if len(criteria) == 1 and not name.startswith(OURS) else {}


def _decision(scale: Scale, marks: dict[str, str | None]) -> str | None:
    given = {name: mark for name, mark in marks.items() if mark is not None}
    return scale.decide(given)[0] if len(given) == len(marks) else None


def _decisions(table: Table, name: str, scale: Scale, threshold: float | None) -> tuple[Labels | None, Numbers | None]:
    """Where the column holds numbers, also those."""
    if threshold is None:
        try:
            return _read_marks(table, name, scale.measured[""]), None
        except InputError as error:
            distinct = set(map(number_of, table.column(name))) - {None}
            if distinct <= {0, 1}:
                raise InputError(f"{error} For classes or scores, give their judge with --judge FILE.toml.") from None
    numbers = read_numbers(table, name)
    if threshold is None and {*numbers} <= {None, -1, 1}:
        threshold = 0
    if threshold is None and all(0 <= number <= 1 for number in numbers if number is not None):
        threshold = 0.5
    if threshold is None:
        return None, numbers
    return [None if number is None else scale.decision_at(number, threshold) for number in numbers], numbers


def _read_marks(table: Table, name: str, question: Question) -> Labels:
    marks: Labels = []
    known: dict[str, str | None] = {}  # a column has few distinct values, and reading one is slow
    for value in table.column(name):
        if (text := repr(value)) not in known:
            try:
                known[text] = question.read(value)
            except NotOnScale as problem:
                if not is_missing(value):
                    raise InputError(f"{table.where(len(marks))}, column {name!r}: {problem}.") from None
                known[text] = None
        marks.append(known[text])
    return marks
