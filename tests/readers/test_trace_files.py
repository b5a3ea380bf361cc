"""Files of OpenTelemetry traces: their encodings, their damage, and how commands find the runs in them."""

import base64
import gzip
import json
import random
import shutil
import sys
from collections import Counter

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from supervise.commands import watch
from supervise.commands.kit import renewal
from supervise.commands.kit.settings import resolve_settings
from supervise.readers.find.recognition import find_run
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel import files, json_stream, parts, window
from supervise.readers.stores.disk import DiskStore

from kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    SAMPLE_ROUND,
    as_json,
    check,
    codes,
    error_of,
    figures,
    in_a_process,
    report,
    supervise,
    tokens,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEAM = FIXTURES / "otel/pydantic-ai-2.82.0-team"
ROUND = FIXTURES / "otel/pydantic-ai-2.82.0-round/traces.jsonl"
TEAM_ID = "8381cd03538ce64e1e72a47a13da1d1f"
LINES = (TEAM / "traces.jsonl").read_bytes().splitlines(keepends=True)
BODIES = [path.read_bytes() for path in sorted((TEAM / "requests").iterdir())]
CONSOLE = (TEAM / "console.txt").read_text("utf-8")
ONE_REQUEST = {"resourceSpans": [group for line in LINES for group in json.loads(line)["resourceSpans"]]}

_RESOURCE = {"attributes": [{"key": "service.name", "value": {"string_value": "shop"}}]}
METRICS = MetricsData(
    resource_metrics=[{"resource": _RESOURCE, "scope_metrics": [{"metrics": [{"name": "requests", "unit": "1"}]}]}]
).SerializeToString()
LOGS = LogsData(
    resource_logs=[{"resource": _RESOURCE, "scope_logs": [{"log_records": [{"time_unix_nano": 5}]}]}]
).SerializeToString()


def framed(bodies):
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


def respelled():
    """As a stock protobuf printer has it."""
    request = json.loads(json.dumps(ONE_REQUEST))
    for span in (span for group in request["resourceSpans"] for one in group["scopeSpans"] for span in one["spans"]):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
        span["startTimeUnixNano"] = int(span["startTimeUnixNano"])
        span["status"]["code"] = "STATUS_CODE_ERROR" if span["status"].get("code") == 2 else "STATUS_CODE_UNSET"
    return json.dumps(request).encode()


def with_prints():
    prints = 'Working... {not json\n{"level": "info", "name": "app"}\n{\n  "name": "a dict"\n}\n[1, 2]\n50% '
    return ("starting\n" * 20_000 + CONSOLE.replace("\n}\n", "\n}\n" + prints) + "done\n").encode()


ENCODINGS = {
    "protobuf": lambda: b"".join(BODIES),
    "protobuf among other signals": lambda: b"".join([METRICS, *BODIES, LOGS]),
    "framed": lambda: framed(BODIES),
    "framed with empty requests": lambda: framed([b"", *BODIES, b"", METRICS]),
    "framed zstd": lambda: framed(map(zstd.compress, BODIES)),
    "framed zstd of JSON": lambda: framed(map(zstd.compress, LINES)),
    "gzip": lambda: gzip.compress(b"".join(BODIES)),
    "zstd": lambda: zstd.compress(b"".join(LINES)),
    "repeated and out of order": lambda: b"".join([b'{"resourceLogs":[]}\n', *LINES[::-1], b"\n", *LINES]),
    "a blank line first": lambda: b"\n" + json.dumps(ONE_REQUEST, indent=1).encode(),
    "one line": lambda: json.dumps(ONE_REQUEST).encode(),
    "no line ends": lambda: b"".join(map(bytes.strip, LINES)),
    "a list of requests": lambda: json.dumps(list(map(json.loads, LINES)), indent=2).encode(),
    "sorted keys": lambda: json.dumps(ONE_REQUEST, indent=2, sort_keys=True).encode(),
    "base64 ids": respelled,
    "upper-case ids": lambda: b"".join(LINES).replace(TEAM_ID.encode(), TEAM_ID.upper().encode()),
    "BOM and CRLF": lambda: b"".join(LINES).decode().replace("\n", "\r\n").encode("utf-8-sig"),
    "console": CONSOLE.encode,
    "console with prints": with_prints,
    "console in UTF-16": lambda: CONSOLE.replace("\n", "\r\n").encode("utf-16"),
}


def saved(folder, data, name="dump"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)
    return folder / name


def agents(result):
    rows = result["economics"]["perWorker"]
    return (
        result["supervisorId"],
        tokens(result),
        sorted((row["label"], row["status"], row["tokensIn"]) for row in rows),
    )


def is_exact(result):
    return isinstance(result["economics"]["allInUsd"], float)


@pytest.fixture
def team():
    return report(TEAM / "traces.jsonl")


