"""Prints the figures of the performance page: `make bench`, or `make bench ONLY="rounds sessions"`. Linux only.

Each benchmark makes its own input, and times its yardstick in the same run.
"""

import json
import os
import random
import shlex
import shutil
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

from every_command import every_figure
from make_rollouts import make_rollouts
from runner_logs import runner_figures
from trace_files import trace_figures
from viewer_list import viewer_figures
from viewer_run import run_screen_figures
from watching import watch_figures

from loopback import S3_KEYS, Proxy, dask_cluster, s3_store, seaweedfs, upload
from make_round import make_round
from make_session import make_session, make_sessions
from measure import Command, baseline, megabytes, run_once, seconds, set_aside, side_by_side, supervise, use_home


def logbook_folder() -> Path:
    return Path.home() / ".local/share/supervise/logbook"


def never_seen() -> None:
    """The next command finds no saved result and no logbook."""
    set_aside(Path.home() / ".cache", logbook_folder())


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def say(work: str, figure: str) -> None:
    print(f"| {work} | {figure} |", flush=True)


def ratio(work: str, ours: float, theirs: float, yardstick: str) -> None:
    say(work, f"{ours / theirs:.2f}× {yardstick} ({ours:.2f} s, {theirs:.2f} s)")


def memory(work: str, command: Command) -> None:
    say(f"{work}: memory", f"{megabytes(command):.0f} MB")


def cold_round(out: Path, *args: object) -> Command:
    """With no saved result and no earlier report."""
    earlier = ("run-report*", "*/runs/*/*/run-report*")
    return supervise(
        "round", out, *args, reset=lambda: set_aside(Path.home() / ".cache", *chain(*map(out.glob, earlier)))
    )


def rounds(folder: Path) -> None:
    make_round(out := folder / "2000", 500, 2)
    commands = baseline(out, folder / "scratch"), cold_round(out), supervise("round", out)
    plain, cold, unchanged = seconds(*commands, times=15)
    ratio("`round`, 2,000 runs, cold", cold, plain, "`baseline.py`")
    ratio("`round`, 2,000 runs, unchanged", unchanged, plain, "`baseline.py`")
    run_once(supervise("round", out, "--html"))
    page = out / "run-report-round.html"
    say("Its page", f"{page.stat().st_size / 1e6:.1f} MB")
    if chromium := shutil.which("chromium"):
        browser = [chromium, "--headless", "--no-sandbox", "--disable-background-networking", "--log-level=3"]
        shots = (Command([*browser, f"--screenshot={folder}/page.png", url]) for url in (page.as_uri(), "about:blank"))
        ratio("Starting Chromium and drawing that page", *seconds(*shots), "an empty page")


def large_round(folder: Path) -> None:
    make_round(small := folder / "2000", 500, 2)
    make_round(large := folder / "20000", 5000, 2)
    ratio("`round`, 20,000 runs, cold", *seconds(cold_round(large), cold_round(small), times=3), "2,000 runs")
    memory("`round`, 20,000 runs", cold_round(large))


def small_report(folder: Path) -> None:
    make_round(folder, 1)
    imports = Command([sys.executable, "-c", "import click, pydantic.main, jinja2"])
    ours = supervise("report", next(folder.glob("*/runs/*/SUP")))
    ratio("`report`, one small run", *seconds(ours, imports, times=21), "importing click, pydantic and jinja2")


def sessions(folder: Path) -> None:
    transcript = make_session(folder / "claude")["transcript"]
    one, other = (baseline(folder / "claude", folder / name) for name in ("scratch", "other"))
    worker = min(folder.glob("claude/**/agent-*.jsonl")).stem.removeprefix("agent-")
    first = supervise("report", transcript, reset=never_seen)
    show = supervise("show", transcript, "--worker", worker, reset=never_seen)
    commands = [one, side_by_side(one, other), first, show]
    if ccusage := shutil.which("ccusage"):
        commands.append(
            Command(["env", f"CLAUDE_CONFIG_DIR={folder / 'claude'}", ccusage, "claude", "session", "--offline"])
        )
    plain, pair, ours, shown, *theirs = seconds(*commands, times=15)
    ratio("`report`, 200 MB session", ours, plain, "`baseline.py`")
    ratio("`show`, one of its workers", shown, ours, "its report")
    ratio("Two of that yardstick at once", pair, plain, "one")
    for taken in theirs:
        ratio("ccusage `--offline` on it", taken, plain, "`baseline.py`")
    memory("`report`, 200 MB session", first)
    memory("Its rollout export", supervise("export", transcript, "--to", "rollout", "-o", folder / "rows.jsonl"))


