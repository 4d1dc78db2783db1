"""The geometry of charts. Positions are percentages, so that a chart fills any width and its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

MOST_POINTS = 400
TICKS = 5


@dataclass(frozen=True, slots=True)
class Point:
    x: float
    y: float
    interval: Sequence[float] | None = None
    name: str = ""
    href: str | None = None


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    points: Sequence[Point]
    tone: str = "accent"  # a colour class of the stylesheet
    mark: Literal["line", "dashes", "dots", "rings", "named", "bars"] = "line"


@dataclass(frozen=True, slots=True)
class Axis:
    title: str
    ticks: Sequence[float]
    format: str

    def at(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def text(self, value: float) -> str:
        return format(value, self.format)


@dataclass(frozen=True, slots=True)
class Chart:
    x: Axis
    y: Axis
    series: Sequence[Series]

    def place(self, x: float, y: float) -> tuple[float, float]:
        return self.x.at(x), round(100 - self.y.at(y), 2)

    def line(self, series: Series) -> str:
        return self._joined((point.x, point.y) for point in series.points)

    def band(self, series: Series) -> str:
        known = [(point.x, *point.interval) for point in series.points if point.interval]
        return self._joined([*((x, high) for x, _, high in known), *((x, low) for x, low, _ in reversed(known))])

    def _joined(self, points: Iterable[tuple[float, float]]) -> str:
        return " ".join("{},{}".format(*self.place(x, y)) for x, y in points)


def chart(
    series: Iterable[Series],
    x: str,
    y: str,
    *,
    shares: str = "",
    x_from: Sequence[float] = (),
    y_from: Sequence[float] = (),
) -> Chart | None:
    """`shares` names the axes ("x", "y") that show percentages. An axis covers its data and its `_from` values."""
    drawn = [replace(each, points=_thinned(each.points)) for each in series if each.points]
    points = [point for each in drawn for point in each.points]
    if not points:
        return None
    across = [*x_from, *(point.x for point in points)]
    up = [*y_from, *(value for point in points for value in (point.y, *(point.interval or ())))]
    return Chart(_axis(x, across, "x" in shares), _axis(y, up, "y" in shares), drawn)


def _axis(title: str, values: Sequence[float], share: bool) -> Axis:
    low, high = min(values), max(values)
    if math.isclose(low, high, abs_tol=1e-12):
        low, high = (max(low - 0.1, 0), min(high + 0.1, 1)) if share else (low, high + (abs(high) or 1))
    least = 0.01 if share else 1 if all(isinstance(value, int) for value in values) else 0
    rough = max((high - low) / TICKS, least)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    decimals = max(0, -math.floor(math.log10(step)))
    form = ".0%" if share else f",.{decimals}f" if decimals <= 4 else ".3g"
    return Axis(title, [step * at for at in range(first, last + 1)], form)


def _thinned(points: Sequence[Point]) -> Sequence[Point]:
    """A long curve, as the means of neighbouring points."""
    if len(points) <= MOST_POINTS:
        return points
    size = math.ceil(len(points) / MOST_POINTS)
    runs = (points[start : start + size] for start in range(0, len(points), size))
    return [Point(run[-1].x, fmean(point.y for point in run)) for run in runs]
