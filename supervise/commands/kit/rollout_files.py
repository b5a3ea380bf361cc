"""Rollout rows with their transcripts, which the sources are asked for."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from supervise.base.errors import StoreDownError, SuperviseError
from supervise.base.secrets import mask_path
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.transcripts import read_transcripts
from supervise.commands.report import prices_for
from supervise.documents.rollout import Message, RolloutRow, Step
from supervise.export.messages import messages_and_steps
from supervise.export.rollout import RolloutOptions, bare_rows
from supervise.record.tree import Tree

_SPOOLED_IN_MEMORY = 16 << 20


def _with_transcript(
    row: RolloutRow, references: list[str], settings: Settings, keep: Callable[[Message], object]
) -> RolloutRow:
    """Hands each message to `keep`. If the row comes back with a gap, they are not the whole transcript."""
    if settings.reading.no_text:
        return row.model_copy(update={"provenance": row.provenance.model_copy(update={"gap": "text was left out"})})
    if not references:
        return row
    steps: list[Step] = []
    gap: str | None = "its transcript holds no message"
    try:
        for message, step in messages_and_steps(read_transcripts(references, settings)):
            keep(message)
            steps += [step] if step else []
            gap = None
    except StoreDownError:
        raise
    except SuperviseError as error:
        gap = str(error)
    changes: dict[str, Any] = {"provenance": row.provenance.model_copy(update={"gap": gap})}
    if gap is None:
        location = mask_path(references[0].partition(":")[2].removesuffix("#"))
        changes |= {"steps": steps, "artifacts": row.artifacts.model_copy(update={"transcript_ref": location})}
    return row.model_copy(update=changes)


def whole_rows(tree: Tree, settings: Settings, options: RolloutOptions) -> Iterator[RolloutRow]:
    for bare, references in bare_rows(tree, prices_for(tree, settings), options, settings.now()):
        messages: list[Message] = []
        row = _with_transcript(bare, references, settings, messages.append)
        yield row if row.provenance.gap else row.model_copy(update={"messages": messages})


def export_rollouts(draft: str, trees: Iterable[Tree], settings: Settings, options: RolloutOptions) -> None:
    with open(draft, "wb") as file:
        for tree in trees:
            for row, references in bare_rows(tree, prices_for(tree, settings), options, settings.now()):
                _write_row(file, row, references, settings)


def _write_row(file: BinaryIO, bare: RolloutRow, references: list[str], settings: Settings) -> None:
    """Messages wait in a spool and not in the row, so that one agent's transcript may be larger than memory."""
    with tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY, dir=os.path.dirname(file.name)) as spool:
        row = _with_transcript(
            bare, references, settings, lambda message: spool.write(b"," + message.model_dump_json().encode())
        )
        file.write(row.model_dump_json(exclude={"messages"}).encode()[:-1] + b',"messages":[')
        if row.provenance.gap is None:
            spool.seek(1)
            shutil.copyfileobj(spool, file)
        file.write(b"]}\n")
