"""Requests for `collect`, and a way to read its file that owes nothing to supervise."""

import http.client
import re
import signal
from contextlib import closing, contextmanager

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from kit import start

PROTOBUF = {"Content-Type": "application/x-protobuf"}
JSON = {"Content-Type": "application/json"}


def request(name, trace=1, span=1, parent=None, attributes=None):
    """The body of a request with one span."""
    traces = TracesData()
    one = traces.resource_spans.add().scope_spans.add().spans.add(name=name)
    one.trace_id, one.span_id = trace.to_bytes(16), span.to_bytes(8)
    one.parent_span_id = parent.to_bytes(8) if parent else b""
    one.start_time_unix_nano, one.end_time_unix_nano = (1_780_000_000 * 10**9 + at * 10**9 for at in (span, 99 - span))
    for key, value in (attributes or {}).items():
        one.attributes.add(key=key, value={"int_value" if isinstance(value, int) else "string_value": value})
    return traces.SerializeToString()


def kept(path):
    """The senders' spans in a file, which must consist of whole requests."""
    data, spans = path.read_bytes(), []
    while data:
        end = 4 + int.from_bytes(data[:4])
        assert len(data) >= end
        resources = TracesData.FromString(data[4:end]).resource_spans
        spans += [span for resource in resources for scope in resource.scope_spans for span in scope.spans]
        data = data[end:]
    return [span for span in spans if span.name != "supervise.loss"]


def names(path):
    return [span.name for span in kept(path)]


class Listener:
    def __init__(self, process, path):
        self.process, self.path = process, path
        self.port = int(re.search(rb"http://127.0.0.1:(\d+)", process.stderr.readline())[1])

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def send(self, body, headers=PROTOBUF, path="/v1/traces", method="POST"):
        with self.connect() as connection:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            answer.body = answer.read()
        return answer

    def stop(self, code=0):
        """What it printed, on both streams."""
        self.process.send_signal(signal.SIGINT)
        out, err = (data.decode() for data in self.process.communicate(timeout=60))
        assert self.process.returncode == code and "Traceback" not in err, err
        return out, err


@contextmanager
def listening(path, **options):
    with start("collect", "-o", path, "--port", 0, bufsize=0, **options) as process:
        try:
            yield Listener(process, path)
        finally:
            process.kill()
