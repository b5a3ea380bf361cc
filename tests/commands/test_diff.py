"""Two runs side by side."""

import json
from unittest import mock

import pytest

import supervise as library
from supervise.render.diff.terminal import diff_summary
from supervise.render.kit.screen import Terminal

from kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    SAMPLE_RUN,
    Unknown,
    as_json,
    error_of,
    report,
    snapshot,
    supervise,
    transcript,
    validator,
    widest,
)
from runs import JOURNAL, ROOT, diff, plain, root, settle, spawn, spent

OLD_SESSION, NEW_SESSION = transcript(FIXTURES / "claude-code/folder-2.1.75"), transcript(CLAUDE_SAMPLE)
NO_LOGS = {f"@workers/w-{n}.ndjson": None for n in range(3)}


def run_of(out, arm, journal):
    return plain(out, {"@journal.jsonl": [root(), *journal], **NO_LOGS}, cell=f"runs/shop-1/{arm}")


def costing(run, usd):
    return library.Report.model_validate_json(json.dumps({**run, "economics": {**run["economics"], "allInUsd": usd}}))


def test_figures_are_b_less_a_and_nothing_is_written(tmp_path, home):
    a = plain(tmp_path, cell="runs/shop-1/A")
    changes = {"@journal.jsonl": JOURNAL[:-2], "@workers/w-2.ndjson": None, "@brain.jsonl": None}
    b = plain(tmp_path, {**changes, "judge.json": {"resolved": False}}, cell="runs/shop-1/B")
    before = snapshot(tmp_path), snapshot(home)
    found = as_json("diff", a, b)
    validator("diff").validate(found)
    assert found["metrics"]["economics.allInUsd"] == {"a": 0.04, "b": 0.03, "delta": -0.01}
    assert found["metrics"]["economics.workers.tokensIn"] == {"a": 3000, "b": 2000, "delta": -1000}
    assert found["metrics"]["economics.brainTruncations"]["delta"] == Unknown(saying="in B")
    assert found["summary"].startswith("A was resolved and B was not resolved; B cost less ($0.030 against $0.040)")
    assert [(pair["code"], len(pair["a"]), len(pair["b"])) for pair in found["findings"]] == [("false-accept", 0, 1)]
    assert (snapshot(tmp_path), snapshot(home)) == before


def test_a_run_does_not_differ_from_itself():
    assert library.diff(SAMPLE_RUN, SAMPLE_RUN).summary == "A and B differ in no figure that both measured."


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (2.0, {"atLeast": 1.0}, "costs cannot be compared"),
        ({"atLeast": 3.0}, {"atLeast": 1.0}, "costs cannot be compared"),
        (2.0, {}, "costs cannot be compared"),
        (2.0, {"atLeast": 3.0}, "B cost more (at least $3.00 against $2.00)"),
        ({"atLeast": 3.0}, 2.0, "B cost less ($2.00 against at least $3.00)"),
    ],
)
def test_a_floor_has_no_delta_and_shows_only_what_it_can(tmp_path, a, b, words):
    run = report(plain(tmp_path))
    found = library.diff(
        *(costing(run, {"unavailable": "lost", **usd} if type(usd) is dict else usd) for usd in (a, b))
    )
    assert json.loads(found.to_json())["metrics"]["economics.allInUsd"]["delta"] == Unknown()
    assert words in found.summary and ("B cost" in found.summary) == ("B cost" in words)


def test_workers_pair_by_path_and_repeats_in_order(tmp_path):
    a = run_of(
        tmp_path, "A", [spawn(0, 1, "lead"), spawn(1, 2, "fix", f"{ROOT}:s0"), spawn(2, 3, "fix"), spawn(3, 4, "fix")]
    )
    b = run_of(tmp_path, "B", [spawn(5, 1, "fix"), spawn(6, 2, "lead"), spawn(7, 3, "docs", f"{ROOT}:s6")])
    pairs = as_json("diff", a, b)["workers"]
    assert [(pair["path"], *(pair[side] and pair[side]["workerId"][-1] for side in "ab")) for pair in pairs] == [
        (["lead"], "0", "6"),
        (["lead", "fix"], "1", None),
        (["fix"], "2", "5"),
        (["fix"], "3", None),
        (["lead", "docs"], None, "7"),
    ]


def test_unknown_workers_are_not_called_absent(tmp_path):
    unread = plain(tmp_path, {"@journal.jsonl": None, **NO_LOGS})
    assert as_json("diff", SAMPLE_RUN, unread)["workers"] == Unknown(saying="in B")
    for kind in ("headline", "markdown", "html"):
        assert "The workers cannot be paired" in supervise("diff", SAMPLE_RUN, unread, "--format", kind).stdout


