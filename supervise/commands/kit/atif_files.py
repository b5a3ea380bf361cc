"""Runs as ATIF files, with the transcripts that the sources are asked for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from supervise.base.errors import SuperviseError
from supervise.base.measured import Unavailable
from supervise.base.text import counted, encodable, file_safe, listed
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.converting import Batch
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.transcripts import entries_by_run
from supervise.export.atif import trajectory
from supervise.readers.kit.held_text import holding_text
from supervise.record.conversation import AgentEntries
from supervise.record.tree import Tree
from supervise.storage.files import make_folder, save
from supervise.storage.guard import RefusedOutputError, refuse_place

_LONGEST_NAME = 60


class Trajectory(NamedTuple):
    name: str
    # Where it waits for its number. A batch's transcripts may be too large to hold.
    path: Path


def export_atif(output: str, tree: Tree, settings: Settings) -> None:
    data = _encoded(*next(entries_by_run([tree], settings)), settings)
    if isinstance(data, str):
        raise SuperviseError(f"Cannot write {tree.bundle.run_ref} as ATIF: {data}")
    save(output, data, private=True)


@holding_text()
def write_trajectories(scratch: str, batch: Batch) -> list[Trajectory | str]:
    """For each run its file, or why it has none."""
    made: list[Trajectory | str] = []
    for number, (tree, agents) in enumerate(entries_by_run(batch.trees, batch.settings), batch.start):
        data = _encoded(tree, agents, batch.settings)
        if isinstance(data, str):
            made.append(f"{tree.bundle.run_ref} ({data})")
        else:
            (path := Path(scratch, str(number))).write_bytes(data)
            made.append(Trajectory(_name_of(tree), path))
    return made


def export_atif_folder(folder: str, made: Iterable[Trajectory | str]) -> None:
    """A file for each run. One that cannot be written does not stop the others."""
    refuse_place(folder, is_folder=True)
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        # Files of an earlier export would be read as runs of this one.
        raise RefusedOutputError(folder, "a round needs a new or empty folder, which gets a file for each run")
    written, skipped = 0, []
    for one in made:
        if isinstance(one, str):
            skipped.append(one)
        else:
            written += 1
            make_folder(folder, private=True)
            save(os.path.join(folder, f"{written:04}-{one.name}.json"), one.path.read_bytes(), private=True)
            one.path.unlink()
    if skipped:
        done = f"Wrote {counted(written, 'run')} to {encodable(folder)}" if written else "Wrote nothing"
        raise SuperviseError(f"{done}, and left out {len(skipped)}: {listed(skipped, 2)}")


def _name_of(tree: Tree) -> str:
    names = [tree.account.instance_id or tree.bundle.supervisor_id or "run", tree.account.arm]
    return file_safe("-".join(filter(None, names)))[:_LONGEST_NAME]


def _encoded(tree: Tree, agents: dict[str, AgentEntries], settings: Settings) -> bytes | str:
    """The file, or why there can be none."""
    if isinstance(root := tree.root, Unavailable):
        return root.unavailable
    if not any(node.transcripts or node.has_steps for node in (root, *tree.known_workers)):
        return "it has no transcript"
    document = trajectory(tree, root, prices_for(tree, settings), agents)
    try:
        return msgspec.json.encode(document) + b"\n"
    except RecursionError:
        return "it is nested too deeply"
