"""Figures in words, the same in a terminal, a page and a summary's sentences."""

from datetime import datetime


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def dollars(cost: float | None) -> str:
    return "" if cost is None else f"${cost:,.{2 if cost >= 1 else 4}f}"


def moment(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M}"


def p_value(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.3f}"
