"""A verdict claims no more than the attempts show."""

import polars as pl
import pytest

from supervise import SuperviseError
from supervise.commands.compare import CompareOptions, compare_sources
from supervise.commands.kit.settings import resolve_settings
from supervise.stats.instances import places

from kit import Unknown, as_json, check, supervise
from runs import JOURNAL, ROOT, at, plain, write

BARE = [*JOURNAL, {"kind": "settled", "id": ROOT, "status": "done", "at": at(100)}]


def with_its_export(out):
    supervise("export", out, "--to", "csv", "-o", out.parent / "runs.csv")
    return as_json("compare", out), as_json("compare", out.parent / "runs.csv")


def table(tmp_path, text):
    return write(tmp_path, {"t.csv": text}) / "t.csv"


@pytest.mark.parametrize(
    "refs, root, names",
    [
        (["/o/rep-0/q1", "/o/rep-1/q1", "/o/q2/rep-0"], "/o", ["q1", "q1", "q2"]),
        (["/o/arm-runs/a/q1", "/o/arm-runs/b/q1"], "/o/arm-runs", ["q1", "q1"]),
        (["s3://b/o/easy/q1"], "s3://b/o/", ["easy/q1"]),
        (["/o/q1"], "/o/q1", ["q1"]),
        (["/o/easy/q1", "/o/hard/q1"], None, ["easy/q1", "hard/q1"]),
    ],
)
def test_a_place_is_the_path_below_the_round(refs, root, names):
    assert places(refs, root) == names


def test_bare_journals_pair_by_folder_though_they_share_a_root_id(tmp_path):
    for arm, instance in [("old", "a"), ("old", "b"), ("new", "a"), ("new", "b")]:
        write(tmp_path / arm / instance, {"journal.jsonl": BARE, "judge.json": {"resolved": arm == "new"}})
    supervise("export", tmp_path / "old", "--to", "csv", "-o", tmp_path / "old.csv")
    for old in ("old", "old.csv"):
        result = as_json("compare", f"old={tmp_path / old}", f"new={tmp_path / 'new'}")
        check(result["comparisons"][0], pairs=2, fixed=["a", "b"])


@pytest.mark.parametrize("cost, reached, shown", [(1.25, 0.625, True), (2, 1, True), (0.5, 0.25, False)])
def test_equal_spend_is_read_between_whole_attempts(tmp_path, cost, reached, shown):
    source = table(tmp_path, f"instance,arm,resolved,usd\na,A,true,1\na,A,false,1\na,B,true,{cost}")
    assert as_json("compare", source)["comparisons"][0]["equalSpend"]["interpolated"] == reached
    assert (f"A reaches {100 * reached:g}%" in supervise("compare", source, "--format", "markdown").stdout) == shown


def test_a_mean_reward_does_not_leave_out_graded_attempts(tmp_path):
    source = table(tmp_path, "instance,resolved,reward\na,true,1\nb,false,")
    check(as_json("compare", source)["arms"]["t"], successRate=0.5, meanReward=Unknown())


@pytest.mark.parametrize("second, arms", [("y,m", ["x/m", "y/m"]), ("y,n", ["m", "n"]), ("x,n", ["m", "n"])])
def test_the_agent_names_an_arm_where_the_model_is_not_enough(tmp_path, second, arms):
    source = table(tmp_path, f"instance,agent,model,resolved\na,x,m,true\na,{second},false")
    assert list(as_json("compare", source)["arms"]) == arms


def test_a_cell_may_hold_a_whole_transcript(tmp_path):
    source = table(tmp_path, 'instance,log,resolved\na,"' + "step\n" * 50_000 + '",false')
    check(as_json("compare", source)["arms"]["t"], graded=1, successes=0)


def test_a_data_frame_is_a_source():
    def compared(**columns):
        options = CompareOptions(None, None, None, [], None)
        return compare_sources([(None, pl.DataFrame(columns))], resolve_settings({}), options)[0]

    assert compared(task_id=[1, 2], passed=[True, False]).arms["table"].success_rate == 0.5
    with pytest.raises(SuperviseError, match="column passed"):
        compared(task_id=[1], passed=[[True]])


def test_a_run_that_has_not_ended_is_pending(tmp_path):
    going = {"judge.json": None, "result.json": None, "@state.json": {"status": "running", "startedAt": at(0)}}
    plain(tmp_path / "out", cell="runs/a/SUP")
    plain(tmp_path / "out", going, cell="runs/b/SUP")
    for result in with_its_export(tmp_path / "out"):
        check(result["arms"]["SUP"], graded=1, pending=1, successRate=1)
        assert result["summary"].endswith("This is provisional, with 1 run not yet ended.")


def test_an_unreadable_score_is_no_full_reward(tmp_path):
    plain(tmp_path / "out", {"judge.json": {"resolved": True, "score": "low"}})
    for result in with_its_export(tmp_path / "out"):
        check(result["arms"]["SUP"], successRate=1, meanReward=Unknown())
