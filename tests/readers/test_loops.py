"""What lies around a loops run: its patch, its verdict and its workers' opencode store."""

import json
import os
import shutil

import pytest

from kit import FIXTURES, Unknown, check, report, supervise
from runs import (
    STORE,
    WORKER_SPEND,
    diff,
    plain,
    run_with_opencode_workers,
    write,
)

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


WORKERS_SAMPLE = FIXTURES / "opencode/1.19.5-workers"
STORED = ("--opencode-db", WORKERS_SAMPLE / "opencode.db")


def test_worker_spend_from_a_real_opencode_store(tmp_path):
    truth = json.loads((WORKERS_SAMPLE / "truth.json").read_text())
    usage = [truth["sessions"][command["session"]]["without_titles"] for command in truth["commands"][:3]]
    e = report(run_with_opencode_workers(tmp_path), *STORED)["economics"]
    assert [w["tokensIn"] for w in e["perWorker"]] == [u["input"] + u["cache_read"] for u in usage]
    check(e["workers"], tokensOut=850, cacheRead=20_750, usd=0.071475)
    assert e["allInUsd"] == 0.076475


def test_the_store_is_never_added_to_journal_tokens(tmp_path):
    run = run_with_opencode_workers(tmp_path, journal_spend=WORKER_SPEND)
    assert report(run, *STORED)["economics"]["workers"]["tokensIn"] == 3000


def test_the_runs_own_store_then_the_users(tmp_path, home):
    run = run_with_opencode_workers(tmp_path)
    assert report(run)["economics"]["workers"]["tokensOut"] == Unknown(saying="no opencode store")
    shutil.copytree(WORKERS_SAMPLE, home / ".local/share/opencode")
    assert report(run)["economics"]["workers"]["tokensOut"] == 850
    assert report(run, "--no-opencode")["economics"]["workers"]["tokensOut"] == Unknown(saying="--no-opencode")
    write(run, {"xdg/data/opencode/opencode.db": "not a database"})
    assert report(run)["economics"]["workers"]["tokensOut"] == Unknown(saying="not a database")


def test_recovered_spend_stands_in_for_a_store_that_is_gone(tmp_path):
    result = {"recoveredSpend": {"workerTokIn": 9000, "workerTokOut": 800}}
    workers = report(run_with_opencode_workers(tmp_path, {"result.json": result}))["economics"]["workers"]
    check(workers, tokensIn=Unknown(9000), tokensOut=800, usd=Unknown())


def test_a_paired_ledger_gives_each_side_its_own_verdict(tmp_path):
    write(tmp_path, {"ledger.jsonl": [{"iid": "shop-1", "solo_resolved": False, "sup_resolved": True}]})
    runs = plain(tmp_path, {"judge.json": None}), write(tmp_path / "runs/shop-1/SOLO", {"oc.jsonl": ""})
    verdicts = [report(run, "--ledger", tmp_path / "ledger.jsonl")["outcome"]["judgeResolved"] for run in runs]
    assert verdicts == [True, False]


def test_another_repetitions_row_is_never_taken(tmp_path):
    write(tmp_path, {"ledger.jsonl": [{"iid": "shop-1", "arm": "SUP", "rep": 0, "resolved": True}]})
    run = plain(tmp_path, {"judge.json": None}, cell="rep-1/runs/shop-1/SUP")
    assert report(run, "--ledger", tmp_path / "ledger.jsonl")["outcome"]["judgeResolved"] == Unknown(saying="no row")


@pytest.mark.parametrize("instance, verdict", [("shop-1", True), ("shop-2", Unknown(saying="another instance"))])
def test_a_swe_bench_report_as_the_verdict(tmp_path, instance, verdict):
    run = plain(tmp_path, {"judge.json": {instance: {"patch_successfully_applied": True, "resolved": True}}})
    assert report(run)["outcome"]["judgeResolved"] == verdict


def test_a_workspace_elsewhere_and_a_supervisor_folder_alone(tmp_path):
    run = plain(tmp_path)
    assert report(run / STORE)["economics"]["totalUsd"] == 0.04
    (run / "ws").rename(tmp_path / "moved")
    assert report(run, "--ws", tmp_path / "moved")["orchestration"]["workersSpawned"] == 3


def test_a_large_folder_of_workers_reads_as_a_small_one(tmp_path, monkeypatch):
    run = plain(tmp_path, {"@workers/w-0.patch": diff("src/only_here.py")})

    def written():
        supervise("bundle", run, "-o", saved := tmp_path / "run.json", SOURCE_DATE_EPOCH="1790000000")
        page = supervise("report", run, "--no-write", "--format", "html", SOURCE_DATE_EPOCH="1790000000").stdout
        return page, saved.read_text()

    held = written()
    monkeypatch.setattr("supervise.readers.kit.artifacts._FILES_HELD", 0)
    assert written() == held and all("only_here" in text for text in held)
