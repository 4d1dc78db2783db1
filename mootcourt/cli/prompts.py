"""`moot prompts`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from mootcourt.cli.options import db_option, json_option, open_store
from mootcourt.cli.output import say, show_json
from mootcourt.cli.prompt_views import show_blame, show_diff, show_log, show_names, show_trajectory, show_version
from mootcourt.formats import counted

if TYPE_CHECKING:
    from mootcourt.jobs.history.prompts import PromptHistory
    from mootcourt.records import PromptVersion

T = TypeVar("T")


@click.group()
def command() -> None:
    """Show, compare, promote and export a judge's versions.

    REF names one version: NAME@3, NAME@ALIAS, or NAME alone for its best version.

    \b
    Example:
      moot prompts log support
    """


@command.command("list")
@db_option
@json_option
def list_command(db: str | None, as_json: bool) -> None:
    """List the stored judges.

    \b
    Example:
      moot prompts list
    """
    from mootcourt.storage.lineage import list_names

    store = open_store(db)
    if (names := list_names(store)) or as_json:
        _present(names, show_names, as_json)
    else:
        say(f"There are no judges in {store.name} yet. A judge is stored when a job first uses it.")


@command.command()
@click.argument("name")
@click.option("--trajectory", "rounds", is_flag=True, help="Show the latest optimisation instead, round by round.")
@click.option("--chart", metavar="FILE", help="Also draw a chart of that optimisation, as .png, .svg or .pdf.")
@db_option
@json_option
def log(name: str, rounds: bool, chart: str | None, db: str | None, as_json: bool) -> None:
    """List a judge's versions, with each one's changes and accuracy.

    Candidates that the optimiser rejected are listed too.

    \b
    Example:
      moot prompts log support --chart support.png
    """
    from mootcourt.storage.lineage import trajectory, version_log

    if chart is not None:
        _history(db).chart(name, chart)
    if rounds:
        _present(trajectory(open_store(db), name), show_trajectory, as_json)
    else:
        _present(version_log(open_store(db), name), show_log, as_json)


@command.command()
@click.argument("ref")
@db_option
@json_option
def show(ref: str, db: str | None, as_json: bool) -> None:
    """Show a version's rules, and why it was made.

    \b
    Example:
      moot prompts show support@3
    """
    from mootcourt.storage.lineage import describe_version

    _present(describe_version(open_store(db), ref), show_version, as_json)


@command.command()
@click.argument("old")
@click.argument("new")
@db_option
@json_option
def diff(old: str, new: str, db: str | None, as_json: bool) -> None:
    """Show the rules and verdicts that differ between two versions.

    \b
    Example:
      moot prompts diff support@1 support
    """
    from mootcourt.storage import changes

    _present(changes.diff(open_store(db), old, new), show_diff, as_json)


@command.command()
@click.argument("ref")
@db_option
@json_option
def blame(ref: str, db: str | None, as_json: bool) -> None:
    """Show where each rule came from, and the rows behind it.

    \b
    Example:
      moot prompts blame support
    """
    from mootcourt.storage import lineage

    _present(lineage.blame(open_store(db), ref), show_blame, as_json)


@command.command()
@click.argument("ref")
@click.argument("alias", default="best")
@db_option
@json_option
def promote(ref: str, alias: str, db: str | None, as_json: bool) -> None:
    """Choose the version that a judge's name means.

    From then on, --judge NAME means REF. To roll back, promote an older version. With an ALIAS such as prod, only
    NAME@prod is set.

    \b
    Example:
      moot prompts promote support@3 prod
    """
    from mootcourt.jobs.history.prompts import PromptHistory
    from mootcourt.storage.history import find_version

    history = PromptHistory(store := open_store(db))
    promoted = history.show(ref)
    was = find_version(store, promoted["ref"].rpartition("@")[0], alias)
    version = history.promote(ref, alias)
    said = f"{version.name}@{alias} is now {version.ref}" + (f"; it was {was.ref}." if was else ", a new alias.")
    if not promoted["accepted"]:
        said += f" The optimiser rejected that version: {promoted['reason']}."
    _report({"ref": version.ref, "alias": alias, "was": was.ref if was else None}, said, as_json)


@command.command()
@click.argument("ref")
@db_option
def delete(ref: str, db: str | None) -> None:
    """Delete an alias, or a whole judge.

    NAME@ALIAS deletes only that alias. NAME deletes all its versions, unless a stored run or another judge needs one.

    \b
    Example:
      moot prompts delete support@staging
    """
    _history(db).delete(ref)
    say(f"Deleted {ref}.")


@command.command()
@click.argument("ref")
@click.option(
    "--out",
    metavar="FILE",
    help="Write .json to share, or .md or .toml to edit. [default: print the JSON]",
)
@click.option(
    "--run", metavar="RUN", help="Take the method, threshold and model from this run. [default: the last measured]"
)
@click.option(
    "--messages", is_flag=True, help="Write the exact messages and JSON schema instead, to send with any SDK."
)
@click.option(
    "--show",
    multiple=True,
    metavar="COLUMN",
    help="With --messages, also leave a place for this: context, reference or rival.",
)
@click.option("--bank", is_flag=True, help="Write the optimiser's confirmed attacks instead, as labelled rows.")
@db_option
def export(
    ref: str, out: str | None, run: str | None, messages: bool, show: tuple[str, ...], bank: bool, db: str | None
) -> None:
    """Write a judge to a file, to share or commit.

    \b
    Examples:
      moot prompts export support --out support.json
      moot prompts export support --messages --out request.json
      moot prompts export support --bank --out attacks.jsonl
    """
    if bank + messages + bool(run) > 1 or (show and not messages):
        raise click.UsageError("Give at most one of --run, --messages and --bank, and --show only with --messages.")
    history, out = _history(db), out or "-"
    if bank:
        click.echo(f"Wrote {counted(history.export_bank(ref, out), 'attack')}.", err=True)
        return
    if messages:
        history.messages(ref, out, show)
        said = f"Wrote the request of one ruling to {out}. Fill in its {{{{placeholders}}}}."
    else:
        version, measured_in = history.exported(ref, out, run)
        said = f"Wrote {version.ref} to {out}{_measured(version, measured_in)}. "
        if version.examples and not out.lower().endswith(".json"):
            said += "Its worked examples are left out, so use .json to share it."
        else:
            said += f"In any database, its hash begins {version.hash[:8]}."
    if out != "-":
        say(said)


@command.command("import")
@click.argument("file")
@click.option("--name", metavar="NAME", help="Store it under this name, not the file's own.")
@click.option("--reason", metavar="TEXT", help="Why it was changed, for the log.")
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not Unicode. [default: detected]")
@db_option
@json_option
def import_command(
    file: str, name: str | None, reason: str | None, encoding: str | None, db: str | None, as_json: bool
) -> None:
    """Store a judge's file (.json, .md or .toml) as a new version.

    \b
    Example:
      moot prompts import rules.md --name support
    """
    history = _history(db)
    version = history.import_(file, name, reason, encoding)
    best = history.show(version.name)["ref"]
    hint = "" if best == version.ref else f" {version.name} means {best} until `moot prompts promote {version.ref}`."
    _report({"ref": version.ref, "hash": version.hash, "best": best}, f"Stored as {version.ref}.{hint}", as_json)


def _history(db: str | None) -> "PromptHistory":
    from mootcourt.jobs.history.prompts import PromptHistory

    return PromptHistory(open_store(db))


def _measured(version: "PromptVersion", run: str | None) -> str:
    facts = [
        version.method and f"method {version.method.method}",
        version.threshold is not None and f"threshold {version.threshold:.3g}",
        version.measured_with and f"measured with {version.measured_with}",
    ]
    known = ", ".join(fact for fact in facts if fact)
    return (known and f": {known}") + (f" (from run {run})" if run else "")


def _present(found: T, show: Callable[[T], None], as_json: bool) -> None:
    (show_json if as_json else show)(found)


def _report(facts: dict[str, str | None], sentence: str, as_json: bool) -> None:
    _present(facts, lambda _: say(sentence), as_json)
