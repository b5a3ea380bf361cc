"""Results as spreadsheets, people and other programs save them."""

import json

import pytest

from supervise.readers.results.recognition import opens_as_table
from supervise.readers.stores.disk import DISK

from kit import FIXTURES, SAMPLE_ROUND, Unknown, as_json, check, error_of, supervise
from runs import write


def test_incomplete_and_graded_rewards(tmp_path):
    write(
        tmp_path,
        {
            "a.csv": "instance,rep,resolved\nx,0,true\nx,1,false\ny,0,true\ny,1,\n",
            "b.csv": "instance,reward\nx,0.5\ny,1\n",
        },
    )
    arm = as_json("compare", tmp_path / "a.csv")["arms"]["a"]
    check(
        arm,
        attempts=4,
        graded=3,
        successRate=0.75,
        flaky=1,
        passAtK={"1": 0.75, "2": Unknown(saying="incomplete_attempts")},
    )
    check(
        as_json("compare", tmp_path / "b.csv")["arms"]["b"],
        meanReward=0.75,
        successRate=Unknown(saying="non_binary_reward"),
    )
    assert as_json("compare", tmp_path / "b.csv", "--threshold", 0.8)["arms"]["b"]["successRate"] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffInstance_ID;Resolved;Cost\r\n007;TRUE;0,5\r\n7;FALSE;1,5\r\n;;\r\n",
        "Round 12 results\n\ninstance_id , resolved , cost\n007 , yes , 0.5\n7 , no , 1.5\n",
        "instance_id\tresolved\tcost\n007\t1\t$0.50\n7\t0\t$1.50\n",
    ],
    ids=["european-excel", "title-row", "tabs-and-currency"],
)
def test_tables_as_people_save_them(tmp_path, text):
    check(
        as_json("compare", write(tmp_path, {"a.csv": text}) / "a.csv")["arms"]["a"],
        instances=2,
        successes=1,
        totalUsd=2,
    )


def test_a_repeated_attempt_is_refused(tmp_path):
    table = write(tmp_path, {"a.csv": "instance,rep,resolved\nshop-9,0,true\nshop-9,0,false\n"}) / "a.csv"
    assert "shop-9" in supervise("compare", table, code=1).stderr


def compared(tmp_path, files, *args):
    return as_json("compare", *(write(tmp_path, files) / name for name in files), *args)


CLEAN = "instance,arm,resolved,cost\ncafé,A,true,1234.5\nb,A,false,0.25\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
        CLEAN.replace("1234.5", '"$1,234.50"'),
        CLEAN.replace("\n", ",,\n") + ",,,,,\n",
        CLEAN.replace("b,A", "instance,arm,resolved,cost\nb,A"),
        '{"instance": "café", "arm": "A", "resolved": true, "cost": 1234.5}\n'
        '{"instance": "b", "arm": "A", "resolved": 0, "cost": 0.25}',
    ],
    ids=["cp1252", "unicode-text", "cr", "german", "currency", "empty-columns", "joined-files", "json-lines"],
)
def test_every_spelling_gives_the_clean_result(tmp_path, saved):
    assert compared(tmp_path, {"saved.txt": saved}) == compared(tmp_path, {"clean.csv": CLEAN})


@pytest.mark.parametrize(
    "rows, said",
    [
        ("a,maybe,1", "row 2, column resolved: 'maybe' is no verdict"),
        ('a,true,"1,234"', "row 2, column cost: '1,234' could be thousands or decimals"),
        ('a,true,"0,5"\nb,true,0.5', "row 2, column cost: '0,5' has a decimal comma"),
        ("a,true,1\nb,true,-1", "row 3, column cost: '-1' is negative"),
        ("a,true,0,5", "row 2: 4 cells under a header of 3"),
        ('a,true,1\n"b,true,1\nc,true,1', "row 3: a quote is opened and never closed"),
        ("a,true,1\n,true,1", "row 3, column instance: an empty cell names no instance"),
        ("a,true,1\nTotal,,1", "row 3, column instance: 'Total' looks like a summary row"),
    ],
)
def test_an_ambiguous_table_is_refused_with_row_column_and_cause(tmp_path, rows, said):
    table = write(tmp_path, {"a.csv": f"instance,resolved,cost\n{rows}\n"}) / "a.csv"
    assert f"{table}, {said}" in error_of("compare", table)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_our_own_exports_compare_like_their_round(tmp_path, kind):
    supervise("export", SAMPLE_ROUND, "--to", kind, "-o", tmp_path / "runs")
    assert as_json("compare", tmp_path / "runs")["summary"] == as_json("compare", SAMPLE_ROUND)["summary"]


