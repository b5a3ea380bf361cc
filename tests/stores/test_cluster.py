"""A round on a real Dask cluster of two workers."""

import json
import shutil

import pytest

from kit import SAMPLE_ROUND, as_json, check, error_of, in_a_process, start
from loopback import dask_cluster, free_ports, wait_for
from runs import plain, two_arms, write


@pytest.fixture
def cluster(tmp_path):
    with dask_cluster(2, write(tmp_path / "dask", {})) as started:
        yield started


def test_a_cluster_gives_the_rollup_of_the_disk(cluster, tmp_path):
    out = shutil.copytree(SAMPLE_ROUND, tmp_path / "out")
    on_cluster = json.loads(in_a_process("round", out, "--scheduler", cluster[0], "--format", "json").stdout)
    assert len(list(out.rglob("run-report.json"))) == 8
    assert on_cluster == as_json("round", out, "--force")


def test_losing_a_worker_loses_no_run(cluster, tmp_path):
    address, workers = cluster
    out = two_arms(tmp_path / "out", 300)
    command = start("round", out, "--scheduler", address, "--format", "json")
    wait_for(lambda: next(out.glob("runs/*/*/run-report.json")))
    workers[0].kill()
    assert command.poll() is None
    check(json.loads(command.communicate(timeout=120)[0]), cells=600, usdTotal=24, resolvedCount=300)
    assert command.returncode == 0 and len(list(out.glob("runs/*/*/run-report.md"))) == 600


def test_a_scheduler_that_is_not_there(tmp_path, monkeypatch):
    monkeypatch.setattr("supervise.commands.kit.batches._SCHEDULER_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    assert f"Cannot reach the Dask scheduler at {address}" in error_of("round", plain(tmp_path), "--scheduler", address)
