"""What S3 can do and SeaweedFS cannot, from a small server on loopback."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from supervise.readers.stores.bucket_clients import connect

from kit import Unknown, as_json, check, error_of, supervise, tool
from loopback import S3_KEYS
from runs import plain, write

URL = "s3://runs/out"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.refusals.pop() if self.server.refusals else self.look_up()
        self.send_response_only(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", "same")
        self.send_header("Last-Modified", "Mon, 02 Mar 2026 00:00:00 GMT")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def look_up(self):
        url, objects = urlsplit(self.path), self.server.objects
        if not url.query:
            key = unquote(url.path).removeprefix("/runs/")
            return (200, objects[key]) if key in objects else (404, b"")
        (prefix,), entries = parse_qs(url.query).get("prefix", [""]), set()
        for key in (key for key in objects if key.startswith(prefix)):
            name, slash, _ = key.removeprefix(prefix).partition("/")
            about = (
                f"<Size>{len(objects[key])}</Size><ETag>same</ETag><LastModified>2026-03-02T00:00:00Z</LastModified>"
            )
            folder = f"<CommonPrefixes><Prefix>{prefix}{name}/</Prefix></CommonPrefixes>"
            entries.add(folder if slash else f"<Contents><Key>{key}</Key>{about}</Contents>")
        return 200, f"<ListBucketResult>{''.join(sorted(entries))}</ListBucketResult>".encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    plain(tmp_path / "out")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
        server.objects = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in files}
        server.refusals = []
        for name, value in {**S3_KEYS, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def no_keys(server, monkeypatch):
    for name in S3_KEYS:
        monkeypatch.delenv(name)


def test_a_spell_of_throttling_is_outlasted(server):
    server.refusals = [(503, b"SlowDown"), (429, b"")] * 3
    check(as_json("round", URL), cells=1, usdTotal=0.04)


def test_endless_throttling_is_named(server, few_retries):
    server.refusals = [(503, b"SlowDown")] * 100
    assert "throttling" in error_of("round", URL)


@pytest.mark.parametrize("key", ["out//notes", "out/./notes", "out/runs/../notes", "out/runs/shop-1/SUP//notes"])
def test_a_key_that_is_no_path_is_left_out_and_named(server, key, caplog):
    server.objects[key] = b"x"
    # Runs may lie under such a key, unless it is inside one.
    assert as_json("round", URL)["allInUsdTotal"] == (0.04 if "SUP" in key else Unknown(0.04))
    assert f"s3://runs/{key.removesuffix('notes')}" in caplog.text


def test_a_denial_says_how_to_use_an_instance_role(server, no_keys):
    assert connect("s3", "runs").store.config["skip_signature"]
    server.refusals = [(403, b"AccessDenied")] * 100
    assert "For an instance role, set AWS_METADATA_ENDPOINT" in error_of("round", URL)


def test_a_missing_sso_login_is_named(server, no_keys, home):
    login = f"sso_start_url = http://127.0.0.1:{server.server_port}\nsso_region = us-east-1\n"
    write(home, {".aws/config": f"[default]\n{login}sso_account_id = 1\nsso_role_name = reader\n"})
    assert "aws sso login" in error_of("round", URL)


def test_a_private_certificate_authority(server, home, few_retries):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=tests"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run([tool("openssl", "install it"), *request.split(), *extensions.split()], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    endpoint = {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{server.server_port}"}
    assert "not trusted. Check AWS_CA_BUNDLE" in error_of("round", URL, **endpoint)
    server.objects["out//notes"] = b"x"
    assert "$0.04" in supervise("round", URL, AWS_CA_BUNDLE=home / "ca.pem", **endpoint).stdout
