"""A secret is planted in every text of every source, and looked for in every output."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import supervise

FIXTURES = Path(__file__).parents[2] / "fixtures"
SECRET = "Vb5" + "t9Hs3Mf7" * 4
PRIVATE = "quokka"
TEXTS = (
    "text", "content", "prompt", "description", "command", "message", "task", "title", "label", "result", "error",
    "reason", "evidence", "note", "rationale", "summary", "output", "last_agent_message", "instruction", "target",
    "file_path", "filePath",
)  # fmt: skip
FIELD = re.compile(rf'("(?:{"|".join(TEXTS)})": ?"(?!<))')


def plant(text):
    text = FIELD.sub(rf"\1{PRIVATE} ghp_{SECRET} ", text)
    return re.sub(r"(?m)^\+(?!\+)", f"+PAY_TOKEN={SECRET} {PRIVATE} ", text)


def plant_in(folder):
    for file in sorted(folder.rglob("*")):
        if file.suffix in (".json", ".jsonl", ".ndjson", ".patch"):
            file.write_text(plant(file.read_text()))
        elif file.suffix == ".log":
            file.write_text(f"{file.read_text()}\n{PRIVATE} PAY_TOKEN={SECRET}\n")
        elif file.suffix == ".db":
            with closing(sqlite3.connect(file, isolation_level=None)) as database:
                database.create_function("plant", 1, plant)
                database.execute("update part set data = plant(data)")
                database.execute("update session set title = ?", [f"{PRIVATE} ghp_{SECRET}"])


@pytest.fixture(params=["claude-code/full-2.1.358", "codex/v1-0.128.0", "opencode/1.19.5-subagents", "round", "own"])
def runs(request, tmp_path):
    folder = tmp_path / "in"
    if request.param == "own":
        folder.mkdir()
        rows = [
            {"kind": "spawned", "id": "boss", "at": 1000, "task": "x"},
            {"kind": "spawned", "id": "a", "parent": "boss", "at": 2000, "label": "x", "task": "x"},
            {"kind": "tool", "id": "a", "at": 2100, "name": "sh", "target": "x", "status": "error", "error": "x"},
            {"kind": "steer", "id": "a", "at": 2200, "message": "x", "delivered": False},
            {"kind": "lost", "id": "a", "reason": "x", "hides": ["spend"]},
            {"kind": "settled", "id": "a", "at": 3000, "status": "down", "reason": "x", "result": "x"},
        ]
        (folder / "journal.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        shutil.copytree(FIXTURES / request.param, folder)
    plant_in(folder)
    return supervise.find_runs(folder)


def outputs(runs, out, **options):
    out.mkdir()
    for number, run in enumerate(runs):
        supervise.write_report(run, report_dir=out, html=True, log=out / "log", **options)
        supervise.write_bundle(run, out / f"{number}.bundle", **options)
        for to in ("rollout", "sqlite", "perfetto", "otlp"):
            supervise.write_export(run, out / f"{number}.{to}", to=to, **options)
    return {file.name: file.read_bytes() for file in out.iterdir()}


def figures(value):
    if isinstance(value, dict):
        return sorted(map(repr, map(figures, value.values())))
    if isinstance(value, list):
        return sorted(map(repr, map(figures, value)))
    return "" if isinstance(value, str) else value


def test_no_output_holds_the_secret(runs, tmp_path):
    written = outputs(runs, tmp_path / "out")
    assert [name for name, data in written.items() if SECRET[:6].encode() in data] == []
    assert any(b"secret-seen" in data for data in written.values())


def test_no_text_leaves_no_word_of_the_run(runs, tmp_path):
    written = outputs(runs, tmp_path / "out", no_text=True)
    assert [name for name, data in written.items() if PRIVATE.encode() in data or SECRET[:6].encode() in data] == []


def test_figures_and_findings_stay(runs, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    for run in runs:
        whole, bare = supervise.report(run), supervise.report(run, no_text=True)
        assert [found.code for found in bare.findings] == [found.code for found in whole.findings]
        for block in ("orchestration", "decision", "economics", "outcome", "diagnosis", "timeline"):
            assert figures(bare.model_dump()[block]) == figures(whole.model_dump()[block]), block
        for report, no_text in ((whole, False), (bare, True)):
            supervise.write_bundle(run, tmp_path / "bundle.json", no_text=no_text)
            assert supervise.report(tmp_path / "bundle.json") == report
            assert supervise.report(tmp_path / "bundle.json", no_text=True) == bare


def test_transcripts_keep_secrets_when_asked(tmp_path):
    shutil.copytree(FIXTURES / "claude-code/full-2.1.358", tmp_path / "in")
    plant_in(tmp_path / "in")
    supervise.write_export(tmp_path / "in", tmp_path / "rows.jsonl", to="rollout", mask_secrets=False)
    assert SECRET in (tmp_path / "rows.jsonl").read_text()
