"""Spans add up the same, however their stamps are spelled."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from supervise.base.times import YEAR_9999, first_and_last, instant, iso, total_ms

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
def test_total_ms(start, end, expected):
    assert total_ms([START, start], [END, end]) == expected


def test_an_instant_is_written_as_datetime_writes_it_and_reads_back():
    for ms in (0, 86_399_999, YEAR_9999 - 1, *random.Random(1).sample(range(YEAR_9999), 500)):
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)
        assert iso(ms) == moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        assert instant(iso(ms)) == ms


def test_the_first_and_last_of_usual_stamps():
    assert first_and_last([END, START, END]) == (instant(START), instant(END))


@pytest.mark.parametrize("odd", [None, 1_780_000_000, "2026-07-01T99:00:00.000Z", "2026-07-02T02:00:01.025+02:00"])
def test_one_odd_stamp_leaves_the_first_and_last_open(odd):
    assert first_and_last([START, odd, END]) is None
