"""Copilot CLI sessions. The figures are those the model server sent, as each sample's truth.json has them."""

import json
import shutil

import pytest
from scanned import said, tools_of, transcript_in

import supervise as library
from supervise.commands.kit.analysis import analyse
from supervise.commands.kit.following import Follower
from supervise.commands.kit.settings import resolve_settings
from supervise.readers.source import built_in

from damage import damaged_forms, wrong_figures
from kit import FIXTURES, Unknown, as_json, check, supervise

SAMPLES = FIXTURES / "copilot-cli"
NAMES = sorted(path.name for path in SAMPLES.iterdir())


def events(name):
    return next((SAMPLES / name).rglob("events.jsonl"))


def served(name):
    return json.loads((SAMPLES / name / "truth.json").read_text())["server"]


def report(path):
    return library.report(path).model_dump(mode="json")


def written(folder, data):
    (folder / "events.jsonl").write_bytes(data)
    return folder / "events.jsonl"


@pytest.mark.parametrize("name", ["subagents-1.0.88", "fleet-1.0.102", "compact-1.0.102"])
def test_each_sides_tokens(name):
    economics, sent = report(events(name))["economics"], served(name)
    root, total = sent["by_agent"]["root"], sent["total"]
    check(economics["brain"], tokensIn=root["tokens_in"], tokensOut=root["tokens_out"], cacheRead=root["cache_read"])
    check(economics["workers"], tokensIn=total["tokens_in"] - root["tokens_in"])
    assert economics["allInUsd"] > 0 and economics["totalUsd"] == Unknown()


@pytest.mark.parametrize("name", ["subagents-1.0.40", "subagents-1.0.70"])
def test_totals_of_all_agents_together(name):
    economics, sent = report(events(name))["economics"], served(name)
    check(economics["brain"], tokensIn=Unknown(), tokensOut=sent["by_agent"]["root"]["tokens_out"])
    check(economics["byModel"][0], tokensIn=sent["total"]["tokens_in"], tokensOut=sent["total"]["tokens_out"], calls=16)
    assert economics["allInUsd"] == economics["byModel"][0]["allInUsd"] > 0


@pytest.mark.parametrize("name", ["subagents-1.0.40", "subagents-1.0.70", "subagents-1.0.88"])
def test_usage_is_as_exact_as_the_report(name):
    economics = report(events(name))["economics"]
    usage = library.usage(SAMPLES / name, by=["agent-type"]).model_dump(mode="json")
    check(usage["total"], tokensIn=served(name)["total"]["tokens_in"], allInUsd=economics["allInUsd"], calls=16)
    (supervisor,) = (row for row in usage["rows"] if row["agentType"] == "supervisor")
    assert supervisor["tokensOut"] == economics["brain"]["tokensOut"]
    assert isinstance(supervisor["tokensIn"], int) == isinstance(economics["brain"]["tokensIn"], int)


def test_replies_after_the_last_exit_make_floors_of_its_totals(tmp_path):
    lines = events("subagents-1.0.70").read_bytes().splitlines(keepends=True)
    last_exit = max(index for index, line in enumerate(lines) if b'"session.shutdown"' in line)
    economics = report(written(tmp_path, b"".join(lines[:last_exit])))["economics"]
    assert economics["byModel"][0]["tokensIn"] == Unknown(23440) and "unavailable" in economics["allInUsd"]


def test_a_steer_and_a_follow_up():
    result = report(events("fleet-1.0.102"))
    check(result["orchestration"], workersSpawned=3, steers=1, steersDelivered=1, followUps=1)
    assert result["decision"]["settledByStatus"] == {"done": 2, "down": 1}


def test_a_resume_cancels_what_a_kill_left(tmp_path):
    killed = events("killed-1.0.102")
    assert report(killed)["outcome"]["supStatus"] == "running"
    resume = b'{"type":"session.resume","data":{},"timestamp":"2026-12-26T00:00:00Z"}\n'
    result = report(written(tmp_path, killed.read_bytes() + resume))
    assert result["decision"]["settledByStatus"] == {"done": 1, "cancelled": 1}
    assert result["economics"]["workers"]["tokensIn"] == Unknown(6215)


