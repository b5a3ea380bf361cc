"""Inspect's logs, against what the model server sent."""

import json
import random
import shutil
import sys
import zlib

import pytest

from supervise.base import limits
from supervise.readers.source import ReadOptions, Run, built_in
from supervise.readers.sources.inspect_ai.packing import Part, read_part
from supervise.readers.stores.disk import DISK

from kit import FIXTURES, Unknown, as_json, check, codes, error_of, known, report, supervise, tokens

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

INSPECT = FIXTURES / "inspect"
HANDOFF = next((INSPECT / "trees/logs").glob("*handoff*"))
TEAM = max((INSPECT / "arms/logs").iterdir())


def sample(case, name):
    run = json.loads((INSPECT / case / "truth.json").read_text())["runs"][f"{name}@1"]
    return report(INSPECT / case / "logs" / run["log"], "--session", name), run


def sent(run, *names):
    usages = [usage for name, usage in run["served"].items() if (name in names if names else name != "grader")]
    return sum(usage["input"] for usage in usages), sum(usage["output"] for usage in usages)


def is_floor(r, role="brain"):
    return isinstance(r["economics"][role]["tokensOut"], dict)


def cells(source):
    return as_json("round", source, "--no-write")["perCell"]


def edited(tmp_path, edit, name="log.json"):
    log = json.loads(HANDOFF.read_text())
    edit(log)
    (tmp_path / name).write_text(json.dumps(log))
    return tmp_path / name


def repacked(tmp_path, edit):
    with zipfile.ZipFile(TEAM) as old:
        members = {name: old.read(name) for name in old.namelist()}
    edit(members)
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in members.items():
            new.writestr(name, data)
    return tmp_path / "log.eval"


@pytest.mark.parametrize(
    ("case", "name"),
    [("tree-0.3.150", "old"), *(("trees", name) for name in ("handoff", "as-tool", "fan-out", "deep", "worker-crash"))],
)
def test_trees(case, name):
    r, run = sample(case, name)
    script, rows = run["script"], r["economics"]["perWorker"]
    check(r["orchestration"], delegationDepth=script["depth"], maxConcurrency=script["peak"], steers=0)
    assert r["decision"]["settledByStatus"] == script["statuses"]
    assert sorted(row["label"] for row in rows) == sorted(script["workers"])
    assert (r["economics"]["brain"]["tokensIn"], r["economics"]["brain"]["tokensOut"]) == sent(run, "root")
    for label in script["workers"]:
        assert sum(row["tokensIn"] for row in rows if row["label"] == label) == sent(run, label)[0]
    assert is_floor(r, "workers") == ("unanswered" in run)


@pytest.mark.parametrize("name", ["compaction", "agent-judge"])
def test_summarisers_and_graders_are_no_workers(name):
    r, run = sample("trees", name)
    assert (r["orchestration"]["workersSpawned"], tokens(r)) == (0, sent(run))


@pytest.mark.parametrize("name", ["http-retry", "cached", "cut-off", "token-limit", "time-limit", "no-grade"])
def test_each_call_counts_once(name):
    r, run = sample("edges", name)
    assert (tokens(r), is_floor(r)) == (sent(run), name == "time-limit")
    assert r["economics"]["brainTruncations"] == (name == "cut-off")
    assert r["economics"]["judgeUsd"] > 0
    resolved = {"C": True, "I": False, "NaN": None}[run["runner"]["scores"]["model_graded_qa"]]
    check(r["outcome"], supStatus="completed", judgeResolved=resolved)


@pytest.mark.parametrize("name", ["sample-retry", "crash", "grader-error"])
def test_a_retried_sample_is_a_floor(name):
    r, run = sample("edges", name)
    assert (tokens(r), is_floor(r)) == (sent(run), True)
    assert r["outcome"]["supStatus"] == ("failed" if name == "crash" else "completed")


def test_arms_are_named_by_what_differs_also_in_an_archive(tmp_path):
    expected = {(f"openai/gpt-4o style={s}", i, rep) for s in ("solo", "team") for i in "1234" for rep in (0, 1)}
    for source in (INSPECT / "arms/logs", shutil.make_archive(tmp_path / "logs", "gztar", INSPECT / "arms/logs")):
        assert {(cell["arm"], cell["instanceId"], cell["rep"]) for cell in cells(source)} == expected


