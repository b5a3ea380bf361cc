"""The what-ifs of `profile`. Sums in comments are in millionths of a dollar."""

import json
from random import Random

import pytest
from pytest import approx

from kit import Unknown, as_json, error_of, known, report, supervise
from runs import at

RATES = "input = {}\noutput = {}\ncache_read = {}\ncache_write = {}\ncache_write_1h = {}\n"
PRICES = f'[models."m"]\n{RATES.format(4, 20, 0.4, 5, 8)}multipliers = {{ fast = 2 }}\n'
PRICES += f'[models."cheap"]\n{RATES.format(1, 5, 0.1, 1.25, 2)}[models."flat"]\n{RATES.format(4, 20, 0.4, 4, 4)}'


def call(second, read=0, written=0, plain=0, *, hour=False, node="r", usd=None, **fields):
    tokens = {"input": read + written + plain, "output": 100, "cacheRead": read, "cacheWrite": written}
    spend = {"tokens": tokens | {"cacheWrite1h": written * hour}} | ({"usd": usd} if usd else {})
    return {"kind": "metered", "id": node, "at": at(second), "model": "m", "spend": spend, **fields}


def worker(*rows):
    spawned = {"kind": "spawned", "id": "w", "parent": "r", "label": "w", "at": at(2), "agentType": "coder"}
    return [spawned, *rows, {"kind": "settled", "id": "w", "status": "done", "at": at(9000)}]


def usd(millionths):
    return approx(millionths / 1e6, abs=1e-6)


