"""A harness's folder in which a sample's files grow, shrink, move, are copied and go."""

import random
import shutil
import sqlite3
from contextlib import closing
from typing import NamedTuple

from kit import FIXTURES

# Each harness's folder, and the files in it that hold calls.
HARNESSES = {
    "claude-code": (".claude", "projects/**/*.jsonl"),
    "codex": (".codex", "sessions/**/*.jsonl"),
    "gemini-cli": (".gemini", "tmp/*/chats/**/*.json*"),
    "copilot-cli": (".copilot", "session-state/*/events.jsonl"),
    "pi": (".pi/agent", "sessions/*/*.jsonl"),
    "opencode": (".local/share/opencode", "opencode.db"),
}
SAMPLES = [f"{harness}/{path.name}" for harness in HARNESSES for path in sorted((FIXTURES / harness).iterdir())]


class Change(NamedTuple):
    """`write` leaves `share` of a piece, which is a file or a database's session. The others act on all of `pieces`."""

    verb: str
    pieces: tuple[int, ...] = ()
    share: float = 1


class Files:
    """There are two places for them, such as a project's folder before and after it was renamed."""

    def __init__(self, sample, home):
        self.harness = sample.partition("/")[0]
        folder, pattern = HARNESSES[self.harness]
        self.sample, self.home, self.folder = FIXTURES / sample, home, home / folder
        self.files = sorted(self.sample.glob(pattern))
        self.pieces = self.list_pieces()
        self.place, self.shares = 0, {}

    def list_pieces(self):
        return self.files

    def apply(self, change):
        here, there = self.place, 1 - self.place
        if change.verb == "write":
            for piece in change.pieces:
                self.put(here, piece, change.share)
        elif change.verb == "delete":
            for piece in change.pieces:
                self.put(here, piece, 0)
                self.put(there, piece, 0)
        elif change.verb == "drop cache":
            shutil.rmtree(self.home / ".cache", ignore_errors=True)
        else:
            for piece in range(len(self.pieces)):
                self.put(there, piece, self.shares.get((here, piece), 0))
                if change.verb == "move":
                    self.put(here, piece, 0)
            self.place = there

    def put(self, place, piece, share):
        if self.shares.get((place, piece), 0) != share:
            self.shares[place, piece] = share
            self.store(place, piece, share)

    def store(self, place, piece, share):
        source = self.pieces[piece]
        path = self.path(place, source)
        if not share:
            path.unlink()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        data = source.read_bytes()
        # A `.json` file is written whole each time.
        path.write_bytes(data[: round(share * len(data))] if source.suffix == ".jsonl" else data)
        for beside in (source.with_suffix(".meta.json"), source.with_name("workspace.yaml")):
            if beside.exists():
                shutil.copyfile(beside, self.path(place, beside))

    def path(self, place, source):
        top, second, *rest = source.relative_to(self.sample).parts
        if place and self.harness == "codex":
            return self.folder / "archived_sessions" / source.name
        return self.folder.joinpath(top, f"{second}-moved" if place else second, *rest)


class Database(Files):
    def list_pieces(self):
        with closing(sqlite3.connect(f"file:{self.files[0]}?immutable=1", uri=True)) as database:
            self.tables = {name for (name,) in database.execute("select name from sqlite_master")}
            session_tables = self.tables & {"session", "session_v2"}
            return sorted({name for table in session_tables for (name,) in database.execute(f"select id from {table}")})

    def store(self, place, piece, share):
        path = self.folder / ("opencode-beta.db" if place else "opencode.db")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.files[0], path)
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("pragma synchronous = off")
            for number, session in enumerate(self.pieces):
                self.cut(database, session, self.shares.get((place, number), 0))

    def cut(self, database, session, share):
        for table in self.tables & {"message", "session_message"}:
            rows = database.execute(f"select id from {table} where session_id = ? order by time_created", [session])
            rows = rows.fetchall()
            database.executemany(f"delete from {table} where id = ?", rows[round(share * len(rows)) :])
        if "part" in self.tables:
            database.execute("delete from part where message_id not in (select id from message)")
        if not share:
            for table in self.tables & {"session", "session_v2"}:
                database.execute(f"delete from {table} where id = ?", [session])


def files_of(sample, home):
    return (Database if sample.startswith("opencode/") else Files)(sample, home)


def random_changes(seed, count, length=8):
    """For `count` pieces. Each is whole at some time, though perhaps never together with the others."""
    rng = random.Random(seed)

    def some():
        return tuple(sorted(rng.sample(range(count), rng.choice([1, rng.randint(1, count), count]))))

    changes = []
    for verb in rng.choices(["write", "delete", "move", "copy", "drop cache"], [4, 4, 1, 1, 1], k=length):
        share = round(rng.uniform(0.1, 1), 2) if verb == "write" else 1
        changes.append(Change(verb, some() if verb in ("write", "delete") else (), share))
    first = some()
    for pieces in filter(None, (first, tuple(piece for piece in range(count) if piece not in first))):
        changes.insert(rng.randint(0, len(changes)), Change("write", pieces))
    return changes
