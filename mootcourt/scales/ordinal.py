"""A criterion whose mark is a whole-number score: `scale = [1, 5]`, and perhaps a `pass_mark` of its own."""

from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import TYPE_CHECKING

from mootcourt.records import Field
from mootcourt.scales.question import NotOnScale, Question, refuse_other_settings
from mootcourt.scales.words import number_of, shown

if TYPE_CHECKING:
    from mootcourt.stats.figures import Figures
    from mootcourt.stats.marks import Scored


WIDEST_SCALE = 10


def scale_ends(scale: object) -> tuple[int, int]:
    match scale:
        case [int(lowest), int(highest)] if 0 <= lowest < highest <= lowest + WIDEST_SCALE:
            return lowest, highest
    raise NotOnScale(
        f"scale must be the lowest and the highest score, such as [1, 5]: whole numbers, not negative, "
        f"and at most {WIDEST_SCALE} apart"
    )


def checked_pass_mark(pass_mark: object, lowest: int, highest: int) -> float:
    if not (isinstance(pass_mark, int | float) and lowest < pass_mark <= highest):
        raise NotOnScale(f"pass_mark must be a score above {lowest}, and at most {highest}")
    return pass_mark


class Ordinal(Question):
    key = "scale"

    def __init__(self, name: str, description: str, settings: Mapping[str, object]) -> None:
        super().__init__(name, description, settings)
        refuse_other_settings(settings, "scale", "pass_mark")
        self.lowest, self.highest = scale_ends(settings["scale"])
        self.choices = tuple(str(mark) for mark in range(self.lowest, self.highest + 1))
        if "pass_mark" in settings:
            pass_mark = checked_pass_mark(settings["pass_mark"], self.lowest, self.highest)
            self.passing = frozenset(mark for mark in self.choices if int(mark) >= pass_mark)

    def field(self) -> Field:
        ask = f"How does the response score on {self.name}, from {self.lowest} to {self.highest}?"
        return Field(self.name, "choice", ask, self.choices)

    def explained(self) -> str:
        return f"{self.name} (from {self.lowest} to {self.highest}; higher is more of it): {self.description}"

    def read(self, cell: object) -> str:
        """Also "4/5". Gold may lie between two marks, as the mean of several ratings does."""
        number = number_of(cell.strip().removesuffix(f"/{self.highest}") if isinstance(cell, str) else cell)
        if number is None or not self.lowest <= number <= self.highest:
            raise NotOnScale(f"{shown(cell)} is not a score from {self.lowest} to {self.highest}, as {self.name} is")
        return f"{number:.15g}"

    def cell(self, mark: str) -> int:
        return round(float(mark))

    def loss(self, gold: str, given: str) -> float:
        return abs(self.height(gold) - self.height(given))

    def height(self, mark: str) -> float:
        return (float(mark) - self.lowest) / (self.highest - self.lowest)

    def figures(self, scored: "Scored") -> "Figures":
        from mootcourt.stats.by_scale import score_figures

        return score_figures(scored, self.passing)

    def combine(self, votes: Sequence[str]) -> str:
        return f"{median_low(map(float, votes)):.15g}"

    def consensus(self, marks: Sequence[str]) -> str:
        return self.combine(marks)

    def confidence(self, mark: str, odds: Mapping[str, float]) -> float:
        """On five points or more, a neighbouring mark is no real disagreement."""
        reach = (self.highest - self.lowest) // 4
        return sum(chance for other, chance in odds.items() if abs(int(other) - int(mark)) <= reach)
