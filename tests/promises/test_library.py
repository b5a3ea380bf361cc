import logging
import shutil
from datetime import UTC, datetime

import pytest

import supervise

from kit import CLAUDE_SAMPLE, SAMPLE_ROUND, as_json, figures, snapshot, transcript
from runs import STORE, diff, plain, two_arms


def test_report_is_analyze_of_read_and_writes_nothing(tmp_path):
    run = plain(tmp_path)
    before, now = snapshot(tmp_path), datetime(2026, 1, 1, tzinfo=UTC)
    for source in (run, transcript(CLAUDE_SAMPLE)):
        bundle = supervise.read(source)
        assert supervise.analyze(bundle, now=now) == supervise.analyze(bundle, now=now)
        results = (supervise.analyze(bundle), supervise.report(bundle), supervise.report(source))
        expected = figures(as_json("report", source, "--no-write"))
        assert all(figures(result.model_dump(mode="json")) == expected for result in results)
    assert snapshot(tmp_path) == before


def test_write_report_names_its_files_as_report_stem_says(tmp_path):
    run = plain(tmp_path / "out", cell="arm-runs/new/rep-2/runs/shop 1/SUP")
    report = supervise.write_report(run, report_dir=tmp_path / "reports", html=True, log=tmp_path / "log")
    assert supervise.report_stem(run) == supervise.report_stem(report) == "new.rep-2.shop_1.SUP"
    written = {path.name: path.read_text("utf-8") for path in (tmp_path / "reports").iterdir()}
    assert written == {
        "new.rep-2.shop_1.SUP.json": report.to_json().decode(),
        "new.rep-2.shop_1.SUP.md": supervise.render_markdown(report),
        "new.rep-2.shop_1.SUP.html": supervise.render_html(report),
    }
    assert (tmp_path / "log").read_text("utf-8") == supervise.render_headline(report)


def test_a_wrong_path_raises_unless_safely(tmp_path, caplog):
    with pytest.raises(supervise.SuperviseError, match="nowhere"):
        supervise.write_report(tmp_path / "nowhere")
    with caplog.at_level(logging.WARNING):
        assert supervise.write_report_safely(tmp_path / "nowhere") is None
    assert "RUN-REPORT failed for" in caplog.text


def test_a_misspelled_option_is_refused(tmp_path):
    with pytest.raises(TypeError, match="leger"):
        supervise.report(plain(tmp_path), leger="x")


def test_a_round_by_hand_is_the_round(tmp_path):
    out = two_arms(tmp_path)
    reports = [supervise.report(run) for run in supervise.find_runs(out)]
    rollup = supervise.report_round(out, write=False, baseline="B")
    assert supervise.rollup(reports, baseline="B") == rollup and rollup.comparisons[0].verdict == "better"
    assert supervise.compare(rollup, baseline="B") == supervise.compare(out, baseline="B")
    assert supervise.to_polars(reports, "workers").height == rollup.workers_spawned_total == 48


def test_a_mapping_names_arms(tmp_path):
    old, new = plain(tmp_path / "old", {"judge.json": {"resolved": False}}), plain(tmp_path / "new")
    (comparison,) = supervise.compare({"old": old, "new": new}).comparisons
    assert (comparison.baseline, comparison.fixed) == ("old", ["shop-1"])


def test_the_rollup_of_nothing_measures_nothing():
    rollup = supervise.rollup([])
    assert rollup.cells == 0 and isinstance(rollup.usd_total, supervise.Unavailable)
    assert "0 runs" in supervise.render_markdown(rollup) and supervise.to_polars([]).is_empty()


def test_taking_a_run_apart(tmp_path):
    run = plain(tmp_path)
    tree = supervise.parse_tree(supervise.read(run))
    assert tree.root.children == tree.workers
    assert [(node.label, node.status, node.depth, node.parent_id) for node in tree.workers] == [
        (f"task-{number}", "done", 1, tree.root.id) for number in range(3)
    ]
    assert supervise.parse_patch(diff("tests/a.py", 3)).test_files_touched == ["tests/a.py"]
    assert supervise.find_supervisor_dir(run / "ws") == str(run / STORE)
    assert supervise.find_supervisor_dir(tmp_path) is None


def test_unknown_is_shown_with_its_reason_and_is_neither_true_nor_false():
    values = (0, supervise.Unavailable("why"), supervise.Unavailable("why", 3))
    assert list(map(supervise.show, values)) == ["0", "unavailable — why", "≥ 3 — why"]
    with pytest.raises(TypeError):
        bool(values[1])


def test_every_command_has_its_function(tmp_path, home):
    shutil.copytree(CLAUDE_SAMPLE / "projects", home / ".claude/projects")
    (session,) = supervise.list_sessions(harness="claude-code", since=datetime(2020, 1, 1))
    assert session.workers == 7 and supervise.list_sessions(until=datetime(2020, 1, 1)) == []

    out = shutil.copytree(SAMPLE_ROUND, tmp_path / "out")
    rollup = supervise.report_round(out)
    assert supervise.round_status(out).rollup == rollup
    assert supervise.record_sweep(rollup, dim={"prompt": "v2"}) == 1
    assert [row.arm for row in supervise.list_history(dim={"prompt": "v2"})] == list(rollup.arms)

    supervise.write_export(out, tmp_path / "runs.csv", to="csv")
    assert len((tmp_path / "runs.csv").read_text("utf-8").splitlines()) == rollup.cells + 1
    supervise.write_bundle(session.path, tmp_path / "bundle.json")
    assert supervise.report(tmp_path / "bundle.json").economics.all_in_usd == session.all_in_usd
