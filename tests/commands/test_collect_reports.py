"""What `collect` reports, with a real framework and the official exporter."""

import json
import sys

from collecting import listening, request

from kit import PROJECT, as_json, check, in_a_process, report, start, supervise

TEAM = ("collect", "-o", "spans.pb", "--", sys.executable, PROJECT / "tests/traced_team.py")


def agent(name, span, parent=None):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return request(f"invoke_agent {name}", span=span, parent=parent, attributes=attributes)


def call(span, parent):
    usage = {"gen_ai.usage.input_tokens": 1_000_000, "gen_ai.usage.output_tokens": 0}
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4.1", **usage}
    return request("chat gpt-4.1", span=span, parent=parent, attributes=attributes)


def test_a_real_supervisor_is_reported_as_its_model_saw_it(home):
    def total(key, *agents):
        return sum(one[key] for one in sent if one["agent"] in agents)

    done = in_a_process(*TEAM, "Fix the parser.")
    assert done.stdout.decode() == supervise("report", "spans.pb").stdout
    result, sent = report("spans.pb"), json.loads((home / "sent.json").read_text())
    workers = {row["label"]: row for row in result["economics"]["perWorker"]}
    rows = {"supervisor": result["economics"]["brain"], **workers}
    assert rows.keys() == {one["agent"] for one in sent}
    for name, row in rows.items():
        check(row, tokensIn=total("in", name), tokensOut=total("out", name))
    check(result["economics"]["brain"], cacheRead=total("cached", "supervisor"))
    check(result["economics"]["workers"], cacheRead=total("cached", *workers))
    check(result["orchestration"], workersSpawned=5, workersSettled=5, delegationDepth=2)
    check(result["decision"], settledByStatus={"done": 4, "down": 1})
    assert "overloaded" in workers["tester"]["error"] and result["outcome"]["supStatus"] == "completed"


def test_several_runs_are_a_round_and_earlier_ones_are_left_out():
    assert in_a_process(*TEAM, "One.", "Two.").stdout.decode() == supervise("round", "spans.pb", "--no-write").stdout
    later = in_a_process(*TEAM, "Three.")
    assert (
        later.stdout.decode() == supervise("report", "spans.pb").stdout and b"also holds 2 other runs" in later.stderr
    )
    check(as_json("round", "spans.pb", "--no-write"), cells=3, workersSpawnedTotal=15)
    idle = in_a_process("collect", "-o", "spans.pb", "--", "true")
    assert idle.stdout == b"" and idle.stderr.startswith(b"No span came.")


def test_watch_follows_the_file_from_before_its_first_span(tmp_path):
    def wait_for(**expected):
        assert any(expected.items() <= json.loads(line).items() for line in watch.stdout)

    with listening(tmp_path / "spans.pb") as server, start("watch", server.path) as watch:
        try:
            wait_for(status="running", knownUsd=0)
            server.send(call(3, parent=2) + agent("coder", 2, parent=1))
            wait_for(knownUsd=2)
            server.send(call(4, parent=1) + agent("lead", 1))
            wait_for(knownUsd=4, status="completed", workersSettled=1)
        finally:
            watch.kill()
        out, _ = server.stop()
    assert out.startswith("RUN-REPORT")
