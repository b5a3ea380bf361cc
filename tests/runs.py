"""Small runs in the loops layout, built row by row."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

from kit import FIXTURES
from make_round import EPOCH, lines, stamp

ROOT = "sup-1-abc123"
STORE = f"ws/.loops/supervisor/{ROOT}"


def at(seconds):
    return stamp(round(seconds * 1000))


def spent(tokens_in, tokens_out, usd, **flags):
    return {"tokens": {"input": tokens_in, "output": tokens_out}, "usd": usd, **flags}


WORKER_SPEND, BRAIN_SPEND, UNMEASURED = spent(1000, 100, 0.01), spent(500, 50, 0.005), spent(0, 0, 0)


def root(seconds=0):
    return {"kind": "spawned", "id": ROOT, "label": "root", "at": at(seconds)}


def spawn(n, seconds, label=None, parent=ROOT):
    return {"kind": "spawned", "id": f"{ROOT}:s{n}", "parent": parent, "label": label or f"task-{n}", "at": at(seconds)}


def settle(n, seconds, valid=True, status="done", spend=WORKER_SPEND):
    verdict = {} if valid is None else {"verdict": {"valid": valid, "score": int(valid)}}
    return {"kind": "settled", "id": f"{ROOT}:s{n}", "status": status, "spent": spend, "at": at(seconds), **verdict}


def cancel(n, seconds, **fields):
    return {"kind": "cancelled", "id": f"{ROOT}:s{n}", "reason": "budget", "at": at(seconds), **fields}


def meter(seconds, spend=BRAIN_SPEND):
    return {"kind": "metered", "id": ROOT, "spend": spend, "at": at(seconds)}


def log(start, end=None, passed=True, patch_bytes=100, extra=(), cwd="/clone", evidence="ok"):
    finished = {
        "kind": "finished",
        "at": at(end or 0),
        "passed": passed,
        "patchBytes": patch_bytes,
        "evidence": evidence,
    }
    return [{"kind": "started", "at": at(start), "cwd": cwd}, *extra, *([finished] if end else [])]


def state(start, end, **result):
    return {
        "id": ROOT,
        "status": "completed",
        "verdict": "delivered",
        "startedAt": at(start),
        "completedAt": at(end),
        "result": {"delivered": True, **result},
    }


def write(folder, files):
    """Lists become JSON Lines, dicts JSON, and None no file. A name starting with @ is in the supervisor's folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if content is None:
            continue
        path = folder / name.replace("@", STORE + "/")
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            lines(content)
            if isinstance(content, list)
            else json.dumps(content)
            if isinstance(content, dict)
            else content
        )
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


JOURNAL = [
    root(),
    meter(5),
    spawn(0, 10),
    spawn(1, 20),
    settle(0, 50),
    settle(1, 60, valid=False),
    meter(65),
    spawn(2, 70),
    settle(2, 90),
]
PLAIN = {
    "@journal.jsonl": JOURNAL,
    "@state.json": state(0, 100),
    "@brain.jsonl": [{"finish_reason": "stop"}],
    "@workers/w-0.ndjson": log(10, 50),
    "@workers/w-1.ndjson": log(20, 60, passed=False),
    "@workers/w-2.ndjson": log(70, 90, patch_bytes=0),
    "result.json": {"verify_pass": True, "verify_rc": 0},
    "judge.json": {"resolved": True, "score": 1},
    "driver.log": "[driver] registered tools: supervisor_steer\n",
}


def plain(out, changes=None, cell="runs/shop-1/SUP"):
    """Three workers in two waves over 100 s, $0.04 in all; `changes` replaces or removes files."""
    return write(out / cell, {**PLAIN, **(changes or {})})


def diff(path, added=1):
    return (
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,1 +1,{added + 1} @@\n keep\n"
        + "+new\n" * added
    )


def two_arms(out, instances=8):
    """Arm A resolves every instance, and arm B none."""
    for n in range(instances):
        plain(out, cell=f"runs/shop-{n}/A")
        plain(out, {"judge.json": {"resolved": False}}, cell=f"runs/shop-{n}/B")
    return out


def run_with_opencode_workers(out, changes=None, journal_spend=UNMEASURED):
    """A run whose workers are the first three commands of a sample store; a fourth reused a clone afterwards."""
    truth = json.loads((FIXTURES / "opencode/1.19.5-workers/truth.json").read_text())
    files, journal = {"@state.json": None}, [root(), meter(1)]
    for n, command in enumerate(truth["commands"][:3]):
        start, end = (command[key] / 1000 - EPOCH.timestamp() for key in ("start_ms", "end_ms"))
        journal += [spawn(n, start), settle(n, end, spend=journal_spend)]
        files[f"@workers/w-{n}.ndjson"] = log(start, end, cwd=command["cwd"])
    return plain(out, {**files, "@journal.jsonl": journal, **(changes or {})})


@contextmanager
def live_opencode_store(sample, folder):
    """A sample store as a running opencode has it: open, and with all its messages still in the WAL."""
    folder.mkdir(parents=True, exist_ok=True)
    path = shutil.copyfile(FIXTURES / "opencode" / sample / "opencode.db", folder / "opencode.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("""
            create temp table held as select * from message;
            delete from message;
            pragma journal_mode = wal;
            pragma wal_autocheckpoint = 0;
            insert into message select * from held;
        """)
        yield path
