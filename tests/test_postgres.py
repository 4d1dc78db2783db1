"""Every kind of job, and every page of the viewer, on PostgreSQL."""

import pytest
from fastapi.testclient import TestClient

from mootcourt.jobs.registry import JOBS
from mootcourt.storage.store import Store
from mootcourt.web.viewer import create_viewer
from tests.web import world
from tests.web.test_viewer import crawl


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
        pages = dict(crawl(viewer))
        searched = viewer.get(f"/runs/{runs['label']}/rows?search=BIKE&sort=-score&show=unsure")
    assert searched.status_code == 200
    assert len({path.partition("?")[0] for path in pages}) > 30
    assert not any("hunter2" in page for page in [*pages.values(), searched.text])
    store.close()

    assert moot("db", "prune", "--keep-calls", "0", "--shrink", "--json")["calls"] > 0
    moot("runs", "delete", runs["label"])
    moot("replay", runs["optimize"])
