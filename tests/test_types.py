"""What an editor and a type checker know of the package, from a user's own program."""

import os
import re
import subprocess
import sys
from pathlib import Path

import mootcourt
from tests import option_types

PROGRAM = """
from mootcourt import AsyncCourt, Case, Court, InputError, Report, Verdict

rows = [{"prompt": "Say hello.", "response": "Hello!"}]
court = Court("moot.db", model="small", concurrency=4, quiet=True)
court.label(rows, method="vote", votes=3, judge=["It is kind."], role_model={"judge": "large"})
court.label(rows, metod="single")  # wrong
court.label(rows, method="singel")  # wrong
court.label(rows, votes="three")  # wrong
court.evaluate(rows, by=["topic"])
court.audit(rows, by=["topic"])  # wrong
court.optimize(rows, name="tone").result.splits["test"] + 1
court.optimize(rows, name="tone").result.spilts  # wrong
Court(modle="small")  # wrong
AsyncCourt(modle="small")  # wrong
"""
# Reading our dependencies would take a minute, and they have no say in the options.
CONFIG = """
[mypy]
follow_imports = skip
cache_dir = /dev/null
[mypy-mootcourt,mootcourt.court,mootcourt.specs.options,mootcourt.storage.optimization]
follow_imports = silent
"""


def test_the_typed_options_are_those_of_the_specs():
    assert option_types.TARGET.read_text() == option_types.generated(), "Run: python -m tests.option_types"


def test_mypy_rejects_a_wrong_option_in_a_program_outside_the_checkout():
    Path("program.py").write_text(PROGRAM)
    Path("mypy.ini").write_text(CONFIG)
    installed = {**os.environ, "PYTHONPATH": str(Path(mootcourt.__file__).parents[1])}
    said = subprocess.run([sys.executable, "-m", "mypy", "program.py"], capture_output=True, text=True, env=installed)
    rejected = {int(line) for line in re.findall(r"^program.py:(\d+): error", said.stdout, re.MULTILINE)}
    assert rejected == {number for number, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line}, said.stdout
    assert 'Unexpected keyword argument "metod"' in said.stdout


def test_every_public_name_imports():
    assert {"Court", "AsyncCourt", "Case", "Verdict", "Report", "BudgetSpent"} <= set(mootcourt.__all__)
    assert all(getattr(mootcourt, name).__name__ == name for name in mootcourt.__all__)
