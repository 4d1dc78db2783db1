"""What `--dry-run` prints."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from mootcourt.cli.output import say, show_facts, show_readout
from mootcourt.formats import dollars

if TYPE_CHECKING:
    from mootcourt.jobs.estimate import Estimate, EstimateSummary


def show_estimate(job: str, summary: Mapping[str, object]) -> None:
    if job == "optimize":
        from mootcourt.readouts.optimize import SearchEstimate, estimate_readout

        show_readout(estimate_readout(cast(SearchEstimate, summary)))
    else:
        _show_prompts_and_costs(cast("EstimateSummary", summary))


def _show_prompts_and_costs(summary: "EstimateSummary") -> None:
    for prompt in summary["prompts"]:
        for message in prompt["messages"]:
            say(f"--- {prompt['role']}: {message['role']} message ---", "bold")
            say(message["content"] + "\n")
    most = summary["estimate"]
    fewest = most.get("fewest", most)
    calls = f"at most {most['calls']:,}"
    if fewest["calls"] < most["calls"]:
        calls = f"{fewest['calls']:,} if no row is debated, {most['calls']:,} if all are"
    prompts = _between(f"{fewest['input_tokens']:,}", f"{most['input_tokens']:,}")
    replies = _between(f"{fewest['output_tokens']:,}", f"{most['output_tokens']:,}")
    reasoning = ", with the reasoning that stored calls show" if most["reasoning_tokens"] else ""
    show_facts(
        [
            ("Rows", f"{summary['rows']:,}" + ("; above is each agent's first prompt" if summary["prompts"] else "")),
            ("Calls", f"{calls}, plus any retries of unreadable replies; none was made"),
            ("Tokens", most["calls"] and f"about {prompts} in, {replies} out{reasoning}"),
            ("Cost", most["calls"] and _cost(most)),
        ]
    )


def _cost(most: "Estimate") -> str:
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
            "times as much. Run with --max-calls 20, then estimate again."
        )
    return amount


def _between(low: str, high: str) -> str:
    return high if low == high else f"{low} to {high}"
