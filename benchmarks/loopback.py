"""An S3 server, a proxy in front of it and a Dask cluster, all on loopback. The tests use them too."""

import http.client
import json
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

BUCKET = "runs"
S3_KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "not-a-real-secret", "AWS_REGION": "us-east-1"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_for(attempt: Callable[[], object], seconds: float = 90) -> None:
    """Tries until nothing is raised."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Exception):
            attempt()
            return
        time.sleep(0.05)
    attempt()


def stop(process: subprocess.Popen) -> None:
    # SeaweedFS takes half a minute to leave on SIGTERM, and nothing here needs saving.
    process.kill()
    process.wait()


@contextmanager
def seaweedfs(weed: str, folder: Path) -> Iterator[int]:
    """Yields the port of an S3 server with one empty bucket."""
    keys = {"accessKey": S3_KEYS["AWS_ACCESS_KEY_ID"], "secretKey": S3_KEYS["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    flags = "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256"
    flags += " -master.peers=none -volume.max=20 -s3 -s3.port.iceberg=0 -s3.config=identities.json"
    chosen = [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    server = subprocess.Popen([weed, "server", *flags.split(), *chosen], cwd=folder, **_QUIET)
    try:
        wait_for(lambda: _create_bucket(ports[0]))
        # A new master holds up writes while it waits for volume servers to join, though one may get through first.
        for _ in range(2):
            wait_for(lambda: s3_store(ports[0]).put("ready", b"yes"))
        yield ports[0]
    finally:
        stop(server)


def _create_bucket(port: int) -> None:
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    request = AWSRequest("PUT", f"http://127.0.0.1:{port}/{BUCKET}")
    key, secret, region = S3_KEYS.values()
    S3SigV4Auth(Credentials(key, secret), "s3", region).add_auth(request)
    DIRECT.open(urllib.request.Request(request.url, headers=dict(request.headers), method="PUT"), timeout=10).close()


def s3_store(port: int):
    from obstore.store import S3Store

    settings = {name.lower(): value for name, value in S3_KEYS.items()}
    return S3Store(BUCKET, endpoint=f"http://127.0.0.1:{port}", client_options={"allow_http": True}, **settings)


def upload(folder: Path, port: int, prefix: str) -> str:
    store, files = s3_store(port), [path for path in folder.rglob("*") if path.is_file()]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda path: store.put(f"{prefix}/{path.relative_to(folder).as_posix()}", path), files))
    return f"s3://{BUCKET}/{prefix}"


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: "Proxy"

    def setup(self) -> None:
        super().setup()
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.target)

    def finish(self) -> None:
        self.upstream.close()
        super().finish()

    def forward(self) -> None:
        proxy, asked = self.server, unquote(self.path)
        proxy.requests.append((self.command, asked))
        time.sleep(proxy.delay)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.upstream.request(self.command, self.path, sent, dict(self.headers))
        answer = self.upstream.getresponse()
        body, fault = answer.read(), next((how for word, how in proxy.faults.items() if word in asked), None)
        if isinstance(fault, int):
            self.send_error(fault)
            return
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        if answer.getheader("Content-Length") is None:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)
        self.close_connection = fault == "cut"

    do_GET = do_HEAD = do_PUT = forward

    def log_message(self, *arguments: object) -> None:
        pass


class Proxy(ThreadingHTTPServer):
    """Counts and delays requests. One whose URL has a key of `faults` gets that status, or is "cut" off halfway."""

    request_queue_size = 512

    def __init__(self, target: int, delay: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target, self.delay, self.url = target, delay, f"http://127.0.0.1:{self.server_port}"
        self.requests: list[tuple[str, str]] = []
        self.faults: dict[str, int | str] = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        super().__exit__(*error)

    def handle_error(self, *request: object) -> None:
        """Clients hang up as they please."""


@contextmanager
def dask_cluster(workers: int, folder: Path) -> Iterator[tuple[str, list[subprocess.Popen]]]:
    """Yields the scheduler's address and the workers' processes."""
    from distributed import Client

    (port,) = free_ports(1)
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [[*dask, "scheduler", *local, "--port", str(port)]]
    commands += [[*dask, "worker", address, *local, "--no-nanny", "--nthreads", "1"]] * workers
    processes = [subprocess.Popen(command, cwd=folder, **_QUIET) for command in commands]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            stop(process)
