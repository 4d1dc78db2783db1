import shutil
from threading import Thread

import pytest
from fastapi.testclient import TestClient

from mootcourt.storage.store import Store
from mootcourt.web.guard import http_server, listen
from mootcourt.web.viewer import create_viewer
from tests.web import world


@pytest.fixture(scope="session")
def world_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, world.fill("moot.db")


@pytest.fixture
def runs(world_folder, isolated):
    """Puts a copy of the world in moot.db, and gives its runs' ids."""
    folder, ids = world_folder
    shutil.copy(folder / "moot.db", "moot.db")
    return ids


@pytest.fixture
def store(isolated):
    opened = Store("moot.db")
    yield opened
    opened.close()


@pytest.fixture
def viewer(store):
    with TestClient(create_viewer(store), base_url="http://127.0.0.1") as client:
        yield client


@pytest.fixture
def viewer_url(store):
    listener, url = listen("127.0.0.1", 0)
    server = http_server(create_viewer(store))
    thread = Thread(target=server.run, args=([listener],))
    thread.start()
    yield url
    server.should_exit = True
    thread.join()
