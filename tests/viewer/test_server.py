import re
import shutil
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from supervise.server.viewer.changes import state_of

from kit import FIXTURES, SAMPLE_ROUND, error_of, in_a_process, snapshot, supervise
from runs import plain
from viewing import until, viewing

SESSION = FIXTURES / "claude-code/full-2.1.358"


def ask(viewer, path, **headers):
    """With no cookie but the one given, and following no redirect."""
    link = HTTPConnection(urlsplit(viewer.origin).netloc)
    link.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = link.getresponse()
    link.close()
    return response


def run_links(viewer):
    return re.findall(r'href="(/run/\w+)"', viewer.get("/")[1])


def test_only_its_own_user_gets_in():
    with viewing(SAMPLE_ROUND) as viewer:
        token, port = viewer.address.partition("?")[2], urlsplit(viewer.origin).port
        welcome = ask(viewer, f"/?sort=cost&{token}")
        cookie, *attributes = welcome.getheader("Set-Cookie").split("; ")
        assert welcome.getheader("Location") == "/?sort=cost"
        assert cookie.startswith(f"supervise-{port}=")
        assert {"HttpOnly", "SameSite=strict"} <= set(attributes)
        assert ask(viewer, f"//elsewhere.invalid/?{token}").getheader("Location") == "/elsewhere.invalid/"
        refused = [
            ask(viewer, "/"),
            ask(viewer, "/progress"),
            ask(viewer, "/?token=%C3%A9"),
            ask(viewer, "/", Cookie=f"supervise-{port}=wrong"),
            ask(viewer, f"/?{token}", Host="elsewhere.invalid"),
            ask(viewer, "/", Cookie=cookie, Host=f"127.0.0.1.elsewhere.invalid:{port}"),
            ask(viewer, "/", Cookie=cookie, Sec_Fetch_Site="same-site", Sec_Fetch_Dest="script"),
        ]
        assert [response.status for response in refused] == [403] * len(refused)
        page = ask(viewer, "/", Cookie=cookie, Host="localhost:9000")
    assert page.status == 200
    assert page.getheader("Content-Security-Policy").startswith("default-src 'none'; script-src 'sha256-")


def test_wrong_addresses_have_a_way_back_and_nothing_is_written(tmp_path):
    folder = plain(tmp_path)
    before = snapshot(tmp_path)
    with viewing(tmp_path) as viewer:
        for path in ("/nothing", "/run/0123", f"/run/{folder}", "/run/..%2F..%2Fstate.json"):
            status, text = viewer.get(path)
            assert status == 404
            assert "Back to the runs" in text
        assert viewer.get("/?since=soon")[0] == 400
        assert viewer.get("/?sort=x&order=y&page=99999999999999999999&arm=%ff")[0] == 200
    assert snapshot(tmp_path) == before


def test_the_list_follows_a_round_and_outlasts_it(tmp_path):
    plain(out := tmp_path / "out")
    with viewing(out) as viewer:
        (first,) = run_links(viewer)
        plain(out, cell="runs/shop-2/SUP")
        until(lambda: len(run_links(viewer)) == 2)
        shutil.rmtree(out / "runs/shop-1")
        until(lambda: first not in run_links(viewer))
        assert viewer.get(first)[0] == 404
        shutil.rmtree(out)
        until(lambda: "This list may be out of date" in viewer.get("/")[1])


def test_a_session_keeps_its_address_when_its_files_go_and_leaves_when_forgotten(home):
    with viewing() as viewer:
        assert "No session was found" in viewer.get("/")[1]
        shutil.copytree(SESSION, home / "new")
        (home / "new").rename(home / ".claude")
        until(lambda: run_links(viewer))
        links = run_links(viewer)
        shutil.rmtree(home / ".claude/projects")
        until(lambda: "figures only" in viewer.get("/")[1])
        assert run_links(viewer) == links
        supervise("forget", "--yes", *(path.stem for path in SESSION.glob("projects/*/*.jsonl")))
        until(lambda: not run_links(viewer))


def test_reading_a_database_is_no_change_but_writing_is(tmp_path):
    (database := tmp_path / "a.db").write_text("rows")
    (tmp_path / "loop").symlink_to(tmp_path)
    places = [str(database)], [str(tmp_path)]
    before = list(map(state_of, places))
    (tmp_path / "a.db-shm").write_text("index")
    (log := tmp_path / "a.db-wal").touch()
    assert list(map(state_of, places)) == before
    log.write_text("a row")
    assert set(map(state_of, places)).isdisjoint(before)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_all_of_its_processes(number, capfd):
    with viewing(SAMPLE_ROUND) as viewer:
        viewer.process.send_signal(number)
        # Each of its processes holds the pipe open.
        assert viewer.process.communicate(timeout=30)[0] == ""
    assert viewer.process.returncode == (-number if number == signal.SIGKILL else 0)
    assert capfd.readouterr().err == "Press Ctrl-C to stop.\n"


def test_a_port_in_use_and_a_wrong_source_are_one_line_each():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = in_a_process("view", "--no-open", "--port", port, code=1).stderr.decode()
    assert said == f"Error: Cannot listen on 127.0.0.1:{port}: Address already in use. Give another --port.\n"
    assert "nowhere" in error_of("view", "nowhere", "--no-open")


def test_help_loads_no_server():
    code = "import sys, supervise.cli as c; c.run(['--help']); sys.exit('starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
