"""A large file of OpenTelemetry traces, made by repeating a real team's trace under new ids."""

import json
from pathlib import Path

_SAMPLE = Path(__file__).resolve().parent.parent / "fixtures/otel/pydantic-ai-2.82.0-team"
# Without it, a trace comes to about 100 KB.
_LEFT_OUT = "model_request_parameters"


def make_traces(path: Path, count: int) -> Path:
    """OTLP JSON with a request to a line, or with the ending `.pb`, protobuf."""
    lines = (_SAMPLE / "traces.jsonl").read_bytes().splitlines()
    trace_id = json.loads(lines[0])["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"]
    with path.open("wb") as file:
        if path.suffix == ".pb":
            trace = b"".join(request.read_bytes() for request in sorted((_SAMPLE / "requests").iterdir()))
            file.writelines(
                trace.replace(bytes.fromhex(trace_id), (number + 1).to_bytes(16)) for number in range(count)
            )
        else:
            trace = b"".join(map(_shortened, lines))
            file.writelines(trace.replace(trace_id.encode(), b"%032x" % (number + 1)) for number in range(count))
    return path


def _shortened(line: bytes) -> bytes:
    request = json.loads(line)
    for span in (
        span for group in request["resourceSpans"] for scope in group["scopeSpans"] for span in scope["spans"]
    ):
        span["attributes"] = [attribute for attribute in span["attributes"] if attribute["key"] != _LEFT_OUT]
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"