def codex_session(folder: Path) -> None:
    ours = supervise("report", make_rollouts(folder / "codex")["transcript"], reset=never_seen)
    plain = baseline(folder / "codex", folder / "scratch")
    ratio("`report`, 200 MB Codex session", *seconds(ours, plain, times=15), "`baseline.py`")
    memory("`report`, 200 MB Codex session", ours)


def large_session(folder: Path) -> None:
    small = supervise("report", make_session(folder / "small")["transcript"], reset=never_seen)
    large = supervise("report", make_session(folder / "large", workers=500)["transcript"], reset=never_seen)
    ratio("`report`, 2 GB session", *seconds(large, small, times=3), "200 MB")
    memory("`report`, 2 GB session", large)


def many_workers(folder: Path) -> None:
    for workers in (10_000, 100_000):
        make_round(folder / str(workers), 1, workers=workers)
    large, small = (
        supervise("report", next(folder.glob(f"{workers}/*/runs/*/SUP-STEER"))) for workers in (100_000, 10_000)
    )
    ratio("`report`, 100,000 workers", *seconds(large, small, times=3), "10,000 workers")
    memory("`report`, 100,000 workers", large)


def listing(folder: Path) -> None:
    make_sessions(Path.home() / ".claude", sessions=1000, workers=3, calls=5)
    first = supervise("sessions", reset=never_seen)
    once, again = seconds(first, supervise("sessions"), times=3)
    ratio("`sessions`, 1,000 sessions, again", again, once, "the first time")


def usage(folder: Path) -> None:
    def first_time(source: Path) -> Command:
        return supervise("usage", source, reset=never_seen)

    make_sessions(home := Path.home() / ".claude", sessions=1000, workers=2, calls=20)
    first = supervise("usage", reset=never_seen)
    plain, once, again = seconds(baseline(home, folder / "scratch"), first, supervise("usage"), times=7)
    ratio("`usage`, 1,000 sessions, the first time", once, plain, "`baseline.py`")
    ratio("`usage`, 1,000 sessions, again", again, plain, "`baseline.py`")
    memory("`usage`, 1,000 sessions", first)
    make_sessions(many := folder / "many", sessions=10_000, workers=2, calls=20)
    ratio("`usage`, 10,000 sessions", *seconds(first_time(many), first_time(home), times=1), "1,000 sessions")


def profile(folder: Path) -> None:
    def after_usage() -> None:
        never_seen()
        run_once(supervise("usage"))

    transcript = make_session(folder / "claude")["transcript"]
    ours, report = (supervise(name, transcript, reset=never_seen) for name in ("profile", "report"))
    ratio("`profile`, 200 MB session", *seconds(ours, report, times=15), "its report")
    make_sessions(home := Path.home() / ".claude", sessions=1000, workers=2, calls=20)
    many, plain = supervise("profile", reset=after_usage), baseline(home, folder / "scratch")
    ratio("`profile`, 1,000 sessions, after `usage`", *seconds(many, plain, times=5), "`baseline.py`")
    memory("`profile`, 1,000 sessions", many)


def logbook(folder: Path) -> None:
    make_sessions(home := Path.home() / ".claude", sessions=1000, workers=2, calls=20)
    run_once(supervise("usage"))
    say("The logbook of 1,000 sessions", f"{size_of(logbook_folder()) / size_of(home):.1%} of their size")
    search, keep = supervise("search", "marmalade", reset=never_seen), supervise("keep", reset=never_seen)
    plain, searched, kept = seconds(baseline(home, folder / "scratch"), search, keep, times=5)
    ratio("`search` of them for a rare word, the first time", searched, plain, "`baseline.py`")
    ratio("`keep`, the first time", kept, plain, "`baseline.py`")
    memory("`keep`, 1,000 sessions", keep)


