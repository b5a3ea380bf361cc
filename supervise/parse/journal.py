"""Builds the nodes of a run from its journal.

File order is not time order, and `seq` means nothing: rows are gathered by node first, and ordered by their times.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from supervise.base.findings import Note
from supervise.base.lines import Lines, read_lines
from supervise.base.measured import Measured, Unavailable, broken, is_not_applicable
from supervise.base.text import listed
from supervise.base.times import instant
from supervise.parse.lifetime import live_periods
from supervise.parse.losses import ANYTHING, lose_rows, lose_rows_of
from supervise.parse.masked_text import Secrets
from supervise.parse.repeats import drop_repeats, may_repeat
from supervise.parse.roots import candidate_roots, choose_root, ids_of_other_runs, nested_trees, unwrap
from supervise.parse.steps import add_activity, add_steps, drop_repeated_edits, mark_missing_steps
from supervise.parse.stray_spend import note_stray_spend
from supervise.record.bundle import Bundle
from supervise.record.journal import STEP_KINDS, Event, JournalRows, step_in
from supervise.record.tree import Journal, Node, Steer, Traits

_CLOSES = ("settled", "cancelled")
_WITH_SPEND = ("metered", *_CLOSES, "reconciled", "spawned")


def read_journal(bundle: Bundle, traits: Traits, notes: list[Note], secrets: Secrets) -> Measured[Journal]:
    if isinstance(bundle.journal, Unavailable):
        return bundle.journal
    name, given = bundle.journal_name, bundle.journal
    if isinstance(given, JournalRows):
        lines = _beside_steps(given)
        for agent, steps in given.steps.items():
            secrets.mask_own(agent, steps)
    else:
        lines = read_lines(given, name, Event)
        notes += lines.notes()
        # A journal that a reader wrote has each call once already, and two of its calls may look alike.
        if traits.has_folder and traits.has_supervisor and may_repeat([row.at for row in lines.rows]):
            notes += _about_repeats(unwrap(drop_repeats(lines, given, _has_time)), name)
    events = unwrap(lines)
    secrets.mask(events, lambda row: None if row.kind == "run-summary" else row.id)
    spawn_rows = [event for event in events if event.kind == "spawned" and event.id]
    if lines.why_partial and not lines.rows:
        return broken(lines.why_partial)
    if not spawn_rows:
        is_empty = not (isinstance(given, JournalRows) or given.strip())
        return broken(f"{name} " + ("is empty" if is_empty else "holds no readable spawned event"))

    nested = nested_trees(spawn_rows, events)
    spawns = _first_spawns(spawn_rows, nested, name, notes)
    journal = _chosen_run(spawns, nested, events, bundle, notes)
    _link_parents(journal, name, notes)
    if isinstance(given, JournalRows):
        _attach_steps(journal, given, name)
    # A journal that comes with an orchestrator's own files may have kinds of row that ours does not.
    is_own_form = is_not_applicable(bundle.state) and is_not_applicable(bundle.runtime_result)
    _attach_rows(journal, nested, name, notes, is_own_form=is_own_form)
    if damage := lines.why_partial:
        lose_rows(journal, damage)
    journal.cut_off = lines.cut_off
    return journal


def _beside_steps(given: JournalRows) -> Lines[Event]:
    """Numbered as they would be in a file."""
    end = len(given) + 1
    numbers = [*range(1, len(given.opening) + 1), *range(end - len(given.last_rows), end)]
    return Lines(given.opening + given.last_rows, numbers)


def _has_time(row: Event) -> bool:
    return any(event.at is not None for event in row.events or [row.event or row])


def _about_repeats(repeats: list[Event], name: str) -> Iterator[Note]:
    for row in repeats:
        code = "duplicate-spawn" if row.kind == "spawned" else "duplicate-close" if row.kind in _CLOSES else None
        yield Note(code or "duplicate-row", f"A {row.kind} row of {row.id} is repeated", row.id, f"{name}:{row.line}")


def _first_spawns(rows: list[Event], nested: dict[str, str], name: str, notes: list[Note]) -> dict[str, Event]:
    spawns: dict[str, Event] = {}
    repeats = []
    for row in rows:
        key = row.id or ""
        if key in nested and not row.parent:
            repeats.append(row)
        elif spawns.setdefault(key, row) is not row:
            notes.append(Note("duplicate-spawn", f"The start of {key} is recorded twice", key, f"{name}:{row.line}"))
    for row in repeats:
        # Its first spawn is lost, and only its id still names its parent.
        parent = (row.id or "").rpartition(":s")[0]
        spawns.setdefault(row.id or "", replace(row, parent=parent or None))
    return spawns


def _chosen_run(
    spawns: dict[str, Event], nested: dict[str, str], events: list[Event], bundle: Bundle, notes: list[Note]
) -> Journal:
    roots = candidate_roots(spawns, nested) or [_lost_root(spawns, bundle, notes)]
    chosen = choose_root(roots, bundle.root_id, notes)
    foreign: set[str] = set()
    if len(roots) > 1:
        others = [root for root in roots if root is not chosen]
        foreign = ids_of_other_runs(spawns, others)
        foreign_trees = {root.root for root in others} - {chosen.root}
        foreign |= {event.id for event in events if event.id and event.root in foreign_trees} - {chosen.id}
        events = [event for event in events if event.id not in foreign]
    root = _node(chosen)
    workers = [_node(spawn) for key, spawn in spawns.items() if spawn is not chosen and key not in foreign]
    if all(worker.spawned_at is not None for worker in workers):
        workers.sort(key=lambda worker: worker.spawned_at or 0)
    return Journal(root, workers, {node.id: node for node in (root, *workers)}, events, foreign)


def _lost_root(spawns: dict[str, Event], bundle: Bundle, notes: list[Note]) -> Event:
    """Stands in for a root whose own spawn is not in the file."""
    key = next((spawn.parent for spawn in spawns.values() if spawn.parent and spawn.parent not in spawns), "(root)")
    notes.append(Note("missing-parent", f"The start of the supervisor {key} is not recorded", key, bundle.journal_name))
    return Event(kind="spawned", id=key, label="root")


def _node(spawn: Event) -> Node:
    key = spawn.id or ""
    label, at = spawn.label or key, instant(spawn.at)
    return Node(key, label, spawn, spawned_at=at, model=spawn.model, cwd=spawn.cwd, task=spawn.task)


def _link_parents(journal: Journal, name: str, notes: list[Note]) -> None:
    root, nodes = journal.root, journal.nodes
    for worker in journal.workers:
        worker.parent_id = worker.spawn.parent
        if worker.parent_id not in nodes:
            message = f"{worker.label} has no known parent ({worker.parent_id or 'none is named'})"
            notes.append(Note("missing-parent", message, worker.id, f"{name}:{worker.spawn.line}"))
            worker.parent_id = root.id
    for worker in journal.workers:
        if worker.parent_id == root.id:
            worker.depth = 1
        elif not worker.depth:
            _set_depths(worker, journal, name, notes)
        nodes[worker.parent_id or root.id].children.append(worker)


def _set_depths(node: Node, journal: Journal, name: str, notes: list[Note]) -> None:
    """Climbs to a node of known depth, without recursion: chains can be thousands long."""
    path: dict[str, Node] = {}
    while not node.depth and node is not journal.root and node.id not in path:
        path[node.id] = node
        node = journal.nodes[node.parent_id or journal.root.id]
    if node.id in path:
        cycle = list(path)[list(path).index(node.id) :]
        message = f"These workers are their own ancestors: {listed(cycle)}"
        notes.append(Note("parent-cycle", message, node.id, f"{name}:{node.spawn.line}"))
        for key in cycle:
            path[key].parent_id = journal.root.id
    for step in reversed(path.values()):
        step.depth = journal.nodes[step.parent_id or journal.root.id].depth + 1


def _attach_steps(journal: Journal, given: JournalRows, name: str) -> None:
    journal.steps = {key: steps for key, steps in given.steps.items() if key not in journal.foreign}
    for key, steps in journal.steps.items():
        if key in journal.nodes:
            add_steps(journal.nodes[key], steps)
        elif Event in map(type, steps):
            _lose_unknown_agent(journal, name)


def _lose_unknown_agent(journal: Journal, name: str) -> None:
    lose_rows(journal, f"{name} has rows of an agent whose start is not recorded", ("spend", "workers", "steers"))


def _attach_rows(journal: Journal, nested: dict[str, str], name: str, notes: list[Note], *, is_own_form: bool) -> None:
    turns: dict[str, list[Event]] = defaultdict(list)
    reconciled: dict[str, Event] = {}
    lost: set[str] = set()
    for event in journal.events:
        kind, node = event.kind, journal.nodes.get(event.id or "")
        if (event.spend or event.spent) and kind not in _WITH_SPEND:
            note_stray_spend(journal, event, name, notes, is_own_form=is_own_form)
        if node is None:
            if kind == "lost" and not event.id:
                lose_rows(journal, event.reason or "rows are missing", ANYTHING if event.hides is None else event.hides)
            if kind in _CLOSES:
                message = f"The end of {event.id} is recorded, but not its start"
                notes.append(Note("orphan-close", message, event.id, f"{name}:{event.line}"))
            if kind in _CLOSES or kind == "metered":
                _lose_unknown_agent(journal, name)
        elif kind == "metered":
            if event.completes in ("node", "run"):
                _attach_rest(journal, node, event)
            # Outside a manager's own tree, its row is only a copy of that tree's total.
            elif not nested or nested.get(node.id, event.root) == event.root:
                # Most rows are these, and each was decoded with its own copy of both strings.
                event.kind, event.id = "metered", node.id
                node.records.append(event)
                if not event.marker:
                    node.steps.append(event)
            elif event.spend:
                node.metered_copies.append(event.spend)
        elif kind in STEP_KINDS:
            add_steps(node, [step_in(event)])
        elif kind in _CLOSES or kind == "follow-up":
            turns[node.id].append(event)
        elif kind == "reconciled":
            reconciled[node.id] = event
        elif kind != "spawned":
            _attach_detail(journal, node, event)
            if kind == "lost":
                lost.add(node.id)
    for node in journal.nodes.values():
        drop_repeated_edits(node)
        live_periods(node, turns.get(node.id, []), name, notes)
        if node is journal.root and journal.summary:
            node.result = node.result or journal.summary.result
        if node.id in reconciled and not node.closes:
            node.closes.append(reconciled[node.id])
    mark_missing_steps(journal, lost)


def _attach_rest(journal: Journal, node: Node, row: Event) -> None:
    if row.completes == "run":
        node = journal.rest = journal.rest or Node("", "rest", Event(), journal.root.id)
    if not node.rests:
        journal.completed.append(node)
    row.marker = True
    node.records.append(row)
    node.rests += (row,)


def _attach_detail(journal: Journal, node: Node, event: Event) -> None:
    match event.kind:
        case "materialized" if event.receipt and event.receipt.model:
            node.model = event.receipt.model.id or node.model
        case "steer":
            steer = node.steers.setdefault(event.request_id or object(), Steer(event.at, event.message, None))
            steer.delivered = steer.delivered or event.delivered
        case "run-summary" if node is journal.root:
            journal.summary = event
        case "activity":
            add_activity(node, event)
        case "lost":
            hides = ANYTHING if event.hides is None else event.hides
            lose_rows_of(node, journal, event.reason or f"rows of {node.label} are missing", hides)
        case "away":
            start, end = instant(event.at), instant(event.until)
            if start is not None and end is not None and start < end:
                journal.away.append((start, end))
