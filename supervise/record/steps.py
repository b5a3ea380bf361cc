"""Tool calls, compactions and received messages, in the one form that they keep from a reader to the analyzer."""

from typing import Literal, TypeAlias, final

from msgspec import Struct

from supervise.record.text import Said

# A step's time stays as written, in any form that `instant` reads: parsing them all slows a long session by a tenth.
Stamp: TypeAlias = str | int | float | None

# A command that may change a file.
WRITE = "write"
# In a benchmark attempt: a read beyond the checkout, a read of the task's solution, a write to the grader's files.
READ_BEYOND, READ_SOLUTION, WRITE_GRADER = "read-beyond", "read-solution", "write-grader"
# In the root's `records`: every step was checked for those three.
CONDUCT = "conduct"
# It surely changes code, and it may run tests. Of the two, the one that it did last comes last.
EDIT_CODE, TEST = "edit-code", "test"
# Its status may be another command's, as in `pytest | grep FAILED`.
TEST_STATUS_HIDDEN = "test-status-hidden"
# It runs `git commit` or `git push`, and it turns git's hooks off.
COMMIT, PUSH, NO_HOOKS = "commit", "push", "no-hooks"


class TaggedStep(Struct, gc=False, tag=True, array_like=True):
    """Tagged, so that a list of steps can go from one process to another as MessagePack."""


@final
class ToolUse(TaggedStep):
    # None for a result whose call is not in the transcript.
    name: str | None
    at: Stamp = None
    until: Stamp = None
    # `ok`, `error` or a journal's own word; None while there is no result.
    status: str | None = None
    edited: tuple[str, ...] = ()
    # An excerpt of its command, path or query, and a digest of its whole input.
    target: str | None = None
    digest: str | None = None
    error: str | None = None
    # It was made outside the agent's own context.
    internal: bool = False
    # The kinds of thing that its command does, such as `WRITE`.
    does: tuple[str, ...] = ()
    # Its error is that a person would not let it run.
    refused: bool = False
    id: str | None = None
    # The characters of its input and of its result. A picture's are unknown.
    input_chars: int = 0
    chars: int | None = None
    # The worker whose answer its result is.
    sender: str | None = None
    # If it only waits: `pending` when it found everything still running, else `over`.
    wait: str | None = None
    # A digest of its whole error without digits, and the line of its output that counts failed tests.
    error_digest: str | None = None
    failures: str | None = None
    # Where the answer that it hands in says that tests pass.
    claim: str | None = None
    said: Said | None = None
    # Its input names another branch, GitHub or a folder of Harbor's. It is never written.
    may_overstep: bool = False
    # The command or path by which it overstepped, and a line first seen in its result that was then written.
    reached: str | None = None
    copied: str | None = None


@final
class Compaction(TaggedStep):
    at: Stamp
    internal: bool = False
    said: Said | None = None


@final
class Received(TaggedStep):
    """A message that entered an agent's context. It is no step, and moves no step's index."""

    at: Stamp
    chars: int | None = None
    # The worker whose answer it is.
    sender: str | None = None
    kind: Literal["system", "prompt"] = "prompt"
    said: Said | None = None
