"""The price list that is really installed. These tests hold whatever its rates are."""

import json
import os
import subprocess
import sys

import pytest

from kit import in_a_process
from runs import meter, root, write

MODELS = ["anthropic/claude-sonnet-4-5", "openai/gpt-5", "google/gemini-2.5-pro", "perplexity/sonar"]
AT = "2026-12-20T12:00:00+00:00"
ITS_OWN_ARITHMETIC = f"""
import datetime, genai_prices
usage = genai_prices.Usage(input_tokens=300_000, output_tokens=1000, cache_read_tokens=600)
at = datetime.datetime.fromisoformat({AT!r})
for name in {MODELS!r}:
    provider, model = name.split("/")
    print(genai_prices.calc_price(usage, model, provider_id=provider, genai_request_timestamp=at).total_price)
"""


def without_the_frozen_list(*first):
    _frozen, *others = os.environ["PYTHONPATH"].split(os.pathsep)
    return {"PYTHONPATH": os.pathsep.join([*map(str, first), *others])}


def cost(tmp_path, env):
    spend = {"tokens": {"input": 300_000, "output": 1000, "cacheRead": 600}}
    calls = [{**meter(1, spend), "at": AT, "model": model} for model in MODELS]
    done = in_a_process(
        "report", write(tmp_path / "run", {"journal.jsonl": [root(), *calls]}), "--format", "json", env=env
    )
    return json.loads(done.stdout)["economics"]["allInUsd"]


def test_an_estimate_is_what_the_list_works_out(tmp_path):
    env = without_the_frozen_list()
    theirs = subprocess.check_output([sys.executable, "-c", ITS_OWN_ARITHMETIC], env=os.environ | env).split()
    assert cost(tmp_path, env) == pytest.approx(sum(map(float, theirs)), abs=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        "import sys; sys.modules['genai_prices'] = None",
        "import sys; sys.modules['genai_prices.data'] = None",
        "from genai_prices import data_snapshot; del data_snapshot.DataSnapshot.find_provider_model",
        "from genai_prices import data, types\n"
        "for model in (model for provider in data.providers for model in provider.models):\n"
        "    model.prices = types.ModelPrice(input_mtok=1, output_mtok=1)",
    ],
    ids=["absent", "no data", "another interface", "no cache rates"],
)
def test_a_list_that_cannot_be_read_gives_unknown_prices_that_are_not_saved(tmp_path, change):
    site = write(tmp_path / "site", {"sitecustomize.py": change})
    assert "genai-prices cannot be read" in cost(tmp_path, without_the_frozen_list(site))["unavailable"]
    assert cost(tmp_path, without_the_frozen_list()) > 0
