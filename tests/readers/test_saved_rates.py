"""Rates that were looked up once are read from the cache folder after that."""

import os
import subprocess
import sys

import pytest

from runs import meter, root, write

SCRIPT = """
import sys
from supervise import cli
code = cli.run(sys.argv[1:])
print("looked up" * ("genai_prices" in sys.modules), file=sys.stderr)
sys.exit(code)
"""


@pytest.fixture
def run(tmp_path):
    calls = [{**meter(1, {"tokens": {"input": 1000, "output": 100}}), "model": name} for name in ("gpt-5", "unlisted")]
    folder = write(tmp_path / "run", {"journal.jsonl": [root(), *calls]})

    def looks_up(*args):
        command = [sys.executable, "-c", SCRIPT, "report", folder, "--format", "json", *args]
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert "0.00225" in done.stdout
        return "looked up" in done.stderr

    return looks_up


def test_hits_and_misses_are_saved_and_damage_is_harmless(run, tmp_path):
    assert run() and not run()
    saved = tmp_path / "cache/supervise/rates"
    saved.write_bytes(saved.read_bytes().replace(b"1.25", b"9.25"))
    assert run() and not run()


def test_no_write_saves_nothing(run, tmp_path):
    assert run("--no-write") and not (tmp_path / "cache").exists()


def test_a_cache_that_cannot_be_written_is_harmless(run, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert run()
