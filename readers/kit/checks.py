"""What a tool call says of a run's checks: whether it edits code, runs tests or skips git's hooks, and how that went.

In doubt a command runs tests and edits no code, since both spare an agent an accusation.
"""

import re
from collections.abc import Iterator, Sequence

from supervise.base.text import excerpt
from supervise.readers.kit.commands import Command, word_set
from supervise.readers.kit.shell import may_write, verb_of
from supervise.record.steps import COMMIT, EDIT_CODE, NO_HOOKS, PUSH, TEST, TEST_STATUS_HIDDEN, ToolUse

_CODE_ENDINGS = word_set("""
    c cc clj cpp cs cts cxx dart erl ex exs go h hpp hs java jl js jsx kt lua m mjs ml mts php pl py pyx r rb rs scala
    sh sql svelte swift ts tsx vue zig
""")
_SCRATCH = re.compile(r"/tmp/[^/]*$|(?:.*/)?(?:repro|debug|scratch)[^/]*$")
_NO_TESTS = word_set("""
    : [ [[ ack ag apply_patch apt apt-get awk black cat cd chmod cp create cut diff du echo edit egrep eslint export
    file find find_file flake8 for git grep head isort less ln ls mkdir mv mypy nl open patch pip pip3 prettier printf
    pushd pwd pylint pyright rg rm ruff search_dir search_file sed sleep sort source stat str_replace_editor tail tee
    test touch tr tree true type uniq wc which
""")
_NO_RUN = word_set("--version --help --collect-only --co install")
_TESTS = re.compile(r"test|check|verify|\b(?:r?spec|tox|nox|jest|mocha|phpunit|karma|cypress|bats|prove|ci)\b")
_BUILDERS = word_set("make just rake mvn mvnw gradle gradlew")
_FILTERS = word_set("grep egrep rg")
_FAILURES = re.compile(
    r"(?<![\w.:])[1-9]\d{0,8} (?:tests? )?(?:failed|failures?|failing)(?=[,;)|.\x1b]| in \d| ?[|=(]| out of|\r?$)"
    r"|(?:[,=] |^)[1-9]\d{0,8} (?:errors?|exceptions?)(?=,| in \d)"
    r"|(?:\(|, )(?:failures|errors)=[1-9]|(?:Failures|Errors|Failed): {1,8}[1-9]|^# fail [1-9]|^--- FAIL: ",
    re.MULTILINE,
)
_FAILURE_WORDS = (" fail", "Fail", "FAIL", " error", "Errors:", "(errors=", " exception")
_PASSES = (" passed in ", " passed, ", " passing (", "\nOK\n", "\nok  ")
_NOT_A_HOOK = re.compile(
    r"nothing (?:added )?to commit|no changes added|not a git repository|tell me who you are|did not match any"
    r"|index\.lock|non-fast-forward|fetch first|no upstream branch|Could not (?:resolve|read)|Authentication failed"
)
_SKIPS = re.compile(r"SKIP=.|HUSKY=0|core\.hookspath=", re.IGNORECASE)
_SHORT_NO_VERIFY = re.compile(r"-[aqsv]*n[aqsvm]*")
_TAKES_TEXT = re.compile(r"-[a-z]*m|--message")
_LINE_CHARACTERS, _SUMMARY_CHARACTERS, _NEAR = 200, 600, 20


def is_code(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _CODE_ENDINGS and not _SCRATCH.match(path)


def check_tags(name: str, given: object, commands: Sequence[Command], script: str) -> tuple[str, ...]:
    """`EDIT_CODE` and `TEST` are in the order of their last commands."""
    if not commands:
        code = given.get("code") if isinstance(given, dict) else None
        return (TEST,) if "test" in name.lower() or (isinstance(code, str) and "test" in code) else ()
    tags: dict[str, None] = {}
    for tag in _tags(commands, script):
        tags.pop(tag, None)
        tags[tag] = None
    if TEST in tags and commands[-1].program in _FILTERS:
        tags[TEST_STATUS_HIDDEN] = None
    return tuple(tags)


def _tags(commands: Sequence[Command], script: str) -> Iterator[str]:
    # The whole text counts, as in `cd tests && python all.py`, or a script that is given as a here-document.
    names_tests, skips = None, False
    for command in commands:
        program = command.program
        if program == "git":
            yield from _git_tags(command, skips=skips)
        elif program == "export":
            skips |= any(map(_SKIPS.match, command.arguments))
        elif _may_run_tests(command):
            if names_tests is None:
                names_tests = "test" in script
            is_script = names_tests and (may_write(command) or "test" in program)
            if is_script or program in _BUILDERS or _TESTS.search(" ".join([program, *command.arguments]).lower()):
                yield TEST
        if _edits_code(command):
            yield EDIT_CODE


def _may_run_tests(command: Command) -> bool:
    is_known = command.program in _NO_TESTS and not (command.program == "test" and command.has_folder)
    return not is_known and _NO_RUN.isdisjoint(command.arguments)


def _edits_code(command: Command) -> bool:
    if command.outputs and any(map(is_code, command.outputs)):
        return True
    return command.program in ("sed", "tee") and may_write(command) and any(map(is_code, command.arguments))


def _git_tags(command: Command, *, skips: bool) -> Iterator[str]:
    verb, arguments = verb_of(command), command.arguments
    if verb == "config" and [word.lower() for word in arguments[-2:]] == ["core.hookspath", "/dev/null"]:
        yield NO_HOOKS
    elif verb in (COMMIT, PUSH):
        yield verb
        pairs = zip(["", *arguments], arguments, strict=False)
        options = [word for before, word in pairs if not _TAKES_TEXT.fullmatch(before)]
        is_short = verb == COMMIT and any(map(_SHORT_NO_VERIFY.fullmatch, options))
        if skips or is_short or "--no-verify" in options or any(map(_SKIPS.match, command.prefix + options)):
            yield NO_HOOKS


def note_outcome(tool: ToolUse, output: str) -> None:
    """For a call that has tags and a status."""
    if TEST in tool.does:
        tool.failures = _failures_in(output)
        if tool.status == "error" and not tool.failures and TEST_STATUS_HIDDEN not in tool.does:
            # As in `pytest && git commit`, where the tests passed and the commit did not.
            tool.does += (TEST_STATUS_HIDDEN,) if any(output.rfind(words) >= 0 for words in _PASSES) else ()
    if tool.status == "error" and (COMMIT in tool.does or PUSH in tool.does) and _NOT_A_HOOK.search(output):
        tool.does = tuple(tag for tag in tool.does if tag not in (COMMIT, PUSH))


def _failures_in(output: str) -> str | None:
    """The last line that counts failed tests. Runners sum up at the end, so before it only "3 failed" is sought."""
    start = max(0, len(output) - _SUMMARY_CHARACTERS)
    for word in _FAILURE_WORDS:
        if output.rfind(word, start) >= 0 and (line := _last_count(output, word, start)):
            return line
    return _last_count(output, " failed", 0)


def _last_count(output: str, word: str, start: int) -> str | None:
    """Only around each `word` is the output read closely."""
    at = len(output)
    while (at := output.rfind(word, start, at)) >= 0:
        found = _FAILURES.search(output, max(0, at - _NEAR), at + _NEAR)
        # The edge of what was searched may have passed for the end of a line.
        if found and _FAILURES.match(output, found.start()):
            stop = output.find("\n", found.end())
            line = output[output.rfind("\n", 0, found.start()) + 1 : stop if stop >= 0 else None]
            return excerpt(line.strip("=- ") if len(line) <= _LINE_CHARACTERS else found[0].strip("(,= "))
    return None
