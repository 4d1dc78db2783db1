import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from mootcourt import Court, InputError
from mootcourt.storage.store import FORMATS, VERSION_TABLE, Store
from mootcourt.storage.tables import Row
from tests.rows import rows


def test_the_migrations_build_the_schema_that_the_code_declares():
    with Store("moot.db").engine.connect() as connection:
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


def test_jobs_that_start_together_share_one_new_database(server):
    def job(number):
        with Court(quiet=True) as court:
            return court.label(rows(10, start=number * 10), judge=[f"Rule {number}"])

    with ThreadPoolExecutor(4) as pool:
        labelled = list(pool.map(job, range(4)))
    assert sorted(frame.moot_judge[0] for frame in labelled) == [f"custom@{number}" for number in (1, 2, 3, 4)]
    assert all(frame.moot_verdict.notna().all() for frame in labelled)
