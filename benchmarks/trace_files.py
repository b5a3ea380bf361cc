"""Reports and rounds over large files of OpenTelemetry traces."""

import sys
from collections.abc import Iterator
from pathlib import Path

from make_traces import make_traces

from measure import Command, megabytes, seconds, supervise

_TRACES = 2000
_DECODE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def trace_figures(folder: Path) -> Iterator[tuple[str, str]]:
    """Rows of work and figure."""
    text, binary = make_traces(folder / "traces.jsonl", _TRACES), make_traces(folder / "traces.pb", _TRACES)
    size = f"{_TRACES:,} traces in {text.stat().st_size / 1e6:.0f} MB of OTLP JSON"
    commands = {
        f"`report`, {size}": _report(text),
        "`report`, the same traces as protobuf": _report(binary),
        f"`round`, {size}": supervise("round", text, "--no-write", "--force"),
    }
    plain, *taken = seconds(Command([sys.executable, "-c", _DECODE, text]), *commands.values(), times=5)
    for (work, command), ours in zip(commands.items(), taken, strict=True):
        yield (
            work,
            f"{ours / plain:.2f}× decoding it with `json` ({ours:.2f} s, {plain:.2f} s), {megabytes(command):.0f} MB",
        )
    large = _report(make_traces(folder / "large.jsonl", 10 * _TRACES))
    many, few = seconds(large, _report(text), times=1)
    figure = f"{many / few:.2f}× {_TRACES:,} traces ({many:.2f} s, {few:.2f} s), {megabytes(large):.0f} MB"
    yield f"`report`, {10 * _TRACES:,} traces", figure


def _report(path: Path) -> Command:
    return supervise("report", path, "--no-write")
