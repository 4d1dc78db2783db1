"""`moot train`."""

from collections.abc import Callable

import click

from mootcourt.cli.job import conclude, in_court, own_options
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.spec_options import spec_command
from mootcourt.specs.train import SPECS


@click.group()
def command() -> None:
    """Train a reward model, or fine-tune a language model (the policy).

    If training is interrupted, the same command goes on from the last checkpoint.

    \b
    Example:
      moot train reward pairs.jsonl --name tone --linear
    """


def _subcommand(*most_used: str) -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        with_own = click.argument("data")(db_option(json_option(function)))
        command.add_command(made := spec_command(SPECS[function.__name__], most_used)(with_own))
        return made

    return decorate


@_subcommand("name", "linear", "backbone", "lora", "exclude")
def reward(data: str, **options: object) -> None:
    """Train a reward model, to use later as --judge NAME.

    DATA is a file of preference pairs, a file of labelled rows, or the id of a labelling run.

    \b
    Example:
      moot train reward pairs.jsonl --name tone --linear --exclude test.csv
    """
    _train("reward", data, **options)


@_subcommand("policy", "out", "lora", "model", "grader", "grade", "dry_run")
def sft(data: str, **options: object) -> None:
    """Fine-tune a policy to write the responses in DATA.

    Where DATA has labels or pairs, it learns only the good or chosen responses. --grader, running on --model, compares
    the policy before and after.

    \b
    Example:
      moot train sft best.jsonl --policy Qwen/Qwen3-0.6B --lora --out tuned --model gpt-5-mini
    """
    _train("sft", data, **options)


@_subcommand("policy", "out", "lora", "judge", "model", "grader", "steps", "dry_run")
def grpo(data: str, **options: object) -> None:
    """Train a policy on the prompts in DATA, with rewards from --judge.

    --model runs the judge. --grader, a second judge, compares the policy before and after.

    \b
    Example:
      moot train grpo prompts.jsonl --policy Qwen/Qwen3-0.6B --lora --judge tone --out tuned --model gpt-5-mini
    """
    _train("grpo", data, **options)


def _train(what: str, data: str, **options: object) -> None:
    from mootcourt.training.api import train

    db, as_json = own_options(options)
    summary = in_court(db, lambda court: train(court, what, data, **options)).summary
    resumable = bool(summary.get("message") or summary.get("ungraded"))
    conclude(f"train {what}", summary, as_json=as_json, resumable=resumable)
