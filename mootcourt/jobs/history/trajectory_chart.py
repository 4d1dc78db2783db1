"""An optimisation's rounds as a picture."""

from collections.abc import Mapping, Sequence
from math import nan
from pathlib import Path

from mootcourt.data.write import Destination, check_destination, replacing
from mootcourt.errors import InputError
from mootcourt.storage.optimization import Round, from_stored

FORMATS = (".png", ".svg", ".pdf")
_LABEL = {"facecolor": "white", "edgecolor": "none", "pad": 1}  # lines pass behind it


def check_chart(out: Destination, *protected: object) -> None:
    if Path(out).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell a chart's format from the name {out}. End it in {', '.join(FORMATS)}.")
    check_destination(out, *protected)


def draw_trajectory(name: str, stored: Sequence[Mapping[str, object]], out: Destination) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    rounds = [from_stored(Round, each) for each in stored]

    def series(key: str) -> list[float]:
        return [nan if getattr(each, key) is None else getattr(each, key) for each in rounds]

    figure, steps = Figure(figsize=(8, 7), layout="constrained"), series("round")
    detector, generator, spent = figure.subplots(3, 1, sharex=True, height_ratios=(3, 1, 1))
    low, high = zip(*(each.accuracy_interval or (nan, nan) for each in rounds), strict=True)
    detector.fill_between(steps, low, high, color="black", alpha=0.08, linewidth=0, label="95% interval")
    detector.plot(steps, series("accuracy"), "o-", color="black", linewidth=2, label="accuracy", zorder=3)
    for key, label in (("precision", "precision"), ("recall", "recall"), ("f1", "F1")):
        detector.plot(steps, series(key), ".--", linewidth=1, label=label)
    for before, each in zip([None, *rounds], rounds, strict=False):
        if each.accuracy is not None and (before is None or before.version != each.version):
            number = "@" + each.version.rpartition("@")[2]
            detector.annotate(
                number,
                (each.round, each.accuracy),
                (0, -17),
                textcoords="offset points",
                ha="center",
                bbox=_LABEL,
            )
    # Matplotlib's own font has no Chinese, and would draw boxes.
    detector.set_title(
        f"{name if name.isascii() else 'The detector'} on the validation rows", loc="left", parse_math=False
    )
    detector.legend(ncols=5, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.03))
    generator.plot(steps, series("fooling_rate"), "o-", color="tab:red", clip_on=False)
    generator.set_title("The generator's fooling rate", loc="left")
    generator.set_ylim(0, 1)
    priced = rounds[-1].cost is not None
    spent.plot(steps, series("cost" if priced else "calls"), "o-", color="tab:grey")
    spent.set_title("Dollars so far" if priced else "Calls so far", loc="left")
    spent.set(xlabel="Round", ylim=(0, None))
    spent.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in (detector, generator):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(out) as file:
        figure.savefig(file, format=Path(out).suffix[1:].lower(), dpi=130)
