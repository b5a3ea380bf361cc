"""What a verifier wrote of one run: SWE-bench's report.json, and a CTRF report of tests."""

import msgspec
from msgspec import Struct

from supervise.base import limits
from supervise.base.measured import Unavailable, broken, or_none
from supervise.parse.loops.judge import named_tests, swe_bench_verdict
from supervise.readers.kit.artifacts import read_utf8, unreadable
from supervise.readers.stores.base import Store
from supervise.record.bundle import Artifact
from supervise.record.run_files import Judge


class _Test(Struct):
    name: str
    status: str


class _Results(Struct):
    tests: list[_Test]


class _Ctrf(Struct):
    results: _Results


def _read(store: Store, path: str) -> Artifact:
    name = store.ref(path)
    try:
        data = read_utf8(store, path, limits.LINE_BYTES + 1)
    except OSError as error:
        return unreadable(name, error)
    return data if len(data) <= limits.LINE_BYTES else broken(f"{name} is over {limits.in_words(limits.LINE_BYTES)}")


def instance_report(store: Store, path: str, instance: str | None) -> Artifact:
    """As a judge.json."""
    name = store.ref(path)
    judge = swe_bench_verdict(_read(store, path), name, instance)
    if isinstance(judge, Unavailable):
        return judge
    return broken(f"{name} holds no verdict") if judge.resolved is None else msgspec.json.encode(judge)


def counted_tests(store: Store, path: str) -> Judge | None:
    """The tests of a CTRF report that passed or failed, which a skipped one did not. None if it is damaged."""
    try:
        report = msgspec.json.decode(or_none(_read(store, path)) or b"", type=_Ctrf)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    passed = sum(test.status == "passed" for test in report.results.tests)
    failed = [test.name for test in report.results.tests if test.status == "failed"]
    if not (passed or failed):
        return None
    return Judge(passed=passed, total=passed + len(failed), failed_tests=named_tests(failed))
