"""`keep` and `forget`, on every harness's real files."""

import json
import os
import pty
import shutil
import sqlite3
from contextlib import closing

import pytest

import supervise as library
from supervise.readers.stores.zstandard import zstd

from kit import FIXTURES, as_json, error_of, in_a_process, snapshot, supervise
from runs import write

PLACES = {
    "claude-code": ".claude",
    "codex": ".codex",
    "gemini-cli": ".gemini",
    "opencode": ".local/share/opencode",
    "copilot-cli": ".copilot",
    "pi": ".pi/agent",
}
ONE_OF_EACH = [
    "claude-code/full-2.1.358",
    "codex/v2-0.177.3",
    "gemini-cli/subagents-0.72.0",
    "opencode/1.19.5-subagents",
    "copilot-cli/fleet-1.0.102",
    "pi/subagents-1.10.0",
]
OTHER_LAYOUTS = [
    "claude-code/flat-2.0.72",
    "claude-code/fork-resume-compact-2.1.358",
    "gemini-cli/upgraded-0.72.0",
    "opencode/2.2.5-subagents",
    "opencode/2.2.5-upgraded",
]
CLAUDE, OPENCODE = ONE_OF_EACH[0], ONE_OF_EACH[3]


@pytest.fixture(autouse=True)
def one_moment(home, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")


def install(home, sample):
    return shutil.copytree(FIXTURES / sample, home / PLACES[sample.partition("/")[0]])


def ids():
    return [row["sessionId"] for row in as_json("sessions")]


def all_that_is_told(name):
    report = as_json("report", name)
    workers = [row["workerId"] for row in report["economics"]["perWorker"]]
    return report, as_json("show", name), [as_json("show", name, "--worker", key) for key in workers[:2]]


def stored(home):
    """The names and the unpacked bytes of all that we wrote."""
    folders = (home / name / "supervise" for name in (".local/share", ".local/state", ".cache"))
    paths = [path for folder in folders for path in folder.rglob("*")]
    files = (path for path in paths if path.is_file())
    contents = (zstd.decompress(path.read_bytes()) if ".zst" in path.name else path.read_bytes() for path in files)
    return b"\n".join([*(os.fsencode(path) for path in paths), *contents])


def main_file(folder):
    return max(folder.glob("projects/*/*.jsonl"), key=lambda path: path.stat().st_size)


def lose_figures(home):
    (home / ".local/share/supervise/logbook/logbook.db").unlink()
    shutil.rmtree(home / ".cache")


@pytest.mark.parametrize("sample", ONE_OF_EACH + OTHER_LAYOUTS)
def test_copies_tell_all_that_the_originals_did(home, sample):
    folder = install(home, sample)
    originals, usage = snapshot(folder), as_json("usage")["total"]
    told = {key: all_that_is_told(key) for key in ids()}
    hits = as_json("search", "the")["hits"]
    supervise("keep")
    assert snapshot(folder) == originals
    assert "Nothing has changed" in supervise("keep").stdout
    shutil.rmtree(folder)
    lose_figures(home)
    assert {row["files"] for row in as_json("sessions")} == {"kept"}
    assert as_json("usage")["total"] == usage
    assert as_json("search", "the")["hits"] == hits
    for key, before in told.items():
        assert all_that_is_told(key) == before
        assert as_json("report", before[0]["runRef"]) == before[0]


@pytest.mark.parametrize("sample", ONE_OF_EACH)
def test_a_forgotten_session_leaves_nothing_and_the_others_stay(home, sample):
    folder = install(home, sample)
    first, *others = ids()
    for key in (first, *others):
        supervise("hook", key, "--keep", "--log", home / ".local/state/supervise/hook.log")
    shutil.rmtree(folder)
    told = [all_that_is_told(key) for key in others]
    assert "still has" not in supervise("forget", first, "--yes").stdout
    assert ids() == others
    assert [all_that_is_told(key) for key in others] == told
    if others:
        library.forget(*others)
    assert [key for key in (first, *others) if key.encode() in stored(home)] == []
    assert b"shop" not in stored(home)


def test_a_kept_worker_stays_when_its_file_goes(home):
    path = main_file(install(home, CLAUDE))
    before = all_that_is_told(path)
    supervise("keep")
    shutil.rmtree(path.with_suffix(""))
    supervise("keep")
    assert all_that_is_told(path) == before


def test_only_what_grew_is_copied_and_a_shorter_file_never(home):
    path = main_file(install(home, CLAUDE))
    whole, before = path.read_bytes(), all_that_is_told(path)
    start = b"".join(whole.splitlines(keepends=True)[:8])
    path.write_bytes(start)
    library.keep()
    path.write_bytes(whole)
    assert library.keep().files_copied == 1
    path.write_bytes(start)
    assert library.keep().files_shorter == 1
    assert all_that_is_told(path) == before


def test_the_text_of_a_file_that_was_written_anew_is_not_lost(home):
    path = main_file(install(home, CLAUDE))
    whole = path.read_bytes()
    path.write_bytes(b'{"type": "summary", "summary": "quince"}\n' + whole)
    supervise("keep")
    path.write_bytes(whole + b"\n" * 100)
    supervise("keep")
    assert b"quince" in stored(home)
    supervise("forget", path.stem, "--yes")
    assert b"quince" not in stored(home)


def test_no_login_and_no_other_session_is_kept(home):
    folder = install(home, OPENCODE)
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        database.execute("create table login as select 'quince-token' as token")
    for sample in ONE_OF_EACH[:3]:
        (install(home, sample) / "auth.json").write_text("quince-token")
    rows = as_json("sessions")
    wanted = next(row["sessionId"] for row in rows if row["harness"] == "opencode")
    assert library.keep(wanted).sessions == 1
    kept = " ".join(map(str, (home / ".local/share/supervise/logbook/kept").rglob("*")))
    assert [row["sessionId"] for row in rows if row["sessionId"] in kept] == [wanted]
    supervise("keep")
    assert b"quince-token" not in stored(home)
    files = (path for path in (home / ".local/share/supervise/logbook").rglob("*") if path.is_file())
    assert {path.stat().st_mode & 0o077 for path in files} == {0}


def test_rows_that_a_database_loses_stay_kept(home):
    folder = install(home, OPENCODE)
    told = {key: all_that_is_told(key) for key in ids()}
    supervise("keep")
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        database.execute("delete from session where parent_id not null")
        database.execute("delete from message where rowid % 2")
    supervise("keep")
    assert {key: all_that_is_told(key) for key in told} == told


def test_the_json_files_of_an_early_opencode(home):
    files = {}
    for key, parent in (("ses_lead", None), ("ses_help", "ses_lead"), ("ses_other", None)):
        files[f"session/shop/{key}.json"] = {"id": key, "parentID": parent, "time": {"created": 1000}}
        files[f"message/{key}/msg_{key}.json"] = {"id": f"msg_{key}", "role": "user", "time": {"created": 1001}}
        files[f"part/msg_{key}/prt_1.json"] = {"type": "text", "text": f"Words of {key}."}
    folder = write(home / PLACES["opencode"] / "storage", files).parent
    before = all_that_is_told("ses_lead")
    assert library.keep("ses_lead").files_copied == 6
    shutil.rmtree(folder)
    assert all_that_is_told("ses_lead") == before
    assert b"ses_other" not in stored(home)


def test_a_moved_session_is_present_and_counts_once(home):
    path = main_file(install(home, CLAUDE))
    total = as_json("usage")["total"]
    supervise("keep")
    path.parent.rename(path.parent.with_name("moved"))
    assert as_json("usage")["total"] == total
    assert {row["files"] for row in as_json("sessions")} == {"present"}


def test_a_damaged_copy_is_reported_and_mended(home):
    path = main_file(install(home, CLAUDE))
    whole, before = path.read_bytes(), all_that_is_told(path)
    supervise("keep")
    next(home.glob(f".local/**/{path.name}.zst")).write_bytes(b"not a copy")
    path.unlink()
    assert "Cannot read" in error_of("report", path)
    path.write_bytes(whole)
    supervise("keep")
    path.unlink()
    assert all_that_is_told(path) == before


def test_forget_says_that_the_harness_still_has_a_session(home):
    folder = install(home, CLAUDE)
    path, originals = main_file(folder), snapshot(folder)
    supervise("hook", "--keep", stdin=json.dumps({"transcript_path": str(path)}))
    assert path.stem.encode() in stored(home)
    assert str(path) in supervise("forget", path.stem[:8], "--yes").stdout
    assert path.stem.encode() not in stored(home)
    assert snapshot(folder) == originals


def test_forget_by_time_and_folder(home):
    folder = install(home, CLAUDE)
    rows = as_json("sessions")
    shutil.rmtree(folder)
    supervise("forget", "--until", "2020-01-01", "--yes")
    supervise("forget", "--cwd", "/elsewhere", "--yes")
    assert len(ids()) == len(rows)
    supervise("forget", "--cwd", rows[0]["cwd"], "--until", "2100-01-01", "--yes")
    assert ids() == []


def test_forget_clears_log_entries_that_have_no_id(home):
    path = main_file(install(home, CLAUDE))
    supervise("hook", stdin=json.dumps({"transcript_path": str(path)}))
    log = home / ".local/state/supervise/hook.log"
    entry = log.read_text().replace(f" session={path.stem}", "")
    other = entry.replace("folder=/", "folder=/other/")
    log.write_text(entry + other)
    supervise("forget", path.stem, "--yes")
    assert log.read_text() == other


@pytest.mark.parametrize(("answer", "stays"), [(b"n\n", True), (b"y\n", False)])
def test_forget_asks_on_a_terminal(home, answer, stays):
    folder = install(home, CLAUDE)
    key = ids()[0]
    shutil.rmtree(folder)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    assert key.encode() in in_a_process("forget", key, stdin=terminal).stdout
    os.close(keyboard)
    os.close(terminal)
    assert (key in ids()) == stays


def test_wrong_requests(home):
    install(home, CLAUDE)
    assert "--yes" in supervise("forget", ids()[0], code=2).stderr
    assert "Say what to forget" in supervise("forget", "--yes", code=2).stderr
    assert "No session has an id" in error_of("forget", "nothing", "--yes")
    assert "No session with files" in error_of("keep", "nothing")
    assert "--no-text" in supervise("hook", ids()[0], "--keep", "--no-text").stdout
