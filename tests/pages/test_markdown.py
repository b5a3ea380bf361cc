"""Whole renderings, kept where a person can review a change to them."""

from pathlib import Path

import pytest

from supervise import Report, Rollup, render_markdown

from kit import FIXTURES


@pytest.mark.parametrize(("name", "model"), [("run.report", Report), ("session.report", Report), ("rollup", Rollup)])
def test_markdown_is_as_reviewed(name, model):
    document = model.model_validate_json((FIXTURES / f"stored/1/{name}.json").read_bytes())
    assert render_markdown(document) == (Path(__file__).parent / f"golden/{name}.md").read_text("utf-8")
