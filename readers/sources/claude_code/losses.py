"""What one of a session's files shows to be missing from another."""

from supervise.readers.kit.agents import Agent
from supervise.readers.sources.claude_code.lines import AgentMeta
from supervise.readers.sources.claude_code.logs import AgentLog
from supervise.record.tree import NO_OWN_TRANSCRIPT


def note_losses(logs: dict[str, AgentLog], workers: dict[str, Agent], metas: dict[str, AgentMeta]) -> None:
    """`logs` begins with the root's."""
    first, *others = logs.values()
    root = first.agent
    if root.started_at is None and not root.calls and others:
        root.transcript, root.cwd = None, root.cwd or others[0].agent.cwd
        root.lost_lines.append(NO_OWN_TRANSCRIPT)
    elif first.is_torn and first.total_usd:
        first.total_usd = None
        root.lost_lines.append("the transcript is cut off after its last recorded total")
    elif first.is_torn and any((worker.last_at or 0) > (root.last_at or 0) for worker in workers.values()):
        # A line that is still being written would be the newest of the session.
        root.lost_lines.append("the transcript is cut off before its workers' last lines")
    if any(log.is_torn and log.agent.id not in workers for log in others):
        root.losses.append("the transcript of a warm-up or other side agent is cut off")
    for key, worker in workers.items():
        call, parent = metas.get(key, AgentMeta()).tool_use_id, logs.get(worker.parent or "")
        if call and parent and call not in parent.tool_ids:
            workers.get(parent.agent.id, root).lost_lines.append("the call that started a worker is missing")
