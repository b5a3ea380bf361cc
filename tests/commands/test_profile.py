"""The model costs $3 in, $15 out, $0.30 to read cache and $3.75 to write it. Comments count millionths of a dollar."""

import json
import random
import shutil
from datetime import datetime
from unittest import mock

import pytest
from pytest import approx

import supervise as library
from supervise.commands.kit import usage_renewal
from supervise.metrics.profile.stack import Carried, Stack
from supervise.record.profile import Slice
from supervise.record.slices import Slices

from kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    Unknown,
    as_json,
    check,
    error_of,
    known,
    report,
    supervise,
    transcript,
    validator,
)
from make_session import make_sessions
from runs import ROOT, at, root, settle, spawn, spent, write

MODEL = "claude-sonnet-4-5"
END = {"kind": "settled", "id": ROOT, "status": "done", "at": at(900)}


def usd(millionths):
    return approx(millionths / 1e6, abs=2e-6)


def call(seconds, size, output=100, read=0, written=0, dollars=None, **fields):
    tokens = {"input": size, "output": output, "cacheRead": read, "cacheWrite": written}
    spend = {"tokens": tokens} | ({} if dollars is None else {"usd": dollars})
    return {"kind": "metered", "id": ROOT, "at": at(seconds), "model": MODEL, "spend": spend, **fields}


def tool(seconds, name, chars, **fields):
    return {"kind": "tool", "id": ROOT, "at": at(seconds), "name": name, "status": "ok", "chars": chars, **fields}


def message(seconds, chars, **fields):
    return {"kind": "received", "id": ROOT, "at": at(seconds), "chars": chars, **fields}


def run_of(folder, *rows):
    return write(folder / "run", {"journal.jsonl": [{**root(), "records": ["steps"]}, *rows, END]})


def causes(profile):
    return {row["cause"]: known(row["usd"]) for row in profile["byCause"]}


READING = [
    call(1, 10_000, written=10_000),
    tool(2, "Read", 12_000, target="ledger.py"),
    call(10, 14_100, read=10_000, written=4100),
    tool(11, "Bash", 900),
    call(20, 14_500, read=14_100, written=400),
]


def test_a_result_is_paid_for_by_every_later_call(tmp_path):
    # startup 10,000 x (3.75 + .3 + .3); Read 4,000 x 4.05; Bash 300 x 3.75; replies 100 x 4.05 + 100 x 3.75.
    found = as_json("profile", run_of(tmp_path, *READING))
    validator("profile").validate(found)
    assert causes(found) == {
        "startup": usd(43_500),
        "tool-results": usd(17_325),
        "output": usd(4500),
        "replies": usd(780),
    }
    check(found["byTokenKind"], input=0, cacheRead=usd(7230), cacheWrite=usd(54_375), output=usd(4500), other=0)
    check(found["byTool"][0], tool="Read", calls=1, tokens=4000, usd=usd(16_200))
    check(found["top"][0], step=1, target="ledger.py", tokens=4000, carriedCalls=2, usd=usd(16_200))


def test_calls_outside_the_period_build_the_context_and_cost_nothing(tmp_path):
    found = as_json("profile", run_of(tmp_path, *READING), "--since", at(15))
    assert causes(found) == {"startup": usd(3000), "tool-results": usd(2325), "output": usd(1500), "replies": usd(405)}
    check(found["top"][0], tool="Read", carriedCalls=1)


def test_no_arrival_gets_more_tokens_than_its_size(tmp_path):
    rows = [call(1, 10_000), tool(2, "Glob", 100), call(3, 15_100), tool(4, "look", None), call(5, 16_700)]
    found = as_json("profile", run_of(tmp_path, *rows))
    assert {row["tool"]: row["tokens"] for row in found["byTool"]} == {"Glob": 200, "look": 1500}
    assert causes(found)["unseen"] == usd(4800 * 2 * 3)


def test_messages_are_placed_by_their_times_and_told_by_their_senders(tmp_path):
    rows = [call(5, 13_200), message(4, 3000, **{"from": "ann"}), call(3, 12_100), call(1, 10_000), message(2, 5900)]
    check(causes(as_json("profile", run_of(tmp_path, *rows))), **{"prompts": usd(12_000), "worker-results": usd(3000)})


def test_a_shrink_drops_the_newest_and_a_compaction_all_but_startup(tmp_path):
    compacted = {"kind": "compacted", "id": ROOT, "at": at(5)}
    rows = [call(1, 10_000), tool(2, "Read", 60_000), call(3, 30_100), call(4, 29_100), compacted, call(6, 24_000)]
    found = causes(as_json("profile", run_of(tmp_path, *rows)))
    check(found, **{"startup": usd(120_000), "tool-results": usd(117_000), "summaries": usd(42_000)})


