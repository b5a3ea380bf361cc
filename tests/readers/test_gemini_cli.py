"""Gemini CLI sessions. The figures are those the model server sent, as each sample's truth.json has them."""

import json
import shutil

import pytest

from supervise.readers.stores.disk import DiskStore

from damage import damaged_forms, wrong_figures
from kit import FIXTURES, Unknown, as_json, check, codes, report, snapshot
from kit import supervise as command

SAMPLES = FIXTURES / "gemini-cli"
WHOLE = ["subagents-0.72.0", "subagents-0.56.0", "upgraded-0.72.0"]


def root_of(sample):
    return min(sample.glob("tmp/*/chats/session-*"))


def copy(name, target):
    return shutil.copytree(SAMPLES / name, target)


def append(path, *rows):
    path.write_text(path.read_text() + "".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_every_file_gives_what_the_server_sent(sample):
    for name, truth in json.loads((sample / "truth.json").read_text())["recoverable_from_files"].items():
        result = report(sample / name)
        assert (result["harness"], result["outcome"]["supStatus"]) == ("gemini-cli", truth["supStatus"])
        for role in ("brain", "workers"):
            for key, true in truth[role].items():
                assert result["economics"][role][key] == (Unknown(true["at_least"]) if isinstance(true, dict) else true)
        assert report(max(sample.glob("tmp/*/chats/*/*"), default=sample / name))["economics"] == result["economics"]


@pytest.mark.parametrize("name", WHOLE)
def test_the_tree(name):
    result = report(root_of(SAMPLES / name))
    check(result["orchestration"], workersSpawned=4, maxConcurrency=2, delegationDepth=1, steers=0, followUps=0)
    assert result["decision"]["settledByStatus"] == {"done": 3, "down": 1}
    assert "routing calls" in command("report", root_of(SAMPLES / name), "--no-write").stdout


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ({"$rewindTo": "any"}, "completed"),
        ({"id": "x", "type": "warning", "content": "Low on disk."}, "completed"),
        ({"id": "x", "type": "info", "content": "Request cancelled."}, "cancelled"),
        ({"id": "x", "type": "error", "content": "Quota."}, "failed"),
        ({"id": "x", "type": "user", "content": "More."}, "running"),
    ],
)
def test_the_last_message_gives_the_status(tmp_path, row, status):
    root = root_of(copy(WHOLE[0], tmp_path / "copy"))
    append(root, row | {"timestamp": "2026-12-25T16:30:00Z"})
    assert report(root)["outcome"]["supStatus"] == status


def test_lines_of_a_newer_version(tmp_path):
    root = root_of(copy(WHOLE[0], tmp_path / "copy"))
    append(root, {"$new": 1}, {"id": "x", "type": "note"})
    result = report(root)
    assert "unknown-lines" in codes(result) and result["economics"]["brain"]["tokensIn"] == 13912


def test_a_call_that_is_not_yet_written_leaves_the_root_running(tmp_path):
    root = root_of(copy("subagents-0.56.0", tmp_path / "copy"))
    root.write_text("".join(root.read_text().splitlines(keepends=True)[:6]))
    assert report(root)["outcome"]["supStatus"] == "running"


@pytest.mark.parametrize("name", WHOLE)
def test_a_session_is_listed_once_and_found_by_id(home, name):
    before = snapshot(copy(name, home / ".gemini"))
    (row,) = as_json("sessions")
    assert row["workers"] == 4 and row["cwd"].endswith("/shop") and row["title"] == "[[root]] Review the shop."
    assert as_json("report", row["sessionId"])["supervisorId"] == as_json("report", "--last")["supervisorId"]
    assert snapshot(home / ".gemini") == before
    (home / ".gemini/tmp/shop/.project_root").unlink()
    assert as_json("sessions")[0]["cwd"] == row["cwd"]


def test_an_archive(tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "tar", SAMPLES)
    assert as_json("round", archive, "--no-write")["cells"] == len(list(SAMPLES.iterdir()))


@pytest.mark.parametrize("folder", [".gemini", "moved"])
@pytest.mark.parametrize("has_sessions", [True, False])
def test_credentials_are_never_opened(home, monkeypatch, folder, has_sessions):
    store = copy(WHOLE[0], home / folder)
    if not has_sessions:
        shutil.rmtree(store / "tmp/shop")
    names = ["oauth_creds.json", "mcp-oauth-tokens.json", "auth.json", "config.json", "settings.json", ".env"]
    for name in names:
        (store / name).write_text("{}")
    opened, read = [], DiskStore.read_stamped
    monkeypatch.setattr(DiskStore, "read", lambda self, path, first=None: self.read_stamped(path, first)[0])
    monkeypatch.setattr(DiskStore, "read_stamped", lambda *args: opened.append(args[1]) or read(*args))
    command("round", store, "--no-write", code=int(not has_sessions))
    command("report", store, "--no-write", code=1)
    assert (opened or not has_sessions) and not [path for path in opened if path.endswith(tuple(names))]


@pytest.mark.parametrize("name", WHOLE)
def test_damage_leaves_true_figures_or_floors(tmp_path, name):
    root = root_of(copy(name, tmp_path / "copy"))
    whole, wrong = report(root), {}
    for seed, path in enumerate(sorted(root.parent.rglob("*.json*"))):
        data, is_root = path.read_bytes(), path.parent == root.parent
        for harm, form in damaged_forms(data, seed, each=3):
            # Lines have no numbers, so without one, or without its end, a file may be that of a shorter session.
            is_last = harm.startswith("cut") or harm == f"line {len(data.splitlines())} garbled"
            if harm.endswith("deleted") or (is_root and (form is None or is_last)):
                continue
            path.unlink() if form is None else path.write_bytes(form)
            wrong[path.name, harm] = found = wrong_figures(whole, report(root))
            if form is None or path.suffix == ".json":
                # A worker with no readable file is timed from its call, which comes a little before its start.
                found.pop("orchestration.timeToFirstSpawnMs", None)
        path.write_bytes(data)
    assert len(wrong) > 40 and not {case: found for case, found in wrong.items() if found}
