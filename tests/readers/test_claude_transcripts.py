"""Claude Code's conversations, from its transcripts and its streams, and what their text leaves in the journal."""

import json

import pytest

from supervise.readers.find.recognition import find_run
from supervise.readers.plugins import source_named
from supervise.readers.source import ReadOptions, built_in
from supervise.readers.stores.disk import DISK

from kit import CLAUDE_SAMPLE, FIXTURES, transcript

PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA" * 500 + "AA=="}}
NEWS = "<task-notification><task-id>{}</task-id><status>completed</status></task-notification>"
SAMPLES = [
    *sorted(FIXTURES.glob("claude-code/*/projects/*/*-*-*.jsonl")),
    *sorted(FIXTURES.glob("claude-stream/s*/*.jsonl")),
]


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def reply(key, *blocks, tokens=100):
    usage = {"input_tokens": tokens, "output_tokens": 5}
    return {"type": "assistant", "message": {"id": key, "stop_reason": "end_turn", "usage": usage, "content": blocks}}


def words(text):
    return {"type": "text", "text": text}


def call(key, name="Bash", **given):
    return {"type": "tool_use", "id": key, "name": name, "input": given}


def result(key, content, **more):
    return user([{"type": "tool_result", "tool_use_id": key, "content": content}], **more)


def saved(folder, *lines):
    stamped = (
        {"sessionId": "s", "uuid": f"u{number}", "timestamp": 1_780_000_000 + number, **line}
        for number, line in enumerate(lines)
    )
    (path := folder / "s.jsonl").write_text("".join(json.dumps(line) + "\n" for line in stamped))
    return path


def read(path, agent="", source="claude-code"):
    (found,) = built_in(source).transcripts(DISK, str(path), [agent])
    return found


def said(path, kind=None, **where):
    return [message.said.text for message in read(path, **where).messages if kind in (None, message.kind)]


def bundle_of(path):
    store, run = find_run(str(path), ReadOptions())
    return source_named(run.source).read(store, run, ReadOptions())


def rows(path, kind):
    return [row for row in map(json.loads, bundle_of(path).journal.encoded().splitlines()) if row["kind"] == kind]


def test_results_are_paired_by_id(tmp_path):
    lines = reply("m", call("x")), reply("m", call("y")), result("y", "second"), result("x", "first!!")
    path = saved(tmp_path, user("Go."), *lines)
    assert said(path, "tool") == ["first!!", "second"]
    assert [(row["callId"], row["chars"]) for row in rows(path, "tool")] == [("x", 7), ("y", 6)]


def test_a_reply_over_several_lines_is_one_message(tmp_path):
    thought = reply("m", {"type": "thinking", "thinking": "Hm."})
    path = saved(tmp_path, thought, reply("m", words("One.")), reply("m", words("One."), words("Two.")))
    (message,) = read(path).messages
    assert (message.said.reasoning, message.said.text) == ("Hm.", "One.\n\nTwo.")
    assert message.until == message.at + 2
    assert rows(path, "metered")[0]["chars"] == 11


def test_replies_that_share_an_id_keep_it(tmp_path):
    path = saved(tmp_path, reply("m", words("One.")), user("More."), reply("m", words("Two."), tokens=200))
    assert said(path, "reply") == ["One.", "Two."]
    assert [row["callId"] for row in rows(path, "metered")] == ["m", "m"]


@pytest.mark.parametrize(
    ("part", "text"),
    [
        (PICTURE, "[image/png, 1,501 bytes]"),
        ({"type": "tool_reference", "tool_name": "Cron"}, "[the definition of Cron]"),
    ],
)
def test_what_is_no_text_is_named_and_not_sized(tmp_path, part, text):
    path = saved(tmp_path, reply("m", call("x")), result("x", [part]))
    assert said(path, "tool") == [text]
    assert "chars" not in rows(path, "tool")[0]


def test_a_notification_arrives_once_and_names_only_a_worker(tmp_path):
    launched = result("x", "Async agent launched", toolUseResult={"status": "async_launched", "agentId": "a1"})
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": NEWS.format("a1")}}
    news = queued, user(NEWS.format("a1")), user(NEWS.format("b7"))
    path = saved(tmp_path, reply("m", call("x", "Agent", prompt="Look.")), launched, *news)
    assert [row.get("from") for row in rows(path, "received")] == ["a1", None]
    assert "from" not in rows(path, "tool")[0]
    assert rows(path, "spawned")[-1]["callId"] == "x"


