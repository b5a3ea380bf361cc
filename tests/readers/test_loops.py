"""What lies around a loops run: its patch, its verdict and its workers' opencode store."""

import json
import os
import shutil

from kit import FIXTURES, Unknown, check, report
from make_round import EPOCH
from runs import diff, log, meter, plain, root, settle, spawn, spent, write

AWKWARD_PATCH = (
    "diff --git a/db/up.sql b/db/up.sql\n--- a/db/up.sql\n+++ b/db/up.sql\n"
    "@@ -1,2 +1,2 @@\n--- old note\n+++ counter\n keep\n"
    "diff --git a/pkg/old_test.go b/pkg/old_test.go\ndeleted file mode 100644\n--- a/pkg/old_test.go\n+++ /dev/null\n"
    "@@ -1,2 +0,0 @@\n-a\n-b\n\\ No newline at end of file\n"
    "diff --git a/a.py b/b.py\nsimilarity index 100%\nrename from a.py\nrename to b.py\n"
    "diff --git a/logo.png b/logo.png\nindex 1111111..2222222 100644\nBinary files a/logo.png and b/logo.png differ\n"
    'diff --git "a/tests/caf\\303\\251.py" "b/tests/caf\\303\\251.py"\nnew file mode 100644\n--- /dev/null\n'
    '+++ "b/tests/caf\\303\\251.py"\n@@ -0,0 +1 @@\n+x = 1\n'
)


def test_patch_statistics_agree_with_git(tmp_path):
    write(tmp_path, {"fix.patch": AWKWARD_PATCH})
    assert report(plain(tmp_path), "--patch", tmp_path / "fix.patch")["outcome"]["patch"] == {
        "files": 5,
        "linesAdded": 2,
        "linesRemoved": 3,
        "testFilesTouched": ["pkg/old_test.go", "tests/café.py"],
    }


def test_a_moved_round_finds_its_patch(tmp_path):
    write(tmp_path, {"patches/x.patch": diff("src/a.py", 3)})
    run = plain(tmp_path, {"result.json": {"patchPath": "/gone/machine/patches/x.patch"}})
    assert report(run)["outcome"]["patch"].get("linesAdded") == 3


def test_a_patch_path_that_is_no_regular_file(tmp_path):
    os.mkdir(tmp_path / "folder")
    assert (
        report(plain(tmp_path, {"result.json": {"patchPath": str(tmp_path / "folder")}}))["outcome"]["patch"]
        == Unknown()
    )


def test_the_ledger_row_of_this_repetition(tmp_path):
    write(tmp_path, {"ledger.jsonl": [{"iid": "shop-1", "arm": "SUP", "rep": n, "resolved": n == 1} for n in range(3)]})
    run = plain(tmp_path, {"judge.json": None}, cell="rep-1/runs/shop-1/SUP")
    assert report(run, "--ledger", tmp_path / "ledger.jsonl")["outcome"]["judgeResolved"] is True


def test_a_solo_run(tmp_path):
    step = {
        "type": "step_finish",
        "part": {
            "type": "step-finish",
            "cost": 0.02,
            "tokens": {"input": 100, "output": 20, "reasoning": 5, "cache": {"read": 900, "write": 0}},
        },
    }
    r = report(write(tmp_path / "runs/shop-1/SOLO", {"oc.jsonl": [step, step], "result.json": {"wall_s": 116}}))
    check(r["economics"]["brain"], tokensIn=2000, tokensOut=50)
    assert r["economics"]["allInUsd"] == 0.04 and r["orchestration"]["supervisorWallMs"] == 116_000


UNMEASURED = spent(0, 0, 0)


def join_case(tmp_path, sample, journal_tokens=UNMEASURED):
    """A run whose workers are the sample's first three commands; a fourth reused a clone afterwards."""
    truth = json.loads((sample / "truth.json").read_text())
    commands, files, journal = truth["commands"][:3], {}, [root(), meter(1)]
    for n, command in enumerate(commands):
        start, end = (command[key] / 1000 - EPOCH.timestamp() for key in ("start_ms", "end_ms"))
        journal += [spawn(n, start), settle(n, end, spend=journal_tokens)]
        files[f"@workers/w-{n}.ndjson"] = log(start, end, cwd=command["cwd"])
    run = plain(tmp_path, {**files, "@journal.jsonl": journal, "@state.json": None})
    shutil.copy(sample / "opencode.db", tmp_path / "opencode.db")
    usage = [truth["sessions"][command["session"]]["without_titles"] for command in commands]
    return report(run, "--opencode-db", tmp_path / "opencode.db")["economics"], usage


def test_worker_spend_from_a_real_opencode_store(tmp_path):
    e, usage = join_case(tmp_path, FIXTURES / "opencode/1.19.5-workers")
    assert [w["tokensIn"] for w in e["perWorker"]] == [u["input"] + u["cache_read"] for u in usage]
    check(e["workers"], tokensOut=850, cacheRead=20_750, usd=0.071475)
    assert e["allInUsd"] == 0.076475


def test_the_store_is_never_added_to_journal_tokens(tmp_path):
    e, _ = join_case(tmp_path, FIXTURES / "opencode/1.19.5-workers", spent(1000, 100, 0.01))
    assert e["workers"]["tokensIn"] == 3000
