"""What kinds of thing a shell command does, worked out from its whole text in one pass.

Quoted text, comments and here-documents are no commands. A program may write unless it is known not to.
"""

import re
import shlex
from collections.abc import Iterator

from supervise.record.steps import WRITE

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
_SLEEP = re.compile(r"""(?:(?:[\w/]*/)?(?:ba|z|da)?sh -l?c )?(['"]?)sleep +[\d.]+[smhd]?;?\1""")
_DEEPEST_SHELL = 2


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SHELLS = _set("sh bash zsh dash")
# They come before the program that is run.
_PREFIXES = _set("! { } if then elif else fi while until do done time timeout env sudo nice nohup xargs npx exec")
_RUNNERS = _set("uv poetry pipenv pdm hatch")
_READERS = _set("""
    : [ [[ ack ag basename cat cd cmp column comm cut date df diff dirname du echo egrep exit export false fgrep file
    for grep head hexdump id jq less ls man md5sum more nl od popd printenv printf ps pushd pwd read readlink realpath
    rg seq set sha256sum sleep stat strings tail test tr tree true type uname uniq unset view wait wc which whoami
    flake8 jest mocha mypy nosetests py.test pylint pyright pytest rspec runtests.py tox unittest vitest
""")
# They only read, unless they have such an option.
_WRITING_OPTIONS = {
    "sed": re.compile(r"-[a-zA-Z]*i|--in-place"),
    "awk": re.compile(r"-i|.*>", re.DOTALL),
    "sort": re.compile(r"-[a-zA-Z]*o|--output"),
    "find": re.compile(r"-(?:delete|exec|ok|fprint)"),
    "curl": re.compile(r"-[a-zA-Z]*[oO]|--output|--remote-name"),
}
# With these first words, they leave the working files alone.
_READING_VERBS = {
    "git": _set("add blame branch commit diff fetch grep log ls-files push reflog remote rev-parse show status tag"),
    "pip": _set("check freeze list show"),
    **dict.fromkeys(_set("bun cargo dotnet go gradle make mvn npm pnpm yarn"), _set("test check vet")),
}


def tags_of(name: str | None, given: object) -> tuple[str, ...]:
    """For a tool call's name and whole input. Empty unless it runs a command or a script."""
    if command := command_of(name, given):
        return (WRITE,) if _may_write(command) else ()
    return (WRITE,) if isinstance(given, dict) and given.get("code") else ()


def command_of(name: str | None, given: object) -> str:
    if isinstance(given, dict):
        command = given.get("command") or given.get("cmd") or given.get("keystrokes")
    else:
        command = given if _SHELL_TOOLS.search(name or "") else None
    if isinstance(command, list):
        return shlex.join(map(str, command))
    return command if isinstance(command, str) else ""


def only_sleeps(command: str) -> bool:
    return "sleep" in command and bool(_SLEEP.fullmatch(command.strip()))


def _may_write(script: str, depth: int = 0) -> bool:
    return any(has_output_file or _program_may_write(words, depth) for words, has_output_file in _commands(script))


def _commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """The words of each simple command, and whether it sends output to a file."""
    words: list[str] = []
    documents: list[str] = []
    redirect, has_output_file, position = "", False, 0
    while token := _TOKEN.search(script, position):
        kind, text, position = token.lastgroup, token[0], token.end()
        if kind == "word" and not redirect:
            words.append(text)
        elif kind == "word":
            target = _unquoted(text)
            if redirect.lstrip("0123456789") in ("<<", "<<-"):
                documents.append(target)
            elif ">" in redirect and not (redirect.endswith("&") and target.strip("-0123456789") == ""):
                has_output_file |= not target.startswith("/dev/")
            redirect = ""
        elif kind == "redirect":
            redirect = text
        elif kind == "end":
            yield words, has_output_file
            words, redirect, has_output_file = [], "", False
            if text == "\n":
                for last_line in documents:
                    position = _after_line(script, last_line, position)
                documents.clear()
    yield words, has_output_file


def _after_line(script: str, wanted: str, position: int) -> int:
    while (end := script.find("\n", position)) >= 0:
        line, position = script[position:end], end + 1
        if line.strip() == wanted:
            return position
    return len(script)


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word.removeprefix("\\")


def _program_and_arguments(words: list[str]) -> tuple[str, list[str]]:
    """`timeout 60 uv run python -m pytest -x` is `pytest` with `-x`."""
    for index, word in enumerate(words):
        program, following = _unquoted(word).rpartition("/")[2], words[index + 1 : index + 2]
        is_launcher = (program in _RUNNERS and following == ["run"]) or (
            _PYTHON.fullmatch(program) and following and (following == ["-m"] or following[0].endswith("runtests.py"))
        )
        is_argument = index and (word[0] in "-0123456789" or word == "run")
        if not (program in _PREFIXES or is_launcher or is_argument or _ASSIGNMENT.match(word)):
            return program, words[index + 1 :]
    return ":", []


def _program_may_write(words: list[str], depth: int) -> bool:
    program, arguments = _program_and_arguments(words)
    if program in _READERS or arguments in (["--version"], ["--help"]):
        return False
    if option := _WRITING_OPTIONS.get(program):
        return any(map(option.match, arguments))
    if verbs := _READING_VERBS.get(program):
        # `git -C shop status` and `npm run test`.
        rest = arguments[2:] if arguments[:1] in (["-C"], ["-c"]) else arguments
        return next((word for word in rest if word[0] != "-" and word != "run"), None) not in verbs
    if program in _SHELLS and len(arguments) == 2 and arguments[0] in ("-c", "-lc") and depth < _DEEPEST_SHELL:
        return _may_write(_unquoted(arguments[1]).replace("'\"'\"'", "'").replace('\\"', '"'), depth + 1)
    return True
