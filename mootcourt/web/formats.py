"""Numbers and names as a page shows them. What was not measured shows as a dash."""

from collections.abc import Sequence
from pathlib import PurePath

from mootcourt import formats

NOTHING = "–"
KIND_NAMES = {
    "label": "Labelling",
    "judge": "Judge in use",
    "optimize": "Optimisation",
    "evaluate": "Evaluation",
    "compare": "Comparison",
    "review": "Review",
    "rank": "Ranking",
    "train reward": "Reward model training",
    "train sft": "SFT training",
    "train grpo": "GRPO training",
    "rewards": "Trainer's rewards",
    "serve": "Service",
}


def percent(share: object) -> str:
    return f"{share:.1%}" if isinstance(share, int | float) else NOTHING


def between(interval: Sequence[float] | None) -> str:
    return " to ".join(number(100 * end, ".1f") for end in interval) if interval else ""


def points(difference: object) -> str:
    return number(100 * difference, "+.1f") if isinstance(difference, int | float) else NOTHING


def points_between(interval: Sequence[float]) -> str:
    return " to ".join(map(points, interval))


def number(value: object, form: str = ".2f") -> str:
    return format(value, form).replace("-", "−") if isinstance(value, int | float) else NOTHING


def dollars(cost: object) -> str:
    return formats.dollars(cost) if isinstance(cost, int | float) else NOTHING


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def plainly(value: object) -> str:
    """Any stored value as a phrase."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {plainly(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(plainly, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return NOTHING if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def file_name(source: str | None) -> str:
    """Without its folders, which say little and would travel in a shared report."""
    return PurePath(source or "").name


def kind_name(kind: str) -> str:
    return KIND_NAMES.get(kind) or words(kind)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def words(key: str) -> str:
    return key.replace("_", " ").capitalize()
