"""Breakdowns, findings and views that rest on steps. Input costs $2, a cache read $0.20 and output $10."""

import json

import pytest
from pytest import approx

from kit import CLAUDE_SAMPLE, SAMPLE_RUN, Unknown, as_json, check, codes, known, report, supervise, transcript
from runs import at

PRICES = "".join(f'[models."{name}"]\ninput = 2\noutput = 10\ncache_read = 0.2\ncache_write = 2\n' for name in "mn")
STEP_CODES = {"stuck-loop", "cache-miss", "large-result"}


def call(second, size=1000, read=0, written=0, node="w", usd=None, **fields):
    tokens = {"input": size, "output": 100, "cacheRead": read, "cacheWrite": written}
    spend = {"tokens": tokens} | ({"usd": usd} if usd else {})
    return {"kind": "metered", "id": node, "at": at(second), "model": "m", "spend": spend, **fields}


def tool(second, status="error", target="make test", node="w", **fields):
    row = {"kind": "tool", "id": node, "at": at(second), "until": at(second + 1), "name": "sh", "status": status}
    return row | {"target": target, "digest": target, "error": "no rule" if status == "error" else None, **fields}


def attempts(count, start=10):
    """Each call costs $0.003."""
    return [row for n in range(count) for row in (call(start + 3 * n), tool(start + 3 * n + 1))]


def as_supervisor(rows):
    return [row | {"id": "r"} for row in rows]


@pytest.fixture
def run(tmp_path):
    """The arguments that name a journal of a root and one worker, with these rows."""

    def make(*rows):
        opening = [
            {"kind": "spawned", "id": "r", "label": "root", "at": at(0), "records": ["steps"]},
            call(1, node="r"),
            {"kind": "spawned", "id": "w", "parent": "r", "label": "fix", "at": at(5), "agentType": "coder"},
        ]
        closing = [
            {"kind": "settled", "id": key, "status": "done", "at": at(end)} for key, end in (("w", 900), ("r", 999))
        ]
        (tmp_path / "journal.jsonl").write_text("".join(json.dumps(row) + "\n" for row in [*opening, *rows, *closing]))
        (tmp_path / "prices.toml").write_text(PRICES)
        return tmp_path / "journal.jsonl", "--prices", tmp_path / "prices.toml"

    return make


def finding(result, code):
    (found,) = (found for found in result["findings"] if found["code"] == code)
    return found


def test_a_loop_costs_its_third_and_later_attempts_in_whatever_order_its_lines_come(run):
    for rows in (attempts(5), attempts(5)[::-1]):
        result = report(*run(*rows))
        check(
            result["diagnosis"],
            avoidableUsd=0.009,
            avoidableByCause={"stuck-loop": 0.009, "rejected-replies": 0, "cache-miss": 0},
        )
        check(result["economics"]["perWorker"][0], agentType="coder", calls=5, peakContext=1000, stuck=True)
        check(found := finding(result, "stuck-loop"), nodeId="w", step=1)
        assert all(words in found["message"] for words in ("~$0.0090", '"fix"', "make test", "5 times", "no rule"))


@pytest.mark.parametrize("between", [tool(18, "ok"), tool(18, "ok", "a.py", edited=["a.py"])], ids=["success", "edit"])
def test_progress_ends_a_loop(run, between):
    result = report(*run(*attempts(2), between, *attempts(2, start=20)))
    assert "stuck-loop" not in codes(result) and result["diagnosis"]["avoidableUsd"] == 0


def test_a_call_that_repeats_two_commands_and_misses_its_cache_counts_once(run):
    rows = [[call(n, 50_000, written=50_000), tool(n + 1), tool(n + 2, target="ls")] for n in (10, 400, 410)]
    result = report(*run(*rows[0], *rows[1], *rows[2]))
    assert result["diagnosis"]["avoidableByCause"] == {"stuck-loop": 0.101, "rejected-replies": 0, "cache-miss": 0.09}
    assert "~$0.090 is already counted" in finding(result, "cache-miss")["message"]


