"""Summing alike calls before pricing them gives what pricing each would."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from supervise.metrics.estimates import Estimator
from supervise.metrics.tally import Accountant, add_up
from supervise.readers.built_in_prices import built_in_price
from supervise.schema.journal import Event, Spend, Tokens
from supervise.schema.tree import Node

# The first has dearer rates for a long input.
MODELS = ["claude-sonnet-4-5", "gpt-5", "no-such-model"]
NODE = Node("a", "a", Event())


def mostly(usual, *others):
    return st.sampled_from([usual] * 8 + list(others))


TOKENS = st.builds(
    Tokens,
    input=mostly(9_000, 300_000, 300_000, 10, 0, None),
    output=mostly(200, 0, None),
    cache_read=mostly(8_000, 0, None),
    cache_write=mostly(500, None),
    cache_write_1h=mostly(None, 100, 900),
    reasoning=mostly(None, 50),
    output_known=mostly(True, False),
    cache_breakdown_known=mostly(True, False),
)
CALLS = st.builds(
    Event,
    line=st.just(1),
    model=mostly(*MODELS, None),
    tier=mostly(None, "batch"),
    searches=mostly(None, 2),
    spend=st.builds(Spend, tokens=TOKENS, usd=mostly(msgspec.UNSET, 0.5, None)),
)


@given(st.lists(CALLS, min_size=12, max_size=30))
def test_a_tally_is_the_sum_of_its_calls(calls):
    prices = {model: price for model in MODELS if (price := built_in_price(model))}
    together, apart = Estimator(prices, None), Estimator(prices, None)
    whole = Accountant(together).tally(calls, NODE, "the journal")
    parts = add_up([Accountant(apart).tally([call], NODE, "the journal") for call in calls])
    assert asdict(whole) | {"reasons": 0} == pytest.approx(asdict(parts) | {"reasons": 0})
    assert together.used == apart.used
