"""`moot eval`."""

from typing import Any

import click

from mootcourt.cli import judging_facts as facts
from mootcourt.cli.job import job_command, perform
from mootcourt.cli.judging_facts import share_of, signed
from mootcourt.cli.output import percent, say, show_facts

DOUBTS_SHOWN = 5


@job_command("evaluate")
@click.argument("data")
def command(data: str, **options: Any) -> None:
    """Score a judge, or a column of existing predictions, against the gold labels in DATA.

    DATA may be a labelling run, or `latest` for the last one. Without --judge, its own verdicts are then scored.

    \b
    Examples:
      moot eval gold.csv --judge groundedness --by topic --model gpt-5-mini
      moot eval other-judge.csv --predictions verdict
      moot eval latest
    """
    perform("evaluate", data, present, **options)


def present(summary: dict[str, Any]) -> None:
    show_facts([*_scope(summary), *facts.judging_facts(summary), *_figures(summary), *facts.leak_facts(summary)])
    confusion = [
        {"Gold": label, **{_heading(said): f"{count:,}" for said, count in counts.items()}}
        for label, counts in summary.get("confusion", {}).items()
    ]
    doubts = [{name.capitalize(): each[name] for name in ("row", "id", "label", "why")} for each in summary["doubts"]]
    tables = {
        "Confusion": confusion,
        "Other thresholds, on these same rows": _sweep(summary.get("sweep", [])),
        "Slices": list(map(_slice, summary.get("slices", []))),
        f"Gold labels to check ({summary['doubted']:,}; --out marks them all)": doubts[:DOUBTS_SHOWN],
    }
    for title, table in tables.items():
        if table:
            say(f"\n{title}", "bold")
            facts.show_used_columns(table)
    facts.show_findings(summary["findings"])
    if summary.get("lead_over") and not summary["findings"]:
        beaten = " and ".join(f"the {name} baseline" for name in summary["lead_over"])
        say(f"The judge clearly beats {beaten} on these rows.", "green")


def _scope(summary: dict[str, Any]) -> list[tuple[str, object]]:
    counts = {**(summary.get("labelled") or summary.get("rated") or {}), "not reached": summary.get("not_reached")}
    how = f"by {summary['method']}" if "method" in summary else f"column {summary['predictions']}"
    judge = ", ".join(filter(None, [summary["judge"], how]))
    told = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "failed")
    reviews = "reviewed" in summary and f"{summary['reviewed']:,} of those labels are yours"
    rows = f"{summary['rows']:,} with gold: {told}"
    return [("Judge", judge), ("Rows", rows), ("Reviews", reviews), *facts.failure_facts(summary)]


def _figures(summary: dict[str, Any]) -> list[tuple[str, object]]:
    accuracy, matched = share_of(summary, "accuracy"), share_of(summary, "length_matched_accuracy")
    if accuracy and summary["labelled"]["failed"]:
        accuracy += f"; {percent(summary['accuracy_of_all'])} with failed rows as wrong"
    if "accuracy_ties_half" in summary:
        accuracy += f"; {percent(summary['accuracy_ties_half'])} with a tie as half right"
    reliability, related, agreement = (summary.get(name) for name in ("reliability", "correlation", "agreement"))
    by_length = f"; length alone {related['length']:.2f}" if related and related["length"] is not None else ""
    untied = "; gold ties left out" if any(summary.get("confusion", {}).get("tie", {}).values()) else ""
    return [
        ("Accuracy", accuracy),
        *facts.baseline_facts(summary),
        ("Length-matched", matched and f"{matched} accuracy where length is no clue, and chance is 50%{untied}"),
        *((name.capitalize(), share_of(summary, name)) for name in ("precision", "recall", "f1")),
        ("Kappa", signed(summary, "kappa")),
        ("AUC", (area := signed(summary, "auc")) and area + untied),
        ("Calibration", reliability and _calibration(reliability)),
        ("Pearson", related and signed(related, "pearson") + by_length),
        ("Spearman", related and f"{signed(related, 'spearman')}; Kendall {related['kendall']:.2f}"),
        ("Labellers", agreement and _agreement(agreement)),
    ]


def _calibration(reliability: dict[str, Any]) -> str:
    return f"scores are off by {reliability['ece']:.3f} on average (ECE); Brier score {reliability['brier']:.3f}"


def _agreement(agreement: dict[str, Any]) -> str:
    alpha = "" if agreement["alpha"] is None else f"; Krippendorff's alpha {agreement['alpha']:.2f}"
    scope = f"{len(agreement['labellers'])} on {agreement['rows']:,} rows"
    return f"{scope}; two say the same {share_of(agreement, 'agreement')} of the time{alpha}"


def _heading(said: str) -> str:
    return "Failed" if said == "failed" else f"Said {said}"


def _sweep(sweep: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A few of its points, the best among them."""
    best = max(sweep, key=lambda point: point["accuracy"], default=None)
    shares = ("passed", "accuracy", "precision", "recall", "f1")
    return [
        {"Good from": f"{point['threshold']:.4g}", **{name.capitalize(): percent(point[name]) for name in shares}}
        for at, point in enumerate(sweep)
        if point is best or len(sweep) < 8 or at % 4 == 2
    ]


def _slice(part: dict[str, Any]) -> dict[str, Any]:
    failed, baselines = (part.get("labelled") or part.get("rated", {})).get("failed"), part.get("baselines", {})
    return {
        " / ".join(part["slice"]).lower(): " / ".join(value or "(blank)" for value in part["slice"].values()),
        "Rows": f"{part['rows']:,}",
        "Accuracy": share_of(part, "accuracy"),
        "Majority": percent(baselines.get("majority")),
        "Length": percent(baselines.get("length")),
        "F1": percent(part.get("f1")),
        "Pearson": signed(part.get("correlation", {}), "pearson"),
        "Failed": failed,
        "Of all": percent(part.get("accuracy_of_all")) if failed else "",
    }