@pytest.fixture
def run(tmp_path):
    def make(*rows):
        root = {"kind": "spawned", "id": "r", "label": "root", "at": at(0), "records": ["steps"]}
        rows = [root, *rows, {"kind": "settled", "id": "r", "status": "done", "at": at(9999)}]
        (tmp_path / "journal.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (tmp_path / "prices.toml").write_text(PRICES)
        return tmp_path / "journal.jsonl", "--prices", tmp_path / "prices.toml"

    return make


def saves(*arguments):
    return {row["change"]: row["savesUsd"] for row in as_json("profile", *arguments)["whatIf"]}


@pytest.mark.parametrize(
    ("second", "saved"),
    [
        (call(601, written=50_000), 50_000 * 4.6 - 150_000),
        (call(601, written=50_000, tier="fast"), 2 * 50_000 * 4.6 - 150_000),
        (call(601, written=50_000, usd=0.126), 50_000 * 4.6 / 2 - 150_000),
        (call(200, written=50_000), -300_000),
        (call(4000, written=50_000), -300_000),
        (call(601, written=49_000), -297_000),
        (call(601, written=50_000, internal=True), -300_000),
        (call(601, written=50_000, model="flat"), -150_000),
    ],
    ids=["waited", "fast", "recorded at half", "soon", "too late", "shrank", "side call", "one lifetime"],
)
def test_an_hour_makes_writes_dearer_and_saves_only_misses_within_it(run, second, saved):
    assert saves(*run(call(1, written=50_000), second)) == {"cache-1h": usd(saved), "cache-5m": 0}


def test_five_minutes_keep_only_what_the_first_call_read(run):
    rows = call(1, 8000, 42_000, hour=True), call(601, 50_000, 1000, hour=True)
    assert saves(*run(*rows)) == {"cache-1h": 0, "cache-5m": usd(43_000 * 3 - 42_000 * 4.6)}


def test_a_call_before_the_period_fills_the_cache_and_costs_nothing(run):
    arguments = run(call(1, written=50_000), call(601, written=50_000))
    assert saves(*arguments, "--since", at(300))["cache-1h"] == usd(50_000 * 4.6)
    assert saves(*arguments, "--until", at(300))["cache-1h"] == usd(-150_000)


def test_compacting_pays_for_a_summary_and_spares_later_calls_until_a_real_compaction(run):
    # The summary is 5,000 x 20, and the call after it 20,000 x .4 + 10,000 x 5. The next reads 40,000 x .4 less.
    rows = [call(1, written=20_000), call(2, 20_000, 50_000), call(3, 70_000, 100)]
    rows += [{"kind": "compacted", "id": "r", "at": at(4)}, call(5, 20_000, 25_000)]
    found = saves(*run(*rows), "--compact-at", 60_000, "--compact-at", 80_000)
    assert found["compact-at 60000"] == usd(16_000 - 158_000)
    assert found["compact-at 80000"] == 0


def test_compacting_gives_no_cache_to_an_agent_without_one_and_never_drops_its_startup(run):
    rows = call(1, plain=20_000), call(2, plain=30_000), call(3, plain=70_000), call(4, plain=70_000)
    assert saves(*run(*rows), "--compact-at", 1)["compact-at 1"] == usd(40_000 * 4 - 100_000 - 30_000 * 4)


def test_compacting_escapes_the_rates_for_a_long_context(run):
    # Above 200,000 tokens, input costs 6 and output 22.5, in place of 3 and 15.
    rows = [call(n, plain=size, model="claude-sonnet-4-5") for n, size in enumerate((20_000, 250_000, 250_000), 1)]
    small, large = 30_000 * 3 + 1500, 250_000 * 6 + 2250
    found = saves(*run(*rows), "--compact-at", 100_000)
    assert found["compact-at 100000"] == usd(2 * large - 2 * small - 250_000 * 6 - 5000 * 22.5)


@pytest.mark.parametrize(
    ("change", "saved"),
    [
        ("workers=cheap", usd(2 * 42_000 + 6000 - 10_500 - 1500)),
        ("Coder=cheap", usd(2 * 42_000 + 6000 - 10_500 - 1500)),
        ("supervisor=cheap", usd(10_000 - 1500)),
        ("supervisor=m", 0),
        ("tester=cheap", 0),
        ("tester=nameless", Unknown()),
    ],
)
def test_repricing_takes_side_calls_and_recorded_dollars_and_drops_a_tier_that_the_model_lacks(run, change, saved):
    own = call(3, plain=10_000, node="w", tier="fast"), call(4, plain=1000, node="w", internal=True)
    assert saves(*run(call(1, plain=1000, usd=0.01), *worker(*own)), "--reprice", change)[f"reprice {change}"] == saved


def test_a_change_to_calls_with_no_price_is_unknown_and_others_leave_a_floor(run):
    own = [call(n, written=n * 30_000, node="w", model="nameless") for n in (3, 4)]
    options = "--compact-at", 50_000, "--reprice", "workers=cheap", "--reprice", "supervisor=cheap"
    rows = as_json("profile", *run(call(1, plain=1000), *worker(*own)), *options)["whatIf"]
    for row in (rows[0], rows[2], rows[3]):
        assert "--prices" in row["savesUsd"]["unavailable"]
        assert row["usd"] == Unknown()
    assert rows[4]["savesUsd"] == usd(4500)
    assert rows[4]["usd"] == Unknown(0.0015)


def test_a_worker_known_only_as_a_sum_is_repriced_if_it_has_tokens(run):
    def saved(spent):
        spawned, settled = worker()
        arguments = run(call(1, plain=1000), spawned, settled | {"spent": spent})
        return saves(*arguments, "--reprice", "workers=cheap")["reprice workers=cheap"]

    assert saved({"usd": 0.02, "tokens": {"input": 1000, "output": 100}}) == usd(20_000 - 1500)
    assert saved({"usd": 0.02}) == Unknown()


def test_repricing_an_agent_type_is_unknown_where_types_are_not_recorded(run):
    spawned, *rest = worker(call(3, plain=1000, node="w"))
    arguments = run(call(1, plain=1000), spawned | {"agentType": None}, *rest)
    assert saves(*arguments, "--reprice", "coder=cheap")["reprice coder=cheap"] == Unknown()


def test_a_saved_bundle_is_repriced_at_a_model_that_it_never_used(run, tmp_path):
    supervise("bundle", *run(call(1, plain=1000)), "-o", tmp_path / "saved.json")
    found = saves(tmp_path / "saved.json", "--reprice", "supervisor=claude-haiku-4-5")
    assert found["reprice supervisor=claude-haiku-4-5"] == usd(6000 - 1500)


def test_a_saving_shrinks_with_the_calls_to_a_harness_total_in_profile_and_finding(run):
    # The calls come to 2 x 252,000, which is twice the total.
    total = {"spentUsd": 0.252, "coversEveryCall": True}
    summary = {"kind": "run-summary", "id": "r", "at": at(9999), "total": total}
    arguments = run(call(1, written=50_000), call(601, written=50_000), summary)
    assert saves(*arguments)["cache-1h"] == usd(40_000)
    assert any("about $0.040" in found["message"] for found in report(*arguments)["findings"])


@pytest.mark.parametrize("seed", range(20))
def test_no_counts_make_a_change_cost_less_than_nothing(run, seed):
    random, second, rows = Random(seed), 0, []
    for _ in range(30):
        second += random.choice((1, 10, 320))
        counts = [random.choice((0, 100, 9000, 60_000)) for _ in range(3)]
        terms = {"model": random.choice(("m", "m", "flat", "nameless")), "usd": random.choice((None, 0.05))}
        rows.append(call(second, *counts, hour=random.random() < 0.3, internal=random.random() < 0.1, **terms))
        if random.random() < 0.2:
            rows[-1]["spend"]["tokens"][random.choice(("input", "output", "cacheRead"))] = random.choice((None, 50))
    profile = as_json("profile", *run(*rows), "--compact-at", 30_000, "--reprice", "supervisor=cheap")
    for row in profile["whatIf"]:
        if row["savesUsd"] == Unknown():
            continue
        assert row["savesUsd"] < known(profile["allInUsd"])
        assert known(row["usd"]) + row["savesUsd"] == approx(known(profile["allInUsd"]), abs=2e-6)


@pytest.mark.parametrize(
    ("option", "value", "remedy"),
    [("--compact-at", 0, "above zero"), ("--reprice", "workers", "WHO=MODEL"), ("--reprice", "=m", "WHO=MODEL")],
)
def test_a_bad_change_says_what_is_wanted(run, option, value, remedy):
    assert remedy in error_of("profile", *run(call(1, plain=1000)), option, value, code=2)
