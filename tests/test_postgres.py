"""Every kind of job, and every page of the viewer, on PostgreSQL."""

import re
from html import unescape

import pytest
from fastapi.testclient import TestClient

from mootcourt.jobs.registry import JOBS
from mootcourt.storage.store import Store
from mootcourt.web.viewer import create_viewer
from tests.web import world


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_everything_works_on_postgresql(db, moot):
    world.fill(db)
    runs = {run["kind"]: run["run"] for run in moot("runs", "list", "--json")}
    assert runs.keys() >= JOBS.keys() - {"check"} | {"train reward", "serve"}
    for kind in runs.keys() & JOBS.keys():
        moot("replay", runs[kind])
    assert moot("prompts", "diff", "helpdesk@1", "helpdesk", "--json")["flipped"]
    assert moot("prompts", "blame", "helpdesk", "--json") and moot("prompts", "list", "--json")

    with TestClient(create_viewer(store := Store(db)), base_url="http://127.0.0.1") as viewer:
        waiting, seen = ["/", f"/runs/{runs['label']}/rows?search=BIKE&sort=-score&show=unsure"], set()
        while waiting:
            page = viewer.get(path := waiting.pop())
            assert page.status_code == 200 and "hunter2" not in page.text, path
            for link in map(unescape, re.findall(r'href="(/[^"#]*)', page.text)):
                if (route := link.partition("?")[0]) not in seen:
                    seen.add(route)
                    waiting.append(link)
        assert len(seen) > 30
    store.close()

    assert moot("db", "prune", "--keep-calls", "0", "--shrink", "--json")["calls"] > 0
    moot("runs", "delete", runs["label"])
    moot("replay", runs["optimize"])
