"""What a run's page says, and with it the terminal and Markdown."""

import re
from html import unescape

import pytest

from kit import FIXTURES, rollout, supervise, transcript
from runs import meter, root, settle, spawn, spent, write

FULL = FIXTURES / "claude-code/full-2.1.358"
every_format = pytest.mark.parametrize("kind", ["html", "markdown", "text"])


def words(run, kind, *flags):
    shown = supervise("report", run, "--no-write", "--format", kind, *flags).stdout
    if kind == "html":
        shown = unescape(re.sub(r"<(style|script)\b.*?</\1>|<[^>]*>", " ", shown, flags=re.S))
    return " ".join(shown.replace("\\", "").replace("|", " ").split())


def journal(folder, *rows):
    return write(folder, {"journal.jsonl": [root(), *rows]}) / "journal.jsonl"


def of_agent(run, kind, agent):
    return words(run, kind) if kind == "html" else words(run, kind, "--worker", agent)


@every_format
def test_the_supervisor_has_its_task_and_answer(kind):
    assert re.search(r"First asked \S.* Last answer \S", of_agent(transcript(FULL), kind, "supervisor"))


@every_format
def test_each_answer_stands_below_what_was_asked(tmp_path, kind):
    again = {**spawn(0, 3), "kind": "follow-up", "task": "Now test it."}
    first, second = ({**settle(0, at), "result": said} for at, said in ((2, "Written."), (4, "Tested.")))
    run = journal(tmp_path, {**spawn(0, 1), "task": "Write it."}, first, again, second)
    assert "Asked Write it. Came back Written. Follow-up 1 Now test it. Came back Tested." in of_agent(
        run, kind, "task-0"
    )


def test_a_sessions_follow_ups_have_their_text():
    for run in (transcript(FULL), rollout(FIXTURES / "codex/v2-0.177.3")):
        assert re.search(r"Follow-up 1 (?!\(no text)", words(run, "html"))


@every_format
def test_coordination_says_that_it_counts_workers_that_had_workers(tmp_path, kind):
    below = spawn(1, 2, parent=spawn(0, 1)["id"])
    shown = words(
        journal(tmp_path, meter(1), spawn(0, 1), below, settle(1, 3), settle(0, 4, spend=spent(5000, 500, 0.05))), kind
    )
    assert "counting workers that had workers" in shown
    assert ("Workers that had workers $" in shown) == (kind == "html")


@every_format
def test_an_amount_is_rounded_one_way(tmp_path, kind):
    shown = words(journal(tmp_path, meter(1, spent(9, 9, 0.6277)), spawn(0, 1)), kind)
    assert "at least $0.628" in shown
    assert "0.627" not in shown


@every_format
def test_workers_with_one_name_are_numbered(tmp_path, kind):
    name = "a-long-name-" * 5
    run = journal(tmp_path, spawn(0, 1, name), spawn(1, 2, name), settle(0, 3), settle(1, 4, status="down"))
    assert {"#1", "#2"} <= set(words(run, kind).split())
    assert "Status failed" in words(run, "text", "--worker", f"{name} #2")


def test_a_refused_spawn_is_a_failed_call():
    shown = words(rollout(FIXTURES / "codex/v2-0.177.3"), "text", "--worker", "supervisor")
    assert re.findall(r"spawn_agent: eps (\w+)", shown) == ["ok", "failed"]
    assert "already exists" in shown


@every_format
def test_unknown_tokens_have_their_reason(tmp_path, kind):
    shown = of_agent(journal(tmp_path, meter(1), spawn(0, 1)), kind, "task-0")
    assert re.search(r"Tokens in unknown: (?!the run's gaps)", shown)


@every_format
def test_a_solo_agent_has_no_figures_about_workers(tmp_path, kind):
    shown = words(journal(tmp_path, meter(1), meter(60)), kind)
    assert not re.findall(r"Idle|Steers|Workers|no worker live|on supervising|Coordination|Wasted", shown)
