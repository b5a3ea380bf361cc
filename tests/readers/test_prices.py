"""Estimates: each call at its own rates, which are those of tests/frozen_prices."""

import genai_prices
import pytest

from supervise import Report, render_markdown

from kit import Unknown, check, error_of, report
from make_round import EPOCH
from runs import meter, plain, root, settle, spawn, spent, state, write

TOML = '[models."shop-1.5"]\ninput = 2\noutput = 10\ncache_read = 0.5\ncache_write = 4\ncache_write_1h = 8\n'


def call(model, seconds=1, **counts):
    return {**meter(seconds, {"tokens": {"input": 1000, "output": 100, **counts}}), "model": model}


def economics(tmp_path, calls, *args):
    return report(write(tmp_path, {"journal.jsonl": [root(), *calls]}), *args)["economics"]


@pytest.mark.parametrize("model", ["claude-sonnet-4-5-20250929", "gpt-5", "gemini-2.5-pro"])
@pytest.mark.parametrize("size", [1000, 200_000, 300_000])
def test_tiers_apply_to_each_call_and_not_to_the_sum(tmp_path, model, size):
    usage = genai_prices.Usage(input_tokens=size, output_tokens=100, cache_read_tokens=600)
    one = genai_prices.calc_price(usage, model, genai_request_timestamp=EPOCH).total_price
    spend = economics(tmp_path, [call(model, at, input=size, cacheRead=600) for at in (1, 2, 3)])
    assert spend["allInUsd"] == spend["estimatedUsd"] == pytest.approx(3 * float(one), abs=1e-6)


DECEMBER = "2026-12-20T12:00:00Z"


def priced(tmp_path, model, *args, **terms):
    """One call of 10,000 tokens in and 1,000 out."""
    return economics(tmp_path, [{**call(model, input=10_000, output=1000), "at": DECEMBER, **terms}], *args)


@pytest.mark.parametrize(
    "model, terms, usd",
    [
        ("claude-opus-5-5", {"tier": "standard", "region": "global"}, 0.06),
        ("claude-opus-5-5", {"tier": "fast"}, 0.12),
        ("claude-opus-5-5", {"tier": "batch"}, 0.03),
        ("claude-opus-5-5", {"region": "us"}, 0.066),
        ("claude-opus-5-5", {"tier": "fast", "region": "us", "searches": 2}, 0.152),
        ("gpt-5.5", {"tier": "priority"}, 0.2),
        ("gpt-5.5", {"tier": "flex"}, 0.04),
        ("claude-opus-5-5[1m]", {}, 0.06),
        ("claude-sonnet-4-5@20250929", {"provider": "google-vertex-anthropic"}, 0.045),
        ("claude-opus-5-5@default", {}, 0.06),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 0.0495),
        ("global.anthropic.claude-opus-4-6-v1[1m]", {}, 0.075),
        ("openai.gpt-5.5", {"provider": "amazon-bedrock"}, 0.088),
        ("claude-sonnet-4-5", {"tier": "fast"}, Unknown(0.045, "on the fast tier")),
        ("gpt-5.5", {"tier": "priority", "at": "2026-05-01T00:00:00Z"}, Unknown(0.08, "on the priority tier")),
        ("gpt-5.5", {"region": "eu"}, Unknown(0.08, "in the eu region")),
        ("openai.gpt-5.5", {"searches": 1}, Unknown(0.088, "the searches of")),
    ],
)
def test_a_call_is_priced_on_its_own_terms(tmp_path, model, terms, usd):
    assert priced(tmp_path, model, **terms)["allInUsd"] == usd


@pytest.mark.parametrize(
    "model, terms",
    [("claude-opus-5-5", {"tier": "thrifty"}), ("gpt-5.5-2031-01-01", {}), ("us.anthropic.claude-opus-4-6-9-v1:0", {})],
)
def test_nothing_is_claimed_for_what_may_be_cheaper(tmp_path, model, terms):
    assert list(priced(tmp_path, model, **terms)["allInUsd"]) == ["unavailable"]


def test_the_users_multipliers_stack_and_leave_search_fees_alone(tmp_path):
    write(tmp_path, {"prices.toml": TOML + "search = 5\nmultipliers = { fast = 3, eu = 1.5 }\n"})
    spend = priced(tmp_path, "shop-1.5", "--prices", tmp_path / "prices.toml", tier="fast", region="eu", searches=2)
    assert spend["allInUsd"] == 0.145
    check(spend["prices"][0], tier="fast", region="eu", input=9, search=5)


