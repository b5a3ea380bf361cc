"""A reader from another package, registered by entry point."""

import json
import shutil

import pytest

from kit import FIXTURES, check, error_of, in_a_process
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


def rollup_of(out, *args, **options):
    return json.loads(in_a_process("round", out, *args, "--format", "json", **options).stdout)


def test_its_files_are_runs_and_take_the_cell_they_lie_in(tmp_path, installed):
    for_files = READER.replace(' + "/crew.txt"', "").replace('"crew.txt" in (store.list(path) or {})', '".txt" in path')
    write(tmp_path, {"site/crew.py": for_files, "out/runs/shop-1/A/crew.txt": "a b"})
    plain(tmp_path / "out", cell="runs/shop-1/B")
    cells = rollup_of(tmp_path / "out", **installed)["perCell"]
    assert [(cell["arm"], cell["harness"], cell["workers"]) for cell in cells] == [("A", "crew", 2), ("B", "loops", 3)]


def test_traces_in_its_runs_do_not_take_them_from_it(tmp_path, installed):
    out = write(tmp_path / "out", {"monday/crew.txt": "a b"})
    shutil.copy(FIXTURES / "otel/pydantic-ai-2.82.0-team/traces.jsonl", out / "monday")
    assert b"workers=2" in in_a_process("report", out / "monday", **installed).stdout
    check(rollup_of(out, **installed), cells=1, workersSpawnedTotal=2)


def test_editing_it_renews_its_saved_results(tmp_path, installed):
    out = write(tmp_path / "out", {"monday/crew.txt": "a b"})
    check(rollup_of(out, **installed), workersSpawnedTotal=2)
    write(tmp_path, {"site/crew.py": READER.replace("in names]", "in names[:1]]")})
    check(rollup_of(out, **installed), workersSpawnedTotal=1)


@pytest.mark.parametrize("fault", ["return 1 / 0 or ", "return None and ", "return open('/no/such/file') or "])
def test_its_failure_carries_its_name(tmp_path, installed, fault):
    write(tmp_path, {"site/crew.py": READER.replace("return supervise", fault + "supervise"), "out/a/crew.txt": "a"})
    assert b"The crew reader failed" in in_a_process("report", tmp_path / "out/a", code=1, **installed).stderr
    assert rollup_of(tmp_path / "out", **installed)["perCell"][0]["findings"] == ["unreadable-run"]


MANY = """
import supervise

class recognise(supervise.Source):
    file_endings = (".crews",)

    def recognise(self, store, path, options):
        return supervise.Run(self.name, path, options.session) if path.endswith(".crews") else None

    def runs_in_files(self, store, paths, options):
        return [supervise.Run(self.name, path, name) for path in paths for name in ("a", "b", "c")]

    def read_many(self, store, runs, options):
        print("pass", file=open(__file__ + ".passes", "a"))
        for run in runs:
            yield supervise.Bundle(run_ref=run.ref(store), journal=b'{"kind": "spawned", "id": "boss"}')
"""


def test_a_source_class_is_asked_about_a_file_before_it_is_unpacked_and_reads_it_once(tmp_path, installed):
    write(tmp_path, {"site/crew.py": MANY, "all.crews": b"PK\x03\x04 and no archive"})
    check(rollup_of(tmp_path / "all.crews", **installed), cells=3)
    assert (tmp_path / "site/crew.py.passes").read_text() == "pass\n"
    assert b"workers=0" in in_a_process("report", f"{tmp_path}/all.crews#b", **installed).stdout


def test_an_unknown_reader_lists_the_known_ones(tmp_path):
    assert "claude-code" in error_of("report", plain(tmp_path), "--reader", "crew", code=2)
