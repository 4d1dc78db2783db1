"""The lines that every judging command prints about calibration, the cascade and leaks."""

from typing import Any

from mootcourt.cli.output import percent

_SOURCES = {"exemplars": "the exemplars", "gold": "the gold file", "training": "the judge's training data"}


def judging_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    calibration, left_out = summary.get("calibration"), summary.get("gold_left_out")
    return [
        ("Threshold", calibration and f"{calibration['threshold']:.3f}, from {calibration['rows']:,} gold rows"),
        ("Gold", left_out and f"{left_out:,} rows left out, as they are in the data or the training data"),
        *(_cascade_facts(summary["cascade"]) if "cascade" in summary else ()),
    ]


def leak_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    if not (leaks := summary.get("leaks")):
        return []
    if not leaks["rows"]:
        return [("Leaks", "none from " + " or ".join(words for name, words in _SOURCES.items() if name in leaks))]
    where = ", ".join(f"{leaks[name]:,} in {words}" for name, words in _SOURCES.items() if leaks.get(name))
    rest = summary["without_leaks"]
    without = rest.get("accuracy") is not None and (
        f"accuracy {percent(rest['accuracy'], rest['accuracy_interval'])} on {rest['labelled']['scored']:,} rows; "
        + ", ".join(f"{name} {percent(share)}" for name, share in rest["baselines"].items())
    )
    return [("Leaks", f"{leaks['rows']:,} rows have a response that is elsewhere too: {where}"), ("Without", without)]


def _cascade_facts(cascade: dict[str, Any]) -> list[tuple[str, object]]:
    answered, first = cascade["answered"], cascade["stages"]["first"]
    sure = [f"{name} {first[end]:.3f}" for name, end in (("from", "high"), ("up to", "low")) if first[end] is not None]
    bound = f"at most {cascade['max_error']:.0%} wrong, with {cascade['confidence']:.0%} confidence"
    return [
        ("First stage", f"{answered['first']:,} rows, scoring {' or '.join(sure)}: {bound}" if sure else "not trusted"),
        ("Debate", f"{answered['debate']:,} rows, of which it is unsure of {answered['unsure']:,}"),
        ("Calibration", f"{first['gold_rows']:,} gold rows, {cascade['calibration']['calls']:,} calls"),
    ]