@pytest.fixture(params=["at once", "in small pieces"])
def pieces(request, monkeypatch):
    """As a request too large to hold is read, with tokens that straddle two reads."""
    if request.param == "in small pieces":
        monkeypatch.setattr(files, "CHUNK_BYTES", 101)
        monkeypatch.setattr(window, "_REFILL_BYTES", 1)
        monkeypatch.setattr(json_stream, "_LONGEST_LINE_AT_ONCE", 1)


@pytest.fixture
def described(monkeypatch):
    """How often each span was decoded."""
    counts, describe = Counter(), files.describe
    monkeypatch.setattr(files, "describe", lambda sent, scribe: counts.update([sent.span_id]) or describe(sent, scribe))
    return counts


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_run(tmp_path, team, pieces, encoding):
    result = report(saved(tmp_path, ENCODINGS[encoding]()))
    assert agents(result) == agents(team) and codes(result) == codes(team)
    assert result["supervisorId"] == TEAM_ID and result["orchestration"]["workersSpawned"] == 4 and is_exact(result)


def test_the_javascript_exporter_writes_plain_numbers():
    result = report(FIXTURES / "otel/ai-sdk-7.1.5-team/requests")
    assert result["orchestration"]["workersSpawned"] == 4 and is_exact(result)


def test_a_resource_may_follow_its_spans(tmp_path):
    resource = {"attributes": [{"key": "supervise.arm", "value": {"stringValue": "late"}}]}
    groups = [{"scopeSpans": group["scopeSpans"], "resource": resource} for group in ONE_REQUEST["resourceSpans"]]
    assert report(saved(tmp_path, json.dumps({"resourceSpans": groups}, indent=1).encode()))["arm"] == "late"


@pytest.mark.parametrize(
    "data",
    [
        b"".join([*LINES, LINES[0][:900]]),
        b"".join([*BODIES, BODIES[0][:900]]),
        framed([*BODIES, BODIES[0]])[:-900],
        framed(BODIES) + b"\0\0",
        (CONSOLE + CONSOLE[:900]).encode(),
    ],
    ids=["json", "protobuf", "framed", "in a length", "console"],
)
def test_a_cut_that_loses_nothing_is_only_noted(tmp_path, team, pieces, data):
    result = report(saved(tmp_path, data))
    assert agents(result) == agents(team) and is_exact(result) and codes(result) == codes(team) | {"torn-line"}


@pytest.mark.parametrize("requests", [LINES, BODIES], ids=["json", "protobuf"])
def test_a_cut_through_a_span_of_the_trace_gives_floors(tmp_path, requests):
    result = report(saved(tmp_path, b"".join([*requests[1:], requests[0][:900]])))
    assert not is_exact(result) and "torn-line" in codes(result)


@pytest.mark.parametrize(
    "data",
    [
        b"".join([*LINES[:2], b"garbage\n", *LINES[2:]]),
        b"".join([LINES[0][500:], *LINES]),
        b"".join([LINES[0][:900], *LINES]),
        b"".join([LINES[0].partition(b'"spans":[')[0] + b'"spans":[\n', *LINES]),
        b"".join([LINES[0].replace(TEAM_ID.encode(), b"short"), *LINES]),
        b"".join([BODIES[0], b"garbage", *BODIES[1:]]),
        b"".join([BODIES[0][:900], *BODIES]),
        framed(BODIES[:1])[:900] + framed(BODIES),
        framed([BODIES[0], b"garbage", *BODIES[1:]]),
        framed([zstd.compress(BODIES[0])[:-9], *map(zstd.compress, BODIES)]),
        (CONSOLE[:900] + "\n" + CONSOLE).encode(),
    ],
    ids=lambda data: str(len(data)),
)
def test_reading_goes_on_after_damage_and_sums_are_floors(tmp_path, team, pieces, data):
    result = report(saved(tmp_path, data))
    assert tokens(result) == tokens(team) and not is_exact(result) and "damaged-lines" in codes(result)


def test_damage_is_told_by_its_place(tmp_path):
    for data, words in (
        (b"".join([*LINES[:2], b"garbage\n", *LINES[2:]]), "dump is not JSON at line 3"),
        (framed([BODIES[0], b"garbage", *BODIES[1:]]), "dump is damaged at record 2"),
        (gzip.compress(b"".join(LINES))[:-20], "dump is unreadable"),
    ):
        assert words in json.dumps(report(saved(tmp_path, data)))