@pytest.mark.parametrize("flag", ["cacheBreakdownKnown", "tokensKnown"])
def test_input_that_may_have_been_cached_is_priced_as_cached(tmp_path, flag):
    spend = economics(tmp_path, [call("gpt-5", input=100_000, **{flag: False})])
    assert spend["allInUsd"] == Unknown(0.0135)


def test_a_model_is_never_priced_as_its_look_alike(tmp_path):
    spend = economics(tmp_path, [call("claude-sonnet-4-99"), meter(2)])
    assert spend["allInUsd"] == Unknown(0.005, "claude-sonnet-4-99: give one with --prices")


def test_a_workers_summed_tokens_are_priced_at_its_models_base_rate(tmp_path):
    journal = [root(), meter(5), spawn(0, 10), settle(0, 50, spend=spent(1_000_000, 0, 0))]
    files = {"@journal.jsonl": journal, "@state.json": {**state(0, 100), "workerModel": "google/gemini-2.5-pro"}}
    check(report(write(tmp_path / "runs/a/SUP", files))["economics"], allInUsd=1.255, estimatedUsd=1.25)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_users_rates_as_editors_save_them(tmp_path, encoding):
    write(tmp_path, {"prices.toml": f"# coût\n{TOML}".replace("\n", "\r\n").encode(encoding)})
    calls = [call("acme/shop-1.5", cacheRead=400, cacheWrite=300, cacheWrite1h=100)]
    spend = economics(tmp_path, calls, "--prices", tmp_path / "prices.toml")
    assert spend["allInUsd"] == (300 * 2 + 400 * 0.5 + 200 * 4 + 100 * 8 + 100 * 10) / 1e6
    assert spend["prices"][0]["source"].endswith("prices.toml")


@pytest.mark.parametrize(
    "wrong, right, said",
    [
        ("0,5", "0.5", "not TOML"),
        ("shop-1.5", '"shop-1.5"', "in quotes"),
        ("ouput", "output", "ouput is none of"),
        ("-2", "2", "must be a number"),
        ('"$2"', "2", "must be a number"),
        ("", "input = 2", "input is missing"),
        ("multipliers = 2", "cache_write = 4", "write multipliers like"),
        ('multipliers = { fast = "2" }', "cache_write = 4", "write multipliers like"),
        ("search = -1", "cache_write = 4", "per thousand searches"),
    ],
)
def test_a_wrong_prices_file_is_refused_with_its_cause(tmp_path, wrong, right, said):
    write(tmp_path, {"prices.toml": TOML.replace(right, wrong)})
    error = error_of("report", plain(tmp_path), "--prices", tmp_path / "prices.toml")
    assert "prices.toml" in error and said in error


@pytest.mark.parametrize("name", ["tier", "region", "searches", "cacheRead", "cacheWrite", "cacheWrite1h", "input"])
def test_a_garbled_value_leaves_a_floor_under_the_truth(tmp_path, name):
    tokens = {"input": 250_000, "cacheRead": 200_000, "cacheWrite": 2000, "cacheWrite1h": 1000}
    row = {**call("claude-sonnet-4-5", **tokens), "at": DECEMBER, "tier": "batch", "region": "us", "searches": 2}
    true = economics(tmp_path, [row])["allInUsd"]
    (row["spend"]["tokens"] if name in tokens else row)[name] = ["?"]
    assert economics(tmp_path, [row])["allInUsd"].get("atLeast", 0) < true


@pytest.mark.parametrize(
    "provider, model, usd",
    [
        ("groq", "openai/gpt-oss-120b", 0.00401),
        (None, "groq/openai/gpt-oss-120b", 0.00401),
        ("groq.chat", "llama-3.3-70b-versatile", 0.00669),
        ("openai", "groq/llama-3.3-70b-versatile", 0.00669),
        ("fireworks_ai", "gpt-oss-120b", 0.0021),
        (None, "accounts/fireworks/models/gpt-oss-120b", 0.0021),
        ("azure.ai.openai", "gpt-4o", 0.035),
        ("openai", "azure/gpt-4o", 0.035),
        ("aws.bedrock", "claude-sonnet-4-5-20250929", 0.0495),
        ("my-gateway", "gpt-4o", 0.035),
        ("http://localhost:11434/v1", "gpt-4o", 0.035),
        ("openai", "deepseek-r1", 0.0019),
        (None, "gemini-2.0-flash-001", 0.0014),
        ("gemini", "models/gemini-3.1-pro-preview-customtools", 0.032),
        (None, "gemini-2.5-pro-preview-06-05", 0.01125),
        ("perplexity", "sonar", 0.023),
    ],
)
def test_a_call_has_the_rates_of_its_provider(tmp_path, provider, model, usd):
    assert priced(tmp_path, model, provider=provider)["allInUsd"] == usd


