"""Buckets, against SeaweedFS and Azurite."""

import json
import os
import re
import shutil
import socket
import uuid

import pytest

import supervise as library

from kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    SAMPLE_ROUND,
    Unknown,
    as_json,
    check,
    error_of,
    figures,
    in_a_process,
    placeless,
    report,
    supervise,
    transcript,
)
from loopback import BUCKET, S3_KEYS, free_ports, s3_store
from runs import diff, live_opencode_store, plain, run_with_opencode_workers, two_arms, write


@pytest.fixture
def out(tmp_path):
    for n in range(3):
        plain(tmp_path / "out", cell=f"runs/shop-{n}/SUP")
        write(tmp_path / "out", {f"patches/shop-{n}.sup.patch": diff("src/a.py", n + 1)})
    return tmp_path / "out"


def test_s3_gives_the_rollup_of_the_disk(to_s3):
    assert placeless(as_json("round", to_s3(SAMPLE_ROUND))) == placeless(as_json("round", SAMPLE_ROUND, "--no-write"))


@pytest.mark.parametrize("folder", ["harbor/arms", "inspect/arms/logs", "mini-swe-agent/batch"])
def test_s3_gives_the_same_rollup_of_what_a_runner_wrote(to_s3, folder):
    remote, local = as_json("round", to_s3(FIXTURES / folder)), as_json("round", FIXTURES / folder, "--no-write")
    assert local["cells"] > 1
    assert placeless(remote) == placeless(local)


def test_azure_gives_the_rollup_of_the_disk(to_azure):
    url = to_azure(SAMPLE_ROUND)
    assert placeless(as_json("round", url)) == placeless(as_json("round", SAMPLE_ROUND, "--no-write"))
    supervise("round", url, "--report-dir", f"{url}-reports")
    assert as_json("compare", f"{url}-reports/run-report-round.json")["arms"]["SUP"]["attempts"] == 4


def test_one_run_and_nothing_written(out, to_s3, proxy):
    remote = as_json("report", to_s3(out) + "/runs/shop-1/SUP/")
    assert figures(remote) == figures(report(out / "runs/shop-1/SUP")) and remote["gaps"] == []
    assert {method for method, _ in proxy.requests} <= {"GET", "HEAD"}


def test_processes_share_a_remote_round(tmp_path, to_s3):
    url = to_s3(two_arms(tmp_path / "out", 10))
    check(json.loads(in_a_process("round", url, "--jobs", 2, "--format", "json").stdout), cells=20, usdTotal=0.8)


def test_keys_with_spaces_accents_and_marks(tmp_path, to_s3):
    plain(tmp_path / "out", cell="runs/café #1 [a]+100%/SUP 2")
    (cell,) = as_json("round", to_s3(tmp_path / "out"))["perCell"]
    check(cell, instanceId="café #1 [a]+100%", arm="SUP 2", allInUsd=0.04)


def test_requests_do_not_grow_with_the_workspace(tmp_path, to_s3, proxy):
    def requests_with(files):
        plain(tmp_path / str(files), {f"ws/src/{n % 7}/{n}.py": "pass" for n in range(files)})
        url, before = to_s3(tmp_path / str(files)), len(proxy.requests)
        supervise("round", url)
        return len(proxy.requests) - before

    assert requests_with(1) == requests_with(200)
    assert not [path for _, path in proxy.requests if "/ws/src" in path]


def test_a_listing_of_more_than_one_page(tmp_path, to_s3):
    run = plain(tmp_path / "out", {f"a-{n:04}.txt": "x" for n in range(1100)})
    assert figures(report(to_s3(tmp_path / "out") + "/runs/shop-1/SUP")) == figures(report(run))


def test_a_session_and_an_archive_in_a_bucket(tmp_path, to_s3):
    local = transcript(CLAUDE_SAMPLE)
    remote = f"{to_s3(CLAUDE_SAMPLE)}/{local.relative_to(CLAUDE_SAMPLE)}"
    assert figures(report(remote)) == figures(report(local))
    shutil.make_archive(tmp_path / "kept/round", "gztar", SAMPLE_ROUND)
    assert as_json("round", to_s3(tmp_path / "kept") + "/round.tar.gz")["cells"] == 8


def test_a_runs_own_store_comes_with_its_wal(tmp_path, to_s3):
    run = run_with_opencode_workers(tmp_path / "out")
    with live_opencode_store("1.19.5-workers", run / "xdg/data/opencode"):
        url = to_s3(tmp_path / "out")
    check(report(f"{url}/runs/shop-1/SUP")["economics"]["workers"], tokensOut=850, usd=0.071475)


def test_a_remote_run_never_opens_a_local_file(tmp_path, to_s3, home):
    write(tmp_path, {"private.patch": diff("secret.py")})
    run_with_opencode_workers(tmp_path / "out", {"result.json": {"patchPath": str(tmp_path / "private.patch")}})
    shutil.copytree(FIXTURES / "opencode/1.19.5-workers", home / ".local/share/opencode")
    remote = report(to_s3(tmp_path / "out") + "/runs/shop-1/SUP")
    assert remote["outcome"]["patch"] == Unknown() and remote["economics"]["workers"]["tokensIn"] == Unknown()


