"""The docs' Python examples run, and their links and commands exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from mastery.cli.main import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for language, code in fenced if language in languages]


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_the_python_examples_run_in_order(page, tmp_path, request, monkeypatch):
    program = "\n".join(blocks(page, "python"))
    if "mastery.streams" in program:
        connection = request.getfixturevalue("connection")
        request.getfixturevalue("start_worker")(connection).ready()
        program = program.replace("localhost:9092", connection.broker)
        monkeypatch.setenv("MASTERY_BROKER", connection.broker)
        monkeypatch.setenv("MASTERY_PREFIX", connection.prefix)
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_each_command_takes_the_options_shown(page):
    shell = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?mastery ([^|>&\n]*)", shell, re.MULTILINE):
        build_app().parse_args(shlex.split(line, comments=True), exit_on_error=False)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
