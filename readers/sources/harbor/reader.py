"""A trajectory that stands alone, and the bundle of any family of trajectories."""

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.measured import Unavailable
from supervise.base.times import iso_or_none
from supervise.readers.kit.agents import End, Session, Turn
from supervise.readers.kit.journal import session_bundle, with_rows, with_status
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.harbor.family import Family
from supervise.readers.sources.harbor.trajectory import Trajectory, load
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.journal import Event


def lone_family(store: Store, path: str, scribe: Scribe) -> tuple[Family, Trajectory]:
    trajectory = load(store, path)
    if isinstance(trajectory, Unavailable):
        raise SuperviseError(f"Cannot read {store.ref(path)}: {trajectory.unavailable}")
    family = Family(store, path, trajectory.trajectory_id or trajectory.session_id or "root", scribe)
    family.add(trajectory, path)
    return family, trajectory


def read_trajectory(store: Store, path: str) -> Bundle:
    family, trajectory = lone_family(store, path, Scribe())
    writer = trajectory.agent
    is_export = trajectory.exported is not None
    bundle = family_bundle(
        store.ref(path), family, writer.name, writer.version, trajectory.dialect, is_export=is_export
    )
    return bundle if is_export else with_status(bundle, None)


def family_bundle(
    ref: str,
    family: Family,
    harness: str | None,
    version: str | None,
    dialect: str | None,
    *,
    is_whole: bool = True,
    is_export: bool = False,
) -> Bundle:
    """Without `is_whole`, no closing figure stands for all that was spent.

    An export of our own has a closing figure only where that is exact.
    """
    agents, root = list(family.agents.values()), family.root
    session = Session(harness or "atif", agents, version, records_steers=False)
    session.records_failures = is_export
    session.records_cut_offs = dialect == "claude-code"
    is_whole = is_whole and not any(agent.losses or agent.lost_lines or agent.transcript_missing for agent in agents)
    if (is_whole or is_export) and all(family.closing_usd):
        session.total_usd = sum(filter(None, family.closing_usd))
    session.rests = family.rests
    if not is_whole or family.has_gap:
        for rest in session.rests:
            rest.tokens.tokens_known, rest.reason = False, "the recorded total may lack some calls"
    if root.id in family.without_status:
        root.turns = [Turn(root.started_at, End(root.last_at, "done"))]
    bundle = session_bundle(ref, session)
    workers = (agent for agent in agents[1:] if agent.id in family.without_status and not agent.is_internal)
    closes = [Event("settled", worker.id, iso_or_none(worker.last_at)) for worker in workers]
    if any(not agent.is_internal for agent in agents[1:]):
        why = "a trajectory does not record steers or follow-ups"
        closes.append(Event("lost", root.id, reason=why, hides=["steers", "follow-ups"]))
    return with_rows(replace(bundle, notes=(*bundle.notes, *family.notes)), closes)
