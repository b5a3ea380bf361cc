"""Claude Code's headless output, held to what the model server sent."""

import gzip
import json
import random
import re
import shutil

import pytest

from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.claude_stream.scanner import StreamScanner

from damage import damaged_forms, wrong_figures
from kit import CLAUDE_SAMPLE, FIXTURES, Unknown, as_json, check, codes, error_of, figures, known, report, supervise
from runs import plain

SAMPLES = FIXTURES / "claude-stream"
NEW, OLD = SAMPLES / "stream-2.1.358/stream.jsonl", SAMPLES / "stream-2.1.75/stream.jsonl"
BACKGROUND, RESULT = SAMPLES / "stream-background-2.1.358/stream.jsonl", SAMPLES / "result-2.1.358/claude-result.json"
FILES = sorted(path for path in SAMPLES.glob("*/*") if path.name != "truth.json")
# These say how much of a sum is not recorded, so they rightly grow when a record is lost.
REMAINDERS = ("economics.unattributedUsd", "economics.estimatedUsd")


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def spend(result, role):
    return result["economics"][role]["tokensIn"], result["economics"][role]["tokensOut"]


def workers(result):
    return {row["task"][2:].partition("]]")[0]: row for row in result["economics"]["perWorker"]}


@pytest.fixture
def report_of(tmp_path):
    def read(data):
        (tmp_path / "output").write_bytes(data if isinstance(data, bytes) else data.encode())
        return report(tmp_path / "output")

    return read


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_a_sample_gives_what_can_be_recovered(path):
    result, truth = report(path), json.loads(path.with_name("truth.json").read_text())
    expected = truth["recoverable_from_files"][path.name]
    assert (result["harness"], result["outcome"]["supStatus"]) == ("claude-code", expected["supStatus"])
    assert not {"spend-mismatch", "unknown-lines", "damaged-lines", "missing-parent"} & set(codes(result))
    for role in ("brain", "workers"):
        for key, true in expected[role].items():
            floor = isinstance(true, dict) and Unknown(true["at_least"] or None)
            assert result["economics"][role][key] == (floor or true), (role, key)


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_the_parts_add_up_to_the_whole(path):
    economics = report(path)["economics"]
    for key in ("tokensIn", "tokensOut"):
        whole = known(economics["brain"][key]) + known(economics["workers"][key])
        for rows in (economics["byModel"], economics["byAgentType"]):
            assert sum(known(row[key]) for row in rows) == whole


def test_the_workers_total_is_exact_although_their_rows_are_not():
    result = report(NEW)
    check(result["orchestration"], workersSpawned=4, maxConcurrency=3, delegationDepth=2, steers=0, followUps=0)
    check(result["economics"], totalUsd=0.034058, brainTruncations=Unknown())
    assert result["economics"]["unattributedUsd"] == pytest.approx(0, abs=2e-6)
    assert [(row["tokensIn"], row["tokensOut"]) for row in result["economics"]["byModel"]] == [
        (19244, 795),
        (8364, 355),
    ]
    rows = workers(result)
    assert all(row["partial"] for row in rows.values()) and rows["leaf"]["parentId"] == rows["beta"]["workerId"]
    check(rows["alpha"], tokensIn=5496, toolCalls=2, toolErrors=1, result="The parser is fine.")
    check(rows["leaf"], tokensIn=2276, toolCalls=None, model="claude-haiku-5-5")
    assert "unavailable" in result["diagnosis"]["coordinationShare"]


def test_a_forwarded_last_call_counts_once():
    rows = workers(report(SAMPLES / "stream-partial-2.1.358/stream.jsonl"))
    assert sum(row["tokensIn"] for row in rows.values()) == 16580 and rows["leaf"]["toolCalls"] == 1


