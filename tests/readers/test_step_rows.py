"""Steps, from each source into the journal and the tree."""

import json

import pytest
from msgspec.structs import replace

import supervise
from supervise.base.times import instant
from supervise.parse.run import parse_tree
from supervise.readers.kit.agents import Agent, ModelCall, Session
from supervise.readers.kit.journal import session_journal
from supervise.readers.kit.steps import step_rows
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.opencode.solo import solo_artifacts
from supervise.record.bundle import Bundle
from supervise.record.journal import Event, Tokens
from supervise.record.steps import ToolUse

from kit import CLAUDE_SAMPLE, FIXTURES, rollout, transcript, validator
from make_round import lines, stamp
from runs import run_with_opencode_workers

ROOT = {"kind": "spawned", "id": "boss", "at": 1}


def tree_of(journal, **fields):
    return parse_tree(Bundle(run_ref="run", journal=journal, **fields))


def nodes_of(*rows):
    return tree_of(lines(rows).encode()).journal.nodes


@pytest.mark.parametrize(
    "path",
    [transcript(CLAUDE_SAMPLE), rollout(FIXTURES / "codex/v2-0.177.3"), rollout(FIXTURES / "codex/v1-0.128.0")],
    ids=["claude-code", "codex-2", "codex-1"],
)
def test_a_call_comes_before_its_tools_and_rows_fit_the_schema(path):
    bundle = supervise.read(path)
    root = parse_tree(bundle).root
    own = [row for row in root.steps if not row.internal]
    assert root.has_steps and list(map(type, own[:2])) == [Event, ToolUse]
    assert all(row.target and row.digest for row in root.tools)
    for line in bundle.journal.splitlines():
        validator("journal").validate(json.loads(line))


def test_a_failing_command_a_lost_call_and_a_lost_result(tmp_path):
    def line(kind, second, block, **message):
        message = {"id": f"m{second}", "content": [block], **message}
        return {"type": kind, "sessionId": "one", "timestamp": stamp(second * 1000), "message": message}

    def call(second):
        block = {"type": "tool_use", "id": f"t{second}", "name": "Bash", "input": {"command": "pytest"}}
        return line("assistant", second, block, model="claude-haiku-4-5", usage={"input_tokens": 9, "output_tokens": 1})

    error = "Traceback\n" + "  frame\n" * 500 + "API_KEY=" + "x7Qp" * 100 + "\nKeyError: 'sku'"
    failure = {"type": "tool_result", "tool_use_id": "t1", "is_error": True, "content": error}
    stray = {"type": "tool_result", "tool_use_id": "gone", "content": "fine"}
    (path := tmp_path / "one.jsonl").write_text(
        lines([call(1), line("user", 2, failure), line("user", 3, stray), call(4)])
    )
    root = parse_tree(supervise.read(path)).root
    failed, orphan, unanswered = root.tools
    assert [(row.name, row.status) for row in root.tools] == [("Bash", "error"), (None, "ok"), ("Bash", None)]
    assert failed.error.startswith("Traceback") and failed.error.endswith("KeyError: 'sku'")
    assert "x7Qp" not in failed.error and len(failed.error) <= 300
    assert (failed.target, failed.digest, orphan.at, unanswered.until) == ("pytest", unanswered.digest, None, None)
    assert (root.tool_calls, root.tool_errors) == (2, 1)


def test_a_digest_is_of_the_whole_input_in_any_order():
    def digest(**given):
        return tool_use("Bash", None, given).digest

    assert digest(command="a", timeout=1) == digest(timeout=1, command="a") != digest(command="a", timeout=2)
    assert digest(command="a" * 999 + "b") != digest(command="a" * 999 + "c")


def test_steps_that_look_alike_are_no_repeats():
    twice = [ModelCall(5, Tokens(9, 1), "m"), ToolUse("Read", 5, 5, "ok")] * 2
    journal = session_journal(Session("any", [Agent("boss", steps=twice, transcript="any:file#")])).encoded()
    assert len(tree_of(journal).root.steps) == len(tree_of(journal * 2).root.steps) == 4


def test_an_internal_call_stands_in_time_and_names_no_model():
    root = Agent("boss", steps=[ModelCall(2, Tokens(9, 1), "large"), ModelCall(4, Tokens(9, 1), "large")])
    side = Agent("side", "boss", is_internal=True, steps=[ModelCall(at, Tokens(9, 1), "small") for at in (1, 3)])
    node = tree_of(session_journal(Session("any", [root, side]))).root
    assert [row.internal for row in node.records] == [True, None, True, None] and node.model == "large"


