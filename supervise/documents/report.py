"""The report on one run."""

from typing import Annotated, Literal, NamedTuple

from supervise.base.measured import Measured, missing
from supervise.documents.base import WRITTEN_DIRECTLY, Document, Metric
from supervise.documents.blocks import Decision, Diagnosis, Economics, Orchestration, Outcome
from supervise.documents.rows import Finding, LiveAgent, Timeline


class Gap(NamedTuple):
    metric: str
    reason: str

    def __str__(self) -> str:
        return ": ".join(self)


class Report(Document):
    """What one run did, what it cost, and whether it worked."""

    schema_id: Literal["tangle.supervisor-run@1"] = "tangle.supervisor-run@1"
    run_ref: Annotated[str, Metric("Run", "text", "The path or URL that was read.")]
    instance_id: Annotated[str | None, Metric("Instance", "text", "The benchmark's task that the run attempted.")]
    arm: Annotated[str | None, Metric("Arm", "text", "The setup that was tried, as its runner or its folder names it.")]
    rep: Annotated[int | None, Metric("Repetition", "count", "Which of the arm's attempts at the instance this is.")]
    tag: Annotated[str | None, Metric("Tag", "text", "The name of the folder under `arm-runs/` that holds the run.")]
    supervisor_id: Annotated[Measured[str], Metric("Supervisor", "text", "The supervisor's or session's id.")]
    harness: Annotated[str | None, Metric("Harness", "text", "The program that wrote the run.")]
    models: Annotated[list[str], Metric("Models", "text", "Every model that the run names.")]
    title: Annotated[str | None, Metric("Title", "text", "A session's title, or the start of the task.")]
    cwd: Annotated[str | None, Metric("Folder", "text", "The folder that the supervisor worked in.")]
    started_at: Annotated[str | None, Metric("Started", "text", "When the run started, in UTC.")]
    ended_at: Annotated[str | None, Metric("Ended", "text", "When the run ended or was last active, in UTC.")]
    generated_at: Annotated[
        str | None, Metric("Generated", "text", "When the report was made; `SOURCE_DATE_EPOCH` pins it.")
    ]
    orchestration: Orchestration
    decision: Decision
    economics: Economics
    outcome: Outcome
    diagnosis: Diagnosis
    timeline: Annotated[
        Measured[Timeline],
        Metric("Timeline", "detail", "When each worker was live, the waits for a person, and the steers."),
        WRITTEN_DIRECTLY,
    ]
    findings: Annotated[list[Finding], Metric("Findings", "detail", "What deserves a look, the most serious first.")]
    gaps: Annotated[
        list[str], Metric("Gaps", "detail", "Each distinct reason for a missing figure, as `metric: reason`.")
    ]
    trace_command: Annotated[
        str, Metric("Trace command", "detail", "A command that writes out this run's sessions in full.")
    ]
    live: Annotated[
        Measured[list[LiveAgent]],
        Metric("Live agents", "detail", "Each agent that has not ended, with the tool that it is in and since when."),
    ] = missing("not in this report")
    unchecked_findings: Annotated[
        Measured[list[str]],
        Metric("Unchecked findings", "detail", "The findings that the run recorded too little to rule out."),
    ] = missing("not in this report")

    @property
    def gap_pairs(self) -> list[Gap]:
        return [Gap(*gap.partition(": ")[::2]) for gap in self.gaps]
