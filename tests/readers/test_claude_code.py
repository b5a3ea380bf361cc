"""Claude Code sessions. The figures are those the model server sent, as each sample's truth.json has them."""

import shutil

import pytest

from kit import CLAUDE_SAMPLE, FIXTURES, Unknown, check, codes, error_of, figures, known, report, tokens, transcript
from make_round import lines
from runs import write

PRICES = """
[models."claude-opus-5-6"]
input = 4
output = 20
cache_read = 0.2
cache_write = 5
cache_write_1h = 8
[models."claude-haiku-5-5"]
input = 0.1
output = 0.5
cache_read = 0.01
cache_write = 0.125
"""


def is_floor(result, role):
    return isinstance(result["economics"][role]["tokensOut"], dict)


def test_tree():
    r = report(transcript(CLAUDE_SAMPLE))
    check(
        r["orchestration"],
        workersSpawned=7,
        workersSettled=6,
        workersCancelled=1,
        maxConcurrency=3,
        delegationDepth=2,
        steers=1,
        followUps=1,
    )
    check(r["decision"], settledByStatus={"done": 5, "down": 1, "cancelled": 1}, accepted=Unknown())
    assert r["economics"]["brainTruncations"] == 1


def test_tokens():
    e = report(transcript(CLAUDE_SAMPLE))["economics"]
    check(e["brain"], tokensIn=34_522, tokensOut=1106, cacheRead=30_200)
    check(e["workers"], tokensOut=Unknown(1285))  # the cancelled reply never got its final count
    assert known(e["workers"]["tokensIn"]) == 40_783


def test_dollars(tmp_path):
    e = report(transcript(CLAUDE_SAMPLE), "--prices", write(tmp_path, {"prices.toml": PRICES}) / "prices.toml")[
        "economics"
    ]
    check(e, totalUsd=0.113221, allInUsd=0.113221)
    check(e["brain"], usd=Unknown(), allInUsd=0.061528)


@pytest.mark.parametrize(
    "name, workers, expected",
    [
        ("folder-2.1.75", 3, (20_636, 748)),
        ("flat-2.0.72", 3, (20_636, 11)),
        ("inline-1.0.124", 2, (9591, 244)),
        ("fork-resume-compact-2.1.358", 1, (12_233, 469)),
    ],
)
def test_layouts(name, workers, expected):
    r = report(transcript(FIXTURES / "claude-code" / name))
    check(r["orchestration"], workersSpawned=workers, workersSettled=workers)
    assert tokens(r) == expected
    assert is_floor(r, "brain") == name.startswith(("flat", "inline"))  # these never wrote their final counts


def test_without_worker_files(tmp_path):
    r = report(shutil.copy(transcript(FIXTURES / "claude-code/folder-2.1.75"), tmp_path))
    assert r["orchestration"]["workersSpawned"] == 3 and "unavailable" in r["economics"]["workers"]["tokensIn"]


@pytest.fixture
def session(tmp_path):
    """A copy of a sample with three workers, to be changed."""
    return transcript(shutil.copytree(FIXTURES / "claude-code/folder-2.1.75", tmp_path / "copy"))


def worker_files(session):
    return sorted(session.with_suffix("").glob("subagents/*.jsonl"))


def append(path, *rows):
    path.write_bytes(path.read_bytes() + lines(rows).encode())


def said(kind, at, content, **message):
    return {"type": kind, "uuid": at + kind, "timestamp": at, "message": {"role": kind, "content": content, **message}}


def answer(at, content="Done.", stop_reason="end_turn"):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    usage = {"input_tokens": 100, "output_tokens": 10}
    return said("assistant", at, blocks, id=at, model="claude-sonnet-4-5", stop_reason=stop_reason, usage=usage)


