"""The `moot` command. Each subcommand is imported when it is used, so that help is instant."""

import gc
from importlib import import_module

import click

from mootcourt.errors import MootError

# A subcommand is the `command` of the module with its name.
COMMANDS = {
    "Judge": {
        "demo": "See a recorded debate and optimisation. It needs no model.",
        "label": "Give every row of a file a verdict.",
        "draft": "Write a first judge from unlabelled rows.",
        "optimize": "Write a better judge from labelled rows, and test it.",
        "check": "Check that a model answers, and see what it supports.",
    },
    "Measure": {
        "eval": "Score a judge, or existing predictions, against gold labels.",
        "methods": "Find out whether a vote, a jury or a debate is worth its cost.",
        "compare": "Test whether two runs, judges or systems differ.",
        "audit": "Look for a judge's biases. It needs no labels.",
    },
    "Inspect": {
        "runs": "List, show and delete stored runs.",
        "prompts": "Show, compare, promote and export a judge's versions.",
        "replay": "Check that a run's results follow from its stored replies.",
        "ui": "Look at runs and review verdicts in a browser.",
        "reviews": "Export or import people's labels and notes.",
        "report": "Write a run or a judge as one HTML file.",
        "db": "Copy the database, or make it smaller.",
    },
    "Train and serve": {
        "rank": "Turn groups of responses into rewards.",
        "pairs": "Make preference pairs and other training rows.",
        "train": "Train a reward model, or fine-tune a language model.",
        "serve": "Serve a judge's verdicts and rewards over HTTP.",
    },
}
SPELLINGS = {"optimise": "optimize", "evaluate": "eval"}


class Moot(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = SPELLINGS.get(cmd_name, cmd_name)
        return import_module(f"mootcourt.cli.{name}").command if name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", purpose) for name, purpose in section.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MootError as error:
            from mootcourt.cli.output import printable

            click.echo(f"Error: {printable(error)}", err=True)
            ctx.exit(error.exit_status)


@click.group(cls=Moot, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mootcourt")
def moot() -> None:
    """LLM judges that people can trust.

    \b
    Examples:
      moot demo
      moot label rows.csv --out labelled.csv --model gpt-5-mini
      moot label --help
    """


def main() -> None:
    # This process is ours, and a job's short-lived objects would otherwise set off a collection every few calls.
    gc.set_threshold(50_000, 20, 100)
    try:
        moot(prog_name="moot")
    finally:
        gc.freeze()  # or Python searches every library for garbage as it exits, which is a quarter of a short job
