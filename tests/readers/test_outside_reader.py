"""A reader from another package, registered by entry point."""

import json
import shutil

import pytest

from kit import check, error_of, in_a_process
from runs import plain, write

READER = """
import supervise

class Crew:
    def __init__(self, store, path):
        self.store, self.path = store, path

    def read(self):
        names = self.store.read(self.path + "/crew.txt").decode().split()
        rows = ['{"kind": "spawned", "id": "boss"}']
        rows += [f'{{"kind": "spawned", "id": "{name}", "parent": "boss"}}' for name in names]
        return supervise.Bundle(run_ref=self.store.ref(self.path), journal="\\n".join(rows).encode(), harness="crew")

def recognise(store, path, options):
    return Crew(store, path) if "crew.txt" in (store.list(path) or {}) else None
"""


@pytest.fixture
def installed(tmp_path):
    files = {
        "crew.py": READER,
        "crew-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: crew\nVersion: 1\n",
        "crew-1.dist-info/entry_points.txt": "[supervise.readers]\ncrew = crew:recognise\n",
    }
    return {"env": {"PYTHONPATH": str(write(tmp_path / "site", files))}}


def test_it_is_found_by_content_and_reads_through_any_store(tmp_path, installed):
    out = write(tmp_path / "out", {"monday/crew.txt": "a b", "tuesday/crew.txt": "c"})
    assert b"workers=2" in in_a_process("report", out / "monday", **installed).stdout
    archive = shutil.make_archive(tmp_path / "out", "zip", out)
    rollup = json.loads(in_a_process("round", archive, "--reader", "crew", "--format", "json", **installed).stdout)
    check(rollup, cells=2, workersSpawnedTotal=3)


def test_it_is_loaded_only_when_no_built_in_reader_matches(tmp_path, installed):
    write(tmp_path, {"site/crew.py": "raise RuntimeError('broken on import')"})
    assert in_a_process("report", plain(tmp_path), **installed).stderr == b""
    assert b"The crew reader failed" in in_a_process("report", tmp_path / "site", code=1, **installed).stderr


def test_an_unknown_reader_lists_the_known_ones(tmp_path):
    assert "claude-code" in error_of("report", plain(tmp_path), "--reader", "crew", code=2)
