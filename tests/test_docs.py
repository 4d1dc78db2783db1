"""The docs' `sh` and `python` blocks run, in order, against the scripted server."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli_reference import commands, reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_shell(block, moot):
    """Plain `moot` commands run in this process, which saves seconds each."""
    lines = block.replace("\\\n", " ").splitlines()
    if all(line.startswith("moot ") and not re.search("[|<>$]", line) for line in lines if line.strip()):
        for line in filter(str.strip, lines):
            moot(*shlex.split(line, comments=True)[1:])
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["sh", "-ec", block], check=True, env={**os.environ, "PATH": path})


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, server, moot, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(block, names)
        else:
            run_shell(block, moot)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_help_starts_with_the_options_that_most_users_need(moot):
    assert re.search(r"Most used:\s+--out FILE.*--judge.*More options:.*--reviews", moot("label", "--help"), re.DOTALL)


def test_the_command_reference_is_current():
    assert (ROOT / "docs/cli.md").read_text() == reference(), "run `make docs`"


@pytest.mark.parametrize("context", list(commands()), ids=lambda context: context.info_name)
def test_every_commands_help_has_an_example_whose_options_exist(context):
    example = context.command.help.partition("Example")[2]
    assert context.info_name in example
    flags = {flag for option in context.command.params for flag in (*option.opts, *option.secondary_opts)}
    own_lines = [line for line in example.replace("\\\n", " ").splitlines() if context.info_name in line]
    assert set(re.findall(r"(?<!\S)--[a-z-]+", " ".join(own_lines))) <= flags
