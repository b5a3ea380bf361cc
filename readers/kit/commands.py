"""Parses a shell script into its simple commands, in linear time.

Quoted text, comments and here-documents are no commands. The script of `sh -c` is opened.
"""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

# Every branch that begins to match goes on to match, so nothing is read twice.
_TOKEN = re.compile(
    r"""
      (?P<comment> \#[^\n]* | \\\n )
    | (?P<redirect> (?:\d?>>?|&>>?)[|&]? | \d?<(?:<<|<-?|&)? )
    | (?P<end> [;&|()`]+ | \n )
    | (?P<word> (?:
          [^\s'"\\;&|()<>`]+ | \\.? | '[^']*'?
        | " (?: [^"\\$]+ | \\.? | \$\(cat\ ?<<-?['"]?(?P<last>\w+)\b .*? (?:\n\s{0,16}(?P=last)\b|\Z) | \$ )* "?
      )+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"python[\d.]*")
_SHELL_TOOLS = re.compile(r"bash|shell|exec|terminal|command", re.IGNORECASE)
_DEEPEST_SHELL = 2


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SHELLS = word_set("sh bash zsh dash")
# They come before the program that is run.
_PREFIXES = word_set("""
    ! { } if then elif else fi while until do done time timeout env sudo nice nohup xargs npx exec
""")
_RUNNERS = word_set("uv poetry pipenv pdm hatch")


class Command(Struct, gc=False):
    """`CI=1 timeout 60 uv run python -m pytest -x > log` is the program `pytest`, with the argument `-x`."""

    # Without its folder. It is `:` if there is none.
    program: str
    # Without the quotes around them.
    arguments: list[str]
    # The words before the program: assignments, and launchers with their options.
    prefix: list[str]
    # The files that its output is redirected to, apart from those in /dev.
    outputs: list[str]
    # It was named with its folder, as `bin/test` is, so it is not built into the shell.
    has_folder: bool = False


def command_of(name: str | None, given: object) -> str:
    if isinstance(given, dict):
        command = given.get("command") or given.get("cmd") or given.get("keystrokes")
    else:
        command = given if _SHELL_TOOLS.search(name or "") else None
    if isinstance(command, list):
        return shlex.join(map(str, command))
    return command if isinstance(command, str) else ""


def parse(script: str, depth: int = 0) -> list[Command]:
    commands = []
    for words, outputs in _split(script):
        command = _command(words, outputs)
        if depth < _DEEPEST_SHELL and (inner := _script_of(command)):
            commands += parse(inner, depth + 1)
            if outputs:
                commands.append(Command(":", [], [], outputs))
        elif words or outputs:
            commands.append(command)
    return commands


def _script_of(command: Command) -> str | None:
    arguments = command.arguments
    if command.program in _SHELLS and len(arguments) == 2 and arguments[0] in ("-c", "-lc"):
        return arguments[1].replace("'\"'\"'", "'").replace('\\"', '"')
    return None


def _split(script: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each simple command, and the files that it sends output to."""
    words: list[str] = []
    documents: list[str] = []
    outputs: list[str] = []
    redirect, position = "", 0
    while token := _TOKEN.search(script, position):
        kind, text, position = token.lastgroup, token[0], token.end()
        if kind == "word" and not redirect:
            words.append(text)
        elif kind == "word":
            target = _unquoted(text)
            if redirect.lstrip("0123456789") in ("<<", "<<-"):
                documents.append(target)
            elif ">" in redirect and _is_file(target, redirect):
                outputs.append(target)
            redirect = ""
        elif kind == "redirect":
            redirect = text
        elif kind == "end":
            yield words, outputs
            words, outputs, redirect = [], [], ""
            if text == "\n":
                for last_line in documents:
                    position = _after_line(script, last_line, position)
                documents.clear()
    yield words, outputs


def _is_file(target: str, redirect: str) -> bool:
    is_descriptor = redirect.endswith("&") and not target.strip("-0123456789")
    return not is_descriptor and not target.startswith("/dev/")


def _after_line(script: str, wanted: str, position: int) -> int:
    while (end := script.find("\n", position)) >= 0:
        line, position = script[position:end], end + 1
        if line.strip() == wanted:
            return position
    return len(script)


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word.removeprefix("\\")


def _command(words: list[str], outputs: list[str]) -> Command:
    for index, word in enumerate(words):
        program, following = _unquoted(word).rpartition("/")[2], words[index + 1 : index + 2]
        is_launcher = (program in _RUNNERS and following == ["run"]) or (
            _PYTHON.fullmatch(program) and following and (following == ["-m"] or following[0].endswith("runtests.py"))
        )
        is_argument = index and (word[0] in "-0123456789" or word == "run")
        if not (program in _PREFIXES or is_launcher or is_argument or _ASSIGNMENT.match(word)):
            return Command(program, [*map(_unquoted, words[index + 1 :])], words[:index], outputs, "/" in word)
    return Command(":", [], words, outputs)
