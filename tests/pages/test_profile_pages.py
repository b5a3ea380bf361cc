"""The profile as people see it: in a terminal, in Markdown, and on pages in headless Chromium."""

import shlex

import pytest
from pages.test_browser import HOSTILE, NARROW, overflows, show, window  # noqa: F401
from playwright.sync_api import expect
from stuck_session import COMMAND, stuck_session

from supervise import profile
from supervise.render.kit.screen import Terminal
from supervise.render.profile.terminal import profile_summary

from kit import as_json, supervise
from runs import at, plain, write

# ruff: noqa: F811

LONG_PATH = "/srv/shop/" + "deeply/nested/" * 9 + "ledger.py"


def reading_run(folder, tokens=50_000, model="claude-sonnet-4-5", target=LONG_PATH):
    """Starts with 10,000 tokens, reads one file, and carries it for three calls."""

    def call(seconds, size):
        spend = {"tokens": {"input": size, "output": 0, "cacheRead": 0, "cacheWrite": 0}}
        return {"kind": "metered", "id": "boss", "at": at(seconds), "model": model, "spend": spend}

    read = {"kind": "tool", "id": "boss", "name": "Read", "target": target, "status": "ok", "chars": 4 * tokens}
    journal = [
        {"kind": "spawned", "id": "boss", "at": at(0)},
        call(1, 10_000),
        {**read, "at": at(2), "until": at(3)},
        *(call(seconds, 10_000 + tokens) for seconds in (4, 5, 6)),
        {"kind": "settled", "id": "boss", "status": "done", "at": at(9)},
    ]
    return write(folder, {"journal.jsonl": journal})


def commands_in(text):
    return [shlex.split(line.partition("supervise ")[2]) for line in text.splitlines() if " supervise " in line]


@pytest.mark.parametrize("columns", [50, 80, 130])
def test_the_screen_opens_with_the_answer_and_a_path_keeps_its_file_name(tmp_path, columns):
    text = profile_summary(profile(reading_run(tmp_path)), "supervise profile", Terminal(columns, 24, colour=False))
    assert all(len(line) <= columns for line in text.splitlines() if " supervise " not in line)
    assert text.startswith("Tool results took 79% of ~$0.570.")
    assert "ledger.py" in text
    assert "50,000 tokens × 3 calls" in text
    assert "--compact-at" not in text
    assert "assumes the same work" in text
    assert "Delegation" not in text


def test_the_next_steps_work_when_pasted(tmp_path):
    text = supervise("profile", stuck_session(tmp_path / "a folder"), "--since", "2020-01-01").stdout
    assert "Workers' start-up cost" in text
    showing, compacting = commands_in(text)
    assert COMMAND in supervise(*showing).stdout
    assert "--since" in compacting
    replayed = supervise(*compacting).stdout
    assert "Compacting at 100,000 tokens would" in replayed
    assert "assumes the same work" in replayed
    assert "--compact-at" not in replayed


@pytest.mark.parametrize("kind", ["text", "markdown", "html"])
def test_a_cost_that_cannot_be_split_says_why(tmp_path, kind):
    unpriced = supervise("profile", reading_run(tmp_path / "a", model="home-made"), "--format", kind).stdout
    assert "The cost is unknown" in unpriced
    assert "home-made" in unpriced
    assert "$0.00" not in unpriced
    assert "cannot be split" in supervise("profile", plain(tmp_path / "b"), "--format", kind).stdout


def test_markdown_keeps_a_target_as_text(tmp_path):
    text = supervise("profile", reading_run(tmp_path, target="<b>|[a](b)"), "--format", "markdown").stdout
    assert r"| Read &lt;b&gt;\|\[a\](b) | supervisor, step 1 | 50,000 tokens × 3 calls | $0.450 |" in text


def test_the_flame_graph_zooms_by_keyboard_and_gives_a_command(show, tmp_path):
    page = show("profile", reading_run(tmp_path / "run", target=HOSTILE[0]))
    results, startup = (page.locator(".frame", has_text=name) for name in ("Tool results", "Start-up"))
    assert results.bounding_box()["width"] / startup.bounding_box()["width"] == pytest.approx(3.75, rel=0.02)
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(startup).to_be_hidden()
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".readout")).to_contain_text(f"Tool results › Read › {HOSTILE[0]}: $0.450")
    expect(page.locator(".readout code")).to_contain_text("--step 1")
    page.locator(".frame").first.click()
    expect(startup).to_be_visible()
    page.set_viewport_size(NARROW)
    assert not overflows(page)


def test_on_a_runs_page_a_piece_opens_its_step(show, tmp_path):
    page = show("report", reading_run(tmp_path / "run"))
    for way in (page.locator(".frame", has_text="ledger.py"), page.locator(".pieces button")):
        way.click()
        expect(page.locator(".step[aria-current]")).to_contain_text("ledger.py")
        page.keyboard.press("Escape")
        expect(way).to_be_focused()


def test_another_model_is_priced_without_steps(tmp_path):
    text = supervise("profile", plain(tmp_path), "--reprice", "workers=home-made", "--compact-at", 50_000).stdout
    assert "Running the workers on home-made cannot be priced" in text
    assert "Compacting at 50,000 tokens cannot be priced: this run records no steps." in text


def test_an_attempts_report_has_the_causes_of_the_profile(tmp_path):
    path = reading_run(tmp_path)
    causes = {one["cause"]: one["usd"] for one in as_json("profile", path)["byCause"]}
    assert as_json("report", path)["economics"]["usdByCause"] == pytest.approx(causes, abs=2e-6)


def test_a_comparison_shows_where_the_money_went_differently(tmp_path):
    for arm, tokens in (("A", 50_000), ("B", 20_000)):
        reading_run(tmp_path / arm / "q1", tokens)
        reading_run(tmp_path / arm / "q2", model="home-made" if arm == "B" else "claude-sonnet-4-5")
    arms = [f"{arm}={tmp_path / arm}" for arm in "AB"]
    assert as_json("compare", *arms)["comparisons"][0]["costByCause"] == {
        "causes": [
            {"cause": "tool-results", "baseline": 0.45, "candidate": 0.18, "delta": -0.27},
            {"cause": "startup", "baseline": 0.12, "candidate": 0.12, "delta": 0},
        ],
        "instances": 1,
        "leftOut": 1,
    }
    for kind in ("text", "markdown", "html"):
        assert "−~$0.270" in supervise("compare", *arms, "--format", kind).stdout
