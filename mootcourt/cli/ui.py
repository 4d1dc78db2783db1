"""`moot ui`."""

import sys
from contextlib import suppress
from threading import Thread

import click

from mootcourt.cli.job import in_court
from mootcourt.cli.options import db_option, open_store
from mootcourt.cli.output import say
from mootcourt.cli.spec_options import spec_command
from mootcourt.errors import require_extra
from mootcourt.specs.base import flag
from mootcourt.specs.review import ReviewSpec

HOST = "127.0.0.1"


@spec_command(ReviewSpec, most_used=("port", "db", "judge", "column"))
@click.argument("data", required=False)
@click.option(
    "--port",
    default=8742,
    type=click.IntRange(0, 65535),
    show_default=True,
    metavar="N",
    help="The port to listen on; 0 takes any free one.",
)
@click.option("--browser/--no-browser", default=None, help="Open a browser. [default: when run from a terminal]")
@db_option
def command(data: str | None, port: int, browser: bool | None, db: str | None, **options: object) -> None:
    """Look at runs and judges in a browser, and review their verdicts. Only this machine can reach the viewer.

    Give a file as DATA to label its rows yourself, in random order. That needs no model.

    \b
    Examples:
      moot ui
      moot ui answers.csv
    """
    require_extra("web", "fastapi", "uvicorn")
    from mootcourt.storage.runs import list_runs
    from mootcourt.web.guard import http_server, listen, token_for
    from mootcourt.web.viewer import create_viewer

    if options and data is None:
        raise click.UsageError(
            f"{flag(min(options))} only applies to a file that you review. Name the file: moot ui DATA"
        )
    store = open_store(db)
    list_runs(store, 1)  # a file that is no database is refused here, and not on every page
    viewer = create_viewer(store, token_for(HOST))
    listener, url = listen(HOST, port)
    if data is not None:
        opened = in_court(db, lambda court: court.perform("review", data, **options))
        url += f"/runs/{opened['run']}/review"
    say(f"The viewer of {store.name} is at {url} (Ctrl-C ends it).")
    if sys.stdout.isatty() if browser is None else browser:
        Thread(target=click.launch, args=(url,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        http_server(viewer).run([listener])
