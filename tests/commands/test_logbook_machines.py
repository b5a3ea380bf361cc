"""Logbooks that were copied from several machines are a source."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from supervise.readers.sources.logbook.entries import Facts, pack

from kit import Unknown, as_json, check, error_of, snapshot, supervise
from make_session import make_session

LOGBOOK = ".local/share/supervise/logbook"


def add_sessions(home, numbers, **size):
    for number in numbers:
        make_session(home / ".claude", number=number, **{"workers": 2, "calls": 2, **size})


def look(home):
    return as_json("usage", HOME=home, SUPERVISE_MACHINE=home.name)["total"]


@pytest.fixture
def team(tmp_path):
    """Both machines hold session 2."""
    for name, numbers in (("laptop", (1, 2)), ("desk", (2, 3, 4))):
        add_sessions(tmp_path / name, numbers)
        look(tmp_path / name)
        shutil.copytree(tmp_path / name / LOGBOOK, tmp_path / "team" / name)
        shutil.rmtree(tmp_path / name / ".claude")
    return tmp_path / "team"


@pytest.fixture
def whole(tmp_path):
    add_sessions(tmp_path / "all", (1, 2, 3, 4))
    return as_json("usage", tmp_path / "all/.claude")["total"]


def database_in(folder):
    [path] = folder.glob("*.db")
    return path


def test_they_add_up_by_machine(team, whole):
    found = as_json("usage", team, "--by", "machine")
    assert found["total"] == whole
    assert {row["machine"] for row in found["rows"]} == {"laptop", "desk"}


def test_one_is_a_source_by_its_folder_or_its_file(team):
    assert as_json("usage", team / "desk")["total"]["sessions"] == 3
    assert as_json("usage", database_in(team / "desk"))["total"]["sessions"] == 3


def test_databases_may_be_renamed_into_one_folder(team, whole):
    for name in ("laptop", "desk"):
        database_in(team / name).rename(team / f"{name}.db")
    assert as_json("usage", team)["total"] == whole


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_them(team, whole, tmp_path, kind):
    assert as_json("usage", shutil.make_archive(tmp_path / "packed", kind, team))["total"] == whole


@pytest.mark.parametrize("fuller", ["a", "b"])
def test_a_session_in_two_counts_from_the_fuller(tmp_path, fuller):
    for name in "ab":
        make_session(tmp_path / name / ".claude", number=1, workers=2, calls=2)
        if name != fuller:
            min((tmp_path / name).rglob("agent-*.jsonl")).unlink()
    totals = {name: look(tmp_path / name) for name in "ab"}
    for name in "ab":
        shutil.copytree(tmp_path / name / LOGBOOK, tmp_path / "team" / name)
    found = as_json("usage", tmp_path / "team", "--by", "machine")
    assert found["total"] == totals[fuller]
    assert [row["machine"] for row in found["rows"]] == [fuller]


def test_a_session_counts_once_beside_its_own_files(team, whole):
    add_sessions(team / "laptop-files", (1, 2))
    assert as_json("usage", team)["total"] == whole


def test_a_copy_made_while_it_was_open_is_read_whole_and_not_written_to(tmp_path, whole):
    home = tmp_path / "laptop"
    add_sessions(home, (1, 2))
    look(home)
    with closing(sqlite3.connect(database_in(home / LOGBOOK))) as viewer:
        viewer.execute("select * from sqlite_master").fetchall()
        add_sessions(home, (3, 4))
        look(home)
        shutil.copytree(home / LOGBOOK, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
    before = snapshot(tmp_path / "copy")
    assert as_json("usage", tmp_path / "copy")["total"] == whole
    assert snapshot(tmp_path / "copy") == before


def overwrite(path):
    path.write_bytes(b"not a database" * 100)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


def make_newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("pragma user_version = 999")


@pytest.mark.parametrize("spoil", [overwrite, cut_short, make_newer])
def test_one_that_cannot_be_read_makes_floors_and_is_named(team, spoil):
    desk = as_json("usage", team / "desk")["total"]
    spoil(database_in(team / "laptop"))
    check(as_json("usage", team)["total"], allInUsd=Unknown(desk["allInUsd"], "laptop"))


def test_other_commands_take_them_and_write_nothing_into_them(team, whole, tmp_path):
    before = snapshot(team)
    runs = as_json("runs", team)
    assert len(runs) == 4
    check(as_json("round", team, "--no-write"), cells=4, allInUsdTotal=pytest.approx(whole["allInUsd"], abs=1e-5))
    costs = [as_json("report", run["runRef"])["economics"]["allInUsd"] for run in runs]
    assert sum(costs) == pytest.approx(whole["allInUsd"], abs=1e-5)
    supervise("export", team, "--to", "csv", "-o", tmp_path / "tables")
    assert snapshot(team) == before


def test_they_do_not_join_this_machines_own(team):
    as_json("usage", team)
    assert as_json("sessions") == []


def test_a_sample_that_a_machine_looked_at_is_left_out(tmp_path):
    home, sample = tmp_path / "laptop", tmp_path / "sample"
    add_sessions(sample, (2, 3))
    as_json("usage", HOME=home, CLAUDE_CONFIG_DIR=sample / ".claude")
    # So far it may be where this user keeps their sessions.
    assert as_json("usage", home / LOGBOOK)["total"]["sessions"] == 2
    add_sessions(home, (1,))
    own = look(home)
    assert as_json("usage", home / LOGBOOK)["total"] == own


def test_a_folder_elsewhere_counts_once_work_goes_on_in_it(tmp_path):
    home, elsewhere = tmp_path / "laptop", tmp_path / "elsewhere"
    add_sessions(home, (1,))
    look(home)
    add_sessions(elsewhere, (2,))
    as_json("usage", HOME=home, CLAUDE_CONFIG_DIR=elsewhere / ".claude")
    with closing(sqlite3.connect(database_in(home / LOGBOOK))) as database, database:
        database.execute("update sessions set first_look = last_at - 1, last_look = last_at")
    assert as_json("usage", home / LOGBOOK)["total"]["sessions"] == 2


def test_a_copy_that_a_commit_tore_is_never_read_as_whole(tmp_path, whole):
    home, page = tmp_path / "laptop", 4096
    add_sessions(home, (1, 2))
    first, before = look(home), database_in(home / LOGBOOK).read_bytes()
    add_sessions(home, (3, 4))
    look(home)
    after, copy = database_in(home / LOGBOOK).read_bytes(), tmp_path / "team/logbook.db"
    copy.parent.mkdir()
    for cut in range(page, len(after), page):
        for torn in (after[:cut] + before[cut:], before[:cut] + after[cut:]):
            copy.write_bytes(torn)
            found = as_json("usage", copy.parent)["total"]
            assert found in (first, whole) or "damaged" in found["allInUsd"]["unavailable"]


def test_the_journal_of_a_torn_copy_is_honoured(team, whole, tmp_path):
    with closing(sqlite3.connect(database_in(team / "desk"))) as writer:
        # With so small a cache, the file changes before the commit.
        writer.execute("pragma cache_size = 1")
        writer.execute("update facts set facts = zeroblob(200000)")
        copy = shutil.copytree(team, tmp_path / "copy")
    before = snapshot(copy)
    assert (copy / "desk/logbook.db-journal").exists()
    assert as_json("usage", copy)["total"] == whole
    assert snapshot(copy) == before


@pytest.mark.parametrize("journal", [b'"kind"', b'{"kind":"\\ud800"}'])
def test_an_entry_whose_rows_are_damaged_is_named_and_leaves_a_floor(team, journal):
    path = database_in(team / "laptop")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("update facts set facts = ?", [pack(Facts("claude-code", None, "root", (), journal))])
        session = database.execute("select session from sessions").fetchone()[0]
    assert "an entry of the logbook is damaged" in error_of("report", f"{path}#{session}")
    assert as_json("usage", team)["total"]["tokensIn"]["atLeast"] > 0
