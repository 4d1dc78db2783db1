"""Gold for the whole decision: good or bad, or the winner of a pair."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from mootcourt.scales.binary import BAD, BINARY, GOOD
from mootcourt.scales.pair import PAIR, TIE, A, B
from mootcourt.scales.question import NotOnScale, Question
from mootcourt.scales.scale import Scale
from mootcourt.scales.words import number_of, shown

_WORTHS = {A: (1.0, 0.0), B: (0.0, 1.0), TIE: (0.5, 0.5)}


class LabelParser:
    """Reads the cells of one column, none of them blank. `threshold` is the lowest number that is good."""

    def __init__(
        self, threshold: float | None, column: Iterable[object] = (), *, pair: bool = False, main_file: bool = True
    ) -> None:
        self._threshold, self._pair = None if pair else threshold, pair
        self._question = (PAIR if pair else BINARY).parts[0]
        self._numbers: set[float] = set()
        # One threshold serves all the files and columns of a job, and some of them may be plain 0 and 1.
        if self._threshold is not None and self._threshold > 1:
            numbers = set(map(number_of, column)) - {None}
            if numbers == {0, 1} or (numbers == {1} and not main_file):
                self._threshold = 1

    def read(self, cell: object) -> str:
        if self._pair or (number := number_of(cell)) is None:
            return self._question.read(cell)
        if self._threshold is not None:
            return GOOD if number >= self._threshold else BAD
        self._numbers.add(number)
        if self._numbers <= {0, 1} or self._numbers <= {-1, 1}:
            return GOOD if number == 1 else BAD
        seen = ", ".join(f"{number:g}" for number in sorted(self._numbers))
        raise NotOnScale(
            f"the labels are on a scale ({seen} so far). Give the lowest good one with --label-threshold X"
        )

    def consensus(self, cells: Sequence[object]) -> str | None:
        """Of several labellers: their mean rating, or else their majority."""
        ratings = [number for number in map(number_of, cells) if number is not None]
        if self._threshold is not None and len(ratings) == len(cells):
            return self.read(fmean(ratings))
        return self._question.consensus(list(map(self.read, cells)))


def reads(question: Question | LabelParser, cells: Iterable[object]) -> bool:
    try:
        for cell in cells:
            question.read(cell)
    except NotOnScale:
        return False
    return True


def holds_marks(scale: Scale, cells: Sequence[object], threshold: float | None) -> bool:
    """Whether a label column holds the marks of the judge's one criterion, and not just good or bad."""
    (criterion,) = criteria_of(scale)
    if not scale.gates or not reads(LabelParser(threshold, cells), cells):
        return True  # if they are not marks either, the criterion says what is wrong
    only_yes_or_no = len(criterion.choices) > 2 and set(map(number_of, cells)) <= {0, 1}
    return reads(criterion, cells) and not only_yes_or_no


def criteria_of(scale: Scale) -> list[Question]:
    """Those with gold of their own. A good-or-bad judge has none."""
    return [part for name, part in scale.measured.items() if name]


def label_from_marks(scale: Scale, marks: Mapping[str, str]) -> str | None:
    """Whether gold marks pass. None if the judge does not say what passes, or a mark that bears on it is blank.

    One failed mark would settle it, but then only bad rows would get labels, and bias every figure.
    """
    if not scale.gates or any(part.name not in marks for part in scale.deciding):
        return None
    return scale.decide({part.name: _as_judged(part, marks.get(part.name)) for part in scale.parts})[0]


def _as_judged(part: Question, mark: str | None) -> str:
    """The mean of several ratings may lie between two marks. It passes only if the lower one does."""
    if mark is None:
        return part.choices[0]
    if part.passing and mark not in part.choices:
        return [each for each in part.choices if (part.height(each) or 0) <= (part.height(mark) or 0)][-1]
    return mark


def preferred(chosen_score: float | None, rejected_score: float | None) -> str:
    """The winner of a preference, in which the chosen response comes first."""
    return TIE if chosen_score is not None and chosen_score == rejected_score else A


def worths_in_pair(cell: object) -> tuple[float, float]:
    """1 for the winner and 0 for the loser, or a half each."""
    return _WORTHS[PAIR.parts[0].read(cell)]


def worth_of(cell: object) -> float:
    """A response's standing in its group: a number, or 1 for good and 0 for bad."""
    if (number := number_of(cell)) is not None:
        return number
    try:
        return float(BINARY.parts[0].read(cell) == GOOD)
    except NotOnScale:
        raise NotOnScale(
            f"the score {shown(cell)} is neither a plain number, such as 1200.5, nor good or bad"
        ) from None
