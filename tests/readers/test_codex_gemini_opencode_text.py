"""The transcripts of Codex, its stream, Gemini CLI and opencode."""

import json
import shutil

import pytest

from supervise.readers.source import ReadOptions, built_in
from supervise.readers.stores.disk import DISK
from supervise.record.journal import Event
from supervise.record.steps import Received, ToolUse

from kit import FIXTURES

SAMPLES = [
    *(("codex", min(folder.rglob("rollout-*"))) for folder in sorted(FIXTURES.glob("codex/*"))),
    *(("codex-stream", path) for path in sorted(FIXTURES.glob("codex-stream/v*/*.jsonl"))),
    *(("gemini-cli", min(folder.rglob("session-*"))) for folder in sorted(FIXTURES.glob("gemini-cli/*"))),
    *(("opencode", path) for path in sorted(FIXTURES.glob("opencode/*/opencode.db"))),
]
ONE_OF_EACH = dict(SAMPLES)
PICTURE = "data:image/png;base64," + "A" * 400


def bundle_of(name, path):
    source = built_in(name)
    return source.read(DISK, source.recognise(DISK, str(path), ReadOptions()), ReadOptions())


def transcript(reference):
    name, _, rest = reference.partition(":")
    path, _, agent = rest.rpartition("#")
    [found] = built_in(name).transcripts(DISK, path, [agent])
    return found


def texts(found):
    return [(message.kind, message.said.text) for message in found.messages]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


@pytest.mark.parametrize(("name", "path"), SAMPLES, ids=lambda value: str(value).partition("fixtures")[2][:40] or None)
def test_each_step_has_a_message_with_its_id_and_a_report_keeps_no_text(name, path):
    bundle = bundle_of(name, path)
    for agent, reference in bundle.transcripts:
        rows, found = bundle.journal.steps[agent], transcript(reference)
        steps = [message for message in found.messages if message.is_step]
        calls = [row.call_id for row in rows if isinstance(row, Event) and not (row.marker or row.internal)]
        assert found.gap is None
        assert [message.id for message in steps if message.kind == "reply"] == calls
        assert [one.id for one in steps if one.kind == "tool"] == [row.id for row in rows if isinstance(row, ToolUse)]
        assert not [row for row in rows if isinstance(row, ToolUse | Received) and row.said]


@pytest.mark.parametrize(("name", "path"), SAMPLES, ids=lambda value: str(value).partition("fixtures")[2][:40] or None)
def test_a_worker_names_the_call_that_started_it(name, path):
    journal = bundle_of(name, path).journal
    for spawn in (row for row in journal.opening if row.kind == "spawned" and row.parent):
        made = [row.id for row in journal.steps[spawn.parent] if isinstance(row, ToolUse)]
        assert spawn.call_id in made


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_missing_file_is_a_gap(name, tmp_path):
    assert transcript(f"{name}:{tmp_path}/gone#agent").gap


@pytest.mark.parametrize("name", ["codex", "codex-stream", "gemini-cli"])
def test_a_damaged_line_leaves_the_rest_with_a_gap(name, tmp_path):
    path = next(path for source, path in SAMPLES if source == name and "failed" not in str(path))
    copy = tmp_path / path.name
    shutil.copy(path, copy)
    reference = bundle_of(name, copy).transcripts[0][1]
    whole, lines = texts(transcript(reference)), copy.read_bytes().splitlines(keepends=True)
    copy.write_bytes(b"".join([*lines[:3], b'{"type": "broken\n', *lines[3:]]))
    assert texts(transcript(reference)) == whole
    assert transcript(reference).gap


def rollout(folder, *payloads):
    kinds = {"token_count": "event_msg", "task_started": "event_msg", "task_complete": "event_msg"}
    rows = [("session_meta", {"id": "t", "base_instructions": {"text": "Be brief."}})]
    rows += [(kinds.get(one.get("type"), "response_item") if "type" in one else "compacted", one) for one in payloads]
    lines = [
        {"timestamp": f"2026-01-01T00:00:{second:02}Z", "type": kind, "payload": payload}
        for second, (kind, payload) in enumerate(rows)
    ]
    return write_lines(folder / "thread.jsonl", lines)


def says(role, text):
    return {"type": "message", "role": role, "content": [{"type": "text", "text": text}]}


def counted(total):
    return {"type": "token_count", "info": {"total_token_usage": {"input_tokens": total, "output_tokens": total}}}


