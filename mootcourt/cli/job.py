"""What every job's command does: open the court, perform the job, present it, and set the exit status."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, TypeVar, cast

import click

from mootcourt.cli.estimate import show_estimate
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import console, say, show_facts, show_json, show_readout, usage_facts
from mootcourt.cli.spec_options import spec_command
from mootcourt.errors import InputError, MootError
from mootcourt.jobs.registry import job_spec
from mootcourt.readouts import readout_of

if TYPE_CHECKING:
    from mootcourt.court import AsyncCourt
    from mootcourt.readouts.summaries import Judging

GATE_BREACHED = 3  # the exit status

T = TypeVar("T")


def job_command(job: str, most_used: tuple[str, ...]) -> Callable[[Callable[..., None]], click.Command]:
    """A command with the job's options, `--db` and `--json`. Hand them all on to `perform`."""
    return lambda function: spec_command(job_spec(job), most_used)(db_option(json_option(function)))


def require_out(options: Mapping[str, object]) -> None:
    """Python hands the rows back, but a command has nowhere else to put them."""
    if "out" not in options and not options.get("dry_run"):
        raise click.UsageError("Missing option '--out'.")


def own_options(options: dict[str, object]) -> tuple[str | None, bool]:
    """Takes out `--db` and `--json`, which leaves the job's own."""
    return cast("str | None", options.pop("db")), bool(options.pop("as_json"))


def perform(job: str, data: object, options: dict[str, object]) -> None:
    db, as_json = own_options(options)
    rows_on_stdout = options.get("out") == "-"
    if rows_on_stdout and as_json:
        raise InputError("--json and --out - both need standard output. Write the rows to a file.")
    console.stderr = rows_on_stdout
    try:
        summary = in_court(db, lambda court: court.perform(job, data, **options)).summary
    except MootError as error:
        if out := options.get("markdown"):
            from mootcourt.jobs.judging.gating import write_failure

            write_failure(Path(str(out)).expanduser(), click.get_current_context().info_name or job, error)
        raise
    conclude(job, summary, as_json=as_json)


def conclude(kind: str, given: Mapping[str, object], *, as_json: bool, resumable: bool = True) -> None:
    """Print the summary of a run of this kind, and exit with its status."""
    summary = cast("Judging", given)
    status = summary.get("status", "done")
    if as_json:
        show_json(summary)
    elif "estimate" in given:
        show_estimate(kind, given)
    else:
        show_readout(readout_of(kind, summary))
        if "usage" in summary:
            show_facts([*usage_facts(summary["usage"]), ("Run", summary["run"])])
        if status == "stopped":
            advice = " The same command goes on from here." if resumable else ""
            say(f"Stopped early. {summary['message']}{advice}", "yellow")
        elif status == "failures" and resumable:
            say("Run the same command again to retry what failed.", "yellow")
    gate = summary["gate"]["outcome"] if "gate" in summary else "passed"
    if gate == "breached":
        sys.exit(GATE_BREACHED)
    if status != "done" or gate != "passed":
        sys.exit(1)


def in_court(db: str | None, work: "Callable[[AsyncCourt], Awaitable[T]]") -> T:
    from mootcourt.court import AsyncCourt
    from mootcourt.runtime.loops import new_loop

    async def session() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        # A scheduler's SIGTERM does what Ctrl-C does: calls in flight are stored, and training saves a checkpoint.
        with on_signals(lambda: loop.call_soon_threadsafe(task.cancel), signal.SIGTERM):
            async with AsyncCourt(db) as court:
                return await work(court)

    try:
        with asyncio.Runner(loop_factory=new_loop) as runner:
            return runner.run(session())
    except (KeyboardInterrupt, asyncio.CancelledError):
        click.echo("Interrupted, so no output was written. The replies that had arrived are stored.", err=True)
        sys.exit(1)


@contextmanager
def on_signals(act: Callable[[], object], *numbers: signal.Signals) -> Iterator[None]:
    """Only the main thread gets signals, so on another this does nothing."""
    caught = numbers if current_thread() is main_thread() else ()
    before = {number: signal.signal(number, lambda *_: act()) for number in caught}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