def test_a_long_chain_of_workers_keeps_paths_and_renderings_short(tmp_path):
    chain = [spawn(n, 1, "helper", f"{ROOT}:s{n - 1}" if n else ROOT) for n in range(1500)]
    run = library.report(run_of(tmp_path, "A", [*chain, settle(0, 9, spend=spent(1, 1, 1.0))]))
    found = library.diff(run, run)
    assert all(pair.a == pair.b for pair in found.workers) and found.workers[-1].path == ["…", *["helper"] * 19]
    assert len(library.render_html(found)) < 250_000 and len(library.render_markdown(found)) < 20_000


def test_a_tool_is_zero_only_in_a_run_that_records_tools():
    tools = {tool["name"]: tool["calls"] for tool in as_json("diff", OLD_SESSION, NEW_SESSION)["tools"]}
    assert (tools["Read"], tools["TaskOutput"]) == ({"a": 2, "b": 7, "delta": 5}, {"a": 1, "b": 0, "delta": -1})
    assert all(tool["calls"]["a"] == Unknown() for tool in as_json("diff", SAMPLE_RUN, NEW_SESSION)["tools"])


def test_a_file_is_unchanged_only_if_every_worker_says_what_it_changed(tmp_path):
    both = {"@workers/w-0.patch": diff("a.py"), "@workers/w-1.patch": diff("b.py")}
    a, b = (
        plain(tmp_path, both, "runs/shop-1/A"),
        plain(tmp_path, {"@workers/w-0.patch": diff("c.py")}, "runs/shop-1/B"),
    )
    files = [tuple(file.values()) for file in as_json("diff", a, b)["files"]]
    assert files == [("a.py", True, None), ("b.py", True, None), ("c.py", False, True)]


def test_saved_reports_stand_for_their_runs(tmp_path):
    run = plain(tmp_path)
    supervise("report", run)
    assert (
        as_json("diff", run / "run-report.json", SAMPLE_RUN)["metrics"] == as_json("diff", run, SAMPLE_RUN)["metrics"]
    )
    first_release = as_json("diff", FIXTURES / "stored/1/session.report.json", NEW_SESSION)
    assert first_release["metrics"]["diagnosis.avoidableUsd"]["delta"] == Unknown(saying="in A")


def test_a_saved_report_is_masked_and_can_lose_its_text(tmp_path):
    run, path = report(NEW_SESSION), tmp_path / "saved.json"
    path.write_text(json.dumps({**run, "title": "Use postgres://ann:hunter2222@db/shop"}), "utf-8")
    assert as_json("diff", path, NEW_SESSION)["a"]["title"] == "Use postgres://ann:[masked]@db/shop"
    bare = as_json("diff", path, NEW_SESSION, "--no-text")
    assert not any(words in json.dumps(bare) for words in ("postgres", "Fix the linter", "scripted", "/tmp/demo"))
    assert all(pair["a"] and pair["b"] for pair in bare["workers"]) and "differ in no figure" in bare["summary"]


def test_a_report_that_is_cut_off_or_newer_is_refused(tmp_path):
    text, path = (FIXTURES / "stored/1/run.report.json").read_text("utf-8"), tmp_path / "saved.json"
    for damaged in (text[:900], text.replace("supervisor-run@1", "supervisor-run@2")):
        path.write_text(damaged, "utf-8")
        assert "saved.json is not a report that this version reads" in error_of("diff", path, SAMPLE_RUN)
    with pytest.raises(library.SuperviseError, match="not int"):
        library.diff(SAMPLE_RUN, 3)


def test_every_rendering_has_the_sentence_and_keeps_a_label_as_text(tmp_path):
    found = library.diff(run_of(tmp_path, "A", [spawn(0, 1, "<b>[x](y)|\x1b[2J\nz")]), NEW_SESSION)
    screen = diff_summary(found, Terminal(80, 24, colour=False))
    assert screen.startswith(found.summary[:40]) and widest(screen) <= 80
    marked_up = [library.render_markdown(found), library.render_html(found), found._repr_html_()]
    for text in (screen, library.render_headline(found), *marked_up):
        assert found.summary[:20] in text and "\x1b" not in text
    assert not any("<b>[" in text for text in marked_up)


def test_open_shows_a_page_kept_in_the_cache(home):
    with mock.patch("webbrowser.open") as browser:
        supervise("diff", SAMPLE_RUN, NEW_SESSION, "--open")
    (page,) = home.rglob("diff-*.html")
    browser.assert_called_once_with(page.as_uri())