@pytest.mark.parametrize("encoding", ["protobuf", "framed", "framed zstd", "sorted keys", "one line", "console"])
def test_no_cut_or_garbled_byte_stops_the_command(tmp_path, team, encoding):
    data, rng = ENCODINGS[encoding](), random.Random(1)
    for _ in range(6):
        at = rng.randrange(len(data) // 2, len(data) * 9 // 10)
        cut = report(saved(tmp_path, data[:at]))
        assert 0 < tokens(cut)[0] <= tokens(team)[0] and cut["outcome"]["supStatus"] != "completed"
        assert tokens(report(saved(tmp_path, data[:at] + rng.randbytes(40) + data[at + 9 :])))[0] <= tokens(team)[0]


@pytest.mark.parametrize("size", [40, 5000])
def test_a_request_file_that_is_cut_short_gives_floors(tmp_path, size):
    for number, line in enumerate(LINES):
        saved(tmp_path, line[:size] if number == 1 else line, f"{number}.json")
    assert not is_exact(report(tmp_path))


def test_a_request_file_that_may_not_be_read_gives_floors(monkeypatch):
    def denied(read):
        def guarded(store, path, *rest):
            if path.endswith("002.pb"):
                raise PermissionError(13, "Permission denied")
            return read(store, path, *rest)

        return guarded

    for name in ("read", "local_copy"):
        monkeypatch.setattr(DiskStore, name, denied(getattr(DiskStore, name)))
    result = report(TEAM / "requests")
    assert not is_exact(result) and "002.pb is unreadable (Permission denied)" in json.dumps(result)


def test_damage_in_one_file_leaves_a_trace_in_another_exact(tmp_path):
    saved(tmp_path, b"".join(LINES), "a.jsonl")
    saved(tmp_path, ROUND.read_bytes() + b"garbage\ngarbage\n", "b.jsonl")
    cells = as_json("round", tmp_path, "--no-write")["perCell"]
    assert [cell["supervisorId"] for cell in cells if isinstance(cell["allInUsd"], float)] == [TEAM_ID]


@pytest.mark.parametrize("command", [["report", "--no-write"], ["round", "--no-write"], ["compare"], ["usage"]])
@pytest.mark.parametrize(
    "data",
    [METRICS, framed([LOGS]), b'{"resourceMetrics": []}\n', b"".join(LINES).replace(b"gen_ai.", b"http.")],
    ids=["metrics", "logs", "json", "spans"],
)
def test_other_telemetry_is_no_run(tmp_path, command, data):
    assert "dump holds no agent or model call" in error_of(*command, saved(tmp_path, data))


@pytest.mark.parametrize("data", [b"\n\n\nhello\n", b"\n{\n}", bytes(64), b'{"log": "{\\"resourceSpans\\": []}"}'])
def test_other_files_are_not_taken_for_traces(tmp_path, data):
    assert "holds no run: looked for" in error_of("report", saved(tmp_path, data, "model.pb"))


def test_a_folder_is_read_as_one_whatever_its_files_are_called(tmp_path, team):
    for number, body in enumerate(BODIES):
        saved(tmp_path / "requests", body, f"part-{number}")
    saved(tmp_path, b"notes", "README")
    saved(tmp_path / "requests", METRICS, "metrics.pb")
    assert figures(report(tmp_path)) == figures(team)
    (cell,) = as_json("round", tmp_path, "--no-write")["perCell"]
    assert cell["runRef"] == f"{tmp_path}/requests#{TEAM_ID}" and figures(report(cell["runRef"])) == figures(team)


def test_a_trace_is_chosen_by_its_id_or_else_is_the_newest():
    cells = sorted(as_json("round", ROUND, "--no-write")["perCell"], key=lambda cell: cell["startedAt"])
    first = cells[0]["supervisorId"]
    assert len(cells) == 7 and report(ROUND)["supervisorId"] == cells[-1]["supervisorId"]
    assert report(ROUND, "--session", first.upper())["supervisorId"] == first
    assert report(ROUND.parent, "--session", first)["supervisorId"] == first
    assert f"has no trace {'f' * 32}" in error_of("report", ROUND, "--session", "f" * 32)


def test_traces_beside_other_runs_join_the_round_and_do_not_stand_for_it(tmp_path):
    shutil.copytree(SAMPLE_ROUND, out := tmp_path / "out")
    before = as_json("round", out, "--no-write")["cells"]
    saved(out, b"".join(BODIES), "traces.pb")
    assert as_json("round", out, "--no-write")["cells"] == before + 1
    assert f"`supervise round {out}`" in error_of("report", out)


def test_spans_that_a_session_printed_are_no_run(tmp_path):
    shutil.copytree(CLAUDE_SAMPLE / "projects", out := tmp_path / "projects")
    before = as_json("round", out, "--no-write")["cells"]
    saved(out / "tool-results", CONSOLE.encode(), "output.txt")
    assert as_json("round", out, "--no-write")["cells"] == before


@pytest.mark.parametrize("source", [ROUND, ROUND.parent], ids=["file", "folder"])
def test_every_command_takes_all_the_traces(tmp_path, source):
    supervise("export", source, "--to", "csv", "-o", tmp_path / "runs.csv")
    assert len((tmp_path / "runs.csv").read_text().splitlines()) == 8
    assert len(as_json("compare", source)["arms"]) == 2
    assert supervise("runs", source).stdout.count("traces.jsonl#") == 7
    total = as_json("round", source, "--no-write")["allInUsdTotal"]
    assert sum(row["allInUsd"] for row in as_json("usage", source)["rows"]) == pytest.approx(total, abs=1e-5)


def test_a_bundle_gives_the_same_report(tmp_path, team):
    supervise("bundle", TEAM / "requests", "-o", tmp_path / "bundle.json")
    assert figures(report(tmp_path / "bundle.json")) == figures(team)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_traces_in_an_archive(tmp_path, team, kind):
    archive = shutil.make_archive(tmp_path / "traces", kind, TEAM, "requests")
    assert figures(report(archive)) == figures(team)
    check(as_json("round", archive, "--no-write"), cells=1, workersSpawnedTotal=4)


def test_worker_processes_give_the_same_round(tmp_path):
    for number in range(20):
        saved(tmp_path, b"".join(LINES).replace(TEAM_ID.encode(), b"%032x" % (number + 1)), f"{number}.jsonl")
    pooled = in_a_process("round", tmp_path, "--no-write", "--format", "json", "--jobs", 2)
    assert json.loads(pooled.stdout) == as_json("round", tmp_path, "--no-write", "--force", "--jobs", 1)


@pytest.mark.parametrize("command", [["report"], ["round"], ["compare"], ["export", "--to", "sqlite", "-o", "runs.db"]])
def test_a_file_is_read_once(described, command):
    supervise(*command, ROUND)
    assert set(described.values()) == {1}


@pytest.mark.parametrize("encoding", ["protobuf", "framed", "repeated and out of order", "console with prints"])
def test_a_large_file_is_read_in_parts_with_the_same_result(tmp_path, monkeypatch, described, encoding):
    monkeypatch.setattr(parts, "PART_BYTES", 80_000)
    data = ENCODINGS[encoding]() * 5
    for content in (data, data + data[:-300] + data):
        described.clear()
        in_parts, here = as_json("round", path := saved(tmp_path, content), "--jobs", 2), described.total()
        described.clear()
        assert as_json("round", path, "--jobs", 1, "--force") == in_parts and here < described.total()
        assert find_run(str(path), ReadOptions(jobs=2))[1] == find_run(str(path), ReadOptions())[1]


def test_saved_results_stand_until_a_trace_changes(tmp_path, team, monkeypatch):
    path = saved(tmp_path, b"".join(LINES[:-1]))
    before = as_json("round", path)
    with monkeypatch.context() as patch:
        patch.delattr(renewal, "renew")
        assert as_json("round", path) == before
    saved(tmp_path, b"".join(LINES))
    assert as_json("round", path)["allInUsdTotal"] == team["economics"]["allInUsd"] != before["allInUsdTotal"]


def test_an_export_never_replaces_a_trace_file(tmp_path):
    shutil.copytree(TEAM / "requests", out := tmp_path / "requests")
    assert "this command reads it" in error_of("export", out, "--to", "csv", "-o", out / "002.pb")
    assert (out / "002.pb").read_bytes() == BODIES[1]


@pytest.mark.parametrize("data", [framed(BODIES), b"".join(LINES), CONSOLE.encode()], ids=["framed", "json", "console"])
def test_watch_follows_a_file_from_when_it_is_empty(tmp_path, team, described, data):
    path = saved(tmp_path, b"")
    looks = watch.looks(str(path), resolve_settings({}), watch.WatchOptions())
    assert next(looks).snapshot.known_usd == 0
    for start, end in ((0, 700), (700, 60_000), (60_000, len(data))):
        described.clear()
        with path.open("ab") as file:
            file.write(data[start:end])
        look = next(look for look in looks if look.is_new or end == 700)
    assert look.snapshot.ended and figures(json.loads(look.report.to_json())) == figures(report(path))
    assert look.snapshot.known_usd == team["economics"]["allInUsd"]
    # The first span was decoded for that report, and not again for the last look.
    assert described["f0539aa8fa43d51d"] == 1


def test_watch_shows_a_round_once_a_second_trace_comes(tmp_path):
    path = saved(tmp_path, b"".join(LINES))
    looks = watch.looks(str(path), resolve_settings({}), watch.WatchOptions())
    assert next(looks).report.supervisor_id == TEAM_ID
    for more, runs in ((ROUND.read_bytes(), 8), (b"".join(LINES).replace(TEAM_ID.encode(), b"a" * 32), 9)):
        with path.open("ab") as file:
            file.write(more)
        assert next(look for look in looks if look.is_new).snapshot.runs == runs
