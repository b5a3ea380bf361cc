"""opencode stores, against what the model server sent."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kit import (
    FIXTURES,
    Unknown,
    as_json,
    check,
    codes,
    error_of,
    figures,
    in_a_process,
    known,
    report,
    snapshot,
    tokens,
)
from runs import live_opencode_store, write


def opencode_case(sample, tmp_path, lead, *children):
    """The report on the session that ran script `lead`, and the true tokens of it and its children."""
    sessions = json.loads((sample / "truth.json").read_text())["sessions"]
    by_script = {session["scripts"][0]: (key, session["without_titles"]) for key, session in sessions.items()}
    usage = [by_script[name][1] for name in (lead, *children)]
    true = (
        sum(u["input"] + u["cache_read"] + u["cache_write"] for u in usage),
        sum(u["output"] + u["reasoning"] for u in usage),
    )
    return report(shutil.copy(sample / "opencode.db", tmp_path), "--session", by_script[lead][0]), true


@pytest.mark.parametrize("version", ["1.2.27", "1.19.5", "2.2.5"])
def test_tree(tmp_path, version):
    r, true = opencode_case(FIXTURES / f"opencode/{version}-subagents", tmp_path, "lead", "alpha", "beta", "gamma")
    check(r["orchestration"], workersSpawned=3, waveSizes=[2, 1], maxConcurrency=2, followUps=1)
    assert r["decision"]["settledByStatus"] == {"done": 2, "down": 1} and tokens(r) == true


@pytest.mark.parametrize(
    "sample, scripts",
    [
        ("1.19.5-edges", ["forked"]),
        ("1.19.5-edges", ["big"]),
        ("1.19.5-edges", ["bg", "bgkid"]),
        ("2.2.5-upgraded", ["lead", "alpha", "beta", "gamma"]),
    ],
    ids=["fork", "compaction", "background", "upgrade"],
)
def test_edges(tmp_path, sample, scripts):
    r, true = opencode_case(FIXTURES / "opencode" / sample, tmp_path, *scripts)
    assert tokens(r) == true and r["orchestration"]["workersSpawned"] == len(scripts) - 1


def test_dollars(tmp_path):
    r, _ = opencode_case(FIXTURES / "opencode/1.19.5-subagents", tmp_path, "lead")
    assert r["economics"]["brain"]["usd"] == 0.029922 and known(r["economics"]["allInUsd"]) == 0.069657
    free, _ = opencode_case(FIXTURES / "opencode/1.19.5-edges", tmp_path, "free")
    assert free["economics"]["allInUsd"] == Unknown(saying="demo-free")


SAMPLE = FIXTURES / "opencode/1.19.5-subagents/opencode.db"


def test_a_live_wal_is_read_and_no_file_changes(tmp_path):
    with live_opencode_store("1.19.5-subagents", tmp_path / "live") as path:
        before = snapshot(tmp_path)
        live = json.loads(in_a_process("report", path, "--format", "json").stdout)
        assert figures(live) == figures(report(SAMPLE)) and snapshot(tmp_path) == before


@pytest.mark.parametrize("left_behind", [("", "-wal", "-shm"), ("", "-wal")], ids=["killed", "copied-without-shm"])
def test_a_wal_that_nobody_holds_open(tmp_path, left_behind):
    with live_opencode_store("1.19.5-subagents", tmp_path / "live") as path:
        files = {f"opencode.db{suffix}": Path(f"{path}{suffix}").read_bytes() for suffix in left_behind}
    before = snapshot(write(tmp_path / "left", files))
    assert tokens(report(tmp_path / "left/opencode.db")) == tokens(report(SAMPLE))
    assert snapshot(tmp_path / "left") == before


def test_a_store_at_rest_gets_no_side_files(tmp_path):
    with live_opencode_store("1.19.5-subagents", tmp_path) as path:
        pass
    assert tokens(report(path)) == tokens(report(SAMPLE)) and os.listdir(tmp_path) == ["opencode.db"]


def test_a_locked_store_is_a_gap_and_is_not_saved(tmp_path):
    with closing(sqlite3.connect(path := shutil.copy(SAMPLE, tmp_path), isolation_level=None)) as holder:
        holder.execute("begin exclusive")
        assert report(path)["economics"]["allInUsd"] == Unknown(saying="locked")


@pytest.mark.parametrize(
    "content, why", [(SAMPLE.read_bytes()[:5000], "malformed"), (b"x" * 999, "not a database")], ids=["cut", "text"]
)
def test_a_corrupt_store_is_a_gap(tmp_path, content, why):
    assert why in report(write(tmp_path, {"opencode.db": content}) / "opencode.db")["gaps"][0]


def test_only_session_tables_are_read(monkeypatch):
    tables, connect = set(), sqlite3.connect

    def watched(*args, **options):
        connection = connect(*args, **options)
        connection.set_authorizer(lambda action, table, *_: (action == sqlite3.SQLITE_READ and tables.add(table)) or 0)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    report(FIXTURES / "opencode/2.2.5-upgraded/opencode.db", "--session", "ses_d536")
    assert "session_v2" in tables and all(name.startswith(("session", "message", "part", "sqlite_")) for name in tables)


def test_the_json_files_of_early_versions(tmp_path):
    sample, files = FIXTURES / "opencode/1.2.27-subagents/opencode.db", {}
    with closing(sqlite3.connect(f"{sample.as_uri()}?immutable=1", uri=True)) as database:
        query = "select id, parent_id, directory, title, version, time_created from session"
        for key, parent, directory, title, version, created in database.execute(query):
            row = {"id": key, "parentID": parent, "directory": directory, "title": title, "version": version}
            files[f"storage/session/project/{key}.json"] = {**row, "time": {"created": created}}
        for table, owner in (("message", "session_id"), ("part", "message_id")):
            for key, folder, data in database.execute(f"select id, {owner}, data from {table}"):
                files[f"storage/{table}/{folder}/{key}.json"] = {"id": key, **json.loads(data)}
    assert figures(report(write(tmp_path, files))) == figures(report(sample))


def test_a_session_that_is_not_there():
    assert "no session ses_zzz" in error_of("report", SAMPLE, "--session", "ses_zzz")


def test_version_2_has_the_title_call_in_its_total(tmp_path):
    result, _ = opencode_case(FIXTURES / "opencode/2.2.5-subagents", tmp_path, "lead")
    check(result["economics"], allInUsd=0.079624, unattributedUsd=0.000537)
    assert result["economics"]["brain"]["allInUsd"] == 0.029922
    total = as_json("usage", tmp_path)["total"]
    assert total["allInUsd"] == 0.079624
    assert total["tokensOut"] == Unknown(977, saying="title")


def test_a_session_that_began_before_version_2_lacks_its_title_call(tmp_path):
    result, _ = opencode_case(FIXTURES / "opencode/2.2.5-upgraded", tmp_path, "lead")
    assert result["economics"]["allInUsd"] == Unknown(0.091956, saying="title")


def test_dollars_that_charge_reasoning_twice_are_not_used(tmp_path):
    prices = write(tmp_path, {"p.toml": "[models.demo-large]\ninput = 3\noutput = 15\ncache_read = 0.3\n"}) / "p.toml"
    result = report(FIXTURES / "opencode/1.2.27-subagents/opencode.db", "--prices", prices)
    assert "spend-mismatch" in codes(result)
    assert known(result["economics"]["allInUsd"]) == pytest.approx(0.0698825, abs=1e-6)
    assert "spend-mismatch" not in codes(report(SAMPLE))
