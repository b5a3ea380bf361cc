"""How the arms behaved, how runs with a finding fared, and the table of arms for other programs."""

import csv

from kit import as_json, supervise
from runs import JOURNAL, at, plain, two_arms, write

LOST = {"@journal.jsonl": None, "@state.json": None}


def test_behaviour_is_over_the_shared_instances_that_measured_it(tmp_path):
    for instance in ("one", "two", "lost"):
        plain(tmp_path, cell=f"runs/{instance}/A")
    plain(tmp_path, {"@journal.jsonl": JOURNAL[:6], "@workers/w-2.ndjson": None}, cell="runs/one/B")
    plain(tmp_path, cell="runs/two/B")
    plain(tmp_path, LOST, cell="runs/lost/B")
    plain(tmp_path, cell="runs/unshared/B")
    behaviour = as_json("compare", tmp_path)["comparisons"][0]["behaviour"]
    assert behaviour["workers"] == {"baseline": 3, "candidate": 2.5, "delta": -0.5, "instances": 2, "leftOut": 1}
    assert "| Workers | 3.00 | 2.50 | −0.50 | 2 of 3 |" in supervise("compare", tmp_path, "--format", "markdown").stdout


def test_tool_errors_are_compared_only_where_steps_were_recorded(tmp_path):
    journal = [
        {"kind": "spawned", "id": "boss", "at": at(0)},
        {"kind": "metered", "id": "boss", "at": at(1), "spend": {"tokens": {"input": 9, "output": 1}, "usd": 0.1}},
    ]
    call, end = {"kind": "tool", "id": "boss", "name": "Bash", "status": "error"}, {"kind": "settled", "id": "boss"}
    for arm, count in (("A", 1), ("B", 4)):
        calls = [{**call, "digest": str(n), "at": at(2 + n), "until": at(3 + n)} for n in range(count)]
        write(tmp_path / arm / "q1", {"journal.jsonl": [*journal, *calls, {**end, "status": "done", "at": at(20)}]})
    plain(tmp_path / "C", {"result.json": {"iid": "q1"}})
    result = as_json("compare", *(f"{arm}={tmp_path / arm}" for arm in "ABC"))
    with_steps, without = (one["behaviour"] for one in result["comparisons"])
    assert with_steps["toolErrors"] == {"baseline": 1, "candidate": 4, "delta": 3, "instances": 1, "leftOut": 0}
    assert "unavailable" in without["toolErrors"] and "unavailable" in without["avoidableUsd"]


def test_a_finding_is_set_against_success_over_graded_runs(tmp_path):
    plain(two_arms(tmp_path, 3), {"judge.json": None}, cell="runs/ungraded/A")
    assert as_json("compare", tmp_path)["byFinding"]["false-accept"] == {
        "present": {"successes": 0, "graded": 3, "successRate": 0},
        "absent": {"successes": 3, "graded": 3, "successRate": 1},
    }
    assert "association, not cause" in supervise("compare", tmp_path, "--format", "markdown").stdout


def test_a_table_tells_nothing_of_behaviour(tmp_path):
    result = as_json("compare", write(tmp_path, {"t.csv": "instance,arm,resolved\nq,A,1\nq,B,0\n"}) / "t.csv")
    assert "unavailable" in result["byFinding"] and "unavailable" in result["comparisons"][0]["behaviour"]


def test_csv_and_latex_mark_floors_and_keep_names_as_text(tmp_path):
    name = r"=[a]_50% \input{x}~"
    table = write(tmp_path, {"t.csv": f"instance,arm,resolved,usd\nq,{name},1,3\nr,{name},0,\n"}) / "t.csv"
    (row,) = csv.DictReader(supervise("compare", table, "--format", "csv").stdout.splitlines())
    assert (row["arm"], row["successRate"], row["meanUsd"], row["meanUsdAtLeast"]) == (f"'{name}", "0.5", "", "1.5")
    latex = supervise("compare", table, "--format", "latex").stdout
    assert r"={[}a{]}\_50\% \textbackslash{}input\{x\}\textasciitilde{} & 50\% &" in latex
    assert r"& $\geq$ \$1.50 &" in latex and latex.isascii()


def test_a_run_that_cannot_tell_is_not_one_without_the_finding(tmp_path):
    plain(two_arms(tmp_path, 3), {"result.json": None, "verify.log": None}, cell="runs/unverified/A")
    assert as_json("compare", tmp_path)["byFinding"]["false-accept"]["absent"]["graded"] == 3
    assert as_json("round", tmp_path)["byFinding"]["false-accept"]["absent"]["graded"] == 3
