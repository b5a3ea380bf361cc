"""Real processes write the logbook while they are killed, run out of room, or get in each other's way."""

import json
import random
import resource
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from kit import as_json, check, in_a_process, known, start
from make_session import make_session


@pytest.fixture
def logbook(home):
    return home / ".local/share/supervise/logbook"


def add_sessions(home, numbers):
    return [make_session(home / ".claude", number=number, workers=2, calls=3)["transcript"] for number in numbers]


def purge(home):
    for name in (".claude", ".cache"):
        shutil.rmtree(home / name, ignore_errors=True)


def total(*args, **env):
    return as_json("usage", *args, **env)["total"]


def total_of_files(home, numbers):
    add_sessions(home / "elsewhere", numbers)
    return total(home / "elsewhere/.claude")


def check_same(found, expected):
    check(found, **{name: expected[name] for name in ("sessions", "calls", "tokensIn", "tokensOut")})
    assert found["allInUsd"] == pytest.approx(expected["allInUsd"])


def check_sound(logbook):
    [path] = logbook.glob("*.db")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]


def state_of(logbook):
    try:
        return {path.name: path.stat()[6:] for path in logbook.iterdir() if not path.name.endswith("-shm")}
    except FileNotFoundError:
        return None


def kill_while_writing(logbook, rng, *args):
    """Most of a process's life is its start-up, so the moment is counted from when it first touches the logbook."""
    before, process = state_of(logbook), start(*args)
    while process.poll() is None and state_of(logbook) == before:
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.3) ** 2)
    process.kill()
    process.communicate()


def test_a_killed_writer_loses_nothing_that_was_there(home, logbook):
    rng = random.Random(1)
    for turn in range(6):
        add_sessions(home, range(5 * turn, 5 * turn + 5))
        kill_while_writing(logbook, rng, "usage")
        assert total()["sessions"] == 5 * turn + 5
        shutil.rmtree(home / ".claude")
    purge(home)
    check_same(total(), total_of_files(home, range(30)))
    check_sound(logbook)


@pytest.mark.parametrize("room", [0, 5000, 40_000])
def test_a_full_disk_loses_nothing_and_the_command_still_answers(home, logbook, room):
    add_sessions(home, range(3))
    total()
    purge(home)
    add_sessions(home, range(3, 40))
    done = in_a_process(
        "usage", "--format", "json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    whole, cost = total_of_files(home, range(40)), json.loads(done.stdout)["total"]["allInUsd"]
    assert b"logbook" in done.stderr
    assert known(cost) == pytest.approx(whole["allInUsd"])
    total()
    purge(home)
    check_same(total(), whole)
    check_sound(logbook)


def test_eight_writers_beside_a_reader(home, logbook, tmp_path):
    writers = []
    for number, path in enumerate(add_sessions(home, range(8))):
        payload = tmp_path / f"{number}.json"
        payload.write_text(json.dumps({"hook_event_name": "SessionEnd", "transcript_path": str(path)}))
        with payload.open() as given:
            writers.append(start("hook", stdin=given))
    whole = total_of_files(home, range(8))
    while any(writer.poll() is None for writer in writers):
        check_same(total(), whole)
        time.sleep(0.05)
    assert [writer.communicate()[1] for writer in writers] == [b""] * 8
    purge(home)
    check_same(total(), whole)
    check_sound(logbook)
