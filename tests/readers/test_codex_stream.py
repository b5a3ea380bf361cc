"""What `codex exec --json` prints. The token counts are those that the model server sent."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from damage import damaged_forms, wrong_figures
from kit import FIXTURES, PROJECT, Unknown, as_json, check, codes, figures, report, rollout, supervise

STREAMS = FIXTURES / "codex-stream"
SOLO, RESUME = STREAMS / "solo-0.177.3/stream.jsonl", STREAMS / "solo-0.177.3/resume.jsonl"


def stream(name):
    return STREAMS / name / "stream.jsonl"


def of_bytes(data, folder):
    (path := folder / "agent.log").write_bytes(data)
    return report(path)


def test_a_lone_agent_has_tokens_and_points_to_its_rollouts():
    result = report(SOLO)
    check(result["economics"]["brain"], tokensIn=4608, tokensOut=258, cacheRead=3780, cacheWrite=666)
    pointer = Unknown(saying=f"supervise report {result['supervisorId']}")
    assert result["economics"]["allInUsd"] == pointer and result["orchestration"]["supervisorWallMs"] == pointer
    assert result["economics"]["byModel"][0]["calls"] == Unknown()
    assert "model call" not in " ".join(result["diagnosis"]["story"])


@pytest.mark.parametrize("name", ["v1-0.177.3", "v1-0.128.0"])
def test_version_1_tools_show_outcomes(name):
    result = report(stream(name))
    statuses = {row["task"][2:6]: row["status"] for row in result["economics"]["perWorker"]}
    assert statuses == {"alph": "done", "beta": "done", "gamm": "down", "delt": "cancelled"}
    check(result["orchestration"], workersSpawned=Unknown(4), steers=Unknown(1), followUps=Unknown(1))
    assert result["economics"]["workers"]["tokensIn"] == Unknown()


def test_version_2_tools_show_only_spawns():
    result = report(stream("v2-0.177.3"))
    check(result["orchestration"], workersSpawned=Unknown(4), steers=Unknown(), workersCancelled=Unknown())
    assert "never-settled" not in codes(result) and result["economics"]["brain"]["tokensIn"] == 26996


@pytest.mark.parametrize("name, status", [("failed-0.177.3", "failed"), ("interrupted-0.177.3", "running")])
def test_a_turn_that_does_not_complete_has_no_usage(name, status):
    result = report(stream(name))
    assert (result["outcome"]["supStatus"], result["economics"]["brain"]["tokensIn"]) == (status, Unknown())


def test_joined_streams_take_the_latest_total(tmp_path):
    first, later = SOLO.read_bytes(), RESUME.read_bytes()
    for data, expected in [(first + later, 8420), (later + first, 8420), (first + later[:200], Unknown(4608))]:
        assert of_bytes(data, tmp_path)["economics"]["brain"]["tokensIn"] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_error_changes_nothing(tmp_path, encoding):
    text = "WARN starting\r\n" * 3000 + SOLO.read_text().replace("\n", "\r\nWARN {slow}\r\n")
    result = of_bytes(text.encode(encoding), tmp_path)
    assert figures(result) == figures(report(SOLO)) and not codes(result)


def test_a_folder_counts_every_token_once(tmp_path):
    for file, name in [(SOLO, "a.log"), (SOLO, "copy"), (RESUME, "b.txt")]:
        shutil.copy(file, tmp_path / name)
    assert as_json("round", tmp_path, "--no-write")["cells"] == 2
    assert "8,420" in supervise("usage", tmp_path).stdout


def test_a_stream_gives_way_to_its_rollouts(tmp_path):
    folder = shutil.copytree(FIXTURES / "codex/v2-0.177.3/sessions", tmp_path / "all")
    before = as_json("round", folder, "--no-write")["cells"]
    text = SOLO.read_text().replace(report(SOLO)["supervisorId"], report(rollout(folder))["supervisorId"])
    (folder / "stream.jsonl").write_text(text)
    assert as_json("round", folder, "--no-write")["cells"] == before


def test_the_messages_are_exported(tmp_path):
    supervise("export", SOLO, "--to", "rollout", "-o", tmp_path / "rows.jsonl")
    row = json.loads((tmp_path / "rows.jsonl").read_text())
    assert row["messages"][-1]["content"] == "Planned."


@pytest.mark.parametrize("name", ["solo-0.177.3", "v1-0.177.3", "v2-0.177.3", "nested-0.177.3"])
def test_damage_leaves_true_figures_or_floors(tmp_path, name):
    """A stream that stops early, or lacks a whole line, may be that of a run with no worker."""
    data, whole, wrong = stream(name).read_bytes(), report(stream(name)), {}
    for harm, form in damaged_forms(data, seed=1, each=8):
        if form and form.count(b"\n") and (b"spawn_agent" in form or b"spawn_agent" not in data):
            wrong[harm] = wrong_figures(whole, of_bytes(form, tmp_path))
    assert len(wrong) > 20 and not {harm: found for harm, found in wrong.items() if found}


@pytest.mark.parametrize("lines_kept, code", [(None, 0), (8, 3)], ids=["whole", "killed"])
def test_the_job_in_the_docs(tmp_path, monkeypatch, lines_kept, code):
    (command,) = re.findall(r"run: (supervise .*)", (PROJECT / "docs/sources/streams.md").read_text())
    lines = (FIXTURES / "claude-stream/stream-2.1.358/stream.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "stream.jsonl").write_bytes(b"".join(lines[:lines_kept]))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    assert subprocess.run(["sh", "-ec", command], cwd=tmp_path, capture_output=True).returncode == code
    assert "## Spend" in (tmp_path / "summary").read_text()


def test_an_outcome_that_is_not_printed_is_unknown():
    stream = FIXTURES / "codex-stream/v2-0.177.3/stream.jsonl"
    assert {(row["status"], row["statusUnknown"]) for row in report(stream)["economics"]["perWorker"]} == {(None, True)}
    assert "unsettled" not in supervise("report", stream, "--format", "markdown", "--no-write").stdout
