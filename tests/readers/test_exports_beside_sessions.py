"""An export that lies beside the session that it was made from is no second run."""

import shutil
from pathlib import Path

import pytest

from kit import as_json, supervise

FIXTURES = Path(__file__).parents[2] / "fixtures"


def runs_in(folder):
    return [cell["runRef"] for cell in as_json("round", folder, "--no-write")["perCell"]]


@pytest.mark.parametrize("kind", ["otlp", "atif"])
@pytest.mark.parametrize("sample", ["claude-code/folder-2.1.75", "codex/v2-0.177.3", "pi/subagents-1.10.0"])
def test_an_export_gives_way_to_its_session(tmp_path, sample, kind):
    shutil.copytree(FIXTURES / sample, tmp_path / "sessions")
    before = runs_in(tmp_path)
    supervise("export", before[0], "--to", kind, "-o", tmp_path / ("run.pb" if kind == "otlp" else "run.json"))
    assert runs_in(tmp_path) == before
    shutil.rmtree(tmp_path / "sessions")
    assert len(runs_in(tmp_path)) == 1
