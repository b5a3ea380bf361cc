"""The smallest input for each kind of fault that fuzzing has found."""

import json
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from kit import FIXTURES, error_of, report


def test_json_with_no_known_column(tmp_path):
    (tmp_path / "other.json").write_text('{"a": 1}')
    assert "other.json is no table of attempts" in error_of("compare", tmp_path / "other.json")


def test_parquet_with_no_known_column(tmp_path):
    pl.DataFrame({"a": [1, 2]}).write_parquet(tmp_path / "other.parquet")
    assert "other.parquet is no table of attempts" in error_of("compare", tmp_path / "other.parquet")


def test_blobs_in_opencodes_text_columns(tmp_path):
    sample = FIXTURES / "opencode/1.19.5-subagents/opencode.db"
    with closing(sqlite3.connect(shutil.copy(sample, tmp_path))) as database, database:
        database.execute("update session set version = cast(version as blob), title = cast(title as blob)")
    assert report(tmp_path / "opencode.db")["economics"] == report(sample)["economics"]


@pytest.mark.parametrize("tariffs", [[], [{"tiers": []}]])
def test_a_bundle_whose_price_has_no_rates(tmp_path, tariffs):
    bundle = json.loads((FIXTURES / "stored/1/session.bundle.json").read_bytes())
    bundle["prices"] = {model: {"source": "", "tariffs": tariffs} for model in bundle["prices"]}
    (tmp_path / "bundle.json").write_text(json.dumps(bundle))
    assert "bundle.json is a damaged bundle" in error_of("report", tmp_path / "bundle.json")
