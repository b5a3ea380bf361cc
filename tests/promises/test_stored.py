"""What any release stored must open whole. Later releases may add fields, and never drop or change one."""

import json
import shutil

import pytest

from supervise import Report, Rollup, render_headline, render_html, render_markdown

from kit import FIXTURES, as_json, supervise
from runs import two_arms

RELEASES = sorted(path.parent for path in FIXTURES.glob("stored/*/history.db"))
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.name)


def holds(new, old):
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(("name", "model"), [("run.report", Report), ("session.report", Report), ("rollup", Rollup)])
def test_documents_open_whole_and_render(stored, name, model):
    data = (stored / f"{name}.json").read_bytes()
    document = model.model_validate_json(data)
    assert holds(json.loads(document.to_json()), json.loads(data))
    assert render_markdown(document).startswith("# ") and "</html>" in render_html(document)


def test_the_headline_keeps_its_keys(stored):
    report = Report.model_validate_json((stored / "run.report.json").read_bytes())
    assert set((stored / "run.headline.txt").read_text("utf-8").split()) <= set(render_headline(report).split())


@pytest.mark.parametrize("name", ["run", "session"])
def test_a_bundle_gives_the_figures_it_gave(stored, name):
    now, then = (
        as_json("report", stored / f"{name}.bundle.json"),
        json.loads((stored / f"{name}.report.json").read_bytes()),
    )
    assert all(holds(now[block], then[block]) for block in ("orchestration", "decision", "economics", "outcome"))


def test_a_rollup_is_compared(stored):
    assert holds(
        as_json("compare", stored / "rollup.json")["arms"], json.loads((stored / "rollup.json").read_bytes())["arms"]
    )


def test_a_history_is_listed_compared_and_added_to(stored, tmp_path):
    history = ("--history", shutil.copy(stored / "history.db", tmp_path))
    arms = json.loads((stored / "rollup.json").read_bytes())["arms"]
    supervise("round", two_arms(tmp_path / "out", 2), "--record", *history)
    rows = [(row["sweepId"], row["arm"], row["dimensions"].get("prompt")) for row in as_json("history", *history)]
    assert rows == [(1, "SUP", "v1"), (1, "SUP-STEER", "v1"), (2, "A", None), (2, "B", None)]
    assert holds(as_json("compare", "history:1", *history)["arms"], arms)
