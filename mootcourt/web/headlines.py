"""The figure that stands for a run in the list, and a few words on it."""

from typing import Any

from mootcourt.formats import counted
from mootcourt.web.formats import NOTHING, number, percent, plainly, points


def headline(run: dict[str, Any]) -> tuple[str, str]:
    summary = run["summary"]
    ranked = summary.get("rewards", summary)
    if "compares" in summary:
        return f"{counted(summary['rows'], 'row')} paired", summary["findings"][0]
    if scored := [method for method in summary.get("methods", ()) if "accuracy" in method]:
        best = max(scored, key=lambda method: method["accuracy"] * method["labelled"]["scored"])  # failures count
        return f"{percent(best['accuracy'])} at best, by {best['name']}", _baselines(best)
    if "pass_rate" in summary:
        return counted(len(summary["findings"]), "finding"), " ".join(summary["findings"])
    if test := summary.get("test"):
        return f"{percent(summary['accuracy'])} accuracy", f"{points(test['gain'])} points on the sealed test"
    if graded := summary.get("held_out"):
        return f"{percent(graded['after'])} pass", f"{points(graded['change'])} points after training"
    if summary.get("accuracy") is not None:
        return f"{percent(summary['accuracy'])} accuracy", _baselines(summary)
    if scored := {name: each for name, each in summary.get("criteria", {}).items() if "accuracy" in each}:
        accuracies = ", ".join(f"{name} {percent(each['accuracy'])}" for name, each in scored.items())
        return "Accuracy by criterion", accuracies
    if related := summary.get("correlation"):
        return f"{number(related['pearson'])} correlation", f"on {counted(summary['rated']['scored'], 'rated row')}"
    if "verdicts" in summary:
        return counted(summary["rows"], "row"), plainly(summary["verdicts"])
    if "candidates" in summary:
        return counted(summary["rows"], "training row"), f"from {counted(summary['reached'], 'prompt')}"
    if "groups" in ranked:
        cycles = "" if ranked["cdr"] is None else f"{percent(ranked['cdr'])} with a cycle"
        return f"{counted(ranked['groups'], 'group')} by {ranked['reward']}", cycles
    return NOTHING, run["message"] or ""


def _baselines(summary: dict[str, Any]) -> str:
    return ", ".join(f"{name} baseline {percent(share)}" for name, share in summary["baselines"].items() if share)
