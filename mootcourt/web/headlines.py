"""The figure that stands for a run in the list, and a few words on it."""

from collections.abc import Mapping
from typing import cast

from mootcourt.formats import counted
from mootcourt.readouts.optimize import measure_of
from mootcourt.readouts.summaries import MethodFigures
from mootcourt.stats.figures import Measured
from mootcourt.web.formats import NOTHING, number, percent, plainly, points


def headline(summary: Mapping[str, object], message: str | None = None) -> tuple[str, str]:
    """A job that is running or was stopped has only part of its summary, so each case names all that it needs."""
    match summary if "held_out" in summary else summary.get("rewards") or summary:
        case {"compares": _, "rows": int(rows), "findings": [str(finding), *_]}:
            return f"{counted(rows, 'row')} paired", finding
        case {"methods": list(methods)} if scored := [each for each in methods if each.get("accuracy") is not None]:
            # Failures count against a method.
            best = max(
                cast(list[MethodFigures], scored), key=lambda by: (by["accuracy"] or 0) * by["labelled"]["scored"]
            )
            return f"{percent(best['accuracy'])} at best, by {best['name']}", _baselines(best)
        case {"probes": _, "findings": list(findings)}:
            return counted(len(findings), "finding"), " ".join(findings)
        case {"test": {"gain": gain, "best": {"accuracy": accuracy}, "significant": clear}}:
            unclear = "" if clear else ", no clear gain"
            measure = measure_of(cast(Measured, summary)).name
            return f"{percent(accuracy)} {measure}", f"{points(gain)} points on the sealed test{unclear}"
        case {"failures": list(kinds), "rules": list(rules)}:
            return counted(len(rules), "rule"), ", ".join(f"{each['name']} {percent(each['share'])}" for each in kinds)
        case {"splits": _}:
            return "No sealed test", str(summary.get("conclusion") or message or "")
        case {"held_out": {"after": after, "change": change}}:
            return f"{percent(after)} pass", f"{points(change)} points after training"
        case {"accuracy": float(accuracy) | int(accuracy)}:
            return f"{percent(accuracy)} accuracy", _baselines(summary)
        case {"criteria": dict(criteria)} if any("accuracy" in each for each in criteria.values()):
            accuracies = (f"{name} {percent(each.get('accuracy'))}" for name, each in criteria.items())
            return "Accuracy by criterion", ", ".join(accuracies)
        case {"correlation": {"pearson": pearson}, "rated": {"scored": int(rows)}}:
            return f"{number(pearson)} correlation", f"on {counted(rows, 'rated row')}"
        case {"candidates": _, "rows": int(rows), "reached": int(prompts)}:
            return counted(rows, "training row"), f"from {counted(prompts, 'prompt')}"
        case {"groups": int(groups), "reward": reward, "cdr": cycles} if groups:
            return (
                f"{counted(groups, 'group')} by {reward}",
                "" if cycles is None else f"{percent(cycles)} with a cycle",
            )
    if isinstance(size := summary.get("rows"), int):
        return counted(size, "row"), plainly(summary.get("verdicts", ""))
    return NOTHING, message or ""


def _baselines(summary: Mapping[str, object]) -> str:
    shares = summary.get("baselines")
    known = shares.items() if isinstance(shares, dict) else ()
    return ", ".join(f"{name} baseline {percent(share)}" for name, share in known if share)
