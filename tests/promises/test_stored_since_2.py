"""The kinds of stored file that have samples from release 2 on."""

import json

import pytest
from promises.test_stored import holds

from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.usage import Usage

from kit import FIXTURES, report

RELEASES = sorted(path.parent for path in FIXTURES.glob("stored/*/diff.json"))
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.name)


@pytest.mark.parametrize(("name", "model"), [("comparison", Comparisons), ("diff", Diff), ("usage", Usage)])
def test_documents_open_whole(stored, name, model):
    data = (stored / f"{name}.json").read_bytes()
    assert holds(json.loads(model.model_validate_json(data).to_json()), json.loads(data))


def test_an_exported_trace_gives_the_figures_of_its_run(stored):
    now, then = report(stored / "session.otlp.pb"), json.loads((stored / "session.report.json").read_bytes())
    assert now["economics"]["allInUsd"] == then["economics"]["allInUsd"]
    for name in ("workersSpawned", "delegationDepth", "supervisorWallMs"):
        assert now["orchestration"][name] == then["orchestration"][name]
