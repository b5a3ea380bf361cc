"""Jinja, set up the same way for every kind of template."""

import os
from contextlib import suppress
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from supervise import templates

FOLDER = os.path.dirname(templates.__file__)


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling a template takes longer than a whole small report. Failing to keep the result is no error."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def environment(**settings: Any) -> Environment:
    try:
        compiled = _CompiledTemplates(pattern="supervise-%s.cache")
    except (OSError, RuntimeError):
        compiled = None
    jinja = Environment(
        loader=FileSystemLoader(FOLDER),
        bytecode_cache=compiled,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **settings,
    )
    # No template uses them, and each rendering would copy them.
    jinja.globals.clear()
    return jinja
