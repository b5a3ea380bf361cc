"""The tree, its timeline and its steers."""

from kit import Unknown, check, codes, report
from runs import JOURNAL, ROOT, at, log, meter, plain, root, settle, spawn, spent


def test_plain_run(tmp_path):
    r = report(plain(tmp_path))
    check(r, schema="tangle.supervisor-run@1", instanceId="shop-1", arm="SUP", supervisorId=ROOT)
    check(
        r["orchestration"],
        workersSpawned=3,
        workersSettled=3,
        workersCancelled=0,
        steers=0,
        driverSteerCalls=0,
        waves=2,
        waveSizes=[2, 1],
        maxConcurrency=2,
        respawns=1,
        delegationDepth=1,
        timeToFirstSpawnMs=10_000,
        supervisorWallMs=100_000,
        idleMs=30_000,
        idlePct=30,
        workerUtilization=1,
    )
    check(
        r["decision"],
        accepted=1,
        rejected=1,
        emptyPass=1,
        settledVerdicts={"valid": 2, "invalid": 1},
        observeThenRespawn=1,
        respawnWithoutEvidence=0,
    )
    check(r["economics"], totalUsd=0.04, costPerAcceptedPatchUsd=0.04, brainTruncations=0)
    check(r["economics"]["workers"], tokensIn=3000, tokensOut=300, usd=0.03)
    check(r["outcome"], judgeResolved=True, judgePassed=None, verifyPass=True, patch=Unknown())


def test_worker_rows_join_numbered_logs_to_the_journal(tmp_path):
    rows = report(plain(tmp_path))["economics"]["perWorker"]
    assert [(w["worker"], w["wallMs"], w["tokensIn"], w["usd"], w["passed"]) for w in rows] == [
        ("w-0", 40_000, 1000, 0.01, True),
        ("w-1", 40_000, 1000, 0.01, False),
        ("w-2", 20_000, 1000, 0.01, True),
    ]


def test_ties_and_instant_workers(tmp_path):
    journal = [root(), spawn(0, 10), settle(0, 10), spawn(1, 20), settle(1, 30), spawn(2, 30), settle(2, 40)]
    check(
        report(plain(tmp_path, {"@journal.jsonl": journal}))["orchestration"],
        waveSizes=[1, 1, 1],
        maxConcurrency=1,
        idleMs=80_000,
    )


def test_a_worker_that_outlives_the_run_is_clipped(tmp_path):
    journal = [root(), spawn(0, 50), settle(0, 400)]
    check(report(plain(tmp_path, {"@journal.jsonl": journal}))["orchestration"], idleMs=50_000, workerUtilization=0.5)


def test_a_spawn_without_a_time(tmp_path):
    journal = [*JOURNAL[:7], {**spawn(2, 70), "at": "soon"}, JOURNAL[8]]
    check(
        report(plain(tmp_path, {"@journal.jsonl": journal}))["orchestration"],
        workersSpawned=3,
        waves=Unknown(),
        maxConcurrency=Unknown(),
        idleMs=Unknown(),
        delegationDepth=1,
    )


def test_nested_spend_counts_once(tmp_path):
    lead = f"{ROOT}:s0"
    journal = [
        root(),
        meter(1),
        spawn(0, 10),
        spawn(1, 20, parent=lead),
        spawn(2, 21, parent=lead),
        settle(1, 30),
        settle(2, 31),
        settle(0, 40, spend=spent(2500, 250, 0.025)),
    ]
    r = report(plain(tmp_path, {"@journal.jsonl": journal}))
    check(r["economics"]["workers"], tokensIn=2500, usd=0.025)
    assert [w["tokensIn"] for w in r["economics"]["perWorker"]] == [500, 1000, 1000]
    check(r["orchestration"], delegationDepth=2, maxConcurrency=3, respawns=0)


def test_a_deep_chain_and_a_cycle(tmp_path):
    chain = [spawn(n, 1, parent=f"{ROOT}:s{n - 1}" if n else ROOT) for n in range(5000)]
    loop = [spawn("a", 2, parent=f"{ROOT}:sb"), spawn("b", 2, parent=f"{ROOT}:sa")]
    r = report(plain(tmp_path, {"@journal.jsonl": [root(), *chain, *loop]}))
    check(r["orchestration"], workersSpawned=5002, delegationDepth=5000)
    assert "parent-cycle" in codes(r)


def test_steers_count_requests_not_lines(tmp_path):
    def down(**fields):
        return {"kind": "message", "direction": "down", "at": at(30), "message": "go", **fields}

    r = report(
        plain(
            tmp_path,
            {
                "@workers/w-0.inbox.ndjson": [
                    {"id": "a", "message": "go"},
                    {"id": "b", "message": "stop"},
                    {"id": "c", "message": " "},
                ],
                "@workers/w-0.ndjson": log(
                    10, 50, extra=[down(requestId="a", delivered=False), down(requestId="a", delivered=True)]
                ),
                "@workers/w-1.inbox.ndjson": [{"operationId": "op", "message": "go"}],
                "@workers/w-1.ndjson": log(
                    20,
                    60,
                    False,
                    evidence="é✓",
                    extra=[
                        down(operationId="op", delivered=True),
                        down(delivered=True),
                        {"kind": "message", "direction": "up"},
                    ],
                ),
            },
        )
    )
    check(r["orchestration"], steers=4, steersDelivered=3)
    check(r["decision"], reviewActions=5, workerEvidenceBytes=9)
