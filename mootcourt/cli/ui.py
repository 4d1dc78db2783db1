"""`moot ui`."""

import sys
from contextlib import suppress
from threading import Thread

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import db_option
from mootcourt.cli.output import say
from mootcourt.errors import require_extra

HOST = "127.0.0.1"


@click.command()
@click.option(
    "--port", default=8742, type=click.IntRange(0, 65535), show_default=True, metavar="N", help="0 takes any free port."
)
@click.option("--browser/--no-browser", default=None, help="Open a browser. [default: when run from a terminal]")
@db_option
def command(port: int, browser: bool | None, db: str | None) -> None:
    """Look at runs, debates and prompt history in a browser, and review rows. Only this machine can reach it.

    \b
    Example:
      moot ui --port 8742
    """
    require_extra("web", "fastapi", "uvicorn")
    from mootcourt.storage.runs import list_runs
    from mootcourt.web.guard import http_server, listen, token_for
    from mootcourt.web.viewer import create_viewer

    store = open_store(db)
    list_runs(store, 1)  # a file that is no database is refused here, and not on every page
    viewer = create_viewer(store, token_for(HOST))
    listener, url = listen(HOST, port)
    say(f"The viewer of {store.name} is at {url} (Ctrl-C ends it).")
    if sys.stdout.isatty() if browser is None else browser:
        Thread(target=click.launch, args=(url,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        http_server(viewer).run([listener])
