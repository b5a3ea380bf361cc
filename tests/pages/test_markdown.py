"""Whole renderings, kept where a person can review a change to them."""

from pathlib import Path

import pytest

from supervise import Report, Rollup, render_markdown

from kit import CLAUDE_SAMPLE, FIXTURES, report, transcript


@pytest.mark.parametrize(("name", "model"), [("run.report", Report), ("session.report", Report), ("rollup", Rollup)])
def test_markdown_is_as_reviewed(name, model):
    document = model.model_validate_json((FIXTURES / f"stored/1/{name}.json").read_bytes())
    assert render_markdown(document) == (Path(__file__).parent / f"golden/{name}.md").read_text("utf-8")


def test_markdown_of_a_session_with_steps_is_as_reviewed(tmp_path):
    rates = "input = 3\noutput = 15\ncache_read = 0.3\ncache_write = 3.75\ncache_write_1h = 3.75\n"
    models = "claude-opus-5-6", "claude-haiku-5-5"
    (tmp_path / "prices.toml").write_text("".join(f'[models."{model}"]\n{rates}' for model in models))
    document = Report.model_validate(report(transcript(CLAUDE_SAMPLE), "--prices", tmp_path / "prices.toml"))
    text = render_markdown(document)
    # The rest names the files that were read.
    shown = text[: text.index("Estimates use")] + text[text.index("## Tools") : text.index("## Gaps")]
    assert shown == (Path(__file__).parent / "golden/steps.report.md").read_text("utf-8")