def test_only_waiting_again_is_polling(tmp_path):
    waits = ["pending", "pending", "over", "pending", None]
    rows = [row for n, wait in enumerate(waits) for row in (call(2 * n, 10_000), tool(2 * n + 1, "wait", 9, wait=wait))]
    check(as_json("profile", run_of(tmp_path, *rows)), pollingCalls=2, pollingUsd=usd(63_000))


def test_recorded_dollars_are_split_by_the_models_rates_even_in_a_saved_bundle(tmp_path):
    # Half the list price: 10,000 x 1.25 + 100 x 10.
    run = run_of(tmp_path, call(1, 10_000, dollars=0.00675, model="gpt-5"))
    supervise("bundle", run, "-o", tmp_path / "bundle.json")
    for source in (run, tmp_path / "bundle.json"):
        found = as_json("profile", source, "--reprice", f"supervisor={MODEL}")
        assert causes(found) == {"startup": usd(6250), "output": usd(500)}
        assert found["whatIf"][2]["usd"] == usd(31_500)


def test_a_model_with_no_price_still_has_its_tokens(tmp_path):
    rows = [call(1, 1000, model="homemade"), tool(2, "Read", 5000), call(3, 3100, model="homemade")]
    found = as_json("profile", run_of(tmp_path, *rows))
    check(found, allInUsd=Unknown(saying="--prices"), byCause=[])
    check(found["byTool"][0], tokens=2000, usd=Unknown(saying="--prices"))


def test_spend_without_steps_is_other(tmp_path):
    worker = spawn(0, 6), settle(0, 7, spend=spent(1000, 100, 0.02))
    found = as_json("profile", write(tmp_path / "sums", {"journal.jsonl": [root(), *worker, END]}))
    assert causes(found) == {"other": 0.02}
    check(found, byTool=Unknown(saying="no steps"), top=Unknown(), pollingCalls=Unknown())
    assert found["whatIf"][0]["savesUsd"] == Unknown(saying="no steps")
    assert as_json("profile", run_of(tmp_path, call(1, 1000), *worker))["workerStartupUsd"] == Unknown()


def test_a_what_if_says_how_many_runs_it_leaves_out(tmp_path):
    worker = spawn(0, 6), settle(0, 7, spend=spent(1000, 100, 0.02))
    write(tmp_path / "sums", {"journal.jsonl": [root(), *worker, END]})
    write(tmp_path / "steps", {"journal.jsonl": [root() | {"records": ["steps"]}, call(1, 9000, written=9000), END]})
    check(as_json("profile", tmp_path)["whatIf"][0], savesUsd=usd(-9000 * 2.25), runsLeftOut=1)
    assert "apart from 1 run that cannot be replayed" in " ".join(supervise("profile", tmp_path).stdout.split())


@pytest.mark.parametrize("flags", [("--reprice", "workers"), ("--reprice", "=x"), ("--compact-at", 0)])
def test_a_change_that_makes_no_sense_is_refused(tmp_path, flags):
    assert repr(flags[1]) in error_of("profile", tmp_path, *flags, code=2)


def test_this_machines_sessions_are_not_read_again_after_usage_and_outlast_their_files(tmp_path):
    home = shutil.copytree(CLAUDE_SAMPLE, tmp_path / ".claude")
    alone = as_json("profile", transcript(CLAUDE_SAMPLE))
    supervise("usage", HOME=tmp_path)
    with mock.patch.object(usage_renewal, "renew", side_effect=AssertionError):
        found = as_json("profile", HOME=tmp_path)
    assert causes(found) == causes(alone)
    assert as_json("profile", "--harness", "codex", HOME=tmp_path)["runs"] == 0
    shutil.rmtree(home / "projects")
    logged = as_json("profile", "--compact-at", 1, HOME=tmp_path)
    assert causes(logged) == causes(alone)
    assert logged["byTool"] == alone["byTool"]


def test_the_library_gives_what_the_command_does(tmp_path):
    run = run_of(tmp_path, *READING)
    found = library.profile(run, compact_at=5000, reprice="supervisor=gpt-5")
    printed = as_json("profile", run, "--compact-at", 5000, "--reprice", "supervisor=gpt-5")
    assert json.loads(found.to_json()) == printed