def test_tool_rows_add_to_activity_and_a_promise_makes_none_a_zero():
    spawns = [{"kind": "spawned", "id": key, "parent": "boss"} for key in ("busy", "idle", "gone")]
    rows = [
        *spawns,
        {"kind": "activity", "id": "busy", "toolCalls": 3, "toolErrors": 1, "edited": ["a"]},
        {"kind": "tool", "id": "busy", "name": "edit", "status": "ok", "edited": ["a", "b"]},
        {"kind": "tool", "id": "busy", "name": "test", "status": "failed"},
        {"kind": "lost", "id": "gone"},
    ]
    nodes = nodes_of(ROOT, *rows)
    assert (nodes["busy"].tool_calls, nodes["busy"].tool_errors, nodes["busy"].edited) == (5, 2, ["a", "b"])
    assert (nodes["busy"].has_steps, nodes["idle"].has_steps, nodes["idle"].tool_calls) == (True, False, None)
    nodes = nodes_of({**ROOT, "records": ["steps"]}, *rows)
    assert [(nodes[key].has_steps, nodes[key].tool_calls) for key in ("idle", "gone")] == [(True, 0), (False, None)]


@pytest.mark.parametrize("kind, field, nearest", [("usage", "spend", "metered"), ("progress", "spent", "settled")])
def test_spend_in_any_unknown_kind_of_our_own_form(kind, field, nearest):
    journal = lines([ROOT, {"kind": kind, "id": "boss", field: {"usd": 1}}]).encode()
    tree = tree_of(journal)
    assert tree.journal.lost_spend and [note.code for note in tree.notes if nearest in note.message] == [
        "misspelt-kind"
    ]
    assert not tree_of(journal, state=b"{}").journal.lost_spend


def test_a_solo_stream():
    tool = {"type": "tool", "id": "t", "tool": "bash"}
    state = {"input": {"command": "make"}, "time": {"start": 1500}}
    parts = [
        {"type": "step-start", "id": "s"},
        {**tool, "state": {**state, "status": "running"}},
        {**tool, "state": {**state, "status": "completed", "metadata": {"exit": 2}, "output": "no rule"}},
        {"type": "step-finish", "id": "f", "tokens": {"input": 9, "output": 1}},
    ]
    stream = lines({"timestamp": 1000 * second, "part": part} for second, part in enumerate(parts, 1))
    call, used = tree_of(**solo_artifacts(stream.encode(), "run", "m", [])).root.steps
    assert (call.kind, call.at, used.target, used.error) == ("metered", 1000, "make", "no rule")


def test_workers_take_steps_from_their_stored_sessions(tmp_path):
    store = FIXTURES / "opencode/1.19.5-workers/opencode.db"
    workers = parse_tree(supervise.read(run_with_opencode_workers(tmp_path), opencode_db=store)).workers
    assert all(worker.has_steps and worker.steps[0].kind == "metered" for worker in workers)
    assert any(row.target and row.edited for worker in workers for row in worker.tools)


@pytest.mark.parametrize(
    "call",
    [
        ModelCall(5, Tokens(9, 1), "m", usd=0.5),
        ModelCall(5, Tokens(10**13, 1), "m"),
        ModelCall(5, Tokens(9, 1, cache_read=-1), "m"),
        ModelCall(5, Tokens(9, 1), "m", usd=float("nan")),
        ModelCall(5, Tokens(9, 1), "m", searches=-2),
    ],
)
def test_rows_are_parsed_as_their_file_would_be(call):
    journal = session_journal(Session("any", [Agent("boss", steps=[call], transcript="any:file#")]))
    written = journal.encoded()
    direct, read = (tree_of(one).root.records for one in (journal, written))
    # They are numbered among the agent's steps, and among the file's lines.
    assert [replace(row, line=row.line > 0) for row in direct] == [replace(row, line=row.line > 0) for row in read]
    assert journal.encoded() == written
    for line in written.splitlines():
        validator("journal").validate(json.loads(line))


def test_steps_of_an_agent_that_never_started_make_floors_by_either_way():
    stray = Agent(parent="gone", is_internal=True, steps=[ModelCall(2, Tokens(5, 1))])
    journal = session_journal(Session("any", [Agent("boss", steps=[ModelCall(1, Tokens(9, 1))]), stray]))
    direct, read = (tree_of(one).journal for one in (journal, journal.encoded()))
    assert direct.lost_spend == read.lost_spend != []


@pytest.mark.parametrize(
    ("next_reply_at", "sender"), [("2026-01-01T00:00:02Z", None), ("2026-01-01T00:00:09Z", "worker")]
)
def test_a_result_with_no_time_is_a_workers_answer_only_if_its_parent_waited(next_reply_at, sender):
    spawn = ToolUse("Task", id="call", status="ok")
    boss = Agent("boss", steps=[ModelCall("2026-01-01T00:00:01Z"), spawn, ModelCall(next_reply_at)])
    worker = Agent("worker", "boss", call_id="call", last_at=instant("2026-01-01T00:00:08Z"))
    assert step_rows(Session("atif", [boss, worker])).steps["boss"][1].sender == sender
