"""Each summary ends in a command, which works when pasted and covers the same runs."""

import re
import shlex
import shutil

import pytest

from kit import CLAUDE_SAMPLE, SAMPLE_ROUND, SAMPLE_RUN, supervise, transcript

SESSION = transcript(CLAUDE_SAMPLE).stem


@pytest.fixture(autouse=True)
def _sessions_and_a_round(home):
    shutil.copytree(CLAUDE_SAMPLE, home / ".claude")
    shutil.copytree(SAMPLE_ROUND, home / "my round")


def suggested(*args):
    kind = () if args[0] == "keep" else ("--format", "text")
    printed = supervise(*args, *kind).stdout
    return [shlex.split(line) for line in re.findall(r"(?:: +|^ +)supervise (.+)$", printed, re.MULTILINE)]


@pytest.mark.parametrize(
    ("args", "leads_to"),
    [
        (["sessions"], {"report"}),
        (["usage", "--since", "2020-01-01"], {"profile"}),
        (["usage", "my round"], {"profile"}),
        (["report", SESSION], {"show", "profile"}),
        (["report", "--last", "--no-text"], {"show", "profile"}),
        (["report", SAMPLE_RUN, "--no-write"], {"show"}),
        (["profile"], {"show"}),
        (["search", "shop", "--limit", "2"], {"show"}),
        (["diff", SAMPLE_RUN, SESSION], {"show"}),
        (["round", "my round", "--no-write"], {"runs", "compare"}),
        (["round", ".claude", "--no-write"], {"usage", "profile"}),
        (["compare", "my round"], {"runs"}),
        (["runs", "my round", "--sort", "cost"], {"report"}),
        (["keep"], {"sessions"}),
    ],
)
def test_every_suggested_command_works(args, leads_to):
    commands = suggested(*args)
    assert {command[0] for command in commands} >= leads_to
    for command in commands:
        assert supervise(*command).stdout


def test_history_and_status_lead_on(home):
    supervise("round", "my round", "--record", "--history", "old.db")
    (compare,) = suggested("history", "--history", "old.db")
    assert supervise(*compare).stdout
    shutil.rmtree(next(home.glob("my round/rep-0/runs/*")))
    supervise(*suggested("status", "my round")[-1])
    assert "up to date." in supervise("status", "my round").stdout


def test_the_source_and_filters_are_kept_as_typed():
    filters = ["--since", "2020-01-01", "--timezone", "UTC"]
    assert suggested("usage", ".claude", "--by", "model", *filters) == [["profile", ".claude", *filters]]


def test_a_session_is_named_by_its_short_id():
    assert suggested("sessions") == [["report", SESSION[:8]]]
    assert ["profile", SESSION[:8]] in suggested("report", SESSION)


def test_a_short_id_is_not_used_where_a_file_has_that_name(home):
    (home / SESSION[:8]).write_text("")
    (command,) = suggested("sessions")
    assert command[1] != SESSION[:8]
    assert supervise(*command).stdout


def test_the_headline_suggests_nothing():
    assert "supervise profile" not in supervise("report", SESSION).stdout
