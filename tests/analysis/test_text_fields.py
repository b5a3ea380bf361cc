"""The one table of fields that hold a run's text, and what follows from it."""

import json

import msgspec
import pytest

import supervise
from supervise.record.journal import Event
from supervise.record.run_files import Judge, State
from supervise.record.text_fields import NOT_TEXT, TEXT

TOKEN = "ghp_" + "a1B2c3" * 6


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def run(label, **fields):
    journal = lines(
        {"kind": "spawned", "id": "boss", "at": 1000},
        {"kind": "spawned", "id": "a", "parent": "boss", "at": 2000, "label": label},
        {"kind": "settled", "id": "a", "at": 3000, "status": "done"},
    )
    return supervise.Bundle(run_ref="run", journal=journal, **fields)


def secrets_seen(report):
    return [finding.message.partition(". ")[0] for finding in report.findings if finding.code == "secret-seen"]


@pytest.mark.parametrize("shape", [Event, State, Judge])
def test_every_string_of_a_row_is_declared(shape):
    strings = {field.encode_name for field in msgspec.structs.fields(shape) if "str" in repr(field.type)}
    assert strings - {*TEXT, *NOT_TEXT} == set()


def test_a_log_that_is_named_after_a_masked_label_stays_its_workers():
    log = lines({"kind": "finished", "at": 3000, "passed": True}) + b"damaged\n{}\n"
    bundle = run("API_KEY=swordfish", worker_files={"API_KEY_swordfish.ndjson": log})
    (worker,) = supervise.parse_tree(bundle).workers
    assert worker.passed
    assert b"swordfish" not in supervise.analyze(bundle).to_json()


def test_the_finding_names_the_agent_and_each_kind_of_text():
    log = lines({"kind": "error", "at": 3000, "error": {"message": TOKEN}})
    state = json.dumps({"title": TOKEN}).encode()
    report = supervise.analyze(run(f"use {TOKEN}", state=state, worker_files={"a.ndjson": log}))
    assert sorted(secrets_seen(report)) == [
        'A secret was masked in the label, error of "use [masked]"',
        "A secret was masked in the title of the run",
    ]


def test_a_saved_bundle_is_masked_in_fields_that_nothing_reads(tmp_path):
    state = json.dumps({"extra": {"code": TOKEN, "apiKey": "swordfish"}}).encode()
    supervise.write_bundle(run("a", state=state), tmp_path / "bundle.json")
    saved = (tmp_path / "bundle.json").read_text()
    assert TOKEN not in saved
    assert "swordfish" not in saved


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_callers_bundle_may_hold_files_as_they_were_saved(encoding):
    def report(encoding):
        patch = "--- a/é.py\n+++ b/é.py\n@@ -1 +1 @@\n-a\n+b\n".encode(encoding)
        bundle = run("a", patch=patch, worker_files={"a.patch": patch}, read_at=5000)
        return supervise.analyze(msgspec.structs.replace(bundle, journal=bundle.journal.decode().encode(encoding)))

    assert report(encoding) == report("utf-8")
