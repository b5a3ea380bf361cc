"""After any order of changes to a harness's files, with a look after each, the total is that of the whole files."""

import pytest
from changing_files import SAMPLES, Change, files_of, random_changes

from kit import as_json, known

FIGURES = ("calls", "tokensIn", "tokensOut", "cacheRead", "cacheWrite", "allInUsd")


def total(home, *args):
    found = as_json("usage", *args, HOME=home)["total"]
    return {name: known(found[name]) for name in FIGURES}


def whole_total(sample, home):
    files = files_of(sample, home)
    files.apply(Change("write", tuple(range(len(files.pieces)))))
    return total(home, files.folder)


def total_after(files, changes):
    for change in changes:
        files.apply(change)
        found = total(files.home)
    return found


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_total_is_that_of_the_whole_files(sample, tmp_path):
    whole, files = whole_total(sample, tmp_path / "whole"), files_of(sample, tmp_path / "changing")
    changes = random_changes(sample, len(files.pieces))
    assert total_after(files, changes) == pytest.approx(whole, abs=1e-5), changes
    everything = tuple(range(len(files.pieces)))
    assert total_after(files, [Change("delete", everything), Change("drop cache")]) == pytest.approx(whole, abs=1e-5)


@pytest.mark.parametrize(
    "sample",
    ["claude-code/full-2.1.358", "codex/v1-0.128.0", "gemini-cli/subagents-0.72.0", "opencode/2.2.5-subagents"],
)
def test_a_session_stays_whole_whichever_file_goes(sample, tmp_path):
    files = files_of(sample, tmp_path)
    everything = Change("write", tuple(range(len(files.pieces))))
    files.apply(everything)
    whole = as_json("usage", HOME=tmp_path)["total"]
    for piece in everything.pieces:
        files.apply(Change("delete", (piece,)))
        found = as_json("usage", HOME=tmp_path)["total"]
        assert found["sessions"] == 1
        assert known(found["workersUsd"]) == pytest.approx(known(whole["workersUsd"]), abs=1e-5)
        assert known(found["allInUsd"]) == pytest.approx(known(whole["allInUsd"]), abs=1e-5)
        files.apply(everything)


@pytest.mark.parametrize(
    ("sample", "shares"),
    [("copilot-cli/fleet-1.0.102", (0.3, 1)), ("copilot-cli/subagents-1.0.70", (1, 0.99))],
    ids=["a call whose id comes later", "the last of two totals is cut off"],
)
def test_a_file_that_was_seen_in_part(sample, shares, tmp_path):
    found = total_after(files_of(sample, tmp_path / "changing"), [Change("write", (0,), share) for share in shares])
    assert found == pytest.approx(whole_total(sample, tmp_path / "whole"), abs=1e-5)


def test_a_session_takes_up_the_fuller_of_two_copies_of_its_worker(tmp_path):
    sample, worker, sessions = "claude-code/fork-resume-compact-2.1.358", (0,), (1, 2)
    copied = [Change("write", worker, 0.55), Change("copy"), Change("write", worker), Change("delete", worker)]
    found = total_after(files_of(sample, tmp_path / "changing"), [*copied, Change("write", sessions)])
    assert found == pytest.approx(whole_total(sample, tmp_path / "whole"), abs=1e-5)


def test_a_session_takes_up_its_workers_from_both_folders(tmp_path):
    sample, gone = "claude-code/fork-resume-compact-2.1.358", Change("delete", (0, 1, 2))
    alone = [Change("write", (0,), 0.55), Change("copy"), Change("write", (0,))]
    changes = [Change("write", (1,), 0.85), gone, *alone, gone, Change("write", (1, 2))]
    found = total_after(files_of(sample, tmp_path / "changing"), changes)
    assert found == pytest.approx(whole_total(sample, tmp_path / "whole"), abs=1e-5)


def test_a_worker_that_went_before_its_session_came_is_no_session(tmp_path):
    changes = [Change("write", (1,)), Change("delete", (1,)), Change("write", (0, 2, 3))]
    assert total_after(files_of("opencode/2.2.5-subagents", tmp_path), changes)["calls"] == 12
    assert [row["workers"] for row in as_json("sessions", HOME=tmp_path)] == [3]


def test_workers_in_one_database_and_their_session_in_another_count_once(tmp_path):
    sample, changes = "opencode/2.2.5-upgraded", [Change("write", (0, 1, 2)), Change("copy"), Change("write", (3, 4))]
    found = total_after(files_of(sample, tmp_path / "changing"), changes)
    assert found == pytest.approx(whole_total(sample, tmp_path / "whole"), abs=1e-5)
