"""An opencode session counts once, and as floors where its rows are damaged."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from damage import damaged_forms, wrong_figures
from kit import FIXTURES, as_json, figures, known, report
from runs import live_opencode_store, write

SAMPLE = FIXTURES / "opencode/1.19.5-subagents/opencode.db"


def opened(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def test_a_link_to_a_live_store_shows_its_newest_rows(tmp_path):
    with live_opencode_store("1.19.5-subagents", tmp_path / "data") as path:
        (tmp_path / "link.db").symlink_to(path)
        assert figures(report(tmp_path / "link.db")) == figures(report(SAMPLE))


@pytest.mark.parametrize("name", ["work.sqlite", "link"])
def test_a_saved_result_ends_when_the_wal_grows(tmp_path, name):
    (tmp_path / "link").symlink_to(shutil.copyfile(SAMPLE, tmp_path / "work.sqlite"))
    with opened(tmp_path / "work.sqlite") as database:
        database.execute("pragma journal_mode = wal")
        for title in ("one", "two"):
            database.execute("update session set title = ?", [title])
            assert as_json("round", tmp_path / name)["perCell"][0]["title"] == title


@pytest.mark.parametrize("stale", "ab")
def test_a_session_in_two_copies_counts_once_from_the_fuller(tmp_path, stale):
    write(tmp_path, {f"{folder}/opencode.db": SAMPLE.read_bytes() for folder in "ab"})
    with opened(tmp_path / stale / "opencode.db") as database:
        database.execute("delete from message where id = (select max(id) from message)")
    both = as_json("round", tmp_path, "--no-write")
    assert both["cells"] == 1
    assert known(both["allInUsdTotal"]) == known(report(SAMPLE)["economics"]["allInUsd"])


def harms(database, table, seed, each):
    """Statements that each damage one row. A deleted row leaves a trace only if it is a message with parts."""
    rows = database.execute(f"select id, cast(data as blob) from {table} order by id").fetchall()
    for key, data in random.Random(seed).sample(rows, min(each, len(rows))):
        garbled = [form for name, form in damaged_forms(data, seed) if name.endswith("as text")]
        for form in (data[: len(data) // 2], *garbled):
            yield f"update {table} set data = ? where id = ?", [form.decode(errors="replace"), key]
        if table == "message" and database.execute("select 1 from part where message_id = ?", [key]).fetchone():
            yield "delete from message where id = ?", [key]


@pytest.mark.parametrize(
    "version, table", [("1.2.27", "message"), ("1.19.5", "message"), ("1.19.5", "part"), ("2.2.5", "session_message")]
)
def test_damage_leaves_true_figures_or_floors(tmp_path, version, table):
    sample, path = FIXTURES / f"opencode/{version}-subagents/opencode.db", tmp_path / "opencode.db"
    whole, wrong = report(sample), {}
    with opened(shutil.copyfile(sample, path)) as database:
        statements = list(harms(database, table, seed=1, each=10))
    for sql, values in statements:
        with opened(shutil.copyfile(sample, path)) as database:
            database.execute(sql, values)
        wrong[sql, *values] = wrong_figures(whole, report(path))
    assert len(wrong) >= 10 and not {case: found for case, found in wrong.items() if found}