def test_other_tasks_reruns_shards_and_listings(tmp_path):
    edited(tmp_path, lambda log: log["eval"].update(task="a", task_id="1"), "a.json")
    edited(tmp_path, lambda log: log["eval"].update(task="a", task_id="2"), "again.json")
    (tmp_path / "logs.json").write_text(json.dumps({"a.json": json.loads(HANDOFF.read_text())}))
    (tmp_path / "b.shards").mkdir()
    edited(tmp_path, lambda log: log["eval"].update(task_id="3"), "b.shards/0.json")
    shutil.copy(TEAM, tmp_path / "b.eval")
    found = [(cell["instanceId"], cell["rep"]) for cell in cells(tmp_path)]
    assert sorted(found) == [(name, rep) for name in ("a/handoff", *(f"stock/{i}" for i in "1234")) for rep in (0, 1)]


def test_only_the_newest_log_of_a_task_counts():
    folder = INSPECT / "killed-and-retried/logs"
    assert [cell["resolved"] for cell in cells(folder)] == [cell["resolved"] for cell in cells(max(folder.iterdir()))]
    killed = cells(next(path for path in sorted(folder.iterdir()) if "recovered" not in path.name))
    assert len(killed) == 4
    assert killed[-1]["resolved"] not in (True, False)
    assert isinstance(killed[-1]["tokens"], dict)


def test_naming_a_sample():
    assert "--session" in error_of("report", TEAM, "--no-write")
    assert "1@1, 1@2" in error_of("report", TEAM, "--no-write", "--session", "1").replace(" and ", ", ")
    assert "no sample 9" in error_of("report", TEAM, "--no-write", "--session", "9")
    by_uuid = report(TEAM, "--session", "c5EXWKvYSTguFoS3Rs35zs")
    assert by_uuid["economics"] == report(f"{TEAM}#1@1")["economics"]


@pytest.mark.parametrize(
    ("value", "score"),
    [("P", 0.5), ("N", 0), ("Yes", 1), (False, 0), ("0.25", 0.25), ({"a": 1, "b": 0}, 1), ("good", None), ([1], None)]
    + [(float(text), None) for text in ("nan", "-inf")],
)
def test_scores(tmp_path, value, score):
    log = edited(tmp_path, lambda log: log["samples"][0]["scores"]["model_graded_qa"].update(value=value, answer="NaN"))
    assert report(log)["outcome"]["judgeScore"] == score


def test_steps_and_nested_events_from_before_spans(tmp_path):
    def call(given):
        usage = {"total_tokens": given + 1, "output_tokens": 1}
        return {"event": "model", "model": "openai/gpt-4o", "output": {"usage": usage}}

    def step(kind, *events):
        return [{"event": "step", "action": "begin", "type": kind}, *events, {"event": "step", "action": "end"}]

    events = step("solver", call(10), {"event": "subtask", "name": "tally", "events": [call(200)]})
    old = {"id": "handoff", "transcript": {"events": events + step("scorer", call(3000))}}
    r = report(edited(tmp_path, lambda log: log.update(samples=[old])))
    assert (tokens(r), [row["label"] for row in r["economics"]["perWorker"]]) == ((210, 2), ["tally"])


def test_totals_without_events_may_hold_a_grader(tmp_path):
    r = report(edited(tmp_path, lambda log: log["samples"][0].update(events=[])))
    assert "usage-only" in codes(r)
    assert tokens(r) > tokens(report(HANDOFF))


def test_half_a_character_changes_nothing(tmp_path):
    log = edited(tmp_path, lambda log: log["samples"][0].update(input="\ud83d \U0001f600 \\ud83d"))
    assert tokens(report(log)) == tokens(report(HANDOFF))


def test_transcripts():
    source = built_in("inspect")
    bundle = source.read(DISK, Run("inspect", str(HANDOFF)), ReadOptions())
    agents = [ref.rpartition("#")[2] for _, ref in bundle.transcripts]
    root, _, checker, gone = source.transcripts(DISK, str(HANDOFF), [*agents, "gone@1/"])
    assert [message.kind for message in root.messages[:4]] == ["system", "prompt", "reply", "tool"]
    assert [message.name for message in checker.messages if message.kind == "tool"] == ["lookup", "submit"]
    assert [message.said.text for message in checker.messages if message.status == "error"] == ["no such key"]
    assert "attachment://" not in repr([root, checker])
    assert root.gap is None
    assert "gone@1" in gone.gap


@pytest.mark.parametrize("log", [TEAM, HANDOFF], ids=["eval", "json"])
def test_a_cut_log_gives_one_line(tmp_path, log):
    (cut := tmp_path / f"cut{log.suffix}").write_bytes(log.read_bytes()[:20_000])
    line = error_of("report", cut, "--no-write")
    assert cut.name in line
    assert "cut short" in line


