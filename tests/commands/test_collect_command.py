"""The program that `collect` runs: its environment, streams, signals and exit code."""

import fcntl
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import termios

import pytest
from collecting import kept, names

from supervise.server.intake.environment import pointed_at

from kit import error_of, in_a_process, start

TRACED = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("test")
"""
# It names its last span after the signals that it got.
STOPPABLE = f"""{TRACED}
import os, signal, time
got = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda number, frame: got.append(signal.Signals(number).name))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
tracer.start_span(" ".join(got)).end()
provider.shutdown()
os._exit(7)
"""


def running(program):
    return "collect", "-o", "spans.pb", "--", sys.executable, "-c", program


def environment_under(**given):
    done = in_a_process(*running("import json, os; print(json.dumps(dict(os.environ)))"), env=given)
    return json.loads(done.stdout), done.stderr.decode()


def test_streams_arguments_and_the_exit_code_pass_through():
    script = 'cat; echo "$1" >&2; exit 5'
    process = start("collect", "-o", "spans.pb", "sh", "-c", script, "sh", "--port", stdin=subprocess.PIPE)
    out, err = process.communicate(b"\xff typed", timeout=60)
    assert (process.returncode, out) == (5, b"\xff typed") and err.startswith(b"--port\nNo span came.")


def test_a_command_that_cannot_be_run(home):
    said = error_of("collect", "-o", "spans.pb", "--", "no-such-program", code=127)
    assert said == "Error: Cannot run no-such-program: there is no such command"
    assert "Permission denied" in error_of("collect", "-o", "spans.pb", "--", home / "spans.pb", code=126)


def test_a_killed_command_keeps_what_it_had_sent(home):
    program = f"{TRACED}\ntracer.start_span('sent').end(); provider.force_flush(); import os; os.kill(os.getpid(), 9)"
    said = in_a_process(*running(program), code=137).stderr.decode()
    assert "ended by signal 9" in said and "1 span came, but no agent" in said
    assert names(home / "spans.pb") == ["sent"]


def test_spans_come_here_whatever_was_set(home):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        elsewhere = f"http://127.0.0.1:{unused.getsockname()[1]}"
        given = dict.fromkeys(["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http_proxy", "HTTP_PROXY"], elsewhere)
        given |= {"no_proxy": "", "NO_PROXY": "", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
        program = f"{TRACED}\ntracer.start_span('long', attributes=dict.fromkeys(map(str, range(500)), 1)).end()"
        said = in_a_process(*running(program), env=given).stderr.decode()
    (span,) = kept(home / "spans.pb")
    assert len(span.attributes) == 500 and "do not go to your OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" in said


def test_the_rest_of_the_environment_is_the_users(monkeypatch):
    monkeypatch.delenv("PYDANTIC_DISABLE_PLUGINS", raising=False)
    own = {"OTEL_BSP_SCHEDULE_DELAY": "9", "OTEL_SDK_DISABLED": "true", "OTEL_TRACES_SAMPLER": "always_off"}
    own |= {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "metrics", "http_proxy": "proxy"}
    seen, said = environment_under(**own, OTEL_EXPORTER_OTLP_PROTOCOL="grpc", no_proxy="", NO_PROXY="intranet")
    assert own.items() <= seen.items() and "PYDANTIC_DISABLE_PLUGINS" not in seen
    assert seen["no_proxy"] == seen["NO_PROXY"] == "intranet,127.0.0.1"
    assert seen["OTEL_EXPORTER_OTLP_PROTOCOL"] == "grpc"
    assert seen["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] == "http/protobuf"
    assert "OTEL_SDK_DISABLED is set" in said and "OTEL_TRACES_SAMPLER is set" in said


@pytest.mark.parametrize(
    ("given", "endpoint", "protocol"),
    [
        ({}, "ours", "http/protobuf"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "theirs"}, "theirs", None),
        ({"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "theirs"}, "ours", None),
        ({"OTEL_LOGS_EXPORTER": "console,otlp"}, None, None),
        (
            {"OTEL_EXPORTER_OTLP_ENDPOINT": "theirs", "OTEL_LOGS_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"},
            "ours",
            "http/protobuf",
        ),
    ],
)
def test_metrics_and_logs_go_where_they_went(given, endpoint, protocol):
    seen = pointed_at("ours", given)
    assert seen["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] == "ours/v1/traces"
    assert seen.get("OTEL_EXPORTER_OTLP_ENDPOINT") == endpoint
    assert seen.get("OTEL_EXPORTER_OTLP_PROTOCOL") == protocol


@pytest.mark.parametrize(
    ("send", "name"), [(os.kill, "SIGINT"), (os.kill, "SIGTERM"), (os.kill, "SIGHUP"), (os.killpg, "SIGTERM")]
)
def test_a_signal_reaches_the_command_and_its_last_span_is_kept(home, send, name):
    def not_under_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    process = start(*running(STOPPABLE), start_new_session=True, preexec_fn=not_under_nohup)
    assert process.stdout.readline() == b"ready\n"
    send(process.pid, signal.Signals[name])
    process.communicate(timeout=60)
    assert process.returncode == 7 and names(home / "spans.pb") == [name]


def test_ctrl_c_on_a_terminal_reaches_the_command_once(home):
    keyboard, terminal = pty.openpty()
    process = start(
        *running(STOPPABLE.replace("tracer.start_span", "time.sleep(1.5)\ntracer.start_span")),
        stdin=terminal,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    assert process.stdout.readline() == b"ready\n"
    os.write(keyboard, b"\x03")
    process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 7 and names(home / "spans.pb") == ["SIGINT"]
