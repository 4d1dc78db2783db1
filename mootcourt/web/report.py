"""A run or a judge as one HTML file, from the viewer's own templates."""

import re
from base64 import b64encode
from hashlib import sha256

from mootcourt.data.write import Destination, check_destination, replacing
from mootcourt.errors import InputError
from mootcourt.storage.browse import EntryFilter, JudgedRows, RowQuery
from mootcourt.storage.history import find_current
from mootcourt.storage.store import Store
from mootcourt.web.group_views import RankedGroup
from mootcourt.web.judge_view import judge_view
from mootcourt.web.rendering import asset, environment
from mootcourt.web.run_view import RunView

_RUN_REF = re.compile("latest|[0-9a-f]+")
_TELLING_FIRST = (RowQuery("wrong"), RowQuery("failed"), RowQuery(sort="unsure"))


def write_report(store: Store, ref: str, out: Destination, most_rows: int = 200) -> str:
    """`ref` is a run or a judge. Returns which it was. The file runs no script and loads nothing."""
    if not str(out).lower().endswith((".html", ".htm")):
        raise InputError(f"--out: a report is an HTML file, so end its name in .html, not '{out}'.")
    check_destination(out, store.path)
    values: dict[str, object]
    if find_current(store, ref.partition("@")[0]) or not _RUN_REF.fullmatch(ref):
        judge = judge_view(store, ref)
        template, values, subject = "judge.html", {"judge": judge}, f"the judge {judge.version.ref}"
    else:
        run = RunView(store, ref)
        chosen = [_choose(run.rows(None), most_rows)] if run.judged else []
        template, values = "report.html", {"run": run, "chosen": chosen, "groups": _groups(run, most_rows)}
        subject = f"run {run.id}"
    style = b64encode(sha256(asset("style.css").encode()).digest()).decode()
    page = environment(standalone=True, quotes_rows=most_rows > 0).get_template(template)
    with replacing(out) as file:
        page.stream(**values, policy=f"default-src 'none'; style-src 'sha256-{style}'").dump(file, "utf-8")
    return subject


def _choose(rows: JudgedRows, most: int) -> tuple[JudgedRows, list[int], int]:
    positions = dict.fromkeys(at for query in _TELLING_FIRST for at in rows.positions(query, 0, most))
    return rows, list(positions)[:most], rows.count("all")


def _groups(run: RunView, most: int) -> list[RankedGroup]:
    cyclic = run.groups.with_a_cycle(most) if run.recorded.get("group", 0) > most else []
    return list({each.position: each for each in (*cyclic, *run.groups.ranked(EntryFilter(), 0, most))}.values())[:most]