def test_a_newer_version(tmp_path):
    assert "newer" in error_of("report", edited(tmp_path, lambda log: log.update(version=3)), "--no-write")
    r = report(edited(tmp_path, lambda log: log["samples"][0]["events"].append({"event": "novel"}), "novel.json"))
    assert "unknown-lines" in codes(r)


def test_a_bad_member_harms_no_other_sample(tmp_path):
    def edit(members):
        members["samples/1_epoch_1.json"] = members["samples/1_epoch_1.json"][:900]
        members["samples/2_epoch_1/sample.json"] = members.pop("samples/2_epoch_1.json")

    pairs = zip(cells(repacked(tmp_path, edit)), cells(TEAM), strict=True)
    changed = {(new["instanceId"], new["rep"]): new["tokens"] for new, old in pairs if new["tokens"] != old["tokens"]}
    assert changed == {("1", 0): Unknown(), ("2", 0): Unknown()}


def test_limits_on_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARTIFACT_BYTES", limits.MIB)
    log = repacked(tmp_path, lambda members: members.update({"samples/1_epoch_1.json": b" " * 2 * limits.MIB}))
    assert "limit of 1 MiB" in json.dumps(report(log, "--session", "1@1"))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    assert "limit of 1 MiB" in error_of("report", shutil.copy(log, tmp_path / "copy.eval"), "--no-write")


def test_a_member_of_several_frames(tmp_path):
    packed = zstd.compress(b"one") + zstd.compress(b"two")
    (tmp_path / "member").write_bytes(bytes(30) + packed)
    with open(tmp_path / "member", "rb") as file:
        assert read_part(file, Part(0, 6, 93, len(packed), zlib.crc32(b"onetwo"))) == b"onetwo"
        with pytest.raises(OSError, match="damaged"):
            read_part(file, Part(0, 3, 93, len(packed), zlib.crc32(b"one")))


@pytest.mark.parametrize("seed", range(30))
def test_garbled_counts_give_the_truth_or_a_floor(tmp_path, seed):
    def garble(log):
        chance = random.Random(seed)
        event = chance.choice([event for event in log["samples"][0]["events"] if event["event"] == "model"])
        holder = chance.choice([event, event["output"], *[event["output"]["usage"]] * 3])
        holder[chance.choice(sorted(holder))] = chance.choice(["x", -1, 1e30, [], {}, None])

    r, whole = report(edited(tmp_path, garble)), report(HANDOFF)
    for role in ("brain", "workers"):
        for key in ("tokensIn", "tokensOut"):
            got, true = r["economics"][role][key], whole["economics"][role][key]
            assert got == true or (isinstance(got, dict) and (known(got) or 0) <= true)


def one_call(tmp_path, name="log", model="openai/gpt-4o", spec=None, plan=None, call=None, output=None, **fields):
    """A log of one sample with one call, which costs $0.035 on gpt-4o."""
    output = {"usage": {"input_tokens": 10_000, "output_tokens": 1000, "total_tokens": 11_000}} | (output or {})
    event = {"event": "model", "timestamp": "2026-07-01T10:00:00Z", "model": model, "output": output} | (call or {})
    own = {"id": 1, "scores": {"match": {"value": "C"}}, "events": [event]} | fields
    spec = {"task": "shop", "task_id": name, "model": model} | (spec or {})
    log = {"version": 2, "status": "success", "eval": spec, "plan": plan, "samples": [own]}
    (tmp_path / f"{name}.json").write_text(json.dumps(log))
    return tmp_path / f"{name}.json"


@pytest.mark.parametrize(
    ("setup", "label"),
    [
        ({"spec": {"config": {"turn_limit": 5}}}, " turn_limit=5"),
        ({"spec": {"config": {"cost_limit": 0.5}}}, " cost_limit=0.5"),
        ({"spec": {"model_args": {"revision": "b"}}}, " revision=b"),
        ({"spec": {"task_version": 2}}, " task_version=2"),
        ({"spec": {"model_roles": {"critic": [{"model": "a"}, {"model": "b"}]}}}, " critic=a+b"),
        ({"plan": {"steps": [{"solver": "react", "params_passed": {"attempts": 3}}]}}, " attempts=3 plan=react"),
        ({"plan": {"config": {"timeout": 60, "batch": True}}}, ""),
        ({"spec": {"task_version": 0, "config": {"token_limit_type": "all"}}}, ""),
    ],
)
def test_arms_follow_inspects_task_identity(tmp_path, setup, label):
    one_call(tmp_path, "a")
    one_call(tmp_path, "b", **setup)
    assert {cell["arm"] for cell in cells(tmp_path)} == {"openai/gpt-4o", "openai/gpt-4o" + label}


