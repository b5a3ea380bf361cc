"""The few figures of a status line. They are a report's own, without the cost of making one."""

from supervise.base.findings import rank_of
from supervise.base.measured import known_part, or_none
from supervise.metrics.facts import Facts
from supervise.metrics.findings.behaviour import agent_findings
from supervise.metrics.findings.steps import agent_name
from supervise.metrics.outcome.shared_files import shared_files
from supervise.metrics.overview import all_in_usd, workers_spawned
from supervise.metrics.spend.mismatch import spend_mismatch
from supervise.metrics.time.live_nodes import live_nodes
from supervise.record.glance import Glance

# A session that is being written has these as a matter of course.
_USUAL_WHILE_LIVE = ("never-settled", "torn-line")


def glance_at(facts: Facts) -> Glance:
    tree, journal = facts.tree, or_none(facts.tree.journal)
    cost, estimated = all_in_usd(facts)
    notes = (*tree.notes, *spend_mismatch(facts), *agent_findings(facts, [], or_none(shared_files(facts)) or {}))
    unusual = (note for note in notes if note.code not in _USUAL_WHILE_LIVE)
    worst = min(unusual, key=lambda note: rank_of(note.code), default=None)
    agent = journal.nodes.get(worst.node_id or "") if journal and worst else None
    return Glance(
        all_in_usd=cost,
        is_estimate=known_part(estimated) > 0,
        workers=workers_spawned(facts),
        live_workers=len((or_none(live_nodes(tree)) or [])[1:]),
        failed_workers=sum(worker.status == "down" for worker in tree.known_workers),
        may_lack_workers=bool(facts.lost_fates),
        finding=worst.code if worst else None,
        finding_agent=agent_name(agent) if agent else None,
    )
