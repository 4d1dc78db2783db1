"""What an evaluation knows about each row, besides its text. It is stored with the run."""

from dataclasses import dataclass, field
from typing import TypedDict

from mootcourt.scales import Question, Scale
from mootcourt.stats.marks import Marking

Labels = list[str | None]
Numbers = list[float | None]


class CriterionMarks(TypedDict):
    gold: Labels
    said: Labels
    labellers: dict[str, Labels]


@dataclass
class Sheet:
    """Lists that line up, with None for a blank. A list that is itself None is unknown for every row."""

    pair: bool
    rows: list[int]  # each one's position in its file
    clusters: list[int]
    gold: Labels  # of the verdict as a whole
    lengths: list[float] | None = None
    labellers: dict[str, Labels] = field(default_factory=dict)
    ratings: Numbers | None = None  # gold that is any number
    raters: dict[str, Numbers] = field(default_factory=dict)
    criteria: dict[str, CriterionMarks] = field(default_factory=dict)
    slices: dict[str, list[str]] = field(default_factory=dict)
    texts: list[int] | None = None  # the same number for rows with the same text
    decisions: Labels | None = None
    scores: Numbers | None = None
    worth: Numbers | None = None  # what a rating is compared with, if not the score
    contested: list[bool] | None = None  # the judge was unsure of some mark, or its votes were split
    reviews: int = 0  # rows whose gold is a review
    reviews_left_out: int = 0

    def marking(self, criterion: str) -> Marking:
        """With "" for the verdict as a whole."""
        if criterion:
            marks = self.criteria[criterion]
            return Marking(marks["gold"], marks["said"], self.clusters, self.lengths, labellers=marks["labellers"])
        blanks = [None] * len(self.rows)
        gold = blanks if self.decisions is None else self.gold
        return Marking(gold, self.decisions or blanks, self.clusters, self.lengths, self.scores, self.labellers)

    def rightness(self, scale: Scale) -> dict[str, list[bool | None]]:
        """By criterion, whether each row's mark is right. None where it has no gold, or no verdict."""

        def of_rows(question: Question, marking: Marking) -> list[bool | None]:
            marks = zip(marking.gold, marking.said, strict=True)
            return [question.cell(gold) == question.cell(said) if gold and said else None for gold, said in marks]

        return {name: of_rows(question, self.marking(name)) for name, question in self.questions(scale).items()}

    def questions(self, scale: Scale) -> dict[str, Question]:
        """The verdict as a whole if the scale measures it, and the criteria that have gold."""
        return {name: question for name, question in scale.measured.items() if not name or name in self.criteria}

    def gold_marks(self, at: int) -> dict[str, str]:
        return {name: mark for name, marks in self.criteria.items() if (mark := marks["gold"][at]) is not None}

    def has_gold(self, at: int) -> bool:
        return bool(self.gold[at] or self.gold_marks(at)) or (self.ratings is not None and self.ratings[at] is not None)

    def slice_members(self) -> list[tuple[dict[str, str], list[int]]]:
        """Each slice's value in each column, and its positions."""
        members: dict[tuple[str, ...], list[int]] = {}
        for at, values in enumerate(zip(*self.slices.values(), strict=True)):
            members.setdefault(values, []).append(at)
        return [(dict(zip(self.slices, values, strict=True)), members[values]) for values in sorted(members)]

    def take(self, positions: list[int]) -> "Sheet":
        def taken(value: object) -> object:
            if isinstance(value, dict):
                return {name: taken(column) for name, column in value.items()}
            return [value[at] for at in positions] if isinstance(value, list) else value

        return Sheet(**{name: taken(value) for name, value in vars(self).items()})  # type: ignore[arg-type]
