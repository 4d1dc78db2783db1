"""`moot check`."""

import sys
from typing import TYPE_CHECKING, cast

from mootcourt.cli.job import in_court, job_command, own_options
from mootcourt.cli.output import say, show_facts, show_json
from mootcourt.formats import dollars
from mootcourt.scales.binary import BINARY

if TYPE_CHECKING:
    from mootcourt.jobs.check import CheckSummary

_FORMATS = {
    "json_schema": "accepts a JSON schema",
    "json_object": "accepts JSON mode, but no schema",
    None: "accepts neither a schema nor JSON mode, so the prompt asks for JSON",
}


@job_command("check", most_used=("model", "base_url", "api_key_env"))
def command(**options: object) -> None:
    """Check that a model answers, and report what its server supports. This costs a call or two.

    \b
    Examples:
      moot check --model gpt-5-mini
      moot check --base-url http://127.0.0.1:8000/v1
    """
    db, as_json = own_options(options)
    summary = cast("CheckSummary", in_court(db, lambda court: court.perform("check", **options)).summary)
    (show_json if as_json else _present)(summary)
    if summary["status"] != "done":
        sys.exit(1)


def _present(summary: "CheckSummary") -> None:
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
    odds, tokens, verdict = summary["probabilities"], summary["tokens"], summary["verdict"]
    right = "right" if BINARY.passes(verdict) else "wrong"
    facts: list[tuple[str, object]] = [
        ("Answer", verdict and f"{verdict}, which is {right}, in {summary['seconds']:.2f} s"),
        ("Scores", "from the model's probabilities" if odds else "from its stated confidence, as it gives no logprobs"),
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
