"""Which rows of a journal belong to the run that is reported.

A file can hold several runs, and a Runtime run holds a tree of its own for each nested manager.
"""

from supervise.base.findings import Note
from supervise.base.lines import Lines
from supervise.base.text import listed
from supervise.base.times import instant
from supervise.record.journal import Event


def unwrap(lines: Lines[Event]) -> list[Event]:
    """Bare events, each with its line number and the Runtime tree it was written to."""
    events = []
    for number, row in zip(lines.numbers, lines.rows, strict=True):
        if row.event is None and row.events is None:
            row.line = number
            # A nested tree begins at the Unix epoch, which is no time of the run.
            if row.kind != "begin":
                events.append(row)
            continue
        for event in [row.event] if row.event else row.events or []:
            event.line, event.root = number, row.root
            events.append(event)
    return events


def nested_trees(spawns: list[Event], events: list[Event]) -> dict[str, str]:
    """For each manager whose own tree is in the file, that tree's name. Either of its two spawns is enough."""
    written = {event.root for event in events}
    if len(written) == 1:
        return {}
    owned, ids = {spawn.owned_tree_root for spawn in spawns}, {spawn.id for spawn in spawns}
    nested: dict[str, str] = {}
    for spawn in spawns:
        key, tree = spawn.id or "", spawn.root or ""
        if spawn.parent:
            # Early versions name the tree after its manager alone, and do not say who owns it.
            names = [name for name in (spawn.owned_tree_root, f"{tree}/{key}", key) if name and name in written]
            nested |= {key: names[0]} if names and names[0] != tree else {}
        elif tree and (tree in owned or tree.endswith(f"/{key}") or (tree == key and key.rpartition(":s")[0] in ids)):
            nested[key] = tree
    return nested


def candidate_roots(spawns: dict[str, Event], nested: dict[str, str]) -> list[Event]:
    """Spawns with no parent, but for those whose id shows that they only lost it."""
    return [
        spawn
        for key, spawn in spawns.items()
        if not spawn.parent and key not in nested and key.rpartition(":s")[0] not in spawns
    ]


def choose_root(roots: list[Event], wanted: str | None, notes: list[Note]) -> Event:
    if len(named := [root for root in roots if root.id == wanted] or roots) == 1:
        return named[0]
    last = max(roots, key=lambda root: (instant(root.at) or 0, root.line))
    others = listed([root.id for root in roots if root is not last])
    notes.append(Note("several-supervisors", f"The journal also holds {others}; {last.id} started last"))
    return last


def ids_of_other_runs(spawns: dict[str, Event], others: list[Event]) -> set[str]:
    children: dict[str | None, list[str]] = {}
    for key, spawn in spawns.items():
        children.setdefault(spawn.parent or key.rpartition(":s")[0], []).append(key)
    found = [root.id for root in others if root.id]
    for key in found:
        found += children.pop(key, [])
    return set(found)
