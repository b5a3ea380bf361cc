"""Rollout rows with their transcripts, which the sources are asked for."""

import os
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from supervise.base.secrets import mask_path
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.converting import Batch
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.transcripts import with_loaders
from supervise.documents.rollout import RolloutRow
from supervise.export.messages import messages_and_steps
from supervise.export.rollout import RolloutOptions, bare_rows
from supervise.readers.kit.held_text import holding_text
from supervise.record.conversation import AgentEntries
from supervise.record.tree import Tree


def whole_rows(trees: Iterable[Tree], settings: Settings, options: RolloutOptions) -> Iterator[RolloutRow]:
    for tree, loader in with_loaders(trees, settings):
        for row, node in bare_rows(tree, prices_for(tree, settings), options, settings.now()):
            is_asked = node.transcripts or settings.reading.no_text
            yield _with_messages(row, loader.load(node, tree)) if is_asked else row


def _with_messages(row: RolloutRow, agent: AgentEntries) -> RolloutRow:
    """A transcript with a gap gives none, so that it never passes for whole."""
    changes: dict[str, Any] = {"provenance": row.provenance.model_copy(update={"gap": agent.gap})}
    if agent.gap is None:
        pairs = list(messages_and_steps(agent.entries))
        location = mask_path(agent.node.transcripts[0].partition(":")[2].removesuffix("#"))
        changes["messages"] = [message for message, _ in pairs]
        changes["steps"] = [step for _, step in pairs if step]
        changes["artifacts"] = row.artifacts.model_copy(update={"transcript_ref": location})
    return row.model_copy(update=changes)


def write_rollouts(path: str, options: RolloutOptions, batch: Batch) -> None:
    with open(path, "wb") as file:
        for row in whole_rows(batch.trees, batch.settings, options):
            file.writelines((row.__pydantic_serializer__.to_json(row), b"\n"))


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
