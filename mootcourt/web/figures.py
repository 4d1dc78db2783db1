"""Each chart of the viewer: which stored numbers it draws, and how."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mootcourt.formats import counted
from mootcourt.records import BAD, GOOD, A, B
from mootcourt.web.charts import Chart, Point, Series, chart

# The title of each training curve, and whether it is a share.
CURVES = {
    "reward": ("Reward", False),
    "loss": ("Loss", False),
    "accuracy": ("Training accuracy", True),
    "length": ("Response length, in tokens", False),
    "kl": ("KL divergence from the starting policy", False),
    "cdr": ("Groups with a cycle", True),
    "failed": ("Judgments that failed", True),
    "cut_off": ("Responses cut off", True),
    "flat_groups": ("Groups whose rewards are all equal", True),
}


def curves(steps: Sequence[tuple[int, Mapping[str, float]]]) -> Iterator[tuple[str, Chart | None]]:
    for key, (title, share) in CURVES.items():
        points = [Point(step, values[key]) for step, values in steps if values.get(key) is not None]
        if key in ("reward", "failed") and len({round(point.y, 6) for point in points} | {0}) == 1:
            continue  # a group reward's mean is 0 by design, and no failure is no news
        yield title, chart([Series("", points)], "Step", "", shares="y" if share else "")


def trajectory(rounds: Sequence[Mapping[str, Any]], href: str) -> Chart | None:
    def line(name: str, key: str, tone: str) -> Series:
        points = [
            Point(each["round"], each[key], each.get(f"{key}_interval"), href=f"{href}?round={each['round']}")
            for each in rounds
            if each.get(key) is not None
        ]
        return Series(name, points, tone)

    series = line("Accuracy", "accuracy", "accent"), line("Fooling rate", "fooling_rate", "warn")
    return chart(series, "Round", "Share", shares="y", y_from=(1,))


def calibration(bins: Sequence[Mapping[str, Any]]) -> Chart | None:
    found = [Point(each["score"], each["good"], each["good_interval"], counted(each["rows"], "row")) for each in bins]
    series = Series("", [Point(0, 0), Point(1, 1)], "plain", "dashes"), Series("", found, mark="dots")
    return chart(series, "Score", "Share that is good by the gold labels", shares="y")


def sweep(thresholds: Sequence[Mapping[str, Any]]) -> Chart | None:
    series = [
        Series(key.capitalize(), [Point(at["threshold"], at[key]) for at in thresholds if at[key] is not None], tone)
        for key, tone in (("precision", "good"), ("recall", "warn"), ("accuracy", "accent"))
    ]
    return chart(series, "Lowest score that passes", "Share", shares="y")


def accuracy_by_cost(methods: Sequence[Mapping[str, Any]]) -> Chart | None:
    """Ablations crowd round the debate, so only the methods themselves are named."""
    scored = [method for method in methods if "accuracy" in method]
    spent, title = ("cost", "Cost, in dollars") if all(method["cost"] for method in scored) else ("calls", "Calls")
    points = [Point(each[spent], each["accuracy"], each["accuracy_interval"], each["name"]) for each in scored]
    series = (
        Series("Debate without one agent", [point for point in points if " without " in point.name], "plain", "rings"),
        Series("Method", [point for point in points if " without " not in point.name], mark="named"),
    )
    return chart(series, title, "Accuracy", shares="y", x_from=(0,))


def scores(histogram: Mapping[str | None, Sequence[int]]) -> Chart | None:
    def bars(gold: str | None, counts: Sequence[int]) -> Series:
        name = f"Gold {gold}" if gold else "No gold label" if len(histogram) > 1 else ""
        points = [Point(at / len(counts), count) for at, count in enumerate(counts)]
        return Series(name, points, gold if gold in (GOOD, BAD, A, B) else "warn" if gold else "accent", "bars")

    series = [bars(gold, histogram[gold]) for gold in sorted(histogram, key=lambda gold: gold or "")]
    return chart(series, "Score", "Rows", x_from=(0, 1), y_from=(0,))
