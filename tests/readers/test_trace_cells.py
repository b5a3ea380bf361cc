"""Traces that are saved in runs/<instance>/<arm>/."""

import shutil

import pytest

from kit import FIXTURES, as_json, check, report

TRACE = FIXTURES / "otel/openai-agents-0.28.0-team/traces.pb"


@pytest.fixture
def cell(tmp_path):
    folder = tmp_path / "out/runs/task-1/team"
    folder.mkdir(parents=True)
    shutil.copy(TRACE, folder / "trace.pb")
    (folder / "judge.json").write_text('{"resolved": true}')
    return folder


@pytest.mark.parametrize("name", ["", "trace.pb"])
def test_the_folder_names_and_grades_its_trace(cell, name):
    result = report(cell / name)
    check(result, instanceId="task-1", arm="team")
    assert result["outcome"]["judgeResolved"] is True
    assert result["economics"]["brain"]["tokensIn"] == report(TRACE)["economics"]["brain"]["tokensIn"]


def test_a_round_keeps_a_cell_that_has_no_trace(cell, tmp_path):
    (other := cell.with_name("alone")).mkdir()
    (other / "notes.txt").write_text("It never started.")
    rollup = as_json("round", tmp_path / "out", "--no-write")
    assert [(row["instanceId"], row["arm"]) for row in rollup["perCell"]] == [("task-1", "alone"), ("task-1", "team")]
    assert rollup["perCell"][1]["allInUsd"] == report(TRACE)["economics"]["allInUsd"]
