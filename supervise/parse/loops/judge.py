"""The verdict in judge.json: the runner's own form, or SWE-bench's."""

from typing import Any

from supervise.base.lines import read_document
from supervise.base.measured import Measured, Unavailable, broken
from supervise.record.run_files import Judge


def read_judge(artifact: Measured[bytes], instance: str | None) -> Measured[Judge]:
    judge = read_document(artifact, "judge.json", Judge)
    if isinstance(judge, Unavailable):
        return judge
    if judge == Judge():
        return _swe_bench_verdict(artifact, instance)
    if judge.resolved not in (None, True, False):
        return broken("judge.json has a `resolved` that is not true, false or null")
    judge.resolved = None if judge.resolved is None else bool(judge.resolved)
    return judge


def _swe_bench_verdict(artifact: Measured[bytes], instance: str | None) -> Measured[Judge]:
    """SWE-bench's instance report keeps its verdict under the instance's id."""
    document = read_document(artifact, "judge.json", dict[str, Any])
    entries = {} if isinstance(document, Unavailable) else document
    reports = {key: entry for key, entry in entries.items() if isinstance(entry, dict) and "resolved" in entry}
    if not reports:
        return Judge()
    report = reports.get(instance) if instance else next(iter(reports.values())) if len(reports) == 1 else None
    if report is None:
        return broken("judge.json is a SWE-bench report on another instance")
    judge = Judge(resolved=report["resolved"] if isinstance(report["resolved"], bool) else None)
    if report.get("patch_successfully_applied") is False:
        judge.note = "the patch did not apply"
    return judge