def test_what_each_worker_was_asked_and_what_came_back():
    rows = report(transcript(CLAUDE_SAMPLE))["economics"]["perWorker"]
    by_label = {(row["label"], row["status"]): row for row in rows}
    check(by_label["Write the docs", "done"], task="[[gamma]] Write the docs.", result="Changelog added.", toolCalls=2)
    assert (
        "400" in by_label["Fix the linter", "down"]["error"] and by_label["Profile the build", "cancelled"]["partial"]
    )


def test_a_fork_leaves_out_what_it_copied():
    (fork,) = (FIXTURES / "claude-code/fork-resume-compact-2.1.358").glob("projects/*/38681b04*.jsonl")
    result = report(fork)
    assert result["orchestration"]["workersSpawned"] == 0 and result["economics"]["totalUsd"] == Unknown()
    assert 0 < tokens(result)[0] < 5000


def test_a_call_after_the_closing_total_outdates_it(tmp_path):
    session = transcript(shutil.copytree(CLAUDE_SAMPLE, tmp_path / "copy"))
    append(session, said("user", "2026-12-25T10:00:00Z", "And now?"), answer("2026-12-25T10:00:02Z"))
    assert "unavailable" in report(session)["economics"]["allInUsd"]


def test_time_away_is_left_out_of_the_wall(session):
    before = report(session)["orchestration"]
    append(session, said("user", "2026-12-26T10:00:00Z", "And now?"), answer("2026-12-26T10:00:02Z"))
    after = report(session)["orchestration"]
    assert after["supervisorWallMs"] == before["supervisorWallMs"] + 2000 and after["awayMs"] > 86_400_000


def test_a_workers_file_leads_to_its_session(session):
    assert figures(report(worker_files(session)[0])) == figures(report(session))


def test_workflow_folders(session):
    before = tokens(report(session))
    rows = [said("user", "2026-12-25T09:40:10Z", "Check the links"), answer("2026-12-25T09:40:11Z")]
    write(session.with_suffix(""), {"subagents/workflows/wf_1/agent-a1.jsonl": rows})
    result = report(session)
    assert result["orchestration"]["workersSettled"] == 4 and tokens(result) == (before[0] + 100, before[1] + 10)


def test_a_refused_spawn_is_no_worker(session):
    call = {"type": "tool_use", "id": "t9", "name": "Agent", "input": {"prompt": "x", "subagent_type": "nobody"}}
    refusal = {"type": "tool_result", "tool_use_id": "t9", "is_error": True, "content": "Agent type 'nobody' not found"}
    append(session, answer("2026-12-25T10:00:00Z", [call], "tool_use"), said("user", "2026-12-25T10:00:01Z", [refusal]))
    assert report(session)["orchestration"]["workersSpawned"] == 3


def test_a_session_still_being_written(session):
    session.write_bytes(session.read_bytes()[:4400])
    result = report(session)
    assert result["outcome"]["supStatus"] == "running" and {"unfinished", "torn-line"} <= codes(result)
    assert known(result["economics"]["allInUsd"]) > 0 and "unavailable" in result["economics"]["allInUsd"]


def test_a_transcript_that_stops_before_the_answer_is_a_floor(session):
    worker = worker_files(session)[0]
    worker.write_bytes(b"".join(worker.read_bytes().splitlines(keepends=True)[:4]))
    assert "stops before its answer" in report(session)["economics"]["workers"]["tokensIn"]["unavailable"]


def test_lines_from_a_newer_version_are_a_gap(session):
    before = tokens(report(session))
    append(session, {"type": "hologram", "message": 7})
    result = report(session)
    assert tokens(result) == before and any("hologram" in gap for gap in result["gaps"])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_transcripts_as_windows_saves_them(session, encoding):
    before = figures(report(session))
    for path in (session, *worker_files(session)):
        path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert figures(report(session)) == before


def test_a_file_that_is_no_transcript(tmp_path):
    assert "a Claude Code transcript" in error_of("report", write(tmp_path, {"a.jsonl": [{"a": 1}]}) / "a.jsonl")
