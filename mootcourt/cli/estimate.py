"""What `--dry-run` prints."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from mootcourt.cli.output import say, show_facts
from mootcourt.formats import counted, dollars

if TYPE_CHECKING:
    from mootcourt.jobs.estimate import Estimate, EstimateSummary
    from mootcourt.jobs.optimize.estimate import SearchEstimate


def show_estimate(job: str, summary: Mapping[str, object]) -> None:
    if job == "optimize":
        _show_search(cast("SearchEstimate", summary))
    else:
        _show_job(cast("EstimateSummary", summary))


def _show_job(summary: "EstimateSummary") -> None:
    for prompt in summary["prompts"]:
        for message in prompt["messages"]:
            say(f"--- {prompt['role']}: {message['role']} message ---", "bold")
            say(message["content"] + "\n")
    most = summary["estimate"]
    calls = f"at most {most['calls']:,}"
    if (fewest := most.get("fewest", most)["calls"]) < most["calls"]:
        calls = f"{fewest:,} if no row is debated, {most['calls']:,} if all are"
    rows = f"{summary['rows']:,}" + ("; above is each agent's first prompt" if summary["prompts"] else "")
    _show_amounts(rows, f"{calls}, plus any retries of unreadable replies", most, "Run with --max-calls 20")


def _show_search(summary: "SearchEstimate") -> None:
    most = summary["estimate"]
    rows = ", ".join(f"{rows:,} {split}" for split, rows in summary["splits"].items())
    calls = _between(f"{most.get('fewest', most)['calls']:,}", f"{most['calls']:,}")
    _show_amounts(rows, f"{calls} in {counted(summary['rounds'], 'round')}", most, "Label a few rows with it")


def _show_amounts(rows: str, calls: str, most: "Estimate", how_to_try: str) -> None:
    fewest = most.get("fewest", most)
    prompts = _between(f"{fewest['input_tokens']:,}", f"{most['input_tokens']:,}")
    replies = _between(f"{fewest['output_tokens']:,}", f"{most['output_tokens']:,}")
    reasoning = ", with as much reasoning as in stored calls" if most["reasoning_tokens"] else ""
    show_facts(
        [
            ("Rows", rows),
            ("Calls", f"{calls}; none was made"),
            ("Tokens", most["calls"] and f"about {prompts} in, {replies} out{reasoning}"),
            ("Cost", most["calls"] and _cost(most, how_to_try)),
        ]
    )


def _cost(most: "Estimate", how_to_try: str) -> str:
    if most["cost"] is None and "cost_at_least" not in most and not most["unpriced"]:
        return "none: the model runs on this machine"
    low, high = (each["cost"] or each.get("cost_at_least", 0) for each in (most.get("fewest", most), most))
    amount = _between(dollars(low), dollars(high)) + (" at list prices" if most["list_prices"] else "")
    if unpriced := ", ".join(most["unpriced"]):
        known = f"about {amount} for the other models, and " if "cost_at_least" in most else ""
        amount = f"{known}unknown for {unpriced}: give --input-price and --output-price"
    else:
        amount = f"about {amount}"
    if unseen := ", ".join(most["reasoning_unknown"]):
        return (
            f"{amount}. Reasoning tokens are not counted, as no call to {unseen} is stored, and they can cost many "
            f"times as much. {how_to_try}, then estimate again."
        )
    return amount


def _between(low: str, high: str) -> str:
    return high if low == high else f"{low} to {high}"