def test_steers_follow_ups_and_cancels():
    result = report(BACKGROUND)
    check(result["orchestration"], workersSpawned=3, steers=1, steersDelivered=Unknown(), followUps=1)
    assert result["decision"]["settledByStatus"] == {"done": 1, "down": 1, "cancelled": 1}
    assert result["economics"]["totalUsd"] == 0.056371


def test_an_old_version_has_no_times_and_calls_a_failure_completed():
    result = report(OLD)
    check(result["orchestration"], maxConcurrency=Unknown(), supervisorWallMs=Unknown())
    assert result["decision"]["settledByStatus"] == {"done": 2, "down": 1}


def test_a_result_while_workers_are_live():
    result = report(SAMPLES / "sdk-background-2.1.358/claude-execution-output.json")
    assert "never-settled" in codes(result) and result["economics"]["allInUsd"] == Unknown(0.022619)


def test_a_result_alone_counts_its_workers(report_of):
    result = report(RESULT)
    check(result["orchestration"], workersSpawned=4, workersSettled=4, delegationDepth=2, maxConcurrency=Unknown())
    check(result["economics"], totalUsd=0.034058, perWorker=Unknown())
    assert result["decision"]["settledByStatus"] == {"done": 3, "down": 1}
    assert "worked alone" not in json.dumps(result)
    assert figures(report_of(json.dumps(rows_of(RESULT)[0], indent=2))) == figures(result)


def test_a_result_alone_that_cannot_split_its_total(report_of):
    old = report_of(as_lines(rows_of(OLD)[-1:]))
    assert old["orchestration"]["workersSpawned"] == Unknown() and old["economics"]["totalUsd"] == 0.027046
    last = rows_of(BACKGROUND)[-1]
    del last["model_usage_since_last_result"]
    for result, brain in ((old, 9252), (report_of(as_lines([last])), 3756)):
        assert (spend(result, "brain")[0], spend(result, "workers")[0]) == (Unknown(brain), Unknown())


@pytest.mark.parametrize("path, usd", [(NEW, 0.059764), (OLD, 0.044844)], ids=["running-totals", "fresh-totals"])
@pytest.mark.parametrize("order", [1, -1])
def test_joined_streams_add_up(report_of, path, usd, order):
    parts = [path, path.with_name("resume.jsonl")][::order]
    both = report_of(b"".join(b"\xef\xbb\xbf" + part.read_bytes() for part in parts))
    assert both["economics"]["totalUsd"] == usd
    for role in ("brain", "workers"):
        assert spend(both, role) == tuple(map(sum, zip(*(spend(report(part), role) for part in parts), strict=True)))


@pytest.mark.parametrize("path", [NEW, OLD], ids=name_of)
def test_a_killed_run_and_its_resume_give_floors(report_of, path):
    resume = path.with_name("resume.jsonl")
    killed, usd = as_lines(rows_of(path)[:-1]), report(resume)["economics"]["totalUsd"]
    for text, status in ((killed + resume.read_text(), "completed"), (resume.read_text() + killed, "running")):
        result = report_of(text)
        assert result["outcome"]["supStatus"] == status and result["economics"]["totalUsd"] == Unknown(usd)
        assert all("unavailable" in figure for role in ("brain", "workers") for figure in spend(result, role))


def with_noise(text):
    noise = ["warning: {low} on disk", '{"level": "warn", "type": "log"}', "[1/3] building", ""]
    lines = [f"{noise[number % 4]}\n{line}" for number, line in enumerate(text.splitlines())]
    return "npm notice\n" * 5000 + "\n".join(lines) + "\nexit 0"


