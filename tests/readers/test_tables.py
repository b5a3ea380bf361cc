"""Results as spreadsheets, people and other programs save them."""

import pytest

from kit import Unknown, as_json, check, supervise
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
