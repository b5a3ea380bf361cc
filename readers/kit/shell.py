"""What kinds of thing a shell command does. A program may write unless it is known not to."""

import re
from collections.abc import Sequence

from supervise.readers.kit.commands import Command, word_set
from supervise.record.steps import WRITE

_SLEEP = re.compile(r"""(?:(?:[\w/]*/)?(?:ba|z|da)?sh -l?c )?(['"]?)sleep +[\d.]+[smhd]?;?\1""")
_READERS = word_set("""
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
    "git": word_set(
        "add blame branch commit diff fetch grep log ls-files push reflog remote rev-parse show status tag"
    ),
    "pip": word_set("check freeze list show"),
    **dict.fromkeys(word_set("bun cargo dotnet go gradle make mvn npm pnpm yarn"), word_set("test check vet")),
}


def tags_of(given: object, commands: Sequence[Command]) -> tuple[str, ...]:
    """For a tool call's whole input and the commands in it. Empty unless it runs a command or a script."""
    if commands:
        return (WRITE,) if any(command.outputs or may_write(command) for command in commands) else ()
    return (WRITE,) if isinstance(given, dict) and given.get("code") else ()


def only_sleeps(command: str) -> bool:
    return "sleep" in command and bool(_SLEEP.fullmatch(command.strip()))


def may_write(command: Command) -> bool:
    """Whether the program itself may, wherever its output goes."""
    program, arguments = command.program, command.arguments
    if program in _READERS or arguments in (["--version"], ["--help"]):
        return False
    if option := _WRITING_OPTIONS.get(program):
        return any(map(option.match, arguments))
    if verbs := _READING_VERBS.get(program):
        return verb_of(command) not in verbs
    return True


def verb_of(command: Command) -> str | None:
    """`status` in `git -C shop status`, and `test` in `npm run test`."""
    words = iter(command.arguments)
    for word in words:
        if word in ("-C", "-c"):
            next(words, None)
        elif not word.startswith("-") and word != "run":
            return word
    return None
