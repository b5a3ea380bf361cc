"""Every command takes every kind of source, and an option is the same wherever it is."""

import csv
import json
import shutil
from pathlib import Path

import click
import pytest

import supervise as library
from supervise import cli

from kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    SAMPLE_ROUND,
    SAMPLE_RUN,
    as_json,
    error_of,
    in_a_process,
    known,
    supervise,
    transcript,
)

TRACES = FIXTURES / "otel/pydantic-ai-2.82.0-round/traces.jsonl"
SESSION = transcript(CLAUDE_SAMPLE)
ONE_RUN = ("file", "folder", "file#id", "id", "kept id", "gone id", "shortened id", "bundle", "piped", "last")
MANY_RUNS = ("round", "archive", "logbooks", "file of many", "many piped")


def source_of(kind, home):
    """What to type, and what to pipe in."""
    if kind.endswith(" id") or kind in ("id", "last", "logbooks"):
        project = shutil.copytree(SESSION.parent, home / ".claude/projects/shop")
        supervise("sessions")
        if kind == "kept id":
            supervise("keep")
        if kind in ("kept id", "gone id", "shortened id"):
            shutil.rmtree(project / SESSION.stem if kind == "shortened id" else project)
        return {"last": "--last", "logbooks": home / ".local/share/supervise"}.get(kind, SESSION.stem[:8]), ""
    if kind == "bundle":
        supervise("bundle", SESSION, "-o", "saved.json")
        return "saved.json", ""
    if kind == "archive":
        return shutil.make_archive("round", "zip", SAMPLE_ROUND), ""
    if kind == "file#id":
        return library.find_runs(TRACES)[0], ""
    if kind.endswith("piped"):
        file = TRACES if kind == "many piped" else SESSION
        return "-", file.read_text("utf-8")
    return {"file": SESSION, "folder": SAMPLE_RUN, "round": SAMPLE_ROUND, "file of many": TRACES}[kind], ""


@pytest.mark.parametrize("kind", [*ONE_RUN, *MANY_RUNS])
def test_every_command_takes_it_and_gives_the_same_cost(kind, home):
    source, piped = source_of(kind, home)

    def ask(*words):
        return as_json(*words, stdin=piped)

    if kind in ONE_RUN:
        cost = known(ask("report", source, "--no-write")["economics"]["allInUsd"])
        ask("show", source)
        supervise("bundle", source, "-o", "again.json", stdin=piped)
        assert known(as_json("report", "again.json")["economics"]["allInUsd"]) == cost
    else:
        cost = known(ask("round", source, "--no-write")["allInUsdTotal"])
    cost = pytest.approx(cost, abs=1e-5)
    assert known(ask("usage", source)["total"]["allInUsd"]) == cost
    assert known(ask("profile", source)["allInUsd"]) == cost
    assert "hits" in ask("search", "e", source, "--limit", 1)
    supervise("export", source, "--to", "csv", "-o", "runs.csv", stdin=piped)
    rows = list(csv.DictReader(Path("runs.csv").read_text("utf-8").splitlines()))
    if not piped:
        assert json.loads(supervise("watch", source, "--once").stdout)["schema"].startswith("supervise.watch")
    if kind != "last":
        assert known(ask("round", source, "--no-write")["allInUsdTotal"]) == cost
        assert len(ask("runs", source)) == len(rows)
        assert sum(arm["attempts"] for arm in ask("compare", source)["arms"].values()) == len(rows)
    if kind in ONE_RUN and kind != "last":
        ask("diff", source, SESSION)


@pytest.mark.parametrize("words", [["report"], ["show"], ["diff", SESSION], ["bundle", "-o", "run.json"]])
def test_a_command_for_one_run_says_what_to_type_for_many(words):
    shutil.copytree(SAMPLE_ROUND, "my results")
    assert "`supervise runs 'my results'`" in error_of(*words, "my results")


@pytest.mark.parametrize("command", ["watch", "view"])
def test_standard_input_cannot_be_followed(command):
    assert "`tee`" in error_of(command, "-", code=2, stdin="{}")


def test_compare_takes_a_piped_table():
    table = "instance_id,arm,resolved\na,solo,1\nb,solo,0\n"
    assert as_json("compare", "-", stdin=table)["arms"]["solo"]["successRate"] == 0.5


FILTERED = "sessions usage profile search keep"
READING = "report show diff watch bundle export usage profile view round runs compare hook"
WHERE = {
    "--since": f"{FILTERED} history",
    "--until": f"{FILTERED} history forget",
    "--harness": f"{FILTERED} forget",
    "--cwd": f"{FILTERED} forget",
    "--timezone": "usage profile search",
    "--last": "report show watch bundle export usage profile search",
    "--no-write": "report show watch view usage profile search sessions statusline round runs compare hook",
    "--no-text": f"{READING} sessions statusline",
    "--prices": f"{READING} sessions statusline",
    "--open": "report diff usage profile round compare",
    "--jobs": "view usage profile search sessions round runs compare export",
    "--force": "usage profile sessions round runs compare export",
    "--quiet": "report round compare export hook keep",
    "--limit": "sessions search runs",
    "--worker": "report show",
}
# Their help says what it is that they choose.
WORDED_BY_COMMAND = ("--since", "--until", "--limit")


@pytest.mark.parametrize("flag", WHERE)
def test_an_option_is_the_same_wherever_it_applies(flag):
    context = click.Context(cli.commands)
    found = {
        name: option
        for name in cli.commands.list_commands(context)
        for option in cli.commands.get_command(context, name).params
        if flag in option.opts
    }
    assert sorted(found) == sorted(WHERE[flag].split())
    forms = {(one.metavar, one.callback, flag in WORDED_BY_COMMAND or one.help) for one in found.values()}
    assert len(forms) == 1


def test_a_limit_keeps_the_first_runs():
    assert as_json("runs", TRACES, "--sort", "cost", "--limit", 2) == as_json("runs", TRACES, "--sort", "cost")[:2]
    assert library.list_runs(TRACES, limit=2) == library.list_runs(TRACES)[:2]


def test_forget_takes_only_the_sessions_of_the_harness_given(home):
    source_of("gone id", home)
    assert library.forget(harness="codex") == []
    assert "Forgot 1 session" in supervise("forget", "--harness", "claude-code", "--yes").stdout


def test_history_ends_at_until():
    supervise("round", SAMPLE_ROUND, "--no-write", "--record")
    assert as_json("history", "--until", "today")
    assert as_json("history", "--until", "yesterday") == []


@pytest.mark.parametrize("words", [["show", "--last"], ["runs", SAMPLE_ROUND], ["search", "e", "--last"]])
def test_no_write_leaves_nothing_behind(words, home):
    shutil.copytree(SESSION.parent, home / ".claude/projects/shop")
    supervise(*words, "--no-write")
    assert [path.name for path in home.iterdir()] == [".claude"]


def test_the_short_help_flag_works_in_a_new_process():
    assert b"-h, --help" in in_a_process("usage", "-h").stdout