@pytest.mark.parametrize(("name", "usd"), [("subagents-1.0.40", 1.0), ("subagents-1.0.70", 0.5)])
def test_a_charge_is_added_or_replaced_as_the_counts_are(tmp_path, name, usd):
    rows = [json.loads(line) for line in events(name).read_text().splitlines()]
    for row in rows:
        row["data"] |= {"totalNanoAiu": 5e10} if row["type"] == "session.shutdown" else {}
    path = written(tmp_path, "".join(json.dumps(row) + "\n" for row in rows).encode())
    assert report(path)["economics"]["totalUsd"] == usd


@pytest.mark.parametrize("name", NAMES)
def test_damage_leaves_true_figures_or_floors(tmp_path, name):
    whole, wrong = report(events(name)), {}
    for harm, form in damaged_forms(events(name).read_bytes(), seed=1):
        if form:
            result = report(written(tmp_path, form))
            found = wrong_figures(whole, result)
            if harm.startswith("cut in") or harm.endswith("deleted"):
                # These may be the files of a session that is still at work, or that did less.
                is_comparable = harm.endswith("deleted") or result["outcome"]["supStatus"] == "running"
                found = {key: pair for key, pair in found.items() if is_comparable and key.endswith("allInUsd")}
                found.pop("economics.workers.allInUsd", None)
            wrong |= {harm: found} if found else {}
    assert wrong == {}


@pytest.mark.parametrize("name", ["subagents-1.0.70", "fleet-1.0.102"])
def test_following_agrees_with_a_fresh_read(tmp_path, monkeypatch, name):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")
    data, settings = events(name).read_bytes(), resolve_settings({})
    follower = Follower(str(written(tmp_path, data[:3000])), settings)
    for size in (len(data) // 3, len(data) // 2, len(data)):
        path = written(tmp_path, data[:size])
        assert analyse(follower.look(), settings) == library.report(path)


@pytest.mark.parametrize("name", ["subagents-1.0.70", "subagents-1.0.88"])
def test_totals_survive_a_trace(tmp_path, name):
    assert supervise("export", events(name), "--to", "otlp", "-o", tmp_path / "trace.pb").returncode == 0
    before, after = report(events(name))["economics"], report(tmp_path / "trace.pb")["economics"]
    assert after["allInUsd"] == before["allInUsd"] and after["byModel"] == before["byModel"]
    assert after["brain"]["tokensIn"] == before["brain"]["tokensIn"]


def test_hooks(home):
    shutil.copytree(SAMPLES / "fleet-1.0.102", home / ".copilot")
    path, source = next(home.rglob("events.jsonl")), built_in("copilot-cli")
    assert source.paths_in_hook({"sessionId": path.parent.name, "reason": "complete"}) == [str(path)]
    assert source.paths_in_hook({"sessionId": "a-worker", "transcriptPath": str(path)}) == []
    with pytest.raises(library.SuperviseError, match="No Copilot CLI session"):
        source.paths_in_hook({"sessionId": "gone"})


def test_a_copied_session_counts_once_from_its_longer_file(tmp_path):
    whole = events(NAMES[0])
    for name, data in (("early", b"".join(whole.read_bytes().splitlines(True)[:9])), ("late", whole.read_bytes())):
        (tmp_path / name).mkdir()
        (tmp_path / name / "events.jsonl").write_bytes(data)
    (cell,) = as_json("round", tmp_path, "--no-write")["perCell"]
    assert cell["runRef"].endswith("late/events.jsonl")


@pytest.mark.parametrize("name", ["subagents-1.0.40", "subagents-1.0.70", "subagents-1.0.88"])
def test_a_workers_task_is_there_once(name):
    call = next(row for row in tools_of("copilot-cli", events(name)) if row.sender)
    worker = transcript_in("copilot-cli", events(name), call.sender)
    assert said(worker, "prompt") == ["[[alpha]] Survey the parser."]
    assert said(worker, "reply")[-1] == "The parser is fine."


def test_a_compaction_has_its_summary():
    assert said(transcript_in("copilot-cli", events("compact-1.0.102")), "compaction") == ["Done."]
