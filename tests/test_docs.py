"""The manual is true: its examples run, its links lead somewhere, and its generated parts are fresh."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from generate import generated
from kit import FIXTURES, PROJECT

PAGES = {path: path.read_text("utf-8") for path in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*/*.md")))}
EXAMPLES = {
    page: blocks for page, text in PAGES.items() if (blocks := re.findall(r"(?ms)^```(sh|python|sql)\n(.*?)^```", text))
}


def test_generated_pages_are_fresh():
    assert [path.name for path, text in generated().items() if path.read_text("utf-8") != text] == [], "run `make docs`"


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, home, monkeypatch):
    shutil.copytree(FIXTURES, home / "fixtures")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, code in EXAMPLES[page]:
        if language == "sql":
            with closing(sqlite3.connect("round.db")) as database:
                assert database.execute(code).fetchall(), code
        else:
            command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve()
        headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(path, ""))
        assert path.exists() and anchor in ["", *(name.strip("`").lower().replace(" ", "-") for name in headings)]