def test_reports_into_a_bucket(out, s3_port, proxy):
    prefix = uuid.uuid4().hex
    supervise("round", out, "--report-dir", f"s3://{BUCKET}/{prefix}")
    supervise("report", out / "runs/shop-0/SUP", "--html", "--report-dir", f"s3://{BUCKET}/{prefix}")
    names = {meta["path"].removeprefix(f"{prefix}/") for meta in s3_store(s3_port).list(prefix).collect()}
    assert len(names) == 9 and {"shop-0.SUP.html", "run-report-round.md"} < names
    assert not list(out.rglob("run-report*"))


def test_only_a_changed_run_is_fetched_again(out, to_s3, proxy):
    url = to_s3(out, prefix := uuid.uuid4().hex)
    assert as_json("round", url)["resolvedCount"] == 3
    to_s3(write(out, {"runs/shop-2/SUP/judge.json": {"resolved": False}}), prefix)
    proxy.requests.clear()
    assert as_json("round", url)["resolvedCount"] == 2
    fetched = [path for method, path in proxy.requests if method == "GET" and "?" not in path]
    assert fetched and all("shop-2" in path for path in fetched)


@pytest.mark.parametrize("fault", [403, 500, "cut"])
def test_a_failed_read_is_not_absent_and_is_not_saved(out, to_s3, proxy, few_retries, fault):
    url = to_s3(out)
    proxy.faults["shop-1/SUP/judge.json"] = fault
    resolved = as_json("round", url)["perCell"][1]["resolved"]
    assert resolved == Unknown(saying="judge.json is unreadable") and "absent" not in resolved["unavailable"]
    proxy.faults.clear()
    assert as_json("round", url)["perCell"][1]["resolved"] is True


def test_an_absent_key_is_a_gap(tmp_path, to_s3):
    plain(tmp_path / "out", {"judge.json": None})
    assert "judgeResolved: judge.json is absent" in report(to_s3(tmp_path / "out") + "/runs/shop-1/SUP")["gaps"]


@pytest.mark.parametrize("command", ["report", "round"])
def test_each_way_of_not_reaching_a_bucket_is_named(out, to_s3, few_retries, command):
    url = to_s3(out) + "/runs/shop-1/SUP"
    wrong_secret = error_of(command, url, AWS_SECRET_ACCESS_KEY="hunter2")
    assert "credentials" in wrong_secret and "hunter2" not in wrong_secret
    assert "credentials" in error_of(command, url, AWS_ACCESS_KEY_ID="nobody")
    assert "no such bucket" in error_of(command, "s3://elsewhere/runs/a/SUP")
    assert "does not answer" in error_of(command, url, AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_ports(1)[0]}")
    assert "no such file or folder" in error_of(command, f"s3://{BUCKET}/nothing-here")


def test_a_server_that_accepts_and_never_answers(few_retries):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "does not answer" in error_of("round", "s3://runs/out", AWS_ENDPOINT_URL=endpoint, **S3_KEYS)


def test_traces_in_a_bucket(to_s3):
    team = FIXTURES / "otel/pydantic-ai-2.82.0-team"
    url = to_s3(team)
    assert figures(report(url)) == figures(report(team))
    assert placeless(as_json("round", url, "--no-write")) == placeless(as_json("round", team, "--no-write"))


def test_azure_faults_are_named(to_azure, out):
    url = to_azure(out)
    wrong = re.sub("AccountKey=[^;]*", "AccountKey=aHVudGVyMg==", os.environ["AZURE_STORAGE_CONNECTION_STRING"])
    said = error_of("round", url, AZURE_STORAGE_CONNECTION_STRING=wrong)
    assert "credentials" in said and "aHVudGVyMg" not in said
    assert "no such bucket" in error_of("round", "az://elsewhere/out")


def test_an_aws_profile(out, to_s3, proxy, home, monkeypatch):
    url, (key, secret, region) = to_s3(out), S3_KEYS.values()
    for name in S3_KEYS:
        monkeypatch.delenv(name)
    credentials = f"[bench]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n"
    write(home, {".aws/credentials": credentials, ".aws/config": f"[profile bench]\nregion = {region}\n"})
    assert as_json("round", url, AWS_PROFILE="bench")["cells"] == 3
    assert "no AWS profile called other" in error_of("round", url, AWS_PROFILE="other")


def test_a_secret_in_a_url_is_not_repeated():
    assert "hunter2" not in error_of("report", "s3://key:hunter2@runs/out")
    assert "hunter2" not in supervise("hook", "s3://key:hunter2@runs/out").stdout


def test_the_library_finds_remote_runs(out, to_s3):
    url = to_s3(out)
    assert library.find_runs(url) == [f"{url}/runs/shop-{n}/SUP" for n in range(3)]
