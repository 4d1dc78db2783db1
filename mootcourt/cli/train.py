"""`moot train`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from mootcourt.cli.job import conclude, in_court, own_options
from mootcourt.cli.judging_facts import accuracy_facts, policy_facts, reward_facts
from mootcourt.cli.options import SpecCommand, db_option, json_option, spec_options
from mootcourt.cli.output import say, show_facts
from mootcourt.specs.train import SPECS

if TYPE_CHECKING:
    from mootcourt.training.summary import TrainSummary


@click.group()
def command() -> None:
    """Train a reward model, or a policy by SFT or GRPO. If one is interrupted, the same command goes on.

    \b
    Example:
      moot train reward pairs.jsonl --name tone --linear
    """


def _subcommand(function: Callable[..., None]) -> click.Command:
    with_options = spec_options(SPECS[function.__name__])(db_option(json_option(function)))
    return command.command(cls=SpecCommand)(click.argument("data")(with_options))


@_subcommand
def reward(data: str, **options: object) -> None:
    """Train a reward model, to use as --judge NAME. DATA is pairs, labelled rows, or a labelling run's id.

    \b
    Example:
      moot train reward pairs.jsonl --name tone --linear --exclude test.csv
    """
    _train("reward", data, **options)


@_subcommand
def sft(data: str, **options: object) -> None:
    """Fine-tune a policy on DATA's responses: the good or chosen ones, where it has labels.

    \b
    Example:
      moot train sft best.jsonl --policy Qwen/Qwen3-0.6B --lora --out tuned --model gpt-5-mini
    """
    _train("sft", data, **options)


@_subcommand
def grpo(data: str, **options: object) -> None:
    """Train a policy on DATA's prompts, rewarded by --judge.

    \b
    Example:
      moot train grpo prompts.jsonl --policy Qwen/Qwen3-0.6B --lora --judge tone --out tuned --model gpt-5-mini
    """
    _train("grpo", data, **options)


def _train(what: str, data: str, **options: object) -> None:
    from mootcourt.training.api import train

    db, as_json = own_options(options)
    summary = in_court(db, lambda court: train(court, what, data, **options)).summary
    conclude(summary, present, as_json=as_json, resumable=bool(summary.get("message") or summary.get("ungraded")))


def present(summary: "TrainSummary") -> None:
    rows = summary["rows"]
    left_out = (f"{count:,} {cause.replace('_', ' ')}" for cause, count in rows["left_out"].items() if count)
    show_facts(
        [
            ("Judge", summary.get("judge")),
            ("Rows", f"{rows['training']:,} to train on, {rows['held_out']:,} held out"),
            ("Left out", ", ".join(left_out)),
            ("Steps", "steps" in summary and f"{summary['steps']:,}, on {summary['device']}"),
            ("Model", summary.get("folder")),
            *accuracy_facts(summary),
            *reward_facts(summary),
            *policy_facts(summary),
            ("Ungraded", summary.get("ungraded") and f"{summary['ungraded']:,} x a prompt on which the grader failed"),
        ]
    )
    if summary.get("converged") is False:
        say("This run did not converge, or cannot show that it did:", "yellow")
    for warning in summary.get("warnings", ()):
        say(warning, "yellow", indent=2)