def test_a_swe_bench_report_keeps_its_denominator(tmp_path):
    ids = {"total_instances": 500, "submitted_ids": list("abcdefg"), "resolved_ids": ["a"], "error_ids": ["e"]}
    result = compared(tmp_path, {"run.json": ids | {"unresolved_ids": ["b", "c"], "empty_patch_ids": ["d"]}})
    arm, (errors, left_out) = result["arms"]["run"], result["notes"]
    assert "did not apply" in errors and "2 predictions" in left_out
    check(arm, attempts=5, graded=4, successRate=0.25, rateBounds=[0.2, 0.4], totalUsd=Unknown())


def test_a_paired_ledger_gives_floors_for_the_supervisors_spend(tmp_path):
    row = {"solo_resolved": False, "sup_resolved": True, "sup_spentUsd": 0.5}
    result = compared(tmp_path, {"ledger.jsonl": [{"iid": key, **row} for key in "ab"]})
    check(result["comparisons"][0], baseline="solo", candidate="sup", fixed=["a", "b"], usdRatio=Unknown())
    assert result["arms"]["sup"]["totalUsd"] == Unknown(1)


def test_an_expected_instance_that_is_missing_is_ungraded(tmp_path):
    write(tmp_path, {"ids.txt": "\ufeffcafé\r\nb\r\nc\r\n"})
    check(compared(tmp_path, {"a.csv": CLEAN}, "--expect", tmp_path / "ids.txt")["arms"]["A"], attempts=3, graded=2)


@pytest.mark.parametrize(
    "listed",
    [
        "Nightly suite\n\ninstance_id,note\ncafé,x\nb,y, and more\nc,z\n",
        "sep=;\n;instance_id\n0;café\n1;b\n2;c\n",
        "Instance,Details\ninstance_id,note\ncafé,\nb,\nc,\n",
        "#,iid\n1,café\n# all, of, them\n2,b\n3,c\n",
        "iid\ncafé\n\nb\nc,d\n".encode("utf-16-le"),
        "café\rb\rc".encode("cp1252"),
    ],
    ids=["title", "sep-line", "two-row-header", "comment", "unmarked-utf-16", "cp1252"],
)
def test_expected_instances_as_people_save_them(tmp_path, listed):
    write(tmp_path, {"ids.csv": listed})
    check(compared(tmp_path, {"a.csv": CLEAN}, "--expect", tmp_path / "ids.csv")["arms"]["A"], attempts=3, graded=2)


def test_the_baseline_at_equal_spend(tmp_path):
    cheap = "instance,resolved,cost\na,1,1\na,0,1\nb,0,1\nb,0,1\nc,1,1\nc,1,1\n"
    result = compared(tmp_path, {"cheap.csv": cheap, "dear.csv": "instance,resolved,cost\na,1,2\nb,1,1\n"})
    check(
        result["comparisons"][0],
        usdRatio=1.5,
        equalSpend={"k": 2, "passAtK": 0.5, "interpolated": 0.375},
        unpaired=["c"],
        pairs=2,
    )


@pytest.mark.parametrize("text", ["instance,resolved\nx,1\n", 'Results\n\n"Task ID";"Score"\nx;1\n'])
def test_a_table_is_known_by_its_header_and_not_its_name(tmp_path, text):
    write(tmp_path, {"results": text, "log.csv": "warning\n" + json.dumps({"a": ["b", "instance", "model", "c"]})})
    assert [opens_as_table(DISK, str(tmp_path / name)) for name in ("results", "log.csv")] == [True, False]


def test_a_stream_may_be_called_csv(tmp_path):
    stream = (FIXTURES / "claude-stream/stream-2.1.75/stream.jsonl").read_text()
    named = write(tmp_path, {"a.csv": "npm notice\n" * 5000 + stream}) / "a.csv"
    assert [arm["attempts"] for arm in as_json("compare", named)["arms"].values()] == [1]
