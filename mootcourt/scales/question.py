"""One question with a fixed set of answers, which are called marks."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from mootcourt.records import Case, Field, Verdict

if TYPE_CHECKING:
    from mootcourt.stats.figures import Figures
    from mootcourt.stats.marks import Scored


class NotOnScale(ValueError):
    """A cell or a setting that does not fit. The message says what would."""


class Question(ABC):
    """To add a kind of criterion, subclass this in a new file of this package, and give it a `key`.

    A criterion that has that key in its table is then built as `Kind(name, description, settings)`.
    """

    key: ClassVar[str | None] = None
    kinds: ClassVar[dict[str, type["Question"]]] = {}  # by key

    choices: tuple[str, ...]
    passing: frozenset[str] | None = None  # None: no mark is good or bad

    def __init_subclass__(cls) -> None:
        if key := vars(cls).get("key"):
            Question.kinds[key] = cls

    def __init__(self, name: str, description: str, settings: Mapping[str, object]) -> None:
        """Raises NotOnScale for settings that make no sense."""
        self.name, self.description = name, description

    @abstractmethod
    def read(self, cell: object) -> str:
        """The mark in a cell that is not blank, however people spelt it. Raises NotOnScale."""

    def field(self) -> Field:
        """Its place in a reply."""
        return Field(self.name, "choice", f"What is the {self.name}?", self.choices)

    def explained(self) -> str:
        """What a judge is told of it."""
        return f"{self.name}: {self.description}"

    def gold(self, case: Case) -> str | None:
        return case.marks.get(self.name)

    def given(self, verdict: Verdict) -> str | None:
        mark = verdict.marks.get(self.name) if verdict.decision else None
        return None if mark is None else str(mark)

    def cell(self, mark: str) -> str | int:
        """The mark as it is stored and written out."""
        return mark

    def loss(self, gold: str, given: str) -> float:
        """From 0 for the right mark to 1 for the worst."""
        return float(gold != given)

    def height(self, mark: str) -> float | None:
        """From 0 for the lowest mark to 1 for the highest. None where marks have no order."""
        return None

    def figures(self, scored: "Scored") -> "Figures":
        """Those that suit this kind of mark, besides accuracy and the confusion matrix, which every kind gets."""
        from mootcourt.stats.by_scale import class_figures

        return class_figures(scored, self.passing)

    def combine(self, votes: Sequence[str]) -> str:
        """One mark from a judge's votes: the commonest, and of those the earliest."""
        return Counter(votes).most_common(1)[0][0]

    def consensus(self, marks: Sequence[str]) -> str | None:
        """One gold mark from several labellers'. None where they are evenly split."""
        (mark, most), *others = Counter(marks).most_common(2)
        return None if others and others[0][1] == most else mark

    def confidence(self, mark: str, odds: Mapping[str, float]) -> float:
        """How far these odds on each choice bear the mark out."""
        return odds.get(mark, 0.0)


def refuse_other_settings(settings: Mapping[str, object], *known: str) -> None:
    if other := settings.keys() - set(known):
        raise NotOnScale(
            f"the key '{min(other)}' has no place here. Besides its name, description and weight, a criterion has "
            "either classes and passes, or scale and pass_mark. The file's own keys go above the first [[criteria]]"
        )
