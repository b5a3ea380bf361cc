"""The verdict in judge.json: the runner's own form, or SWE-bench's."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from supervise.base.lines import read_document
from supervise.base.measured import Measured, Unavailable, broken, need
from supervise.base.secrets import mask
from supervise.base.text import shorten
from supervise.record.run_files import Judge

_TESTS_NAMED = 3
_NAME_CHARACTERS = 85
_READ_CHARACTERS = 1000


class _Tests(Struct):
    success: list[str]
    failure: list[str]


class _TestsStatus(Struct, rename="upper"):
    fail_to_pass: _Tests
    pass_to_pass: _Tests


def read_judge(artifact: Measured[bytes], instance: str | None) -> Measured[Judge]:
    judge = read_document(artifact, "judge.json", Judge)
    if isinstance(judge, Unavailable):
        return judge
    if judge == Judge() or (judge == Judge(resolved=False) and b'"patch_exists"' in need(artifact)):
        return swe_bench_verdict(artifact, "judge.json", instance)
    if judge.resolved not in (None, True, False):
        return broken("judge.json has a `resolved` that is not true, false or null")
    judge.resolved = None if judge.resolved is None else bool(judge.resolved)
    return judge


def swe_bench_verdict(artifact: Measured[bytes], name: str, instance: str | None) -> Measured[Judge]:
    """SWE-bench's report on one instance, under the instance's id or bare."""
    document = read_document(artifact, name, dict[str, Any])
    if isinstance(document, Unavailable):
        return document
    if "resolved" in document:
        return _verdict_in(document)
    reports = {key: entry for key, entry in document.items() if isinstance(entry, dict) and "resolved" in entry}
    if not reports:
        return Judge()
    report = reports.get(instance) if instance else next(iter(reports.values())) if len(reports) == 1 else None
    return broken(f"{name} is a SWE-bench report on another instance") if report is None else _verdict_in(report)


def _verdict_in(report: dict[str, Any]) -> Judge:
    judge = Judge(resolved=report["resolved"] if isinstance(report["resolved"], bool) else None)
    if report.get("patch_is_None") is True or report.get("patch_exists") is False:
        judge.note = "empty-patch"
    elif report.get("patch_successfully_applied") is False:
        judge.patch_applied, judge.note = False, "the patch did not apply"
    else:
        with suppress(msgspec.ValidationError):
            _count_tests(judge, msgspec.convert(report.get("tests_status"), _TestsStatus))
    return judge


def _count_tests(judge: Judge, tests: _TestsStatus) -> None:
    to_fix, to_keep = tests.fail_to_pass, tests.pass_to_pass
    failed = to_fix.failure + to_keep.failure
    judge.fixed, judge.unfixed, judge.broken = len(to_fix.success), len(to_fix.failure), len(to_keep.failure)
    judge.passed = len(to_fix.success) + len(to_keep.success)
    judge.total, judge.failed_tests = judge.passed + len(failed), named_tests(failed)


def named_tests(failed: list[str]) -> list[str] | None:
    """Those that a reason names."""
    return [shorten(mask(name, _READ_CHARACTERS), _NAME_CHARACTERS) for name in failed[:_TESTS_NAMED]] or None
