"""Each released format has a database in tests/fixtures, with a debate and an optimisation of a scripted model's.

Never write one anew: users have files like them. For a new format, add one with the runs that `make_fixture` makes.
"""

import gzip
from pathlib import Path

import pytest

from mootcourt import Court
from tests.scripted_server import ScriptedServer
from tests.web.world import reply

ROOT = Path(__file__).parents[2]


def make_fixture():
    """Call it from a folder that holds `examples`, then gzip moot.db."""
    with ScriptedServer(reply) as server, Court(model="scripted", base_url=server.url, quiet=True) as court:
        court.label("examples/answers.csv", judge="groundedness", exemplars="examples/exemplars.csv", limit=8)
        court.optimize("examples/answers.csv", judge="examples/rules.md", name="helpdesk", rounds=2)


@pytest.mark.parametrize("released", ["0002"])
def test_a_released_database_opens_whole_and_replays(released, moot):
    Path("moot.db").write_bytes(gzip.decompress((ROOT / f"tests/fixtures/format-{released}.db.gz").read_bytes()))
    runs = {run["kind"]: run["run"] for run in moot("runs", "list", "--json")}
    replayed = {kind: moot("replay", run, "--json") for kind, run in runs.items()}
    assert {each["mode"] for each in replayed.values()} == {"verified"}
    assert replayed["label"]["results"] == 8 and replayed["optimize"]["entries"] > 3
    assert "Exemplar" in moot("runs", "show", runs["label"], "--row", "1")
    log = moot("prompts", "log", "helpdesk", "--json")
    assert any(version["accepted"] and version["edit"] for version in log)
    assert moot("prompts", "diff", "helpdesk@1", "helpdesk", "--json")["flipped"]
    for run in runs.values():
        moot("report", run, "--out", "report.html")
