"""What `collect` answers, and what it keeps."""

import base64
import gzip
import json
import re
import resource
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from collecting import JSON, PROTOBUF, kept, listening, names, request

from supervise.base import limits
from supervise.server.intake.keeping import Intake
from supervise.server.intake.server import receiving
from supervise.server.listening import listen
from supervise.storage.trace_file import TraceFile

from kit import error_of

GOOD = request("good")
GZIP, DEFLATE = ({**PROTOBUF, "Content-Encoding": name} for name in ("gzip", "deflate"))
TRACE_ID, SPAN_ID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
HEAD = b"POST /v1/traces HTTP/1.1\r\nHost: here\r\nContent-Type: application/x-protobuf\r\n"
WHOLE = HEAD + b"Content-Length: %d\r\n\r\n" % len(GOOD) + GOOD
BAD_CHUNK = b"Transfer-Encoding: chunked\r\n\r\nno size\r\n"


@pytest.fixture
def server(tmp_path):
    with listening(tmp_path / "new/spans.pb") as listener:
        yield listener


def statuses(listener, sent, *, hangs_up):
    with socket.create_connection(("127.0.0.1", listener.port), 10) as client, client.makefile("rb") as answers:
        client.sendall(sent)
        if hangs_up:
            client.shutdown(socket.SHUT_WR)
        return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", answers.read())]


def in_json(**span):
    spans = [{"traceId": TRACE_ID, "spanId": SPAN_ID, **span}]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def test_a_request_is_in_a_private_file_by_the_time_of_its_answer(server):
    answer = server.send(GOOD)
    server.process.kill()
    assert (answer.status, answer.body, answer.headers["Content-Type"]) == (200, b"", "application/x-protobuf")
    assert server.path.read_bytes() == len(GOOD).to_bytes(4) + GOOD
    assert server.path.stat().st_mode & 0o777 == 0o600


def test_packed_and_chunked_bodies_on_one_connection(server):
    halves = [GOOD[:9], GOOD[9:]]
    forms = [(gzip.compress(GOOD), GZIP), (zlib.compress(GOOD), DEFLATE), (iter(halves), PROTOBUF)]
    with server.connect() as connection:
        for body, headers in [*forms, (map(gzip.compress, halves), GZIP)]:
            connection.request("POST", "/v1/traces", body, headers)
            answer = connection.getresponse()
            assert (answer.status, answer.read(), answer.will_close) == (200, b"", False)
    assert names(server.path) == ["good"] * 4


@pytest.mark.parametrize("spell", [str, str.upper, lambda id: base64.b64encode(bytes.fromhex(id)).decode()])
def test_json_becomes_protobuf_with_the_same_ids(server, spell):
    ids = {"traceId": spell(TRACE_ID), "spanId": spell(SPAN_ID)}
    values = [{"intValue": 7}, {"intValue": "8"}, {"stringValue": "é, and half of \ud83d"}, {"stringValue": SPAN_ID}]
    attributes = [{"key": "spanId", "value": value} for value in values]
    body = in_json(**ids, parentSpanId=ids["spanId"], links=[ids], attributes=attributes, status={"code": 2}, later=1)
    answer = server.send(body, {"Content-Type": "application/json; charset=utf-8"})
    assert (answer.status, answer.body, answer.headers["Content-Type"]) == (200, b"{}", "application/json")
    (span,) = kept(server.path)
    assert {span.trace_id.hex(), span.links[0].trace_id.hex()} == {TRACE_ID}
    assert {span.span_id.hex(), span.parent_span_id.hex(), span.links[0].span_id.hex()} == {SPAN_ID}
    read = [pair.value.int_value or pair.value.string_value for pair in span.attributes]
    assert read == [7, 8, "é, and half of ?", SPAN_ID] and span.status.code == 2


