"""Gold labels as people write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from mootcourt.data.cells import is_blank
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import listing, name_key, quoted
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.records import BAD, GOOD, TIE, A, B
from mootcourt.specs.columns import ColumnSpec


def _vocabulary(words: dict[str, str]) -> dict[str, str]:
    return {word: label for label, spellings in words.items() for word in spellings.split()}


_SINGLE = _vocabulary(
    {
        GOOD: "good true t yes y pass passed ok correct positive pos accept accepted approved wahr vrai verdadero "
        "好 是 对 正确 合格 通过 👍 ✓ ✔ ✅",
        BAD: "bad false f no n fail failed incorrect wrong negative neg reject rejected falsch faux falso "
        "差 坏 不好 否 错 错误 不合格 不通过 👎 ✗ ✘ ❌",
    }
)
_PAIR = _vocabulary(
    {
        A: "a first left chosen modela responsea response1 outputa output1 answera answer1",
        B: "b second right rejected modelb responseb response2 outputb output2 answerb answer2",
        TIE: "tie draw equal same both neither tiebothbad bothbad 平局",
    }
)
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")  # 1,200 could be either, so it is not guessed
_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n", "-", "?"}


def is_missing(value: Any) -> bool:
    return is_blank(value) or (isinstance(value, str) and value.strip().lower() in _MISSING)


def number_of(value: Any) -> float | None:
    """A finite number, written with a decimal point or a decimal comma or as a percentage, or else None."""
    if isinstance(value, str):
        if value.count("%") == 1 and value.rstrip().endswith("%"):
            percent = number_of(value.replace("%", ""))
            return percent and percent / 100
        if _THOUSANDS_OR_DECIMAL.fullmatch(value := unicodedata.normalize("NFKC", value).strip()):
            return None
        value = value.replace(",", ".").replace("−", "-")
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


class LabelParser:
    """Reads the values of one column as good or bad, or for pairs as A, B or tie. A blank is None."""

    def __init__(self, spec: ColumnSpec, column: Iterable[Any] = (), *, pair: bool = False) -> None:
        self._threshold, self._pair = spec.label_threshold, pair
        self._numbers: set[float] = set()
        # One threshold serves all the files and columns of a job, and some of them may be plain 0 and 1.
        if self._threshold is not None and self._threshold > 1:
            numbers = set(map(number_of, column)) - {None}
            if numbers == {0, 1} or (numbers == {1} and not spec.for_main_file):
                self._threshold = 1

    def __call__(self, value: Any) -> str | None:
        if is_missing(value):
            return None
        if isinstance(value, (str, bool)):
            word = str(value).strip().lower()
            if label := _PAIR.get(name_key(word)) if self._pair else _SINGLE.get(word.rstrip(".!\ufe0f")):
                return label
        number = None if isinstance(value, bool) else number_of(value)
        if self._pair:
            if number in (1, 2):
                return A if number == 1 else B
            raise RowProblem(f"the label {quoted(value)} does not name a winner. Use A, B or tie (or 1 and 2)")
        if number is None:
            raise RowProblem(
                f"the label {quoted(value)} is not understood. Use good/bad, yes/no, pass/fail or a plain number"
            )
        return self._from_number(number)

    def _from_number(self, number: float) -> str:
        if self._threshold is not None:
            return GOOD if number >= self._threshold else BAD
        self._numbers.add(number)
        if self._numbers <= {0, 1} or self._numbers <= {-1, 1}:
            return GOOD if number == 1 else BAD
        seen = listing(int(number) if number.is_integer() else number for number in sorted(self._numbers))
        raise RowProblem(
            f"the labels are on a scale ({seen} so far). Give the lowest good one with --label-threshold X"
        )


def parse_labels(
    values: Iterable[Any],
    spec: ColumnSpec,
    *,
    pair: bool = False,
    where: Callable[[int], str] = lambda index: f"position {index}",
) -> list[str | None]:
    values = list(values)
    parse = LabelParser(spec, values, pair=pair)
    labels: list[str | None] = []
    try:
        for value in values:
            labels.append(parse(value))
    except RowProblem as problem:
        raise InputError(f"{where(len(labels))}: {problem}.") from None
    return labels


def read_labels(table: Table, name: str, spec: ColumnSpec, *, pair: bool = False) -> list[str | None]:
    """One column as labels, such as another judge's predictions or a second labeller's."""
    return parse_labels(table.column(name), spec, pair=pair, where=lambda at: f"{table.where(at)}, column {name!r}")


def score_of(value: Any) -> float | None:
    """A response's standing in its group: a number, or 1 for good and 0 for bad."""
    if is_missing(value):
        return None
    if (number := number_of(value)) is not None:
        return number
    if label := _SINGLE.get(str(value).strip().lower()):
        return float(label == GOOD)
    raise RowProblem(f"the score {quoted(value)} is neither a plain number, such as 1200.5, nor good or bad")