def assert_adds_up(profile, cost):
    figure, total = json.loads(profile.to_json()), approx(known(cost), abs=1e-5)
    parts = (
        [*causes(figure).values()],
        [*map(known, figure["byTokenKind"].values())],
        [one.usd for one in profile.slices],
    )
    assert type(figure["allInUsd"]) is type(cost)
    assert known(figure["allInUsd"]) == total
    for dollars in parts:
        assert sum(dollars) == total
        assert min(dollars, default=0) >= 0
    assert 0 <= known(figure["pollingUsd"]) <= known(cost) + 1e-5
    assert all(known(one["usd"]) >= 0 for one in figure["whatIf"])


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("*/") if path.name != "stored"))
def test_the_causes_add_up_to_the_cost_of_every_source(tmp_path, name):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    assert_adds_up(library.profile(folder), as_json("usage", folder)["total"]["allInUsd"])


def random_row(rng, seconds):
    def count():
        return rng.choice([None, 0, 1, rng.randrange(3000), rng.randrange(60_000), rng.randrange(400_000)])

    row = rng.choice(
        [
            *[call(seconds, count(), count(), count(), count(), rng.choice([None, None, 0, rng.random()]))] * 4,
            *[tool(seconds, rng.choice(["Read", None]), count(), wait=rng.choice(["pending", "over", None]))] * 3,
            message(seconds, count()),
            {"kind": "compacted", "id": ROOT, "at": at(seconds)},
        ]
    )
    if spend := row.get("spend"):
        row.update(model=rng.choice([MODEL, MODEL, "gpt-5", "homemade", None]), searches=rng.choice([None, None, 2]))
        spend["tokens"]["cacheWrite1h"] = count()
        spend["tokens"][rng.choice(["tokensKnown", "outputKnown", "cacheBreakdownKnown"])] = rng.random() < 0.7
        spend["usdEstimated"] = rng.choice([None, None, None, rng.random()])
    row.update(internal=rng.random() < 0.1, id=rng.choice([ROOT, f"{ROOT}:s0"]))
    return {**row, "at": None} if rng.random() < 0.03 else row


@pytest.mark.parametrize("seed", range(40))
def test_counts_that_fall_jump_or_are_missing_leave_the_sums_right(tmp_path, seed):
    rng = random.Random(seed)
    rows = [spawn(0, 1), *(random_row(rng, 2 + 20 * n) for n in range(40))]
    total = {"spentUsd": 20 * rng.random(), "coversEveryCall": True}
    rows += rng.choice([[], [settle(0, 850)]]) + rng.choice([[], [{"kind": "run-summary", "id": ROOT, "total": total}]])
    run = run_of(tmp_path, *rows)
    assert_adds_up(library.profile(run, compact_at=20_000), report(run)["economics"]["allInUsd"])
    end = rng.choice(["since", "until"])
    moment = at(rng.randrange(900))
    cost = as_json("usage", run, f"--{end}", moment)["total"]["allInUsd"]
    assert_adds_up(library.profile(run, **{end: datetime.fromisoformat(moment)}), cost)


def test_the_stack_charges_what_pricing_each_token_would():
    rng, stack, tokens, expected = random.Random(1), Stack(), [], {}
    for step in range(300):
        del tokens[rng.choice([len(tokens), len(tokens), rng.randint(0, len(tokens))]) :]
        stack.shrink_to(len(tokens))
        stack.push(piece := Carried("replies", rng.randint(1, 9), step, step))
        tokens += [step] * piece.tokens
        read = rng.randint(0, len(tokens))
        written = rng.randint(0, len(tokens) - read)
        stack.pay(read, written, read, 12 * written, 10 * (len(tokens) - read - written))
        for place, owner in enumerate(tokens):
            expected[owner] = expected.get(owner, 0) + (1 if place < read else 12 if place < read + written else 10)
    stack.shrink_to(0)
    assert {piece.step: piece.usd for piece in stack.pieces} == approx(expected)


def test_a_flame_graph_of_very_many_targets_and_workers_stays_small_and_whole():
    many = (Slice(f"worker-{n % 900}", "Explore", "tool-results", "Read", f"file-{n}", n) for n in range(5000))
    slices = Slices(many).at_most(50)
    assert len(slices) <= 50 + 101
    assert sum(one.usd for one in slices) == sum(range(5000))


@pytest.mark.parametrize("size", [1_000, 10_000_000])
def test_only_sessions_that_reach_a_compaction_are_read_again(tmp_path, monkeypatch, size):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    make_sessions(tmp_path, sessions=2, workers=1, calls=3)
    read_anew = library.profile(tmp_path, compact_at=size)
    library.profile()
    with mock.patch.object(usage_renewal, "results_for", wraps=usage_renewal.results_for) as reading:
        assert library.profile(compact_at=size).what_if == read_anew.what_if
    assert reading.called == (size == 1_000)
