import gc
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.command import upgrade
from click.testing import CliRunner
from sqlalchemy import inspect

from mootcourt import Court
from mootcourt.cli import moot as moot_command
from mootcourt.cli.output import console
from mootcourt.storage.store import Store
from tests.scripted_server import ScriptedServer
from tests.services import RAY_ON_LOOPBACK, PostgresServer, postgres_programs

os.environ.update(RAY_ON_LOOPBACK)  # Ray reads these when it is imported, which any test may do first
# The models are tiny, so more threads of torch or NumPy would only spin and slow the other test process.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def pytest_collection_finish():
    """Collect garbage as seldom as the command does, and never search the libraries that the tests have imported."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def configure(settings):
    with Path("moot.toml").open("a") as config:
        config.write(settings)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has a folder of its own, and can reach no live model."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "AZURE_", "LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.setattr(console, "width", 160)  # it reads COLUMNS once, which may be before any test has set that


@pytest.fixture(scope="session")
def new_database_sql(tmp_path_factory):
    """The statements that make what the migrations make of an empty SQLite file."""
    store = Store(tmp_path_factory.mktemp("migrated") / "moot.db")
    store.engine.dispose()
    with closing(sqlite3.connect(store.path)) as migrated:
        return [statement for statement in migrated.iterdump() if statement.startswith(("CREATE", "INSERT"))]


@pytest.fixture
def migrated_once(new_database_sql, monkeypatch):
    """Migrating a new database takes a third of a small job's time, so its result is reused."""

    def upgrade_quickly(config, revision):
        connection = config.attributes["connection"]
        if connection.dialect.name != "sqlite" or inspect(connection).get_table_names():
            upgrade(config, revision)
        else:
            for statement in new_database_sql:
                connection.exec_driver_sql(statement)

    monkeypatch.setattr("alembic.command.upgrade", upgrade_quickly)


@pytest.fixture
def server(isolated, migrated_once):
    """A scripted server that moot.toml points at. Set `server.reply` to script it."""
    with ScriptedServer() as started:
        configure(f'model = "scripted"\nbase_url = "{started.url}"\n')
        yield started


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    with PostgresServer() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, isolated):
    """Runs the test on each kind of database, which moot.toml points at."""
    location = "moot.db" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    configure(f'db = "{location}"\n')
    return location


@pytest.fixture
def court(server, request):
    if "db" in request.fixturenames:
        request.getfixturevalue("db")
    with Court(quiet=True) as opened:
        yield opened


@pytest.fixture
def moot():
    """Runs the command in this process and checks its exit status. With --json it returns the printed value."""

    def invoke(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(moot_command, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments and result.stdout else result.output

    return invoke


@pytest.fixture
def no_backoff(monkeypatch):
    """Failed requests are tried again at once."""
    monkeypatch.setattr("mootcourt.models.dispatch.BACKOFF", lambda state: 0)
