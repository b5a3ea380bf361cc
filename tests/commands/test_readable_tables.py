import pytest
from rich.cells import cell_len
from stuck_session import line, reply

from supervise.commands import usage as spend
from supervise.commands.kit.settings import resolve_settings
from supervise.render.kit.screen import Terminal
from supervise.render.usage.names import cut_apart
from supervise.render.usage.terminal import usage_summary

from kit import FIXTURES, as_json, known, supervise
from runs import write

DONE = {"type": "text", "text": "Done."}
DEEP = "/srv/" + "a-rather-long-folder/" * 5


@pytest.fixture
def folder(home):
    """Two sessions in deep folders of one name, and three warm-ups whose sessions were never begun."""
    files = {}
    for n in (1, 2):
        rows = [line("user", 10 * n, {"content": "Mend the cart. " * 9}), reply(10 * n + 1, DONE, read=9000)]
        files[f"s{n}.jsonl"] = [{**row, "sessionId": f"s{n}", "cwd": f"{DEEP}{'x' * 40}-{n}/shop"} for row in rows]
    for n in (3, 4, 5):
        own = {"sessionId": f"warm{n}", "agentId": f"a{n}", "isSidechain": True}
        rows = [line("user", 10 * n, {"content": "Warmup"}), reply(10 * n + 1, DONE)]
        files |= {f"warm{n}.jsonl": "", f"agent-a{n}.jsonl": [{**row, **own} for row in rows]}
    return write(home / ".claude/projects/shop", files)


def summary(width, *by, source=None):
    found = spend.usage(source, resolve_settings({}), spend.UsageFilter(), by, "UTC")
    return usage_summary(found, Terminal(width, 24, False)).partition("\n\n")[0].splitlines(), found


@pytest.mark.parametrize("width", [80, 130])
@pytest.mark.parametrize("by", [*([key] for key in spend.GROUPINGS), ["day", "project", "model"]])
def test_each_row_is_one_line_that_fits_and_differs_from_the_others(folder, width, by):
    lines, found = summary(width, *by)
    assert len(set(lines)) == len(found.folded_rows or found.rows) + 2
    assert max(map(cell_len, lines)) <= width
    assert "Cost" in lines[0]


def test_runs_that_go_by_their_path_fit():
    lines, found = summary(80, "session", source=str(FIXTURES / "round"))
    assert len(set(lines)) == len(found.rows) + 2
    assert "Cost" in lines[0]


def test_a_cut_keeps_what_differs():
    names = ["claude-sonnet-4-5-20250929", "claude-sonnet-4-6-20250929", "店" * 20, "home/dev/projects/shop", "api"]
    cut = cut_apart(names, 14)
    assert len(set(cut.values())) == len(names)
    assert max(map(cell_len, cut.values())) <= 14
    assert cut["home/dev/projects/shop"] == "home/dev…/shop"
    assert cut["api"] == "api"


def test_leftovers_take_one_line_and_still_count(folder):
    for args in (["sessions"], ["usage", "--by", "session"], ["round", folder, "--no-write", "--format", "markdown"]):
        text = supervise(*args).stdout
        assert "3 leftover warm-ups" in text
        assert "5 sessions" in text
        assert "warm3" not in text
    assert "3 leftover warm-ups" in supervise("usage", "--by", "session", "--format", "html").stdout
    usage, sessions = as_json("usage", "--by", "session"), as_json("sessions")
    assert len(usage["rows"]) == 5
    assert {row["cwd"] for row in sessions if not row["title"]} == {"/srv/shop"}
    assert known(usage["total"]["allInUsd"]) == pytest.approx(sum(known(row["allInUsd"]) for row in sessions))


def test_reasons_take_one_line_and_why_lists_them_all():
    reasons = [one["reason"] for one in as_json("usage", FIXTURES)["shortfalls"]]
    assert len(reasons) > 4
    said = [text for text in supervise("usage", FIXTURES).stdout.splitlines() if "fully known" in text]
    assert said == [f"Not fully known, for {len(reasons)} reasons: add --why to list them."]
    in_full = supervise("usage", FIXTURES, "--why").stdout
    assert [reason for reason in reasons if reason not in in_full] == []
