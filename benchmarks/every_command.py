"""Every command and library function on four inputs, to show where one is out of line with the others."""

import json
import os
import resource
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from make_round import make_round
from make_session import make_session, make_sessions
from measure import Command, baseline, run_once, seconds, set_aside, supervise

# A case that starts with `supervise.` is a call of the library. One that ends in AGAIN finds what the last one saved.
AGAIN = ", again"
EXPORTS = [f"export {{source}} --to {form} -o {{out}}" for form in ("parquet", "sqlite", "rollout")]
OTHER_EXPORTS = [f"export {{source}} --to {form} -o {{out}}" for form in ("csv", "perfetto", "otlp", "atif")]
ONE_RUN = [
    "report {source} --no-write",
    "report {source} --no-write" + AGAIN,
    "report {source} --html --report-dir {out}",
    "show {source}",
    "watch {source} --once",
    "diff {source} {source}",
    "profile {source}",
    "usage {source}",
    "search the {source} --limit 20",
    "hook {source} --no-write",
    "bundle {source} -o {out}",
    *EXPORTS,
    *OTHER_EXPORTS,
    "supervise.report({source})",
    "supervise.conversation({source})",
    "supervise.to_polars({source}, 'steps')",
]
SESSIONS = [
    "sessions",
    "usage",
    "usage" + AGAIN,
    "sessions" + AGAIN,
    "profile" + AGAIN,
    "profile --compact-at 100000" + AGAIN,
    "search marmalade" + AGAIN,
    "search the --limit 20" + AGAIN,
    "report --last" + AGAIN,
    "supervise.list_sessions()" + AGAIN,
    "supervise.usage()" + AGAIN,
    "supervise.profile()" + AGAIN,
    "keep" + AGAIN,
    "forget --until 2100-01-01 --yes" + AGAIN,
    "search marmalade",
    "round {source} --html --report-dir {out}",
    *EXPORTS,
    *OTHER_EXPORTS,
    "supervise.usage()",
    "supervise.search('marmalade')",
]
ROUND = [
    "round {source} --record",
    "round {source}" + AGAIN,
    *(case + AGAIN for case in ("status {source}", "runs {source}", "compare {source}", "history")),
    "watch {source} --once" + AGAIN,
    "supervise.report_round({source})" + AGAIN,
    "supervise.round_status({source})" + AGAIN,
    "supervise.list_runs({source})" + AGAIN,
    "supervise.compare({source})" + AGAIN,
    "supervise.to_polars({source})" + AGAIN,
    "supervise.find_runs({source})" + AGAIN,
    "usage {source}",
    "profile {source}",
    "search marmalade {source}",
    *EXPORTS,
    "supervise.report_round({source}, write=False)",
]


def every_figure(folder: Path, never_seen: Callable[[], None]) -> Iterator[tuple[str, str]]:
    """`view` and `collect` never end, and have benchmarks of their own."""
    make_round(small := folder / "small", 1)
    run = next(small.glob("*/runs/*/SUP"))
    # A run folder has no transcript, and so no ATIF.
    yield from _figures("One small run", run, run, [case for case in ONE_RUN if "atif" not in case], never_seen)
    transcript = make_session(folder / "large")["transcript"]
    Path("status.json").write_text(json.dumps({"transcript_path": transcript}))
    cases = [*ONE_RUN, "statusline < status.json", "statusline < status.json" + AGAIN]
    yield from _figures("200 MB session", folder / "large", Path(transcript), cases, never_seen)
    make_sessions(home := Path.home() / ".claude", sessions=1000, workers=2, calls=20)
    yield from _figures("1,000 sessions", home, home, SESSIONS, never_seen)
    set_aside(home)
    make_round(out := folder / "round", 500, 2)
    yield from _figures("2,000 runs", out, out, ROUND, never_seen)


def _figures(
    name: str, folder: Path, source: Path, cases: list[str], never_seen: Callable[[], None]
) -> Iterator[tuple[str, str]]:
    (plain,) = seconds(baseline(folder, Path.home() / "scratch"), times=3)
    yield f"**{name}**: `baseline.py`", f"{plain:.2f} s"
    for case in cases:
        words, out = case.removesuffix(AGAIN), Path.home() / "out"
        if words == case:
            never_seen()
        set_aside(out)
        before = _processor_seconds()
        taken = run_once(_command(words, source, out))
        label = words.replace(" -o {out}", "").format(source="X", out="DIR")
        figure = f"{taken:.2f} s, {taken / plain:.2f}× (processors {_processor_seconds() - before:.2f} s)"
        yield f"`{label}`{case.removeprefix(words)}", figure


def _command(words: str, source: Path, out: Path) -> Command:
    if words.startswith("supervise."):
        return Command([sys.executable, "-c", "import supervise; " + words.format(source=repr(os.fspath(source)))])
    arguments = words.format(source=shlex.quote(str(source)), out=shlex.quote(str(out)))
    return Command(["sh", "-c", f"{shlex.quote(str(supervise().words[0]))} {arguments}"])


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