@pytest.mark.parametrize(
    "host", ["ollama", "ollama_chat", "hosted_vllm", "lm_studio", "hf", "fireworks", "openai/vllm"]
)
def test_another_hosts_model_does_not_have_its_makers_price(tmp_path, host):
    in_the_name = priced(tmp_path, f"{host}/deepseek-r1")["allInUsd"]
    assert list(in_the_name) == ["unavailable"]
    assert f"no price is known for {host}/deepseek-r1" in in_the_name["unavailable"]
    assert priced(tmp_path, "deepseek-r1", provider=host)["allInUsd"] == in_the_name


def test_a_sum_has_the_provider_of_its_agent(tmp_path):
    worker = {**spawn(0, 10), "model": "deepseek-r1", "provider": "ollama"}
    rows = [call("deepseek-r1"), worker, settle(0, 50, spend=spent(1_000_000, 0, 0))]
    assert economics(tmp_path, rows)["allInUsd"] == Unknown(0.00019, "ollama/deepseek-r1")


def test_a_sum_does_not_say_how_many_fees_it_holds(tmp_path):
    rows = [call("gpt-4o"), {**spawn(0, 10), "model": "perplexity/sonar"}, settle(0, 50, spend=spent(1_000_000, 0, 0))]
    assert economics(tmp_path, rows)["allInUsd"] == Unknown(1.0035, "a fee for each call")


@pytest.mark.parametrize("model", ["gemini-3.6-flash-lite", "gemini-2.5-pro-ultra-001", "gemini-3.6-flash-8b"])
def test_a_new_gemini_is_not_a_release_of_an_older_one(tmp_path, model):
    assert list(priced(tmp_path, model)["allInUsd"]) == ["unavailable"]


@pytest.mark.parametrize("model, usd", [("gpt-4o", 0.0175), ("claude-opus-4-1", 0.1125)])
def test_a_batch_was_half_price_before_the_list_said_so(tmp_path, model, usd):
    assert priced(tmp_path, model, tier="batch", at="2026-01-01T00:00:00Z")["allInUsd"] == usd


@pytest.mark.parametrize("output, usd", [(0, 0.002), (5, Unknown(0.002, "no output rate"))])
def test_an_embedding_has_a_rate_for_input_only(tmp_path, output, usd):
    row = call("text-embedding-3-small", input=100_000, output=output)
    assert economics(tmp_path, [row])["allInUsd"] == usd


@pytest.mark.parametrize(
    "rates, counts, usd",
    [
        ("input = 2", {}, 0.003),
        ("input = 2\nrequest = 5", {}, 0.008),
        ("input = 2", {"cacheRead": 500}, Unknown(0.002, "no cache_read rate")),
        ("input = 2", {"cacheWrite": 500}, Unknown(0.003, "no cache_write rate")),
        ("input = 2\ncache_write = 4", {"cacheWrite": 500, "cacheWrite1h": 1}, Unknown(0.004, "no cache_write_1h")),
        ("input = 2\ncache_write_1h = 4", {"cacheWrite": 500, "cacheWrite1h": 500}, 0.004),
        ("input = 0", {"cacheRead": 500, "cacheWrite": 100}, 0.001),
    ],
)
def test_a_rate_that_the_user_left_out_is_not_made_up(tmp_path, rates, counts, usd):
    write(tmp_path, {"prices.toml": f'[models."gpt-5"]\noutput = 10\n{rates}\n'})
    assert economics(tmp_path, [call("gpt-5", **counts)], "--prices", tmp_path / "prices.toml")["allInUsd"] == usd


def test_a_sum_that_names_its_model_is_not_one_long_call(tmp_path):
    row = {**call("claude-sonnet-4-5", input=1_000_000, output=0), "marker": True}
    assert economics(tmp_path, [row])["allInUsd"] == 3


def test_the_report_shows_a_fee_and_which_rates_are_unknown(tmp_path):
    write(tmp_path, {"prices.toml": '[models."shop"]\ninput = 2\noutput = 10\ncache_write = 4\nrequest = 5\n'})
    run = write(tmp_path, {"journal.jsonl": [root(), call("shop")]})
    document = report(run, "--prices", tmp_path / "prices.toml")
    check(document["economics"]["prices"][0], request=5, unknown=["cacheRead", "cacheWrite1h"])
    text = render_markdown(Report.model_validate(document))
    assert "5 per 1,000 calls" in text
    assert "| 2 | 10 | unknown | 4 | unknown |" in text
