import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from mootcourt import Court, InputError
from mootcourt.storage.runs import list_runs
from mootcourt.storage.store import FORMATS, VERSION_TABLE, Store
from mootcourt.storage.tables import Row
from tests.rows import rows
from tests.services import free_port


def test_the_migrations_build_the_schema_that_the_code_declares(db):
    with Store(db).engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, Row.metadata) == []
    config = Config()
    config.set_main_option("script_location", "mootcourt.storage:migrations")
    assert [step.revision for step in ScriptDirectory.from_config(config).walk_revisions()] == list(FORMATS[::-1])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "not a database"),
        ("CREATE TABLE runs (id)", "another program's"),
        (f"CREATE TABLE {VERSION_TABLE} AS SELECT '9999' AS version_num", "newer mootcourt"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_refused_untouched(court, server, script, cause):
    if script:
        with closing(sqlite3.connect("moot.db")) as database:
            database.executescript(script)
    else:
        Path("moot.db").write_text("prompt,response\n" * 100)
    before = Path("moot.db").read_bytes()
    with pytest.raises(InputError, match=cause):
        court.label(rows(1))
    assert Path("moot.db").read_bytes() == before and not server.requests


def test_jobs_that_start_together_share_one_new_database(server, db):
    def job(number):
        with Court(quiet=True) as court:
            return court.label(rows(10, start=number * 10), judge=[f"Rule {number}"])

    with ThreadPoolExecutor(4) as pool:
        labelled = list(pool.map(job, range(4)))
    assert sorted(frame.moot_judge[0] for frame in labelled) == [f"custom@{number}" for number in (1, 2, 3, 4)]
    assert all(frame.moot_verdict.notna().all() for frame in labelled)


def test_any_text_is_stored_and_comes_back_whole(court, server, db):
    odd = "nul \x00, 春节 🧧, 100% _ ' \" \\"
    server.reply = lambda body: {"reason": odd}
    assert court.label([{"prompt": odd, "response": odd}]).moot_reason[0] == odd
    assert court.runs.transcript("latest", 1)["case"].response == odd
    assert court.replay("latest")["difference"] is None


def test_a_history_is_copied_whole_into_postgresql_but_never_over_another(court, server, moot, postgres):
    labelled, target = court.label(rows(5)), postgres.new_database()
    paid = len(server.requests)
    assert "hunter2" not in moot("db", "copy", target)
    assert moot("replay", labelled.attrs["run"], "--db", target, "--json")["results"] == 5
    with Court(target, quiet=True) as copied:
        assert copied.label(rows(5)).equals(labelled) and len(server.requests) == paid
    assert "history of its own" in moot("db", "copy", target, status=2)


def test_a_server_that_is_not_there_is_named_without_its_password(moot):
    said = moot("runs", "list", "--db", f"postgresql://moot:hunter2@127.0.0.1:{free_port()}/moot", status=2)
    assert "Cannot open" in said and "hunter2" not in said


def test_a_worker_that_starts_during_an_outage_waits_for_the_server(postgres):
    store = Store(postgres.new_database(), in_use=True)
    with ThreadPoolExecutor(1) as pool:
        with postgres.down():
            reading = pool.submit(list_runs, store)
            assert wait([reading], timeout=1).not_done
        assert reading.result() == []
    store.close()