@pytest.mark.parametrize(
    ("setup", "usd"),
    [
        (
            {"model": "anthropic/claude-opus-4", "output": {"fallback": {"fallback_model": "claude-sonnet-4-5"}}},
            0.045,
        ),
        ({"model": "openai/azure/my-gpt-4o-mini", "output": {"model": "gpt-4o-mini"}}, 0.0021),
        ({"call": {"config": {"batch": {"size": 5}}}}, 0.0175),
        ({"call": {"config": {"batch": False}}}, 0.035),
    ],
)
def test_a_call_is_priced_as_it_was_served(tmp_path, setup, usd):
    check(report(one_call(tmp_path, **setup))["economics"], allInUsd=usd)


@pytest.mark.parametrize(("total", "expected"), [(1100, (1000, 100)), (1150, (1000, 150)), (1130, (1030, 100))])
def test_the_total_tells_where_reasoning_lies(tmp_path, total, expected):
    usage = {"input_tokens": 1000, "output_tokens": 100, "reasoning_tokens": 50, "total_tokens": total}
    assert tokens(report(one_call(tmp_path, output={"usage": usage}))) == expected


def test_an_invalidated_sample_is_ungraded(tmp_path):
    r = report(one_call(tmp_path, invalidation={"reason": "the answer leaked"}))
    assert r["outcome"]["judgeResolved"] is None


def test_a_crash_is_told_by_its_cause_and_not_by_the_request():
    reason = sample("trees", "worker-crash")[0]["diagnosis"]["failureReason"]
    assert "BadRequestError('Error code: 400 - scripted failure')" in reason
    assert "Request:" not in reason


def test_samples_that_were_run_again_are_floors(tmp_path):
    folder = INSPECT / "killed-and-retried/logs"
    for source in (folder, shutil.copy(max(folder.iterdir()), tmp_path)):
        assert [isinstance(cell["tokens"], dict) for cell in cells(source)] == [False, True, False, True]


def test_an_older_log_beside_this_one_shows_an_earlier_try(tmp_path):
    last = one_call(tmp_path, "tuesday_shop_t1", spec={"task_id": "t1", "created": "2026-07-02T00:00:00Z"}, uuid="b")
    assert not is_floor(report(last))
    one_call(tmp_path, "monday_shop_t1", spec={"task_id": "t1", "created": "2026-07-01T00:00:00Z"}, uuid="a")
    assert is_floor(report(last))


def test_a_model_that_declined_in_mid_reply_is_paid_too(tmp_path):
    declined = {"type": "message", "input_tokens": 10_000, "output_tokens": 100}
    answered = {"type": "fallback_message", "model": "claude-haiku-4-5", "input_tokens": 10_000, "output_tokens": 1000}
    fallback = {"fallback_model": "claude-haiku-4-5", "metadata": {"iterations": [declined, answered]}}
    r = report(one_call(tmp_path, model="anthropic/claude-sonnet-4-5", output={"fallback": fallback}))
    assert tokens(r) == (20_000, 1100)
    check(r["economics"], allInUsd=0.0465)


def test_a_refused_call_is_a_failed_step_that_cost_nothing(tmp_path):
    log = one_call(tmp_path, call={"error": "too long"}, output={"usage": None})
    check(report(log)["economics"], allInUsd=0)
    supervise("export", log, "--to", "csv", "--table", "steps", "-o", tmp_path / "steps.csv")
    assert "too long" in (tmp_path / "steps.csv").read_text("utf-8")


@pytest.mark.parametrize(("config", "attempts"), [({}, 5), ({"limit": 2, "epochs": 2}, 4), ({"limit": [3, 9]}, 2)])
def test_a_log_that_names_no_planned_ids_still_counts_them(tmp_path, config, attempts):
    assert len(cells(one_call(tmp_path, spec={"dataset": {"samples": 5}, "config": config}))) == attempts


def test_of_two_copies_of_a_log_the_fuller_one_counts(tmp_path):
    for folder, samples in (("a", 1), ("backup", 0)):
        (tmp_path / folder / "run.shards").mkdir(parents=True)
        edited(tmp_path / folder / "run.shards", lambda log, n=samples: log.update(samples=log["samples"][:n]))
    assert [cell["resolved"] for cell in cells(tmp_path)] == [True]
