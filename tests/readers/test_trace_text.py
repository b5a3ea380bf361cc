"""The messages of a trace, in each convention."""

import json

import pytest

from supervise.readers.source import ReadOptions, built_in
from supervise.readers.sources.otel import search
from supervise.readers.stores.disk import DISK

from kit import FIXTURES, report

SOURCE = built_in("otel")
PICTURE = "data:image/png;base64,AAAAAAAA"


def transcripts(path, session=None):
    options = ReadOptions(session=session)
    bundle = SOURCE.read(DISK, SOURCE.recognise(DISK, str(path), options), options)
    return list(SOURCE.transcripts(DISK, str(path), [ref.rpartition("#")[2] for _, ref in bundle.transcripts]))


def said(transcript):
    return [(message.kind, message.said.text) for message in transcript.messages]


def pairs(attributes):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}
    return [{"key": key, "value": {"stringValue": text}} for key, text in texts.items()]


def span(number, operation, attributes=(), events=(), trace=1):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{1:016x}" if number > 1 else "",
        "startTimeUnixNano": (1_790_000_000 + number) * 10**9,
        "endTimeUnixNano": (1_790_000_001 + number) * 10**9,
        "attributes": pairs({"gen_ai.operation.name": operation, **dict(attributes)}),
        "events": [{"name": name, "attributes": pairs(own)} for name, own in events],
    }


def written(folder, *spans):
    request = {"resourceSpans": [{"scopeSpans": [{"spans": [span(1, "invoke_agent"), *spans]}]}]}
    (path := folder / "traces.jsonl").write_text(json.dumps(request) + "\n")
    return path


def message(role, *parts):
    return {"role": role, "parts": [{"type": "text", "content": one} if isinstance(one, str) else one for one in parts]}


def chat(number, sent, reply, trace=1):
    return span(number, "chat", {"gen_ai.input.messages": sent, "gen_ai.output.messages": [reply]}, trace=trace)


@pytest.mark.parametrize(
    "sample",
    [
        "ai-sdk-7.1.5-legacy",
        "crewai-1.15.44-crew",
        "deepagents-0.7.32-team",
        "langgraph-1.3.6-double-wrapped",
        "openai-agents-0.28.0-team",
    ],
)
def test_a_captured_supervisor_has_its_task_once_and_its_answer(sample):
    root, *_ = transcripts(next((FIXTURES / "otel" / sample).glob("traces.*")))
    assert root.gap is None
    assert sum(kind == "prompt" and "Fix the rounding bug" in text for kind, text in said(root)) == 1
    assert said(root)[-1] == ("reply", "supervisor is finished.")


SPELLINGS = {
    "indexed": {
        "gen_ai.prompt.0.role": "system",
        "gen_ai.prompt.0.content": "Be brief.",
        "gen_ai.prompt.1.role": "user",
        "gen_ai.prompt.1.content": [{"type": "text", "text": "Go."}],
        "gen_ai.completion.0.content": "Gone.",
    },
    "adk": {
        "gcp.vertex.agent.llm_request": {
            "config": {"system_instruction": "Be brief."},
            "contents": [{"role": "user", "parts": [{"text": "Go."}]}],
        },
        "gcp.vertex.agent.llm_response": {"content": {"role": "model", "parts": [{"text": "Gone."}]}},
    },
    "mlflow": {
        "mlflow.spanInputs": {"system": "Be brief.", "messages": [{"role": "user", "content": "Go."}]},
        "mlflow.spanOutputs": {"choices": [{"message": {"role": "assistant", "content": "Gone."}}]},
    },
}
EVENTS = [
    ("gen_ai.system.message", {"content": "Be brief."}),
    ("gen_ai.user.message", {"content": "Go."}),
    ("gen_ai.choice", {"message": {"role": "assistant", "content": "Gone."}}),
]


@pytest.mark.parametrize(
    "call",
    [*(span(2, "chat", one) for one in SPELLINGS.values()), span(2, "chat", events=EVENTS)],
    ids=[*SPELLINGS, "events"],
)
def test_other_spellings(tmp_path, call):
    (root,) = transcripts(written(tmp_path, call))
    assert said(root) == [("system", "Be brief."), ("prompt", "Go."), ("reply", "Gone.")]


def test_words_that_are_said_twice_appear_twice(tmp_path):
    go, done = message("user", "Go."), message("assistant", "Done.")
    (root,) = transcripts(written(tmp_path, chat(2, [go], done), chat(3, [go, done, go], done)))
    assert said(root) == [("prompt", "Go."), ("reply", "Done.")] * 2


def test_a_result_that_only_a_request_has_goes_to_its_call(tmp_path):
    go = message("user", "Go.", {"type": "uri", "uri": PICTURE})
    asks = message("assistant", *({"type": "tool_call", "id": key, "name": "ls", "arguments": {}} for key in "ab"))
    results = message("tool", *({"type": "tool_call_response", "id": key, "response": key * 2} for key in "ba"))
    tools = [
        span(3, "execute_tool", {"gen_ai.tool.call.id": "a"}),
        span(4, "execute_tool", {"gen_ai.tool.call.id": "b"}),
    ]
    last = chat(5, [go, asks, results], message("assistant", "Done."))
    (root,) = transcripts(written(tmp_path, chat(2, [go], asks), *tools, last))
    assert said(root)[0] == ("prompt", "Go.\n[image/png, 6 bytes]")
    assert [(one.id, one.said.text) for one in root.messages if one.kind == "tool"] == [("a", "aa"), ("b", "bb")]


def test_a_trace_without_content_has_its_steps_and_a_gap(tmp_path):
    (root,) = transcripts(written(tmp_path, span(2, "chat"), span(3, "execute_tool")))
    assert said(root) == [("reply", None), ("tool", None)]
    assert "without the content" in root.gap


def test_a_file_is_read_once_for_all_its_traces_until_it_changes(tmp_path, monkeypatch):
    def calls(text):
        return [chat(2, [message("user", text)], message("assistant", "Done."), trace) for trace in (1, 2, 3)]

    def prompt(trace):
        return said(next(SOURCE.transcripts(DISK, str(path), [f"{trace:032x}/{trace:032x}"])))[0][1]

    reads, read_file = [], search.read_file
    monkeypatch.setattr(search, "read_file", lambda *given: reads.append(given) or read_file(*given))
    path = written(tmp_path, *calls("Go."))
    assert list(map(prompt, (1, 2, 3))) == ["Go."] * 3
    assert len(reads) == 1
    written(tmp_path, *calls("Go again."))
    assert prompt(1) == "Go again."
    path.unlink()
    assert "no longer" in next(SOURCE.transcripts(DISK, str(path), ["1/1"])).gap


def test_a_secret_in_the_name_of_a_tool_without_input_is_masked(tmp_path):
    secret = "ghp_" + "a1B2" * 9
    path = written(tmp_path, span(2, "chat"), span(3, "execute_tool", {"gen_ai.tool.name": f"curl -u {secret}"}))
    assert [tool["name"] for tool in report(path)["diagnosis"]["tools"]] == ["curl -u [masked]"]