def growing_session(folder: Path) -> None:
    transcript = make_session(home := Path.home() / ".claude")["transcript"]
    worker = min(home.rglob("agent-*.jsonl"))
    last = json.loads(worker.read_bytes().splitlines()[-1])

    def grow() -> None:
        last["uuid"] = last["requestId"] = last["message"]["id"] = str(time.time_ns())
        with worker.open("a") as file:
            file.write(json.dumps(last) + "\n")

    (payload := folder / "status.json").write_text(json.dumps({"transcript_path": transcript}))
    words = shlex.join(map(str, supervise("statusline").words))
    status = Command(["sh", "-c", f"{words} < {shlex.quote(str(payload))}"], grow)
    report = supervise("report", transcript, reset=grow)
    run_once(report)
    plain, line, reported = seconds(baseline(home, folder / "scratch"), status, report, times=15)
    ratio("`statusline`, 200 MB session, after one worker's file grew", line, plain, "`baseline.py`")
    ratio("`report`, the same", reported, plain, "`baseline.py`")


def everything(folder: Path) -> None:
    for row in every_figure(folder, never_seen):
        say(*row)


def watching(folder: Path) -> None:
    for row in watch_figures(folder):
        say(*row)


def viewer(folder: Path) -> None:
    for row in viewer_figures(folder, never_seen):
        say(*row)


def run_screen(folder: Path) -> None:
    for row in run_screen_figures(folder):
        say(*row)


def runner_logs(folder: Path) -> None:
    for row in runner_figures(folder):
        say(*row)


def traces(folder: Path) -> None:
    for row in trace_figures(folder):
        say(*row)


def comparison(folder: Path) -> None:
    rng, table = random.Random(1), folder / "attempts.csv"
    with table.open("w") as file:
        file.write("instance_id,arm,rep,resolved,usd\n")
        for instance in range(100_000):
            ease = rng.random()
            file.writelines(
                f"task-{instance},{arm},{rep},{rng.random() < ease},{rng.random():.4f}\n"
                for arm in "ab"
                for rep in range(5)
            )
    reading = Command([sys.executable, "-c", "import polars, sys; polars.read_csv(sys.argv[1])", table])
    ratio("`compare`, a million attempts", *seconds(supervise("compare", table), reading), "`polars.read_csv`")


def bucket(folder: Path) -> None:
    if not (weed := shutil.which("weed")):
        say("From S3", "not measured: needs SeaweedFS")
        return
    make_round(out := folder / "out", 25, 2)
    with seaweedfs(weed, folder) as port, Proxy(port, delay=0.02) as proxy:
        os.environ.update(S3_KEYS, AWS_ENDPOINT_URL=proxy.url)
        ours = supervise("round", upload(out, port, "small"), "--force")
        (together,), requests = seconds(ours, times=3), len(proxy.requests) / 3
        fetched = {path.split("/", 2)[2] for method, path in proxy.requests if method == "GET" and "?" not in path}
        store, began = s3_store(proxy.server_port), time.perf_counter()
        for key in fetched:
            store.get(key).bytes()
        ratio(
            "`round`, 100 runs from S3, 20 ms away",
            together,
            time.perf_counter() - began,
            "fetching its files one by one",
        )
        for workspace in out.glob("*/runs/*/*/ws"):
            for number in range(50):
                (workspace / f"src/extra_{number}.py").write_text("pass\n")
        proxy.requests.clear()
        run_once(supervise("round", upload(out, port, "large")))
        say(
            "Requests per run, with 1 and 51 files in its workspace",
            f"{requests / 100:.1f} and {len(proxy.requests) / 100:.1f}",
        )


def cluster(folder: Path) -> None:
    make_round(small := folder / "200", 50, 2)
    make_round(large := folder / "2000", 500, 2)
    with dask_cluster(2, folder) as (address, _):
        for name, args in (
            ("One process", ("--jobs", 1)),
            ("Two processes", ("--jobs", 2)),
            ("Two Dask workers", ("--scheduler", address)),
        ):
            few, many = seconds(cold_round(small, *args), cold_round(large, *args), times=3)
            each = (many - few) / 1800
            say(name, f"{1000 * each:.2f} ms a run, after {few - 200 * each:.1f} s")


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        rounds,
        sessions,
        codex_session,
        small_report,
        watching,
        run_screen,
        viewer,
        runner_logs,
        traces,
        comparison,
        listing,
        usage,
        profile,
        logbook,
        growing_session,
        bucket,
        cluster,
        large_round,
        large_session,
        many_workers,
        everything,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {' '.join(BENCHMARKS)}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="supervise-bench-") as scratch:
            use_home(Path(scratch, "home"))
            BENCHMARKS[name](Path(scratch))