def call(key, name, arguments, output):
    return (
        {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": key, "output": output},
    )


def test_a_codex_thread_is_whole_and_in_order(tmp_path):
    path = rollout(
        tmp_path,
        {"type": "task_started"},
        says("user", "Look."),
        says("assistant", "Looking. " * 100),
        *call("a", "view_image", {}, [{"type": "input_image", "image_url": PICTURE}]),
        counted(10),
        {"message": "We looked."},
        says("assistant", "Never paid for."),
        {"type": "task_complete", "error": {"message": "Overloaded."}},
    )
    assert texts(transcript(f"codex:{path}#")) == [
        ("system", "Be brief."),
        ("prompt", "Look."),
        ("reply", "Looking. " * 100),
        ("tool", "[image/png, 300 bytes]"),
        ("compaction", "We looked."),
        ("reply", "Never paid for."),
        ("reply", "Overloaded."),
    ]
    rows = bundle_of("codex", path).journal.steps["t"]
    assert sum(isinstance(row, Event) for row in rows) == 1
    assert [row.chars for row in rows if isinstance(row, ToolUse)] == [None]


@pytest.mark.parametrize(
    ("name", "arguments", "output", "wait"),
    [
        ("write_stdin", {"chars": ""}, "Wall time: 3\nProcess running with session ID 7\n", "pending"),
        ("write_stdin", {"session_id": 7}, "Wall time: 3\nProcess exited with code 0\n", "over"),
        ("write_stdin", {"chars": "y\n"}, "Wall time: 3\nProcess running with session ID 7\n", None),
        ("wait_agent", {}, '{"message":"Wait timed out.","timed_out":true}', "pending"),
        ("wait_agent", {}, '{"message":"Wait completed.","timed_out":false}', "over"),
        ("sleep", {"duration_ms": 50}, "Sleep completed.", "pending"),
    ],
)
def test_codex_waits(tmp_path, name, arguments, output, wait):
    rows = bundle_of("codex", rollout(tmp_path, *call("a", name, arguments, output), counted(10))).journal.steps["t"]
    assert (rows[-1].wait, rows[-1].chars) == (wait, len(output))


@pytest.mark.parametrize("path", [path for name, path in SAMPLES if name == "codex"])
def test_a_codex_workers_answer_names_its_thread(path):
    journal = bundle_of("codex", path).journal
    senders = {row.sender for rows in journal.steps.values() for row in rows if isinstance(row, Received)} - {None}
    assert senders
    assert senders <= set(journal.steps)


@pytest.mark.parametrize(("name", "path"), [sample for sample in SAMPLES if sample[0] in ("codex", "opencode")])
def test_a_reply_without_usage_keeps_its_time_and_model(name, path):
    for _, reference in bundle_of(name, path).transcripts:
        for reply in (one for one in transcript(reference).messages if one.kind == "reply" and not one.is_step):
            assert reply.at
            assert reply.name


def test_a_gemini_reply_that_is_written_again_appears_once(tmp_path):
    reply = {"id": "r", "type": "gemini", "content": "Reading.", "model": "m", "thoughts": [{"subject": "Plan"}]}
    picture = {"inlineData": {"mimeType": "image/png", "data": "A" * 400}}
    made = {"id": "c", "name": "read_file", "status": "success", "result": ["Read.", picture]}
    rows = [{"sessionId": "s", "projectHash": "p"}, {"id": "u", "type": "user", "content": "Go."}, reply]
    path = write_lines(tmp_path / "chat.jsonl", [*rows, reply | {"toolCalls": [made]}])
    found = transcript(f"gemini-cli:{path}#s")
    assert texts(found) == [("prompt", "Go."), ("reply", "Reading."), ("tool", "Read.\n\n[image/png, 300 bytes]")]
    assert found.messages[1].said.reasoning == "Plan"


def test_a_solo_run_has_its_prompt_and_its_unfinished_reply(tmp_path):
    (tmp_path / "prompt.txt").write_text("Fix it.")
    parts = [
        {"type": "step-start"},
        {"id": "a", "type": "text", "text": "Look"},
        {"id": "a", "type": "text", "text": "Looking."},
        {"type": "tool", "tool": "bash", "callID": "c", "state": {"status": "completed", "output": "app.py"}},
        {"type": "step-finish", "tokens": {"input": 5, "output": 1}},
        {"type": "step-start"},
        {"type": "text", "text": "Nearly"},
    ]
    write_lines(tmp_path / "oc.jsonl", [{"timestamp": 1_800_000_000_000, "part": part} for part in parts])
    found = transcript(f"opencode:{tmp_path}#")
    assert texts(found) == [("prompt", "Fix it."), ("reply", "Looking."), ("tool", "app.py"), ("reply", "Nearly")]
    assert [message.is_step for message in found.messages] == [False, True, True, False]