FORMS = {
    "standard error": with_noise,
    "unended standard error": lambda text: text.replace("\n", "\nworking..."),
    "CRLF and a mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "twice": lambda text: text * 2,
    "array": lambda text: json.dumps([json.loads(line) for line in text.splitlines()]),
    "indented array": lambda text: "note\n" + json.dumps([json.loads(line) for line in text.splitlines()], indent=2),
    "long first line": lambda text: text.replace('"cwd"', f'"padding": "{"x" * 100_000}", "cwd"', 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_how_it_was_saved_changes_nothing(report_of, form):
    assert figures(report_of(FORMS[form](NEW.read_text()))) == figures(report(NEW))


@pytest.mark.parametrize("form", ["standard error", "indented array", "UTF-16"])
def test_pieces_of_any_size_give_the_same(form):
    data = FORMS[form](BACKGROUND.read_text())
    data = data if isinstance(data, bytes) else data.encode()
    whole, pieces = StreamScanner("a", Scribe(keeps_text=True)), StreamScanner("a", Scribe(keeps_text=True))
    whole.feed(data)
    for start in range(0, len(data), 997):
        pieces.feed(data[start : start + 997])
        found = pieces.snapshot()
    assert (found.results, found.tasks, found.logs) == tuple(
        getattr(whole.snapshot(), part) for part in ("results", "tasks", "logs")
    )


@pytest.mark.parametrize("form", ["CRLF and a mark", "array", "indented array"])
def test_a_cut_at_any_byte_gives_floors(report_of, form):
    data, whole = FORMS[form](NEW.read_text()).encode(), report(NEW)
    for size in random.Random(1).sample(range(4000, len(data) - 20), 12):
        result = report_of(data[:size])
        assert result["outcome"]["supStatus"] == "running" and "unavailable" in result["economics"]["allInUsd"]
        for role in ("brain", "workers"):
            for floor, true in zip(spend(result, role), spend(whole, role), strict=True):
                assert "unavailable" in floor and known(floor) <= true


@pytest.mark.parametrize("data", [b"", b"Error: no key\n", NEW.read_bytes()[:200]])
def test_no_message_is_one_clear_line(tmp_path, data):
    (tmp_path / "out.log").write_bytes(data)
    assert "out.log holds no run" in error_of("report", tmp_path / "out.log")


@pytest.mark.parametrize("path", [NEW, OLD, BACKGROUND, RESULT], ids=name_of)
def test_damage_leaves_true_figures_or_floors(report_of, path):
    data, whole, wrong = path.read_bytes(), report(path), {}
    for harm, form in damaged_forms(data, 0, each=30):
        if form is None or (path == RESULT and harm.startswith(("cut", "line"))) or harm == "cut in line 1":
            continue
        result = report_of(form)
        found = {key: one for key, one in wrong_figures(whole, result).items() if key not in REMAINDERS}
        if result["outcome"]["supStatus"] == "running":
            # A live stream also stops early, and its counts and times are those so far.
            found = {key: one for key, one in found.items() if key.startswith("economics") and "Wall" not in key}
        elif harm.endswith("deleted") and form.count(b"task_notification") < data.count(b"task_notification"):
            # A foreground worker is then timed by its parent, who hears of its end a little late.
            found = {key: one for key, one in found.items() if not re.search("Ms|Pct|Utilization", key)}
        wrong[harm] = found
    assert len(wrong) > 5 and not {harm: found for harm, found in wrong.items() if found}


def test_a_folder_of_streams_is_a_round(tmp_path):
    shutil.copy(NEW, tmp_path / "first.jsonl")
    shutil.copy(RESULT, tmp_path / "second.log")
    (tmp_path / "third.jsonl.gz").write_bytes(gzip.compress(OLD.read_bytes()))
    (tmp_path / "notes.txt").write_text('no "session_id" here')
    rollup = as_json("round", tmp_path, "--no-write")
    assert rollup["cells"] == 3 and rollup["allInUsdTotal"] == pytest.approx(0.095162, abs=2e-6)
    shutil.copytree(CLAUDE_SAMPLE / "projects", tmp_path / "projects")
    sessions = as_json("round", CLAUDE_SAMPLE / "projects", "--no-write")["cells"]
    assert as_json("round", tmp_path, "--no-write")["cells"] == 3 + sessions


def test_a_stream_beside_run_folders_is_no_run(tmp_path):
    shutil.copy(NEW, plain(tmp_path / "run", {}) / "agent.jsonl")
    shutil.copy(NEW, tmp_path / "agent.jsonl")
    assert as_json("round", tmp_path, "--no-write")["cells"] == 1


@pytest.mark.parametrize("by", ["model", "agent-type"])
def test_usage_has_the_reports_totals(by):
    total = as_json("usage", NEW, "--by", by)["total"]
    check(total, tokensIn=27608, tokensOut=1150, allInUsd=0.034058)


def test_a_pipe_and_a_bundle_without_text_give_the_same(tmp_path):
    for path in (NEW, RESULT):
        supervise("bundle", path, "--no-text", "-o", tmp_path / f"{path.stem}.json")
        direct = report(path)
        for other in (report(tmp_path / f"{path.stem}.json"), as_json("report", "-", stdin=path.read_text())):
            assert other["orchestration"]["workersSpawned"] == 4 and spend(other, "workers") == spend(direct, "workers")


@pytest.mark.parametrize("path", [NEW, OLD, SAMPLES / "stream-partial-2.1.358/stream.jsonl"], ids=name_of)
def test_a_workers_transcript_ends_with_its_answer_once(tmp_path, path):
    supervise("export", path, "--to", "atif", "-o", tmp_path / "run.json")
    root = json.loads((tmp_path / "run.json").read_text())
    said = [step["message"] for step in root["subagent_trajectories"][0]["steps"]]
    assert said[0].startswith("[[alpha]]") and said.index("The parser is fine.") == len(said) - 1


@pytest.mark.parametrize("path", [NEW, BACKGROUND], ids=name_of)
def test_an_exported_trace_keeps_the_totals(tmp_path, path):
    supervise("export", path, "--to", "otlp", "-o", tmp_path / "trace.json")
    direct, again = report(path), report(tmp_path / "trace.json")
    for role in ("brain", "workers"):
        assert spend(again, role) == spend(direct, role)
    assert again["orchestration"]["workersSpawned"] == direct["orchestration"]["workersSpawned"]


def test_a_supervisor_with_two_models_keeps_its_sums(report_of):
    rows = rows_of(NEW)
    next(row for row in reversed(rows) if row["type"] == "assistant")["message"]["model"] = "claude-haiku-5-5"
    result = report_of(as_lines(rows))
    assert (spend(result, "brain"), spend(result, "workers")) == ((11028, 445), (16580, 705))
    assert all("unavailable" in row["tokensOut"] for row in result["economics"]["byModel"] if row["model"])


def test_a_copy_of_a_stream_is_no_run_but_its_resume_is(tmp_path):
    for file, name in [(NEW, "a.jsonl"), (NEW, "copy.log"), (NEW.with_name("resume.jsonl"), "b.jsonl")]:
        shutil.copy(file, tmp_path / name)
    (tmp_path / "result.json").write_text(as_lines(rows_of(NEW)[-1:]))
    assert as_json("round", tmp_path, "--no-write")["cells"] == 2


def test_a_stream_gives_way_to_its_transcript(tmp_path):
    (saved,) = CLAUDE_SAMPLE.glob("projects/*/*.jsonl")
    shutil.copy(saved, tmp_path)
    (tmp_path / "stream.jsonl").write_text(NEW.read_text().replace(rows_of(NEW)[0]["session_id"], saved.stem))
    assert as_json("round", tmp_path, "--no-write")["cells"] == 1


def test_exports_name_the_harness_as_the_report_does(tmp_path):
    supervise("export", NEW, "--to", "rollout", "-o", tmp_path / "rows.jsonl")
    assert {row["policy"]["harness"] for row in rows_of(tmp_path / "rows.jsonl")} == {"claude-code"}
    supervise("export", NEW, "--to", "atif", "-o", tmp_path / "atif.json")
    assert json.loads((tmp_path / "atif.json").read_text())["agent"]["name"] == "claude-code"
