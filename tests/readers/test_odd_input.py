"""The smallest input for each kind of fault that fuzzing, and saving files in other ways, have found."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from kit import CLAUDE_SAMPLE, FIXTURES, as_json, error_of, known, report, supervise, transcript


def test_json_with_no_known_column(tmp_path):
    (tmp_path / "other.json").write_text('{"a": 1}')
    assert "other.json is not a table of attempts" in error_of("compare", tmp_path / "other.json")


def test_parquet_with_no_known_column(tmp_path):
    pl.DataFrame({"a": [1, 2]}).write_parquet(tmp_path / "other.parquet")
    assert "other.parquet is not a table of attempts" in error_of("compare", tmp_path / "other.parquet")


def test_blobs_in_opencodes_text_columns(tmp_path):
    sample = FIXTURES / "opencode/1.19.5-subagents/opencode.db"
    with closing(sqlite3.connect(shutil.copy(sample, tmp_path))) as database, database:
        database.execute("update session set version = cast(version as blob), title = cast(title as blob)")
    assert report(tmp_path / "opencode.db")["economics"] == report(sample)["economics"]


@pytest.mark.parametrize("tariffs", [[], [{"tiers": []}]])
def test_a_bundle_whose_price_has_no_rates(tmp_path, tariffs):
    bundle = json.loads((FIXTURES / "stored/1/session.bundle.json").read_bytes())
    bundle["prices"] = {model: {"source": "", "tariffs": tariffs} for model in bundle["prices"]}
    (tmp_path / "bundle.json").write_text(json.dumps(bundle))
    assert "bundle.json is a damaged bundle" in error_of("report", tmp_path / "bundle.json")


def test_an_accent_spelled_in_two_ways_is_one_name(tmp_path):
    (tmp_path / "t.csv").write_text("instance,arm,resolved\ncaf\xe9,\xe9,1\ncafe\u0301,e\u0301,0\n", "utf-8")
    (arm,) = as_json("compare", tmp_path / "t.csv")["arms"].values()
    assert (arm["instances"], arm["attempts"]) == (1, 2)


@pytest.mark.parametrize("slip", ["SOLO", "solo."])
def test_an_arm_that_is_nearly_another(tmp_path, slip):
    (tmp_path / "t.csv").write_text(f"instance,arm,resolved\na,solo,1\nb,{slip},0\nc,solo,1\n")
    assert f"row 3, column arm: '{slip}' is nearly 'solo'" in error_of("compare", tmp_path / "t.csv")


def test_a_mistyped_last_row_is_not_taken_for_a_torn_one(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"instance": "a", "resolved": true}\n{"instance": "b", "resolved": true,}\n')
    assert "not JSON at line 2" in error_of("compare", tmp_path / "t.jsonl")


def test_a_bundle_with_its_keys_sorted(tmp_path):
    stored = FIXTURES / "stored/1/run.bundle.json"
    (tmp_path / "sorted.json").write_text(json.dumps(json.loads(stored.read_bytes()), sort_keys=True))
    assert report(tmp_path / "sorted.json")["economics"] == report(stored)["economics"]


def test_prices_pasted_from_a_page(tmp_path):
    (tmp_path / "p.toml").write_bytes('[models."claude-opus-5-6"]\rinput =\xa05\routput = 25\r'.encode())
    used = report(transcript(CLAUDE_SAMPLE), "--prices", tmp_path / "p.toml")["economics"]["prices"]
    assert (used[0]["model"], used[0]["input"]) == ("claude-opus-5-6", 5)


def report_on_lines(folder, *rows):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return report(folder / "rows.jsonl")


def test_two_of_claudes_tasks_that_name_no_call(tmp_path):
    system = {"type": "system", "session_id": "s"}
    starts = [{**system, "subtype": "task_started", "task_type": "local_agent", "task_id": key} for key in "ab"]
    end = {**system, "subtype": "task_notification", "task_id": "b", "status": "completed"}
    assert known(report_on_lines(tmp_path, *starts, end)["orchestration"]["workersSettled"]) == 1


def test_an_exit_code_beyond_64_bits(tmp_path):
    item = {"type": "command_execution", "status": "failed", "exit_code": 2**64}
    found = report_on_lines(tmp_path, {"type": "item.completed", "item": item})
    assert found["harness"] == "codex"


def test_a_spans_input_and_cache_that_add_up_to_more_than_the_limit(tmp_path):
    usage = {"input_tokens": 1, "cache_read.input_tokens": 10**12, "output_tokens": 5}
    attributes = [{"key": f"gen_ai.usage.{key}", "value": {"intValue": count}} for key, count in usage.items()]
    attributes.append({"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}})
    spans = [{"traceId": "a" * 32, "spanId": key * 16, "attributes": attributes} for key in "12"]
    found = report_on_lines(tmp_path, {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert "unavailable" in found["economics"]["brain"]["tokensIn"]


def test_a_results_input_and_cache_that_add_up_to_more_than_the_limit(tmp_path):
    cache = {"cacheReadInputTokens": 1, "cacheCreationInputTokens": 0}
    usage = {"m": {"inputTokens": 10**12, "outputTokens": 1, "costUSD": 1, **cache}}
    result = {"type": "result", "subtype": "success", "session_id": "s", "model_usage_since_last_result": usage}
    found = report_on_lines(tmp_path, {"type": "system", "subtype": "init", "session_id": "s"}, result)
    supervise("export", tmp_path / "rows.jsonl", "--to", "otlp", "-o", tmp_path / "out.pb")
    for read in (found, report(tmp_path / "out.pb")):
        assert "unavailable" in read["economics"]["brain"]["tokensIn"]


def test_a_count_of_a_billion_calls(tmp_path):
    stats = {"api_calls": 10**9, "tokens_sent": 7, "tokens_received": 1}
    (tmp_path / "a.traj").write_text(json.dumps({"trajectory": [], "info": {"model_stats": stats}}))
    spent = report(tmp_path / "a.traj")["economics"]["brain"]["tokensIn"]
    assert spent["atLeast"] == 7 and "counts 1,000,000,000 model calls" in spent["unavailable"]


def test_a_tools_arguments_nested_700_deep(tmp_path):
    sample = min(FIXTURES.glob("inspect/*/logs/*.json"), key=lambda path: b'"event": "tool"' not in path.read_bytes())
    nested = '"arguments": {"deep": ' + '{"a":' * 700 + "1" + "}" * 700 + ","
    (path := tmp_path / sample.name).write_text(re.sub(r'"arguments": \{(?!\})', nested, sample.read_text()))
    assert path.stat().st_size > sample.stat().st_size
    assert "unreadable" not in supervise("round", path, "--no-write", "--format", "json").stdout
    supervise("export", path, "--to", "rollout", "-o", tmp_path / "rows.jsonl")


@pytest.mark.parametrize("resource", [{"attributes": [{"value": {}}]}, {"dropped_attributes_count": 300}])
def test_protobuf_whose_resource_opens_with_no_key(tmp_path, resource):
    kind = {"key": "gen_ai.operation.name", "value": {"string_value": "invoke_agent"}}
    span = {"trace_id": b"t" * 16, "span_id": b"s" * 8, "attributes": [kind]}
    request = TracesData(resource_spans=[{"resource": resource, "scope_spans": [{"spans": [span]}]}])
    (tmp_path / "t.pb").write_bytes(request.SerializeToString())
    assert report(tmp_path / "t.pb")["harness"] == "otel"
