"""Two runs side by side."""

from typing import Literal

from supervise.base.measured import Measured
from supervise.documents.base import Document
from supervise.documents.report import Report
from supervise.documents.rows import Finding, WorkerRow


class Change(Document):
    """One figure in both runs. `delta` is b less a, and unavailable unless both were measured in full."""

    a: Measured[bool | int | float | None]
    b: Measured[bool | int | float | None]
    delta: Measured[int | float]


class WorkerPair(Document):
    """The workers with one path of labels, from the top down. Null for a run that has no such worker."""

    path: list[str]
    a: WorkerRow | None
    b: WorkerRow | None


class ToolPair(Document):
    name: str | None
    calls: Change
    errors: Change


class FilePair(Document):
    """Whether a worker of each run changed the file. Null where that was not recorded."""

    path: str
    a: bool | None
    b: bool | None


class FindingPair(Document):
    code: str
    a: list[Finding]
    b: list[Finding]


class Diff(Document):
    """How run b differs from run a."""

    schema_id: Literal["supervise.diff@1"] = "supervise.diff@1"
    summary: str
    metrics: dict[str, Change]
    workers: Measured[list[WorkerPair]]
    tools: Measured[list[ToolPair]]
    files: list[FilePair]
    findings: list[FindingPair]
    a: Report
    b: Report
