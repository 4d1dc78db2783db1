"""`court.reviews`: people's labels and notes, from Python."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from mootcourt.data.cases import case_row, load_cases
from mootcourt.data.cells import to_text
from mootcourt.data.names import listing
from mootcourt.data.opening import open_table
from mootcourt.data.table import Row, Table
from mootcourt.data.write import Destination, check_output
from mootcourt.errors import InputError
from mootcourt.formats import counted
from mootcourt.jobs.report import Report
from mootcourt.records import Case, PromptVersion
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.binary import BINARY
from mootcourt.scales.gold import criteria_of
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.text_files import notify_of_file, reading_for_job
from mootcourt.storage.inputs import case_hash
from mootcourt.storage.reviews import (
    QUEUE_COLUMN,
    REVIEWED_COLUMN,
    Queue,
    Review,
    answers_of,
    check_reviewer,
    read_reviews,
    related_judges,
    reviews_of_run,
    save_reviews,
    with_answers,
)
from mootcourt.storage.runs import find_run
from mootcourt.storage.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

Kind = Literal["singles", "pairs"]

REVIEWER_COLUMN, JUDGE_COLUMN = "moot_reviewer", "moot_judge"


@dataclass(frozen=True, slots=True)
class Imported:
    stored: int
    reviewer: str
    kept_apart: int = 0  # they differ from an earlier file of the same name, and so went to `second_reviewer`
    second_reviewer: str | None = None


class Reviews:
    def __init__(self, store: Store, defaults: Mapping[str, object]) -> None:
        self._store, self._defaults = store, defaults

    def of(self, run: str | None = None) -> Sequence[Review]:
        """Oldest first: all of them, or those of one run's rows and judge, wherever they were given."""
        return reviews_of_run(self._store, find_run(self._store, run).id) if run else read_reviews(self._store)

    def list(self, run: str | None = None) -> "DataFrame":
        """A row for each reviewer of each text."""
        return self._table(run).frame()

    def export(self, out: Destination, run: str | None = None, kind: Kind | None = None) -> int:
        """Returns the number of rows. A file holds one `kind`, so name it if both have been reviewed."""
        check_output(out, self._store.path)
        if not (table := self._table(run, kind))["rows"]:
            raise InputError(
                f"No row of {f'run {run}' if run else self._store.name} has a review. Give some in `moot ui`."
            )
        table.write(out)
        return int(table["rows"])

    def import_(
        self,
        data: Source,
        *,
        reviewer: str | None = None,
        judge: str | None = None,
        random: bool = False,
        **options: object,
    ) -> int:
        """Store what people have typed into a file's columns `review` and `review_note`. Returns how many.

        `reviewer` defaults to the file's name, and `judge` to the one that labelled the file. `random` says that the
        rows were drawn by chance and labelled without the verdict in sight, so that they can measure the judge.
        """
        return self.store_file(data, ColumnSpec.build(options, self._defaults), reviewer, judge, random=random).stored

    def store_file(
        self, data: Source, spec: ColumnSpec, reviewer: str | None, judge: str | None, *, random: bool
    ) -> Imported:
        with reading_for_job(spec.encoding):
            table = open_table(data, spec)
            version = self._judge_of(table, judge)
            typed = _typed_into(table, spec, scale_of(version) if version else BINARY)
        queue: Queue = "random" if random else "file"
        name = check_reviewer(PurePath(table.name).name[-60:] if reviewer is None else reviewer)
        given = [
            Review(case, name, version.name if judge and version else named.partition("@")[0], queue)
            for case, named in typed
        ]
        lines = {each: related_judges(self._store, each) for each in {review.judge for review in given}}
        earlier = {
            (each, case_hash(review.case), review.reviewer): review
            for each, line in lines.items()
            for review in read_reviews(self._store, line or [each])
        }

        def earlier_of(review: Review, by: str) -> Review | None:
            return earlier.get((review.judge, case_hash(review.case), by))

        # Two people's copies of a file have one name, so only a reviewer who is named may change their labels.
        changed = [each for each in given if reviewer is None and _contradicts(each, earlier_of(each, name))]
        others = (f"{name} ({number})" for number in count(2))
        second = next(by for by in others if not any(_contradicts(each, earlier_of(each, by)) for each in changed))
        moved = set(map(id, changed))
        owned = [replace(review, reviewer=second) if id(review) in moved else review for review in given]
        save_reviews(self._store, [_added_to(earlier_of(review, review.reviewer), review) for review in owned])
        return Imported(len(given), name, len(changed), second if changed else None)

    def _judge_of(self, table: Table, given: str | None) -> PromptVersion | None:
        from mootcourt.jobs.judging.plan import find_judge, named_judge  # it loads the templates, which export need not

        return find_judge(self._store, given) if given else named_judge(self._store, table, JUDGE_COLUMN)

    def _table(self, run: str | None, kind: Kind | None = None) -> Report:
        found = [each for each in self.of(run) if kind is None or each.case.is_pair == (kind == "pairs")]
        about = [
            {REVIEWER_COLUMN: each.reviewer or None, JUDGE_COLUMN: each.judge or None, QUEUE_COLUMN: each.queue}
            for each in found
        ]
        columns, rows = review_table([review.case for review in found], about)
        return Report({"rows": len(rows)}, columns, lambda: rows)


