"""`moot ui`."""

import sys
from contextlib import suppress
from threading import Thread

import click

from mootcourt.cli.job import in_court, open_store
from mootcourt.cli.options import SpecCommand, db_option, spec_options
from mootcourt.cli.output import say
from mootcourt.errors import require_extra
from mootcourt.specs.base import flag
from mootcourt.specs.review import ReviewSpec

HOST = "127.0.0.1"


@click.command(cls=SpecCommand)
@click.argument("data", required=False)
@click.option(
    "--port", default=8742, type=click.IntRange(0, 65535), show_default=True, metavar="N", help="0 takes any free port."
)
@click.option("--browser/--no-browser", default=None, help="Open a browser. [default: when run from a terminal]")
@spec_options(ReviewSpec)
@db_option
def command(data: str | None, port: int, browser: bool | None, db: str | None, **options: object) -> None:
    """Look at runs, debates and prompt history in a browser, and review rows. Only this machine can reach it.

    With DATA, it opens that file's rows for review, in random order. That needs no model.

    \b
    Examples:
      moot ui --port 8742
      moot ui answers.csv
    """
    require_extra("web", "fastapi", "uvicorn")
    from mootcourt.storage.runs import list_runs
    from mootcourt.web.guard import http_server, listen, token_for
    from mootcourt.web.viewer import create_viewer

    if options and data is None:
        raise click.UsageError(f"{flag(min(options))} is for a file to review: moot ui DATA")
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
