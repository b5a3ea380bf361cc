"""What a file says when `collect` could not keep all that was sent, and what it keeps besides spans."""

import json
import shutil
import time

import pytest
from collecting import JSON, listening, request
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from kit import as_json, report

CALL = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "any", "gen_ai.usage.cost": "1"}
CALL |= {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}


def lead(trace=1):
    return request("lead", trace, 1, attributes={"gen_ai.operation.name": "invoke_agent"})


def call(span, trace=1):
    return request("chat", trace, span, 1, CALL)


def begun_now(body):
    traces = TracesData.FromString(body)
    for group in traces.resource_spans:
        (span,) = group.scope_spans[0].spans
        span.start_time_unix_nano = span.end_time_unix_nano = time.time_ns()
    return traces.SerializeToString()


def cost(path, trace=1):
    return report(path, "--session", f"{trace:032x}")["economics"]["allInUsd"]


@pytest.fixture
def server(tmp_path):
    with listening(tmp_path / "out/spans.pb") as listener:
        yield listener


def test_a_refusal_makes_floors_of_the_traces_that_had_begun(server):
    server.send(call(2) + lead())
    assert server.send(b"some words").status == 400
    server.send(call(2, trace=2) + lead(trace=2))
    time.sleep(0.1)
    server.send(begun_now(call(2, trace=3) + lead(trace=3)))
    server.process.kill()
    assert "refused a request (400)" in cost(server.path)["unavailable"]
    assert cost(server.path, trace=2)["atLeast"] == 1
    assert cost(server.path, trace=3) == 1


def test_a_refusal_may_have_held_a_whole_run(server):
    server.send(b"some words")
    time.sleep(0.1)
    server.send(begun_now(call(2) + lead()))
    assert cost(server.path) == 1
    assert as_json("round", server.path, "--no-write")["allInUsdTotal"]["atLeast"] == 1
    assert as_json("usage", server.path)["total"]["allInUsd"]["atLeast"] == 1


def test_a_refusal_costs_an_earlier_collect_nothing(server):
    server.send(call(2) + lead())
    with listening(server.path) as other:
        other.send(b"some words")
    assert cost(server.path) == 1


def test_refused_metrics_hold_no_spans(server):
    assert server.send(b"", {"Content-Type": "text/plain"}, "/v1/metrics").status == 415
    server.send(call(2) + lead())
    assert cost(server.path) == 1


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_rotated_file_is_a_floor_alone_and_whole_with_the_other(server, is_copied):
    server.send(call(2))
    if is_copied:
        shutil.copy(server.path, server.path.with_name("spans.1.pb"))
        server.path.write_bytes(b"")
    else:
        server.path.rename(server.path.with_name("spans.1.pb"))
    server.send(call(3) + lead())
    _, err = server.stop()
    assert "was moved or emptied" in err
    assert cost(server.path)["atLeast"] == 1
    assert cost(server.path.parent) == 2


def test_a_file_that_is_gone_at_the_end_is_not_reported(server):
    server.send(call(2) + lead())
    server.path.unlink()
    out, err = server.stop()
    assert out == ""
    assert "was moved or emptied" in err


def test_of_logs_only_evaluation_results_are_kept(server):
    logs = LogsData()
    records = logs.resource_logs.add().scope_logs.add().log_records
    records.add(body={"string_value": "private"})
    result = records.add(trace_id=(1).to_bytes(16), span_id=(1).to_bytes(8), time_unix_nano=1)
    result.attributes.add(key="gen_ai.evaluation.name", value={"string_value": "resolved"})
    result.attributes.add(key="gen_ai.evaluation.score.value", value={"double_value": 1})
    server.send(logs.SerializeToString(), path="/v1/logs")
    server.send(call(2) + lead())
    assert report(server.path)["outcome"]["judgeResolved"] is True
    assert b"private" not in server.path.read_bytes()

    pairs = {"gen_ai.evaluation.name": {"stringValue": "resolved"}, "gen_ai.evaluation.score.value": {"intValue": 0}}
    later = {"traceId": f"{1:032x}", "spanId": f"{1:016x}", "timeUnixNano": "2"}
    later["attributes"] = [{"key": key, "value": value} for key, value in pairs.items()]
    server.send(json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [later]}]}]}), JSON, "/v1/logs")
    assert report(server.path)["outcome"]["judgeResolved"] is False
