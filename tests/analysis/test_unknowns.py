"""Unknown is not zero, and a partial sum is a floor."""

import pytest

from kit import Unknown, check, codes, report
from runs import JOURNAL, at, cancel, log, meter, plain, root, settle, spawn, spent, state, write


@pytest.mark.parametrize("journal", [None, "", "<html>502</html>\n"], ids=["absent", "empty", "garbage"])
def test_no_usable_journal_measures_nothing(tmp_path, journal):
    r = report(plain(tmp_path, {"@journal.jsonl": journal}))
    check(
        r["orchestration"],
        workersSpawned=Unknown(),
        waves=Unknown(),
        idlePct=Unknown(),
        workerUtilization=Unknown(),
        supervisorWallMs=100_000,
    )
    check(r["economics"]["brain"], tokensIn=Unknown(), usd=Unknown())


def test_a_run_with_no_workers_measures_zeros(tmp_path):
    run = write(tmp_path / "runs/a/SUP", {"@journal.jsonl": [root(), meter(5)], "@state.json": state(0, 10)})
    check(report(run)["orchestration"], workersSpawned=0, steers=0, waves=0, idlePct=100, timeToFirstSpawnMs=Unknown())


def test_missing_worker_logs(tmp_path):
    gone = {f"@workers/w-{n}.ndjson": None for n in range(3)}
    check(report(plain(tmp_path, gone))["orchestration"], steers=Unknown(), waves=2)


def test_an_empty_cell_still_gets_a_report(tmp_path):
    r = report(write(tmp_path / "runs/shop-1/SUP", {}))
    assert r["orchestration"]["steers"] == Unknown() and r["gaps"]


def test_a_corrupt_verdict_is_not_called_absent(tmp_path):
    resolved = report(plain(tmp_path, {"judge.json": '{"resolved": tr'}))["outcome"]["judgeResolved"]
    assert resolved == Unknown(saying="judge.json") and "absent" not in resolved["unavailable"]


def test_a_cancelled_worker_without_spend_makes_floors(tmp_path):
    e = report(plain(tmp_path, {"@journal.jsonl": [*JOURNAL[:-1], cancel(2, 90)]}))["economics"]
    check(e["workers"], tokensIn=Unknown(2000), usd=Unknown(0.02))
    check(e, totalUsd=Unknown(0.03), allInUsd=Unknown(0.03))


def test_a_killed_run(tmp_path):
    r = report(
        plain(
            tmp_path,
            {
                "@journal.jsonl": [root(), meter(5), spawn(0, 10)],
                "@state.json": {"status": "running", "startedAt": at(0)},
                "@workers/w-0.ndjson": log(10, extra=[{"kind": "progress", "at": at(1000)}]),
                "@workers/w-1.ndjson": None,
                "@workers/w-2.ndjson": None,
            },
        )
    )
    check(r["orchestration"], supervisorWallMs=1_000_000, supervisorWallSource="journal-span", idlePct=1)
    assert r["economics"]["totalUsd"] == Unknown(0.005) and {"unfinished", "never-settled"} <= codes(r)


def test_unpriced_workers_are_not_free(tmp_path):
    journal = [root(), meter(5), spawn(0, 10), settle(0, 50, spend=spent(9000, 900, 0))]
    e = report(
        plain(
            tmp_path,
            {
                "@journal.jsonl": journal,
                "@state.json": state(0, 100, spentUsd=0.005),
                "@workers/w-1.ndjson": None,
                "@workers/w-2.ndjson": None,
            },
        )
    )["economics"]
    check(e["workers"], tokensIn=9000, usd=Unknown())
    check(e, totalUsd=0.005, allInUsd=Unknown(0.005))
    assert "brain only" in e["totalUsdSource"]


def test_a_closing_zero_does_not_hide_the_journal(tmp_path):
    assert report(plain(tmp_path, {"@state.json": state(0, 100, spentUsd=0)}))["economics"]["totalUsd"] == 0.04


@pytest.mark.parametrize("bad", [-5, "many", None])
def test_a_bad_token_count_is_unknown(tmp_path, bad):
    journal = [*JOURNAL, meter(95, spent(bad, 50, 0.005))]
    assert report(plain(tmp_path, {"@journal.jsonl": journal}))["economics"]["brain"]["tokensIn"] == Unknown(1000)


def test_a_run_is_never_shorter_than_one_of_its_workers(tmp_path):
    r = report(plain(tmp_path, {"@state.json": state(0, 30)}))
    check(r["orchestration"], supervisorWallMs=Unknown(), idlePct=Unknown(), workersSpawned=3)
