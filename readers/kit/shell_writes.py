"""The text that a shell script puts into files, as far as its words say."""

import re
from collections.abc import Iterator

from supervise.readers.kit.commands import Command, parse
from supervise.readers.kit.operands import changed_files
from supervise.readers.kit.shell import verb_of

_OPENS_DOCUMENT = re.compile(r"(?<!<)<<-? ?['\"\\]?(\w+)")
_SUBSTITUTION = re.compile(r"s([/|#@])(?:\\.|(?!\1)[^\\])*+\1((?:\\.|(?!\1)[^\\])*+)\1", re.DOTALL)
_INSERTION = re.compile(r"[aic][\\ ](.*)", re.DOTALL)
_ADDRESS = re.compile(r"(?:[\d,$]|/(?:\\.|[^/\\])*+/)*+ ?")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def written_texts(script: str, commands: list[Command]) -> Iterator[tuple[list[str], str]]:
    """Each with the files that it goes to."""
    for opening, document in _here_documents(script):
        if any(command.program in ("cat", "tee") for command in opening):
            yield [path for command in opening for path in changed_files(command)], document
    for command in commands:
        if command.program in ("echo", "printf"):
            yield command.outputs, "\n".join(command.arguments).replace("\\n", "\n")
        elif command.program == "sed":
            yield changed_files(command), "\n".join(map(_inserted_by_sed, command.arguments))


def applied_patches(script: str) -> Iterator[str]:
    for opening, document in _here_documents(script):
        if any(one.program == "patch" or (one.program == "git" and verb_of(one) == "apply") for one in opening):
            yield document


def _here_documents(script: str) -> Iterator[tuple[list[Command], str]]:
    """Each with the commands of the line that opens it."""
    lines = iter(script.split("\n"))
    for line in lines:
        if opened := _OPENS_DOCUMENT.search(line):
            document = []
            for inner in lines:
                if inner.strip() == opened[1]:
                    break
                document.append(inner)
            yield parse(line), "\n".join(document)


def _inserted_by_sed(script: str) -> str:
    start = address.end() if (address := _ADDRESS.match(script)) else 0
    if replaced := _SUBSTITUTION.match(script, start):
        text = replaced[2]
    else:
        text = inserted[1] if (inserted := _INSERTION.match(script, start)) else ""
    return _ESCAPE.sub(lambda escaped: "\n" if escaped[1] == "n" else escaped[1], text)
