"""One run as one HTML file, from the viewer's own templates."""

from base64 import b64encode
from hashlib import sha256
from typing import IO, Any

from mootcourt.storage.browse import JudgedRows, Show, Sort
from mootcourt.web.rendering import asset, environment
from mootcourt.web.run_view import RunView

_TELLING_FIRST: tuple[tuple[Show, Sort], ...] = (("wrong", "row"), ("failed", "row"), ("all", "unsure"))


def write_report(run: RunView, file: IO[bytes], most_rows: int) -> None:
    """The file runs no script and loads nothing."""
    style = b64encode(sha256(asset("style.css").encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{style}'"
    chosen = [_choose(run.rows(None), most_rows)] if run.judged else []
    page = environment(standalone=True, quotes_rows=most_rows > 0).get_template("report.html")
    page.stream(run=run, chosen=chosen, groups=_groups(run, most_rows), policy=policy).dump(file, "utf-8")


def _choose(rows: JudgedRows, most: int) -> tuple[JudgedRows, list[int], int]:
    judged = rows.counts()["all"]
    order = _TELLING_FIRST if judged > most else (("all", "row"),)
    positions = dict.fromkeys(at for show, sort in order for at in rows.positions(show, "", sort, 0, most))
    return rows, list(positions)[:most], judged


def _groups(run: RunView, most: int) -> list[Any]:
    cyclic = run.groups("group", "cyclic", 0, most) if run.recorded.get("group", 0) > most else []
    return list({group[0]: group for group in (*cyclic, *run.groups("group", "all", 0, most))}.values())[:most]
