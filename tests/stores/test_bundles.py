"""A bundle gives the same report anywhere."""

import shutil

import pytest

import supervise as library

from kit import CLAUDE_SAMPLE, FIXTURES, error_of, figures, report, supervise, transcript
from runs import plain, run_with_opencode_workers, write

PRICES = '[models."claude-opus-5-6"]\ninput = 4\noutput = 20\n'


@pytest.mark.parametrize("sample", ["round/rep-0", "claude-code/full-2.1.358", "codex/v2-0.177.3"])
def test_the_same_report_without_its_source_or_prices(tmp_path, sample, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    source = shutil.copytree(FIXTURES / sample, tmp_path / "source")
    prices = write(source, {"prices.toml": PRICES}) / "prices.toml"
    run = library.find_runs(source)[0]
    before = report(run, "--prices", prices)
    supervise("bundle", run, "--prices", prices, "-o", tmp_path / "run.json")
    shutil.rmtree(source)
    assert report(tmp_path / "run.json") == before


def test_stored_sessions_and_bytes_that_are_not_text_come_along(tmp_path):
    run = run_with_opencode_workers(tmp_path, {"driver.log": b"caf\xe9 supervisor_steer\n", "judge.json": "{"})
    store = ("--opencode-db", FIXTURES / "opencode/1.19.5-workers/opencode.db")
    supervise("bundle", run, *store, "-o", tmp_path / "run.json")
    assert figures(report(tmp_path / "run.json")) == figures(report(run, *store))


def test_a_bundle_is_never_followed_to_a_transcript(tmp_path):
    supervise("bundle", transcript(CLAUDE_SAMPLE), "-o", tmp_path / "run.json")
    assert not any(row.messages for row in library.rollout_rows(library.read(tmp_path / "run.json")))


@pytest.mark.parametrize(
    "change, said",
    [
        (lambda text: text.replace("bundle@2", "bundle@3"), "Upgrade"),
        (lambda text: text[: len(text) // 2], "not JSON"),
        (lambda text: text.replace('"text"', '"txet"'), "damaged bundle"),
    ],
)
def test_a_newer_or_damaged_bundle_is_refused(tmp_path, change, said):
    supervise("bundle", plain(tmp_path), "-o", file := tmp_path / "run.json")
    file.write_text(change(file.read_text()))
    assert said in error_of("report", file)
