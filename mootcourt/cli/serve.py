"""`moot serve`."""

import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from mootcourt.cli.job import conclude, in_court, on_signals
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import printable
from mootcourt.cli.spec_options import spec_command
from mootcourt.errors import require_extra
from mootcourt.specs.serve import ServeSpec

if TYPE_CHECKING:
    from mootcourt.court import AsyncCourt


@spec_command(ServeSpec, most_used=("judge", "model", "port", "host", "reward", "keep_calls"))
@db_option
@json_option
def command(db: str | None, as_json: bool, **options: object) -> None:
    """Serve a judge over HTTP, until you press Ctrl-C.

    It gives verdicts, and rewards for verl, OpenRLHF or your own trainer. Its page /docs shows each kind of request.

    \b
    Example:
      moot serve --judge helpfulness --model gpt-5-mini --keep-calls 100000
    """
    require_extra("web", "fastapi", "uvicorn")
    summary = in_court(db, lambda court: _serve(court, options))
    conclude("serve", summary, as_json=as_json, resumable=False)


async def _serve(court: "AsyncCourt", options: dict[str, object]) -> dict[str, object]:
    from mootcourt.jobs.rank.live import live_rewards
    from mootcourt.web.guard import http_server, listen, token_for
    from mootcourt.web.service.app import reward_service

    spec = court.workspace.spec(ServeSpec, options)
    token = token_for(spec.host)
    listener, url = listen(spec.host, spec.port)
    _allow_many_connections()
    with listener:
        async with live_rewards(court.workspace, "serve", spec) as rewards:
            server = http_server(await reward_service(rewards, token))

            def stop() -> None:
                server.should_exit = True

            # Once it has shut down, uvicorn raises the signal again, which would end us before the run is stored.
            with on_signals(stop, signal.SIGINT, signal.SIGTERM):
                click.echo(printable(f"Serving {rewards.judge.ref} as run {rewards.run.id}. See {url}/docs"), err=True)
                await server.serve([listener])
    return dict(rewards.run.summary)


def _allow_many_connections() -> None:
    """Each waiting rollout holds one, and the usual limit on open files is 1,024."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