def review_table(cases: Sequence[Case], beside: Sequence[Mapping[str, object]] = ()) -> tuple[list[str], list[Row]]:
    """The columns and rows of a file that every job reads as labelled cases."""
    if len({case.is_pair for case in cases}) > 1:
        raise InputError("These reviews mix pairs and single responses, and a file holds one kind. Choose with --kind.")
    # A column of ours also tells the reader of a CSV file to undo its guards against formulas.
    rows = [
        case_row(case) | {REVIEWED_COLUMN: True, **more}
        for case, more in zip(cases, beside or [{}] * len(cases), strict=True)
    ]
    filled = Counter(column for row in rows for column, value in row.items() if value is not None)
    columns = [column for column in dict.fromkeys(column for row in rows for column in row) if filled[column]]
    return columns, [dict.fromkeys(columns) | row for row in rows]


def review_columns(scale: Scale) -> dict[str, str]:
    """The columns in which a file takes reviews, by what they hold. `review` serves a judge's only criterion too."""
    criteria = [part.name for part in criteria_of(scale)]
    several = {name: f"review_{name}" for name in criteria} if len(criteria) > 1 else {}
    return ({"label": "review"} if scale.ends or not several else {}) | several | {"note": "review_note"}


def _typed_into(table: Table, spec: ColumnSpec, scale: Scale) -> list[tuple[Case, str]]:
    """The rows that were filled in, each with the judge that labelled it."""
    typed = {role: name for role, name in review_columns(scale).items() if table.find(name)}
    wanted = listing([name for role, name in review_columns(scale).items() if role != "note"])
    if not typed.keys() - {"note"}:
        raise InputError(
            f"{table.name} has no column for reviews. Type them under {wanted}. If they are for a judge with criteria "
            f"that this database does not have, add --judge FILE. Its columns are {listing(table.columns)}."
        )
    gold = dict.fromkeys(("label", "score", "note", *(part.name for part in criteria_of(scale))), "")
    only_typed = spec.model_copy(update={"column": spec.column | gold | typed, "labeller": []})
    cases = load_cases(table, only_typed, scale=scale, keep_rows=True)
    judges = (to_text(row.get(JUDGE_COLUMN)).strip() for row in cases.table.rows())
    found = [(case, judge) for case, judge in zip(cases, judges, strict=True) if answers_of(case)]
    if not found:
        raise InputError(f"Nothing is typed under {wanted} in {table.name}, so there is no review to store.")
    if bare_notes := sum(bool(case.note) and not answers_of(case) for case in cases):
        notify_of_file(f"Passing over {counted(bare_notes, 'row')} with a note and no label.")
    first: dict[tuple[str, str], Case] = {}
    for case, judge in found:
        if answers_of(first.setdefault((case_hash(case), judge), case)) != answers_of(case):
            raise InputError(f"{table.name} gives one text two different labels: {case.response[:60]!r}. Keep one.")
    return found


def _contradicts(review: Review, earlier: Review | None) -> bool:
    """Whether storing it would lose an answer or a note."""
    if earlier is None:
        return False
    notes = {review.case.note, earlier.case.note} - {None}
    return len(notes) > 1 or any(review.answers.get(name, was) != was for name, was in earlier.answers.items())


def _added_to(earlier: Review | None, review: Review) -> Review:
    """A blank cell takes nothing away, but for a note on a label that has changed."""
    if earlier is None:
        return review
    answers = earlier.answers | review.answers
    note = review.case.note or (earlier.case.note if earlier.answers.items() <= answers.items() else None)
    return replace(review, case=with_answers(review.case, answers, note))
