"""A SWE-bench run report judged one patch for each instance, and does not say whose."""

from typing import TypeAlias

from supervise.base.errors import SuperviseError
from supervise.commands.kit.jobs import Job
from supervise.readers.source import Run

# By instance, the run that took its verdict.
Graded: TypeAlias = dict[str | None, str]


def refuse_shared_verdicts(job: Job, runs: list[Run], graded: Graded) -> None:
    """Raises if two runs would take one of its verdicts. It adds these runs to `graded`."""
    options = job.settings.reading
    if not options.ledger:
        return
    from supervise.commands.kit.loading import by_path, read_each
    from supervise.readers.kit.ledger import open_ledger

    ledger = open_ledger(options.ledger)
    if not ledger.is_run_report:
        return
    for bundle in (bundle for same in by_path(runs) for bundle in read_each(job.store, same, options)):
        if bundle.judge_source != ledger.ref:
            continue
        if (first := graded.setdefault(bundle.instance_id, bundle.run_ref)) != bundle.run_ref:
            raise SuperviseError(
                f"{ledger.ref} has one verdict on {bundle.instance_id}, which would grade both {first} and "
                f"{bundle.run_ref}. Run `supervise round BATCH --ledger REPORT --report-dir DIR` on each arm's batch "
                "with its own report, then compare the run-report-round.json files."
            )