@pytest.mark.parametrize(
    ("made", "text", "wait"),
    [
        (call("x", command="sleep 30"), "", "pending"),
        (call("x", command=["bash", "-lc", "sleep 0.5"]), "", "pending"),
        (call("x", command="sleep 30 && make"), "", None),
        (call("x", "BashOutput"), "<status>running</status>", "pending"),
        (call("x", "TaskOutput"), "<retrieval_status>timeout</retrieval_status>", "pending"),
        (call("x", "TaskOutput"), "<status>completed</status><output><status>running</status></output>", "over"),
    ],
)
def test_waits(tmp_path, made, text, wait):
    assert rows(saved(tmp_path, reply("m", made), result("x", text)), "tool")[0].get("wait") == wait


def test_a_compaction_has_its_summary(tmp_path):
    boundary = {"type": "system", "subtype": "compact_boundary"}
    path = saved(tmp_path, user("Go."), boundary, user("So far.", isCompactSummary=True), user("Mind.", isMeta=True))
    found = [(message.kind, message.said.text) for message in read(path).messages]
    assert found == [("prompt", "Go."), ("compaction", "So far."), ("system", "Mind.")]


def test_a_streams_compaction_has_its_summary():
    path = min(FIXTURES.glob("claude-stream/stream-compact-*/*.jsonl"))
    (summary,) = said(path, "compaction", source="claude-stream")
    assert summary.startswith("This session is being continued")


def test_a_steer_stands_in_its_workers_conversation():
    prompts = [text for path in CLAUDE_SAMPLE.rglob("agent-*.jsonl") for text in said(path, "prompt")]
    assert prompts.count("Cover only the public API.") == 1
    assert "Cover only the public API." not in said(transcript(CLAUDE_SAMPLE))


def test_a_background_worker_of_a_stream_has_its_task_and_its_follow_up():
    path = min(FIXTURES.glob("claude-stream/stream-background-2.1.358/*.jsonl"))
    prompts = said(path, "prompt", agent="af0990dd293d35b41", source="claude-stream")
    assert prompts == ["[[docs]] Write the docs.", "Also add a changelog."]


def test_a_fork_leaves_out_what_it_copied(tmp_path):
    copied = [{**line, "forkedFrom": {"sessionId": "old"}} for line in (user("Old."), reply("m", words("Before.")))]
    assert said(saved(tmp_path, *copied, user("New."), reply("n", words("After.")))) == ["New.", "After."]


def test_a_damaged_transcript_gives_the_rest_with_its_gap(tmp_path):
    path = saved(tmp_path, user("Go."), reply("m", words("Lost.")), reply("n", words("Kept.")))
    path.write_text(path.read_text().replace('"Lost."', "\0"))
    assert said(path) == ["Go.", "Kept."]
    assert read(path).gap == "s.jsonl is not JSON at line 2"


@pytest.mark.parametrize("source", ["claude-code", "claude-stream"])
def test_a_missing_transcript_is_a_gap(tmp_path, source):
    found = read(tmp_path / "gone.jsonl", source=source)
    assert found.messages == []
    assert "gone.jsonl is unreadable" in found.gap


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: "/".join(path.relative_to(FIXTURES).parts[1::3]))
def test_every_step_of_a_capture_has_its_message(path):
    bundle = bundle_of(path)
    journal = map(json.loads, bundle.journal.encoded().splitlines())
    journal = [row for row in journal if row["kind"] in ("metered", "tool", "compacted") and not row.get("completes")]
    references = dict(bundle.transcripts)
    assert references
    for node in references.keys() & {row["id"] for row in rows(path, "spawned")}:
        steps = [row for row in journal if row["id"] == node and not row.get("internal") and not row.get("marker")]
        source, _, rest = references[node].partition(":")
        file, _, agent = rest.rpartition("#")
        found = read(file, agent, source)
        assert [message.id for message in found.messages if message.is_step] == [row.get("callId") for row in steps]
