"""A source's steps and their text, read without the analyzer."""

import json

from supervise.readers.source import ReadOptions, built_in
from supervise.readers.stores.disk import DISK
from supervise.record.steps import ToolUse


def bundle_of(name, path):
    source = built_in(name)
    return source.read(DISK, source.recognise(DISK, str(path), ReadOptions()), ReadOptions())


def tools_of(name, path):
    bundle = bundle_of(name, path)
    return [row for row in bundle.journal.steps[bundle.supervisor_id] if isinstance(row, ToolUse)]


def transcript_in(name, path, agent=""):
    return next(built_in(name).transcripts(DISK, str(path), [agent]))


def said(transcript, kind):
    return [message.said.text for message in transcript.messages if message.kind == kind]


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