@pytest.mark.parametrize("usd", [None, 0.11], ids=["estimated", "recorded"])
def test_a_miss_says_what_the_supervisor_waited_for(run, usd):
    rows = call(2, 15_000, written=15_000, node="r", usd=usd), call(901, 16_000, read=5000, node="r", usd=usd)
    result = report(*run(*rows, call(10)))
    assert result["diagnosis"]["avoidableUsd"] == approx(10_000 * 1.8e-6)
    assert 'after waiting 15min for its worker "fix"' in finding(result, "cache-miss")["message"]


@pytest.mark.parametrize(
    "rows",
    [
        [call(20, 50_000, read=25_000)],
        [call(20, 49_000)],
        [call(20, 50_000, model="n")],
        [{"kind": "compacted", "id": "w", "at": at(15)}, call(20, 50_000)],
        [call(15, 90_000, internal=True), call(20, 50_000, read=50_000)],
    ],
    ids=["half read", "shrank", "another model", "compacted", "side call"],
)
def test_what_is_no_miss(run, rows):
    result = report(*run(call(10, 50_000, written=50_000), *rows))
    assert not codes(result) & STEP_CODES and result["diagnosis"]["avoidableUsd"] == 0


def test_a_small_miss_counts_but_raises_nothing(run):
    result = report(*run(call(10, 10_000, written=10_000), call(20, 10_000), call(30, 500_000, node="r", model="n")))
    assert "cache-miss" not in codes(result) and result["diagnosis"]["avoidableUsd"] == 0.018


def test_a_large_result_costs_what_carrying_it_did(run):
    rows = call(10), tool(11, "ok", "cat log", chars=120_000), call(20, 31_100), call(30, 31_200, read=31_100), call(40)
    assert "large-result" not in codes(report(*run(*rows)))  # a worker's
    result = report(*run(*as_supervisor(rows)))
    check(found := finding(result, "large-result"), severity="info", step=2)
    assert found["message"].startswith("~$0.066 went to carrying 30,000 tokens through 2 calls")
    assert "cat log" in found["message"]
    assert known(result["diagnosis"]["avoidableUsd"]) == 0
    assert "large-result" not in codes(report(*run(call(10), call(20, 31_100))))


def test_a_large_result_is_not_blamed_for_more_than_its_size(run):
    for chars in (None, 29_999):
        rows = call(10), tool(11, "ok", chars=chars), call(20, 31_100)
        assert "large-result" not in codes(report(*run(*as_supervisor(rows))))


def test_a_large_result_that_an_unpriced_model_carried_on_is_a_floor(run):
    rows = call(10), tool(11, "ok", chars=120_000), call(20, 31_100), call(30, 31_200, model="nameless")
    rows = as_supervisor(rows)
    assert finding(report(*run(*rows)), "large-result")["message"].startswith("At least ~$0.06")


@pytest.mark.parametrize(
    ("seconds", "advice"),
    [
        # Each miss costs 50,000 x 3.45, and each write that stays 50,000 x 2.25 more.
        ((10, 400), "A one-hour cache would have saved this run about $0.060."),
        ((10, 400, 410), None),
    ],
    ids=["saves", "loses"],
)
def test_an_hour_of_cache_is_advised_only_where_it_saves(run, seconds, advice):
    rows = [call(second, 50_000, written=50_000, model="claude-sonnet-4-6") for second in seconds]
    message = finding(report(*run(*rows)), "cache-miss")["message"]
    assert advice in message if advice else "hour" not in message


@pytest.mark.parametrize(("wait", "hour_long"), [(30, 0), (7200, 0), (600, 50_000)], ids=["brief", "long", "one hour"])
def test_a_miss_that_a_longer_cache_would_not_prevent_counts_but_raises_nothing(run, wait, hour_long):
    first = call(10, 50_000, written=50_000, model="claude-sonnet-4-6")
    first["spend"]["tokens"]["cacheWrite1h"] = hour_long
    result = report(*run(first, call(10 + wait, 50_000, written=50_000, model="claude-sonnet-4-6")))
    assert "cache-miss" not in codes(result)
    assert result["diagnosis"]["avoidableByCause"]["cache-miss"] > 0


