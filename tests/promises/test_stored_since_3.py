"""The kinds of stored file that have samples from release 3 on."""

import json
import shutil

import pytest
from promises.test_stored import holds

from supervise.documents.conversation import Conversation
from supervise.documents.profile import Profile
from supervise.documents.rollout import RolloutRow
from supervise.documents.search import SearchResult

from kit import FIXTURES, as_json, supervise

RELEASES = sorted(path.parent for path in FIXTURES.glob("stored/*/profile.json"))
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.name)


@pytest.mark.parametrize(
    ("name", "model"), [("conversation", Conversation), ("profile", Profile), ("search", SearchResult)]
)
def test_documents_open_whole(stored, name, model):
    data = (stored / f"{name}.json").read_bytes()
    assert holds(json.loads(model.model_validate_json(data).to_json()), json.loads(data))


def test_rollout_rows_open_whole(stored):
    lines = (stored / "session.rollout.jsonl").read_bytes().splitlines()
    rows = [json.loads(RolloutRow.model_validate_json(line).model_dump_json()) for line in lines]
    assert holds(rows, list(map(json.loads, lines)))


def test_a_parquet_export_is_compared(stored):
    now, then = as_json("compare", stored / "runs.parquet"), json.loads((stored / "comparison.json").read_bytes())
    for name, arm in then["arms"].items():
        assert holds(now["arms"][name], {key: arm[key] for key in ("attempts", "successRate", "interval95")})


def test_a_sqlite_export_is_known_for_ours_and_replaced(stored, tmp_path):
    copy = tmp_path / "export.db"
    shutil.copy(stored / "export.db", copy)
    supervise("export", stored / "run.bundle.json", "--to", "sqlite", "-o", copy)
    assert copy.read_bytes() != (stored / "export.db").read_bytes()
