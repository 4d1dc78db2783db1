"""What the judging and measuring commands all print: calibration, the cascade, baselines, leaks and findings."""

from typing import Any

from mootcourt.cli.output import percent, say, show_facts, show_table
from mootcourt.formats import counted, dollars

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
    rest = summary.get("without_leaks", {})
    without = "accuracy" in rest and (
        f"accuracy {percent(rest['accuracy'], rest['accuracy_interval'])} on {rest['labelled']['scored']:,} rows; "
        + _baselines(rest)
    )
    return [("Leaks", f"{leaks['rows']:,} rows were seen by the judge before: {where}"), ("Without leaks", without)]


def accuracy_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    """An accuracy never stands without its baselines."""
    accuracy = share_of(summary, "accuracy")
    rows = accuracy and counted(summary["labelled"]["scored"], "labelled row")
    return [("Accuracy", accuracy and f"{accuracy}, on {rows}"), *baseline_facts(summary)]


def baseline_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    return [("Baselines", _baselines(summary))]


def reward_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    """What a trainer or a service was given."""
    if not (given := summary.get("rewards")):
        return []
    unranked = f", {given['unranked_responses']:,} of them without a reward" if given["unranked_responses"] else ""
    return [
        ("Rewards", f"{given['reward']}, for {counted(given['responses'], 'response')}{unranked}"),
        (
            "Judgments",
            f"{given['judgments']:,} in {counted(given['groups'], 'group')}; {given['failed']:,} judgments failed",
        ),
        *failure_facts(given),
        ("Cycles (CDR)", share_of(given, "cdr") and f"in {share_of(given, 'cdr')} of the groups"),
    ]


def policy_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    """Before training against after."""
    if not (result := summary.get("held_out")):
        return []
    gain = points(result, "change").replace(" (", " points (")
    growth = "{:+z.0f} ({:+z.0f} to {:+z.0f})".format(result["length_change"], *result["length_change_interval"])
    return [
        ("Grader", f"{result['grader']}, on {result['prompts']:,} held-out prompts"),
        ("Pass rate", f"{percent(result['before'])} before, {percent(result['after'])} after: {gain}"),
        ("Length", f"{result['length_before']:.0f} characters before, {result['length_after']:.0f} after: {growth}"),
    ]


def failure_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    return [("Failure", f"{count:,} x {error}") for error, count in summary.get("errors", {}).items()]


def share_of(figures: dict[str, Any], name: str) -> str:
    return percent(figures.get(name), figures.get(f"{name}_interval"))


def signed(figures: dict[str, Any], name: str) -> str:
    """A figure that is not a share, such as a correlation, with its interval."""
    if figures.get(name) is None:
        return ""
    low, high = figures[f"{name}_interval"]
    return f"{figures[name]:.2f} ({low:.2f} to {high:.2f})"


def points(figures: dict[str, Any], name: str) -> str:
    """A difference between shares."""
    if figures.get(name) is None:
        return ""
    low, high = figures[f"{name}_interval"]
    return f"{100 * figures[name]:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def show_used_columns(table: list[dict[str, Any]]) -> None:
    used = [name for name in table[0] if any(row[name] for row in table)]
    show_table(used, ([row[name] for name in used] for row in table))


def show_estimate(summary: dict[str, Any]) -> None:
    for prompt in summary["prompts"]:
        for message in prompt["messages"]:
            say(f"--- {prompt['role']}: {message['role']} message ---", "bold")
            say(message["content"] + "\n")
    estimate = summary["estimate"]
    show_facts(
        [
            ("Rows", f"{summary['rows']:,}; above is each agent's first prompt"),
            ("Calls", f"at most {estimate['calls']:,}, unless replies must be asked for again; none was made"),
            ("Tokens", f"about {estimate['input_tokens']:,} in, {estimate['output_tokens']:,} out, besides reasoning"),
            ("Cost", estimate["cost"] and f"about {dollars(estimate['cost'])}"),
        ]
    )


def show_findings(findings: list[str]) -> None:
    say()
    for finding in findings:
        say(finding, "yellow")


def _baselines(figures: dict[str, Any]) -> str:
    baselines = figures.get("baselines", {})
    return ", ".join(f"{name} {percent(share)}" for name, share in baselines.items() if share is not None)


def _cascade_facts(cascade: dict[str, Any]) -> list[tuple[str, object]]:
    answered, first = cascade["answered"], cascade["stages"]["first"]
    sure = [f"{name} {first[end]:.3f}" for name, end in (("from", "high"), ("up to", "low")) if first[end] is not None]
    bound = f"at most {cascade['max_error']:.0%} wrong, with {cascade['confidence']:.0%} confidence"
    return [
        ("First stage", f"{answered['first']:,} rows, scoring {' or '.join(sure)}: {bound}" if sure else "not trusted"),
        ("Debate", f"{answered['debate']:,} rows, of which it is unsure of {answered['unsure']:,}"),
        ("Calibration", f"{first['gold_rows']:,} gold rows, {cascade['calibration']['calls']:,} calls"),
    ]
