"""`moot check`."""

from typing import TYPE_CHECKING

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.output import say, show_facts
from mootcourt.formats import dollars
from mootcourt.scales.binary import BINARY

if TYPE_CHECKING:
    from mootcourt.jobs.check import CheckSummary

_FORMATS = {
    "json_schema": "accepts a JSON schema",
    "json_object": "accepts JSON mode, but no schema",
    None: "accepts neither a schema nor JSON mode, so the prompt asks for JSON",
}


@job_command("check")
def command(**options: object) -> None:
    """Ask a model one easy question, and report what its server supports. It pays for a call or two.

    \b
    Example:
      moot check --base-url http://127.0.0.1:8000/v1
    """
    perform("check", None, present, **options)


def present(summary: "CheckSummary") -> None:
    facts: list[tuple[str, object]] = [("Model", summary["model"]), ("Server", summary.get("server"))]
    if "seconds" in summary:
        facts += _abilities(summary)
    show_facts([*facts, ("Its models", ", ".join(summary.get("models", [])[:50]))])
    if summary["problem"]:
        say(summary["problem"], "red")
    elif BINARY.passes(summary["verdict"]):
        say("Ready to judge.", "green")
    else:
        say("The server works, but its model got an easy question wrong. Measure it with `moot eval`.", "yellow")


def _abilities(summary: "CheckSummary") -> list[tuple[str, object]]:
    odds, tokens = summary["probabilities"], summary["tokens"]
    facts: list[tuple[str, object]] = [
        ("Answer", summary["verdict"] and f"{summary['verdict']} (good is right), in {summary['seconds']:.2f} s"),
        ("Scores", f"yes: P(good) = {odds['good']:.3f}" if odds else "no logprobs, so from stated confidence"),
    ]
    if "format" in summary:
        ignored = summary["format"] and not summary["bare_json"] and not summary["reasoning_in_reply"]
        facts += [
            ("Replies", _FORMATS[summary["format"]] + (", but does not enforce it" if ignored else "")),
            ("Temperature", "accepted" if summary["temperature"] else "refused, so it is left out"),
            ("Token cap", summary["token_cap"] or "refused, so it is left out"),
            ("System role", not summary["system_role"] and "refused, so the instructions go in the user's turn"),
        ]
    counts = f"{tokens['input']:,} in, {tokens['output']:,} out"
    if tokens["reasoning"]:
        counts += f", {tokens['reasoning']:,} of them reasoning"
    return [
        *facts,
        ("Reasoning", summary["reasoning_in_reply"] and "comes inside the reply, and is skipped"),
        ("Tokens", counts if tokens["output"] else "not reported, so costs are unknown"),
        ("Cost", dollars(summary["cost"])),
    ]
