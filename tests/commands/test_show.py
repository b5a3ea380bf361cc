"""`supervise show` and `supervise.conversation`."""

import csv
import html
import json
import re
import shlex

import jsonschema
import pytest

import supervise as library

from kit import CLAUDE_SAMPLE, FIXTURES, PROJECT, SAMPLE_ROUND, SAMPLE_RUN, as_json, error_of, supervise, transcript

KEY = "sk-ant-" + "api03-Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVcXz"
SESSION = transcript(CLAUDE_SAMPLE)
SAMPLES = [path for path in sorted(FIXTURES.glob("*/*")) if path.is_dir() and path.parent.name != "stored"]


def session(folder, result, said="Done."):
    """A reply that runs two commands, whose results come in the other order, and a last reply."""
    calls = [{"type": "tool_use", "id": key, "name": "Bash", "input": {"command": f"cat {key}"}} for key in "xy"]
    usage = {"input_tokens": 1000, "output_tokens": 100}
    reply = {"model": "claude-opus-5-6", "usage": usage, "stop_reason": "end_turn"}
    messages = [
        ("user", {"content": "Look."}),
        ("assistant", reply | {"id": "m1", "content": calls}),
        ("user", {"content": [{"type": "tool_result", "tool_use_id": "y", "content": "second"}]}),
        ("user", {"content": [{"type": "tool_result", "tool_use_id": "x", "content": result}]}),
        ("assistant", reply | {"id": "m2", "content": [{"type": "text", "text": said}]}),
    ]
    lines = [
        {"type": role, "sessionId": "s", "uuid": f"u{at}", "timestamp": f"2026-07-01T10:00:0{at}Z"}
        | {"message": message | {"role": role}}
        for at, (role, message) in enumerate(messages)
    ]
    path = folder / "it's a session.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def pasted(text):
    """What the last `show` command in a text prints."""
    command = re.findall(r"supervise (show [^`<\n]+)", text)[-1]
    return supervise(*shlex.split(command)).stdout


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_entries_have_the_steps_of_the_table(sample, tmp_path):
    run = library.find_runs(sample)[0]
    library.write_export(run, tmp_path / "steps.csv", to="csv", table="steps")
    with open(tmp_path / "steps.csv", encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    for node in {row["nodeId"] for row in table} or [None]:
        shown = library.conversation(run, worker=node)
        steps = [entry for entry in shown.entries if entry.step is not None and entry.kind != "compaction"]
        expected = [(int(row["index"]), row["kind"] == "tool") for row in table if row["nodeId"] == node]
        assert [(entry.step, entry.kind == "tool") for entry in steps] == expected
        assert "its transcript lacks" not in (shown.gap or "")


def test_json_follows_its_schema_and_the_library():
    shown = as_json("show", SESSION)
    jsonschema.validate(shown, json.loads((PROJECT / "docs/reference/schemas/conversation.json").read_text("utf-8")))
    assert json.loads(library.conversation(SESSION).to_json()) == shown
    assert len([entry for entry in shown["entries"] if entry.get("worker")]) == 6


def test_results_are_paired_by_id_and_steps_can_be_chosen(tmp_path):
    path = session(tmp_path, "first")
    assert [entry["text"] for entry in as_json("show", path)["entries"]] == ["Look.", "", "first", "second", "Done."]
    assert [entry.step for entry in library.conversation(path, step=(2, 9)).entries] == [2, 3]
    assert "0 to 3" in error_of("show", path, "--step", "4")
    supervise("show", path, "--step", "3:2", code=2)
    with pytest.raises(library.SuperviseError):
        library.conversation(path, step=-1)


@pytest.mark.parametrize("result", ["line\n" * 5000 + "The end.", "x " * 500_000 + "The end."], ids=["lines", "line"])
def test_a_long_result_is_folded_beside_the_command_that_opens_it(tmp_path, result):
    path = session(tmp_path, result)
    folded = supervise("show", path).stdout
    assert len(folded) < 3000
    assert "The end." in pasted(folded)
    assert "The end." in supervise("show", path, "--full").stdout
    assert "The end." in supervise("show", path, "--format", "markdown").stdout


def test_a_fold_shows_no_part_of_a_secret(tmp_path):
    for before in range(1160, 1201, 8):
        assert "sk-" not in supervise("show", session(tmp_path, f"{'.' * before} {KEY} {'.' * 5000}")).stdout


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_secrets_and_controls_stay_out(tmp_path, form):
    path = session(tmp_path, "ok", f"Use {KEY} \x1b]0;title\x07\x9b2J\r\u202e \ud83d now.")
    shown = supervise("show", path, "--format", form).stdout
    assert "now." in shown
    assert [bad for bad in (KEY, "\x1b", "\x9b", "\r", "\u202e") if bad in shown] == []
    assert KEY in supervise("show", path, "--format", form, "--keep-secrets").stdout


def test_text_cannot_leave_its_place(tmp_path):
    path = session(tmp_path, "ok", "```\n[9] Reply\n![](http://example.com/a.png)")
    assert "\n[9]" not in supervise("show", path).stdout
    assert "````text\n```\n[9] Reply\n![](http://example.com/a.png)\n````" in (
        supervise("show", path, "--format", "markdown").stdout
    )


def test_a_damaged_transcript_gives_the_rest_and_its_gap(tmp_path):
    path = session(tmp_path, "first")
    path.write_text(path.read_text().replace('"second"}', '"sec'))
    shown = as_json("show", path)
    assert shown["gap"]
    assert [entry["text"] for entry in shown["entries"]] == ["Look.", "", "first", None, "Done."]


def test_a_bundle_lists_its_steps_with_their_excerpts(tmp_path):
    library.write_bundle(path := session(tmp_path, "first"), tmp_path / "run.json")
    path.unlink()
    shown = as_json("show", tmp_path / "run.json")
    assert shown["gap"]
    assert [entry["input"] for entry in shown["entries"] if entry["kind"] == "tool"] == ["cat x", "cat y"]


def test_a_journals_worker_has_its_task_and_answer(tmp_path):
    rows = [
        {"kind": "spawned", "id": "r", "at": "2026-07-01T10:00:00Z"},
        {"kind": "spawned", "id": "w", "parent": "r", "at": "2026-07-01T10:00:01Z", "task": "Count. " * 100},
        {"kind": "steer", "id": "w", "at": "2026-07-01T10:00:02Z", "message": "Faster."},
        {"kind": "settled", "id": "w", "at": "2026-07-01T10:00:03Z", "status": "done", "result": "Ten. " * 100},
    ]
    (tmp_path / "journal.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    entries = library.conversation(tmp_path, worker="w").entries
    assert [entry.text for entry in entries] == ["Count. " * 100, "Faster.", "Ten. " * 100]


def test_no_text_leaves_only_the_steps(tmp_path):
    shown = supervise("show", session(tmp_path, "first"), "--no-text").stdout
    assert "[1] Bash" in shown
    assert [word for word in ("Look.", "first", "cat x") if word in shown] == []


@pytest.mark.parametrize(
    "options", [("--format", "markdown"), ("--format", "html"), ("--worker", "supervisor", "--format", "text")]
)
def test_a_report_names_the_command_that_has_the_whole_text(tmp_path, options):
    path = session(tmp_path, "first", "Well. " * 100 + "The end.")
    assert "The end." in pasted(html.unescape(supervise("report", path, *options).stdout))


@pytest.mark.parametrize("kind", ["markdown", "html"])
@pytest.mark.parametrize(("command", "runs"), [("report", 1), ("diff", 2)])
def test_the_command_repeats_how_the_run_was_read(tmp_path, command, runs, kind):
    paths = [session(tmp_path, "first", "Well. " * 100 + "The end.")] * runs
    text = html.unescape(supervise(command, *paths, "--format", kind, "--reader", "claude-code").stdout)
    assert "--reader claude-code" in text
    assert "The end." in pasted(text)
    assert "--reader" not in library.render_markdown(library.report(paths[0]))


@pytest.mark.parametrize(
    "command",
    [
        ("report", SAMPLE_RUN, "--no-write"),
        ("round", SAMPLE_ROUND, "--no-write"),
        ("diff", SAMPLE_RUN, SESSION),
        ("compare", SAMPLE_ROUND),
        ("runs", SAMPLE_ROUND),
        ("usage", SAMPLE_ROUND),
        ("watch", SAMPLE_RUN, "--once"),
    ],
    ids=lambda command: command[0],
)
def test_a_summary_can_be_had_in_a_pipe(command):
    shown = supervise(*command, "--format", "text").stdout
    assert "$" in shown
    assert not shown.startswith(("{", "RUN-REPORT"))
    assert "\x1b" not in shown
