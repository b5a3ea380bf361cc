"""SWE-bench's reports judged one patch for each instance, and do not say whose."""

from typing import TypeAlias

from supervise.base.errors import SuperviseError
from supervise.base.secrets import mask
from supervise.commands.kit.jobs import Job
from supervise.readers.source import Run

# By instance and source of the verdict, the run that took it.
Graded: TypeAlias = dict[tuple[str | None, str | None], str]


def warn_of_unused_verdicts(job: Job, runs: list[Run]) -> None:
    for doubt in dict.fromkeys(run.doubt for run in runs if run.doubt):
        job.settings.execution.warn(mask(f"Runs are left ungraded, as {doubt}."))


def refuse_shared_verdicts(job: Job, runs: list[Run], graded: Graded) -> None:
    """Raises if two runs would take one of its verdicts. It adds these runs to `graded`."""
    options = job.settings.reading
    if not options.ledger:
        return
    from supervise.commands.kit.loading import by_path, read_each
    from supervise.readers.kit.ledger import open_ledger

    ledger = open_ledger(options.ledger, options.ledger_stamp)
    if not ledger.names_no_arm:
        return
    for bundle in (bundle for same in by_path(runs) for bundle in read_each(job.store, same, options)):
        if not (bundle.judge_source or "").startswith(ledger.ref):
            continue
        verdict = bundle.instance_id, bundle.judge_source
        if (first := graded.setdefault(verdict, bundle.run_ref)) != bundle.run_ref:
            raise SuperviseError(
                f"{ledger.ref} has one verdict on {bundle.instance_id}, which would grade both {first} and "
                f"{bundle.run_ref}. Run `supervise round BATCH --ledger REPORT --report-dir DIR` on each arm's batch "
                "with its own report, then compare the run-report-round.json files."
            )
