"""Spans add up the same, however their stamps are spelled."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

import supervise
from supervise.base.measured import known_part
from supervise.base.times import YEAR_9999, instant, iso

START, END = "2026-07-01T23:59:59.900Z", "2026-07-02T00:00:01.025Z"


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (START, END, (2250, False)),
        (START, "2026-07-02T02:00:01.025+02:00", (2250, False)),
        (START, "2026-07-02T00:00:01.0258Z", (2251, False)),
        (1_780_000_000, 1_780_000_001_000, (2125, False)),
        (END, START, (1125, True)),
        (START, None, (1125, True)),
        (START, "2026-13-02T00:00:01.025Z", (1125, True)),
        ("0001-01-01T00:00:00.000Z", END, (1125, True)),
    ],
)
def test_the_time_in_a_tool(start, end, expected):
    root = {"kind": "spawned", "id": "a", "at": START}
    tool = {"kind": "tool", "id": "a", "name": "Bash", "status": "ok"}
    rows = [
        root,
        {**tool, "at": START, "until": END, "target": "first"},
        {**tool, "at": start, "until": end, "target": "second"},
        {"kind": "metered", "id": "a", "spend": {"tokens": {"input": 1, "output": 1}, "usd": 1}},
        {"kind": "settled", "id": "a", "status": "done", "at": END},
    ]
    bundle = supervise.Bundle(run_ref="run", journal="\n".join(map(json.dumps, rows)).encode())
    took = supervise.analyze(bundle).diagnosis.tools[0].total_ms
    assert (known_part(took), isinstance(took, supervise.Unavailable)) == expected


def test_an_instant_is_written_as_datetime_writes_it_and_reads_back():
    for ms in (0, 86_399_999, YEAR_9999 - 1, *random.Random(1).sample(range(YEAR_9999), 500)):
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)
        assert iso(ms) == moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        assert instant(iso(ms)) == ms
