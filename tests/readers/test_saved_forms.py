"""Streams, traces and runners' logs as people save them: the same figures, or one line that says why not."""

import gzip
import io
import json
import re

import pytest

from supervise import api

from kit import FIXTURES, error_of, figures, report

CLAUDE = FIXTURES / "claude-stream/stream-2.1.75/stream.jsonl"
ACTION = FIXTURES / "claude-stream/sdk-background-2.1.358/claude-execution-output.json"
CODEX = FIXTURES / "codex-stream/v1-0.177.3/stream.jsonl"
TRACES = FIXTURES / "otel/ai-sdk-7.1.5-legacy/traces.jsonl"
SWE = FIXTURES / "mini-swe-agent/batch/shop-3/shop-3.traj.json"
(INSPECT,) = FIXTURES.glob("inspect/trees/logs/*.json")
(GEMINI,) = FIXTURES.glob("gemini-cli/upgraded-*/tmp/*/chats/session-*.json")
(PI,) = FIXTURES.glob("pi/interrupted-*/sessions/*/*.jsonl")

IN_A_LOG = {
    "GitHub Actions": "2026-12-25T10:00:00.1234567Z {}",
    "gh run view": "build\tRun the agent\t2026-12-25T10:00:00.1234567Z {}",
    "Jenkins": "[2026-12-25T10:00:00.123Z] {}",
    "colours": "\x1b[32m{}\x1b[0m",
}


def each_line(form):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


def rewritten(**options):
    return lambda text: "".join(json.dumps(json.loads(line), **options) + "\n" for line in text.splitlines())


def saved(folder, sample, change, encoding="utf-8"):
    (path := folder / sample.name).write_bytes(change(sample.read_text("utf-8")).encode(encoding))
    return path


@pytest.mark.parametrize("log", IN_A_LOG)
@pytest.mark.parametrize("sample", [CLAUDE, ACTION, CODEX], ids=["claude", "action", "codex"])
def test_a_stream_copied_from_a_log(tmp_path, sample, log):
    assert figures(report(saved(tmp_path, sample, each_line(IN_A_LOG[log])))) == figures(report(sample))


def test_a_codex_stream_whose_lines_follow_standard_error(tmp_path):
    change = each_line('ERROR {{"status": 500}} again\nWorking... {}')
    assert figures(report(saved(tmp_path, CODEX, change))) == figures(report(CODEX))


@pytest.mark.parametrize("indent", [None, 2])
def test_traces_with_the_keys_of_the_proto_files(tmp_path, indent):
    def change(text):
        keys = re.sub(r'"\w+":', lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), text)
        return rewritten(indent=indent)(keys)

    assert '"resource_spans"' in (path := saved(tmp_path, TRACES, change)).read_text()
    assert figures(report(path)) == figures(report(TRACES))


def test_an_inspect_log_with_its_keys_sorted(tmp_path):
    path = saved(tmp_path, INSPECT, lambda text: json.dumps(json.loads(text), sort_keys=True))
    assert figures(report(path)) == figures(report(INSPECT))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("sample", [INSPECT, SWE, GEMINI], ids=["inspect", "swe", "gemini"])
def test_a_document_saved_or_piped_by_powershell(tmp_path, monkeypatch, sample, encoding):
    expected = api.report(saved(tmp_path, sample, str)).economics
    path = saved(tmp_path, sample, lambda text: text.replace("\n", "\r\n"), encoding)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    for read in (api.report(path).economics, api.report("-").economics):
        assert (read.brain, read.all_in_usd) == (expected.brain, expected.all_in_usd)


@pytest.mark.parametrize(
    "sample, change, cause",
    [
        (TRACES, each_line(IN_A_LOG["GitHub Actions"]), "other text before its JSON"),
        (INSPECT, each_line(IN_A_LOG["Jenkins"]), "other text before its JSON"),
        (SWE, each_line(IN_A_LOG["GitHub Actions"]), "is not JSON at line 1"),
        (PI, each_line(IN_A_LOG["colours"]), "colour codes"),
        (CODEX, rewritten(indent=2), "`jq -c .`"),
        (PI, lambda text: f"[{','.join(text.splitlines())}]", "a JSON array"),
        (CODEX, lambda text: text.replace("\n", "\r"), "carriage return"),
    ],
)
def test_a_form_that_is_not_read_is_named(tmp_path, sample, change, cause):
    error = error_of("report", saved(tmp_path, sample, change))
    assert sample.name in error and cause in error


def test_a_packed_log_that_is_read_only_unpacked(tmp_path):
    (path := tmp_path / "log.json.gz").write_bytes(gzip.compress(INSPECT.read_bytes()))
    assert "It is compressed" in error_of("report", path)


@pytest.mark.parametrize(
    "data, words",
    [(gzip.compress(b'{"resourceSpans": []}'), "holds no agent"), (b"int main() {\n}\n", "holds no run: looked for")],
    ids=["empty traces", "code"],
)
def test_the_form_is_not_blamed_for_a_file_with_no_run(tmp_path, data, words):
    (tmp_path / "file").write_bytes(data)
    error = error_of("report", tmp_path / "file")
    assert words in error and " It " not in error
