import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mootcourt
from tests.rows import rows

FIXTURE = Path(__file__).parents[1] / "fixtures/format-0002.db.gz"
READER = """
from mootcourt import Court, MootError
from mootcourt.cli import moot

with Court("shelf/moot.db") as court:
    run = court.runs.list().run[0]
    assert court.replay(run)["difference"] is None
    try:
        court.runs.delete(run)
    except MootError as error:
        print(error)
moot(["db", "copy", "copy.db", "--db", "shelf/moot.db"])
"""


@pytest.mark.parametrize("written_by", ["this release", "a killed job", "the first release"])
def test_a_database_in_a_read_only_folder_is_listed_replayed_and_copied(court, moot, written_by):
    (shelf := Path("shelf")).mkdir()
    if written_by == "the first release":
        (shelf / "moot.db").write_bytes(gzip.decompress(FIXTURE.read_bytes()))
    else:
        court.label(rows(2))
        if written_by == "this release":
            court.close()
        for path in filter(Path.exists, [Path("moot.db"), Path("moot.db-wal")]):
            shutil.copy(path, shelf)
    before = {path: path.read_bytes() for path in shelf.iterdir()}
    shelf.chmod(0o555)
    # Root may write anywhere, unless it gives that right up.
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    environment = {**os.environ, "PYTHONPATH": str(Path(mootcourt.__file__).parents[1])}
    done = subprocess.run([*as_a_user, sys.executable, "-c", READER], capture_output=True, text=True, env=environment)
    shelf.chmod(0o755)
    assert done.returncode == 0, done.stderr
    assert "Cannot" in done.stdout and moot("runs", "list", "--db", "copy.db", "--json")
    assert {path: path.read_bytes() for path in shelf.iterdir()} == before