def test_metrics_logs_and_empty_requests_are_accepted_and_dropped(server):
    answers = [server.send(GOOD, path="/v1/metrics"), server.send(b"{}", JSON, "/v1/logs"), server.send(b"")]
    assert [answer.status for answer in answers] == [200] * 3 and kept(server.path) == []
    out, err = server.stop()
    assert out == "" and err.startswith("No span came.")


def test_a_bad_request_is_refused_and_the_next_is_kept(server):
    too_much = bytes(limits.REQUEST_BYTES + 1)
    malformed = [b"{", b"[]", b"[" * 100_000, b'{"resourceSpans": 3}', b'{"resourceSpans": [3]}', b"\xff"]
    malformed += [in_json(kind=float("inf")), in_json(status={"\ud800": 1})]
    cases = [
        *((400, body, JSON) for body in [*malformed, in_json(traceId="z" * 32), in_json(spanId=""), in_json(name=[])]),
        *((400, body, PROTOBUF) for body in (GOOD[:-3], b"some words", b"\x10\x01")),
        *((400, body, GZIP) for body in (GOOD, gzip.compress(GOOD)[:-5])),
        *((400, body, DEFLATE) for body in (GOOD, zlib.compress(GOOD)[:-2])),
        (403, GOOD, {**PROTOBUF, "Origin": "null"}),
        (403, None, {"Origin": "https://example.com"}, "/v1/traces", "OPTIONS"),
        (404, GOOD, PROTOBUF, "/"),
        (405, None, {}, "/v1/traces", "GET"),
        (405, None, {}, "/v1/traces", "HEAD"),
        (413, too_much, PROTOBUF),
        (413, iter([too_much]), PROTOBUF),
        (413, gzip.compress(too_much, 1), GZIP),
        (413, zlib.compress(too_much, 1), DEFLATE),
        (415, GOOD, {"Content-Type": "text/plain"}),
        (415, GOOD, {**PROTOBUF, "Content-Encoding": "br"}),
    ]
    assert [server.send(*case[1:]).status for case in cases] == [case[0] for case in cases]
    assert "is not OTLP traces" in json.loads(server.send(b"{", JSON).body)["message"]
    assert server.send(GOOD).status == 200 and names(server.path) == ["good"]
    _, err = server.stop()
    assert err.count("Refused a request") == 6 and f"{len(cases) - 2} requests could not be kept" in err


def test_what_is_not_http_is_named(server):
    for opening, status in [(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"505"), (b"\x16\x03\x01\x02\x00", b"400")]:
        with socket.create_connection(("127.0.0.1", server.port), 60) as client:
            client.sendall(opening)
            assert client.recv(1000).split()[1] == status
    _, err = server.stop()
    assert "gRPC" in err and "not plain HTTP" in err


def test_a_client_that_waits_for_leave_gets_it(server):
    with socket.create_connection(("127.0.0.1", server.port), 60) as client:
        client.sendall(HEAD + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(GOOD))
        assert client.recv(1000).split()[1] == b"100"
        client.sendall(GOOD)
        assert client.recv(1000).split()[1] == b"200"


def test_a_stalled_client_holds_up_neither_the_others_nor_the_end(server):
    wanted = [f"{number:02}" * 50_000 for number in range(40)]
    with socket.create_connection(("127.0.0.1", server.port)) as stalled, ThreadPoolExecutor(20) as pool:
        stalled.sendall(HEAD + b"Content-Length: 900\r\n\r\n" + GOOD)
        assert {answer.status for answer in pool.map(server.send, map(request, wanted))} == {200}
        _, err = server.stop()
    assert sorted(names(server.path)) == wanted and "1 request could not be kept" in err


@pytest.mark.parametrize("start", [HEAD, HEAD + b"Content-Length: 900\r\n\r\nsome"])
def test_a_silent_client_is_given_up(tmp_path, monkeypatch, start):
    monkeypatch.setattr(limits, "REQUEST_SILENCE_SECONDS", 0.05)
    intake = Intake(TraceFile(str(tmp_path / "spans.pb")), print)
    with listen(0) as listener, receiving(listener, intake):
        assert statuses(listener, start, hangs_up=False) == [408]
    assert intake.refused == 1


