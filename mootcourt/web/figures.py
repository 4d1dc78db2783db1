"""Each chart of the viewer: which stored numbers it draws, and how."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle

from mootcourt.formats import counted
from mootcourt.readouts.summaries import MethodFigures
from mootcourt.scales import Scale
from mootcourt.stats.figures import Bin, Cut
from mootcourt.storage.optimization import Round
from mootcourt.web.charts import Chart, Point, Series, chart
from mootcourt.web.marks import decision_tone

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
_TONES = ("accent", "warn", "blue", "plum", "plain")


def curves(steps: Sequence[tuple[int, Mapping[str, float]]]) -> Iterator[tuple[str, Chart | None]]:
    for key, (title, share) in CURVES.items():
        points = [Point(step, values[key]) for step, values in steps if values.get(key) is not None]
        if key in ("reward", "failed") and len({round(point.y, 6) for point in points} | {0}) == 1:
            continue  # a group reward's mean is 0 by design, and no failure is no news
        yield title, chart([Series("", points)], "Step", "", shares="y" if share else "")


def trajectory(rounds: Sequence[Round], href: str) -> Chart | None:
    def line(name: str, tone: str, shares: Iterable[tuple[float | None, list[float] | None]]) -> Series:
        points = [
            Point(each.round, share, interval, href=f"{href}?round={each.round}")
            for each, (share, interval) in zip(rounds, shares, strict=True)
            if share is not None
        ]
        return Series(name, points, tone)

    series = (
        line("Validation", "accent", ((each.accuracy, each.accuracy_interval) for each in rounds)),
        line("Fooling rate", "warn", ((each.fooling_rate, None) for each in rounds)),
    )
    return chart(series, "Round", "Share", shares="y", y_from=(1,))


def calibration(bins: Sequence[Bin]) -> Chart | None:
    found = [Point(each["score"], each["good"], each["good_interval"], counted(each["rows"], "row")) for each in bins]
    series = Series("", [Point(0, 0), Point(1, 1)], "plain", "dashes"), Series("", found, mark="dots")
    return chart(series, "Score", "Share that is good by the gold labels", shares="y") if bins else None


def sweep(cuts: Sequence[Cut]) -> Chart | None:
    series = [
        Series("Precision", [Point(cut["threshold"], cut["precision"]) for cut in cuts], "good"),
        Series("Recall", [Point(cut["threshold"], cut["recall"]) for cut in cuts], "warn"),
        Series("Accuracy", [Point(cut["threshold"], cut["accuracy"]) for cut in cuts], "accent"),
    ]
    return chart(series, "Lowest score that passes", "Share", shares="y")


def accuracy_by_cost(methods: Sequence[MethodFigures]) -> Chart | None:
    """Ablations crowd round the debate, so only the methods themselves are named."""
    scored = [method for method in methods if method.get("accuracy") is not None]
    priced = all(method["cost"] for method in scored)
    points = [
        Point(
            (each["cost"] or 0) if priced else each["calls"],
            (each["accuracy"] or 0) * each["labelled"]["scored"] / (each["labelled"]["scored"] + each["failed"]),
            None if each["failed"] else each["accuracy_interval"],
            each["name"],
        )
        for each in scored
    ]
    series = (
        Series("Debate without one agent", [point for point in points if " without " in point.name], "plain", "rings"),
        Series("Method", [point for point in points if " without " not in point.name], mark="named"),
    )
    return chart(series, "Cost, in dollars" if priced else "Calls", "Accuracy", shares="y", x_from=(0,))


def scores(histogram: Mapping[str | None, Sequence[int]], scale: Scale) -> Chart | None:
    """A colour for each gold label: its own where it passes or wins, and else the next that is free."""
    golds = sorted(histogram, key=lambda gold: gold or "")
    tones = {
        gold: decision_tone(scale, gold) if gold and scale.ends else tone for gold, tone in zip(golds, cycle(_TONES))
    }

    def bars(gold: str | None, counts: Sequence[int]) -> Series:
        name = f"Gold {gold}" if gold else "No gold label" if len(histogram) > 1 else ""
        points = [Point(at / len(counts), count) for at, count in enumerate(counts)]
        return Series(name, points, tones[gold], "bars")

    series = [bars(gold, histogram[gold]) for gold in golds]
    return chart(series, "Score", "Rows", x_from=(0, 1), y_from=(0,))
