"""The run's table of priced calls."""

import json

import pytest

from supervise import Bundle
from supervise.base.prices import Price, Rates, Tariff
from supervise.metrics.facts import Facts
from supervise.parse.run import parse_tree

SHORT, LONG = Rates(1, 5, 0.1, 1.25, 2), Rates(2, 10, 0.2, 2.5, 4, above=200_000)


def call(model, tokens_in, **dollars):
    spend = {"tokens": {"input": tokens_in, "output": 1000}, **dollars}
    return {"kind": "metered", "id": "a", "model": model, "spend": spend}


def test_each_step_has_its_own_dollars_and_rates():
    calls = [call("m", 100_000), call("unlisted", 500), call("m", 300_000), call("m", 700, usd=0.25)]
    journal = "\n".join(map(json.dumps, [{"kind": "spawned", "id": "a"}, *calls])).encode()
    facts = Facts(parse_tree(Bundle(run_ref="run", journal=journal)), {"m": Price("test", [Tariff([SHORT, LONG])])})
    root, spending = facts.tree.journal.root, facts.spending
    assert [spending.priced(step, root).rates for step in root.steps] == [SHORT, None, LONG, None]
    assert [spending.of_call(step, root).all_in_usd for step in root.steps] == pytest.approx([0.105, 0, 0.61, 0.25])
    assert {share.model: share.tally.all_in_usd for share in spending.shares[root]} == pytest.approx(
        {"m": 0.965, "unlisted": 0}
    )