@pytest.mark.parametrize(
    ("sent", "answers", "refused", "spans"),
    [
        (b"", [], 0, 0),
        (WHOLE, [200], 0, 1),
        (HEAD, [], 1, 0),
        (WHOLE[:-1], [], 1, 0),
        (WHOLE + HEAD, [200], 1, 1),
        (WHOLE + WHOLE, [200, 200], 0, 2),
        (b"no request\r\n\r\n", [400], 1, 0),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", [505], 1, 0),
        (HEAD + BAD_CHUNK, [400], 1, 0),
        (HEAD + b"Origin: null\r\n" + BAD_CHUNK, [400], 1, 0),
        (HEAD + b"Content-Length: 99999999999\r\n\r\n", [413], 1, 0),
        (HEAD + b"Connection: Upgrade\r\nUpgrade: h2c\r\n" + WHOLE.removeprefix(HEAD), [200], 0, 1),
    ],
    ids=range(12),
)
def test_each_request_of_a_client_that_hangs_up_counts_once(tmp_path, caplog, sent, answers, refused, spans):
    intake = Intake(TraceFile(str(tmp_path / "spans.pb")), print)
    with listen(0) as listener, receiving(listener, intake):
        assert statuses(listener, sent, hangs_up=True) == answers
    assert (intake.refused, intake.spans) == (refused, spans)
    assert caplog.text == ""


def test_headers_that_are_unfinished_at_the_end_are_a_loss(server):
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(HEAD)
        server.send(GOOD)
        _, err = server.stop()
    assert "1 request could not be kept" in err


def test_a_refused_path_is_quoted_as_it_was_sent(server):
    assert server.send(GOOD, path="/%1B[2J").status == 404
    _, err = server.stop()
    assert "not /%1B[2J" in err


def test_two_servers_add_to_what_a_file_holds(server):
    server.send(request("first"))
    with listening(server.path) as other:
        other.send(request("second"))
        server.send(request("third"))
    assert names(server.path) == ["first", "second", "third"]


def test_a_file_that_is_removed_is_made_again(server):
    server.path.unlink()
    server.path.parent.rmdir()
    assert server.send(GOOD).status == 200 and names(server.path) == ["good"]


@pytest.mark.parametrize("content", [b"notes\n", GOOD, in_json(), len(GOOD).to_bytes(4) + GOOD[:-1], bytes(8)])
def test_any_other_file_is_left_alone(tmp_path, content):
    (path := tmp_path / "spans.pb").write_bytes(content)
    assert "Name another file" in error_of("collect", "-o", path, "--", "touch", tmp_path / "ran")
    assert path.read_bytes() == content and not (tmp_path / "ran").exists()


def test_a_folder_or_a_url_is_no_file(tmp_path):
    assert "not a regular file" in error_of("collect", "-o", tmp_path, "--", "true")
    assert "name a local file" in error_of("collect", "-o", "s3://bucket/spans.pb", "--", "true")


def test_a_port_in_use(server, tmp_path):
    said = error_of("collect", "-o", tmp_path / "other.pb", "--port", server.port)
    assert f"127.0.0.1:{server.port}" in said and "--port" in said and not (tmp_path / "other.pb").exists()


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_full_disk_leaves_whole_requests_and_asks_for_a_retry(server, is_retried):
    large, (_, most) = request("x" * 2000), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1000, most))
    assert [server.send(body).status for body in (GOOD, large, GOOD)] == [200, 503, 200]
    assert names(server.path) == ["good", "good"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (most, most))
    if is_retried:
        assert server.send(large).status == 200
    _, err = server.stop(code=0 if is_retried else 1)
    assert f"Cannot write {server.path}" in err and ("could not be kept" in err) != is_retried