@pytest.mark.parametrize(("count", "others", "is_raised"), [(3, 1, True), (2, 1, False), (3, 60, False)])
def test_every_rejected_reply_counts_and_many_raise_a_finding(run, count, others, is_raised):
    result = report(*run(*(call(10 + n, rejected=n < count) for n in range(count + others))))
    assert result["diagnosis"]["avoidableByCause"]["rejected-replies"] == approx(0.003 * count)
    assert ("rejected-replies" in codes(result)) == is_raised


def test_a_rejected_reply_that_missed_its_cache_counts_once(run):
    result = report(*run(call(10, 50_000, written=50_000), call(20, 50_000, written=50_000, rejected=True)))
    assert result["diagnosis"]["avoidableByCause"] == {"stuck-loop": 0, "rejected-replies": 0.101, "cache-miss": 0}


@pytest.mark.parametrize("view", [("--format", "text"), ("--format", "markdown"), ("--worker", "fix")])
def test_a_finding_names_the_command_for_its_step(run, view):
    assert "--worker w --step 1" in supervise("report", *run(*attempts(5)), "--no-write", *view).stdout


def test_findings_beyond_the_first_ten_are_pointed_to(run):
    rows = [row for n in range(33) for row in (call(10 + 3 * n), tool(11 + 3 * n, target=f"make {n // 3}"))]
    loops = [found["message"] for found in report(*run(*rows))["findings"] if found["code"] == "stuck-loop"]
    assert loops[-1].startswith("And 1 more like these, at: --worker w --step 61.")


def test_missing_steps_make_floors(run):
    result = report(*run(*attempts(3), {"kind": "lost", "id": "w", "reason": "a gap"}))
    assert result["diagnosis"]["avoidableUsd"] == Unknown(0.003)
    check(result["diagnosis"]["tools"][0], calls=Unknown(3), totalMs=Unknown(3000))
    check(result["economics"]["byModel"][0], calls=Unknown(4), allInUsd=Unknown(0.012))
    check(report(*run(call(10), tool(11, None, until=None)))["diagnosis"]["tools"][0], calls=1, totalMs=Unknown())


@pytest.mark.parametrize("path", [transcript(CLAUDE_SAMPLE), SAMPLE_RUN], ids=["session", "no steps"])
def test_breakdowns_add_up_and_a_healthy_run_raises_nothing(path):
    economics = (result := report(path))["economics"]
    whole = known(economics["brain"]["allInUsd"]) + known(economics["workers"]["allInUsd"])
    for rows in (economics["byModel"], economics["byAgentType"]):
        assert sum(known(row["allInUsd"]) for row in rows) == approx(whole, abs=1e-5)
    assert not codes(result) & STEP_CODES and not any("steps" in gap for gap in result["gaps"])


def test_repeats_fold_but_not_across_a_steer(run):
    steer = {"kind": "steer", "id": "w", "at": at(21), "message": "Read the Makefile", "delivered": True}
    arguments = "report", *run(*attempts(6), steer), "--worker", "fix"
    assert supervise(*arguments, "--format", "markdown").stdout.splitlines()[-7:-4] == [
        "| 10s | 4× sh: make test | failed: no rule | 4s | ~$0.012 |",
        "| 21s | steer: Read the Makefile | delivered |  |  |",
        "| 22s | 2× sh: make test | failed: no rule | 2s | ~$0.0060 |",
    ]
    assert "4× sh: make test" in supervise(*arguments).stdout
    row = as_json(*arguments)
    assert row["status"] == "done" and len(row["steps"]) == 12
    check(row["steps"][4], index=4, kind="call", allInUsd=0.003, avoidableCause="stuck-loop", avoidableUsd=0.003)


def test_the_story_says_what_went_wrong_and_what_it_cost(run):
    first = report(*run(*attempts(5)))["diagnosis"]["story"][0]
    assert first.startswith('At 5s the supervisor started "fix"; it stopped after 14.9min, for ~$0.015')
    assert "stuck on sh (make test), which failed 5 times and cost ~$0.0090" in first
