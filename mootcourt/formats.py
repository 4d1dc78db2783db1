"""Figures in words, the same in a terminal, a page and a summary's sentences."""

from collections.abc import Mapping, Sequence
from datetime import datetime


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def dollars(cost: float | None) -> str:
    return "" if cost is None else f"${cost:,.{2 if cost >= 1 else 4}f}"


def total_cost(paid: Mapping[str, object]) -> str:
    """The `cost` in a summary; or, where only a part is known, its `cost_at_least`."""
    cost, least = paid.get("cost"), paid.get("cost_at_least")
    listed = " at list prices" if paid.get("list_prices") else ""
    if isinstance(cost, int | float):
        return dollars(cost) + listed
    return f"at least {dollars(least)}{listed}" if isinstance(least, int | float) else ""


def moment(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M}"


def p_value(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.3f}"


def percent(share: float | None, interval: Sequence[float] | None = None) -> str:
    """Like the two below, it is empty for what was not measured."""
    return "" if share is None else f"{share:.1%}" + _bracketed(interval, ".1f", 100)


def points(difference: float | None, interval: Sequence[float] | None = None, unit: str = "") -> str:
    """A difference between shares."""
    return "" if difference is None else f"{100 * difference:+z.1f}{unit}" + _bracketed(interval, "+z.1f", 100)


def decimal(value: float | None, interval: Sequence[float] | None = None) -> str:
    """A figure that is not a share, such as a correlation."""
    return "" if value is None else f"{value:z.2f}" + _bracketed(interval, "z.2f")


def between(interval: Sequence[float], form: str, times: float = 1) -> str:
    return " to ".join(format(times * end, form) for end in interval)


def _bracketed(interval: Sequence[float] | None, form: str, times: float = 1) -> str:
    return f" ({between(interval, form, times)})" if interval else ""
