"""`report`: what it prints and writes, and how it fails."""

import json

import pytest

from kit import supervise
from runs import plain, root, spawn, write


def test_writes_reports_and_appends_the_headline(tmp_path):
    run, run_log = plain(tmp_path), tmp_path / "run.log"
    run_log.write_text("earlier\n")
    printed = supervise("report", run, "--log", run_log).stdout
    assert printed.startswith("RUN-REPORT shop-1 [SUP]\n") and "waves=2 sizes=[2,1] workers=3" in printed
    assert run_log.read_text("utf-8") == "earlier\n" + printed
    assert json.loads((run / "run-report.json").read_text("utf-8"))["orchestration"]["waves"] == 2
    assert "shop-1" in (run / "run-report.md").read_text("utf-8")


def test_report_dir_leaves_the_run_untouched(tmp_path):
    run = plain(tmp_path, cell="arm-runs/cand 7/rep-2/runs/shop-1/SUP")
    supervise("report", run, "--report-dir", tmp_path / "out")
    assert (tmp_path / "out/cand_7.rep-2.shop-1.SUP.json").exists() and not list(run.glob("run-report*"))


@pytest.mark.parametrize("name", ["missing", "holiday-photos"])
def test_a_path_that_holds_no_run(tmp_path, name):
    write(tmp_path, {"holiday-photos/a.txt": "x"})
    assert name in supervise("report", tmp_path / name, code=1).stderr
    assert not list(tmp_path.rglob("run-report*"))


def test_a_failed_write_is_an_error(tmp_path):
    write(tmp_path, {"a-file": "x"})
    assert "a-file" in supervise("report", plain(tmp_path), "--report-dir", tmp_path / "a-file/out", code=1).stderr


def test_text_from_a_run_stays_text(tmp_path):
    label = "a|b\n# Injected <img src=x> \x1b[31m"
    run = plain(
        tmp_path,
        {
            "result.json": {"iid": "x\nRUN-REPORT forged [OK]"},
            "@journal.jsonl": [root(), spawn(0, 1, label), spawn(1, 2, label)],
        },
    )
    headline = supervise("report", run).stdout
    assert sum(line.startswith("RUN-REPORT") for line in headline.splitlines()) == 1
    markdown = (run / "run-report.md").read_text("utf-8")
    assert "\n# Injected" not in markdown and "a|b" not in markdown and "\x1b" not in markdown
