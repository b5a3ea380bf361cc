"""Rollout rows with their transcripts, which the sources are asked for."""

import os
import shutil
from collections.abc import Iterable, Iterator

import msgspec

from supervise.base.secrets import mask_path
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.converting import Batch
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.transcripts import with_loaders
from supervise.documents.rollout import RolloutRow
from supervise.export.messages import Json, messages_and_steps
from supervise.export.rollout import RolloutOptions, bare_rows
from supervise.readers.kit.held_text import holding_text
from supervise.record.conversation import AgentEntries
from supervise.record.tree import Tree


def whole_rows(trees: Iterable[Tree], settings: Settings, options: RolloutOptions) -> Iterator[RolloutRow]:
    return map(RolloutRow.model_validate, _json_rows(trees, settings, options))


def _json_rows(trees: Iterable[Tree], settings: Settings, options: RolloutOptions) -> Iterator[Json]:
    for tree, loader in with_loaders(trees, settings):
        for bare, node in bare_rows(tree, prices_for(tree, settings), options, settings.now()):
            row = bare.model_dump()
            if node.transcripts or settings.reading.no_text:
                _add_messages(row, loader.load(node, tree))
            yield row


def _add_messages(row: Json, agent: AgentEntries) -> None:
    """A transcript with a gap gives none, so that it never passes for whole."""
    if agent.gap is not None:
        row["provenance"]["gap"] = agent.gap
        return
    pairs = list(messages_and_steps(agent.entries))
    del row["provenance"]["gap"], row["messages"]
    row["artifacts"]["transcript_ref"] = mask_path(agent.node.transcripts[0].partition(":")[2].removesuffix("#"))
    row["steps"] = [step for _, step in pairs if step]
    row["messages"] = [message for message, _ in pairs]


def write_rollouts(path: str, options: RolloutOptions, batch: Batch) -> None:
    with open(path, "wb") as file:
        for row in _json_rows(batch.trees, batch.settings, options):
            file.writelines((msgspec.json.encode(row), b"\n"))


@holding_text()
def write_part(folder: str, options: RolloutOptions, batch: Batch) -> str:
    """A batch's transcripts may be too large to hold, so they come back in a file."""
    write_rollouts(path := os.path.join(folder, str(batch.start)), options, batch)
    return path


def join_parts(draft: str, parts: Iterable[str]) -> None:
    with open(draft, "wb") as file:
        for path in parts:
            with open(path, "rb") as part:
                shutil.copyfileobj(part, file)
            os.remove(path)
