"""The pages of a folder of sessions and of usage, in headless Chromium, and the same sessions as text."""

import shlex

import pytest
from pages.test_browser import HOSTILE, NARROW, column, overflows, show, window  # noqa: F401
from playwright.sync_api import expect

from supervise import render_html
from supervise.base.measured import floored
from supervise.documents.rollup import Rollup
from supervise.documents.usage import Usage, UsageFigures, UsageRow
from supervise.render.kit.screen import Terminal
from supervise.render.round.terminal import round_summary
from supervise.render.usage.page import render_usage_page
from supervise.render.usage.sessions_cells import project_names
from supervise.stats.usage_outline import UsageOutline

from kit import as_json, supervise
from make_session import make_sessions

# ruff: noqa: F811

DAMAGED = ["a file is damaged"]


@pytest.fixture
def folder(tmp_path):
    make_sessions(tmp_path / "claude", sessions=30, workers=1, calls=1)
    return tmp_path / "claude/projects"


def rollup_of(folder):
    return Rollup.model_validate_json(supervise("round", folder, "--format", "json", "--jobs", 1).stdout)


@pytest.fixture
def show_text(show, tmp_path):
    def opened(text):
        (tmp_path / "text.html").write_text(text, "utf-8")
        return show(tmp_path / "text.html")

    return opened


def figures(usd):
    tokens = dict.fromkeys(("calls", "tokens_in", "tokens_out", "cache_read", "cache_write"), 10)
    return {"sessions": 1, "all_in_usd": usd, "estimated_usd": 0, "workers_usd": 1.0, "avoidable_usd": 0.5, **tokens}


def usage_page(by, rows, total):
    rows = [UsageRow(**dict(zip(by, keys, strict=True)), **figures(usd)) for *keys, usd in rows]
    usage = Usage(by=by, timezone="Asia/Tokyo", rows=rows, total=UsageFigures(**figures(total)))
    return render_usage_page(usage, UsageOutline(None, None, None, [], []))


def labels(page):
    return [period.get_attribute("aria-label") for period in page.locator(".period").all()]


def test_days_and_projects_lead_to_their_sessions(show, folder, tmp_path):
    supervise("round", folder, "--html", "--report-dir", tmp_path / "reports", "--jobs", 1)
    page = show(tmp_path / "reports/run-report-round.html")
    expect(page.locator(".lead")).to_contain_text("30 sessions in 5 projects, from 2026-07-01 to 2026-07-02")
    assert "success" not in page.inner_text("main").lower()
    dates = column(page, "#sessions", 2)
    assert dates == sorted(dates, reverse=True)
    page.locator(".period").last.click()
    assert [date[:10] for date in column(page, "#sessions", 2)] == ["2026-07-02"] * 6
    page.locator(".bars").get_by_role("link", name="shop2").click()
    assert column(page, "#sessions", 3) == ["shop2"] * 6
    page.locator("#sessions").get_by_role("button", name="Cost").click()
    costs = column(page, "#sessions", 5)
    assert costs == sorted(costs)
    page.locator("#sessions tr:visible a").first.click()
    expect(page.locator("h1")).to_contain_text("Port the shop")
    page.go_back()
    assert column(page, "#sessions", 5) == costs


def test_sessions_as_text_have_projects_and_no_arms(folder):
    rollup, markdown = rollup_of(folder), supervise("round", folder, "--format", "markdown").stdout
    for text in (markdown, round_summary(rollup, Terminal(80, 24, False))):
        assert "30 sessions in 5 projects" in text and "shop2" in text and "2026-07-02" in text
        assert "Arm" not in text and "Success" not in text


def test_an_unreadable_session_makes_the_total_a_floor(show, folder):
    next(folder.glob("*/*.jsonl")).write_text("{")
    page = show("round", folder, "--jobs", 1)
    expect(page.locator(".lead")).to_contain_text("cost at least")
    expect(page.locator("#sessions tbody tr")).to_have_count(30)


def test_the_listing_totals_all_that_match(folder):
    home = {"CLAUDE_CONFIG_DIR": str(folder.parent)}
    rows, text = as_json("sessions", **home), supervise("sessions", "--limit", 2, **home).stdout
    assert {row["status"] for row in rows} == {"completed"} and text.count("completed") == 2
    assert f"Total: 30 sessions, costing ~${sum(row['allInUsd'] for row in rows):.2f}." in text
    assert "and 28 more: --limit 30" in text and "this machine's clock" in text


def test_folders_of_one_name_are_told_apart():
    names = project_names(["/a/x/shop", "/a/y/shop", "C:\\work\\docs", "/"])
    assert [names[path] for path in ("/a/x/shop", "C:\\work\\docs", "/")] == ["x/shop", "docs", "/"]


def test_periods_are_stacked_in_order_and_floors_are_marked(show_text):
    rows = [("2026-07-01", "a", 6.0), ("2026-07-01", "b", 2.0), ("2026-07-02", "a", floored(4.0, DAMAGED))]
    rows += [("2026-07-04", "b", 1.0), ("2027-01-01", None, floored(0, DAMAGED)), (None, "a", 1.0)]
    page = show_text(usage_page(["day", "model"], rows, floored(14.0, DAMAGED)))
    assert labels(page) == ["2026-07-01: $8.00", "2026-07-02: ≥ $4.00", "2026-07-04: $1.00", "2027-01-01: unavailable"]
    first, second, fourth, _ = (stack.bounding_box() for stack in page.locator(".period .stack").all())
    assert first["height"] == pytest.approx(2 * second["height"], abs=1)
    assert fourth["x"] - second["x"] == pytest.approx(2 * (second["x"] - first["x"]), abs=1)
    assert [page.locator(mark).count() for mark in (".period .open-end", ".cut", ".period .c1")] == [2, 1, 2]
    expect(page.locator(".lead")).to_contain_text("at least $14.00")
    expect(page.locator(".tiles")).not_to_contain_text("%")
    expect(page.locator("footer")).to_contain_text("Asia/Tokyo")
    page.get_by_role("button", name="Cost").click()
    assert column(page, "#rows", 3) == ["$1.00", "$1.00", "$2.00", "≥ $4.00", "$6.00", "unavailable"]
    expect(page.locator("tfoot")).to_contain_text("≥ $14.00")


def test_usage_states_its_period_each_models_total_and_the_way_to_a_session(show, folder):
    asked = ("usage", folder, "--since", "2026-07-02", "--timezone", "UTC", "--jobs", 1)
    page = show(*asked, "--by", "project")
    expect(page.locator("header")).to_contain_text("on 2026-07-02.")
    expect(page.locator("header")).to_contain_text("Period: since 2026-07-02 (UTC)")
    models = as_json(*asked, "--by", "model")["rows"]
    assert page.locator("#models bdi").all_inner_texts() == [row["model"] for row in models]
    expect(page.locator("#models .n").first).to_contain_text(f"${models[0]['allInUsd']:.2f}")
    _, *words, flag = shlex.split(page.locator("#costliest code").first.inner_text())
    assert flag == "--open"
    assert as_json(*words)["runRef"]


def test_a_row_keeps_its_name_beside_its_figures_on_a_phone(show_text):
    page = show_text(usage_page(["model"], [(f"terminus-2__gpt-5-with-a-long-name-{n}", 1.0) for n in "ab"], 2.0))
    page.set_viewport_size(NARROW)
    page.locator("#rows .scroll").evaluate("table => table.scrollLeft = 1000")
    for name in (page.locator("#rows td").first, page.locator(".bars bdi").first):
        assert name.bounding_box()["x"] > 0
        assert name.evaluate("name => name.scrollWidth <= name.clientWidth")


def test_an_opened_page_replaces_no_other_and_the_oldest_make_room(folder, tmp_path):
    pages = tmp_path / "cache/supervise/pages"
    (pages / "old-round").mkdir(parents=True)
    for number in range(60):
        (pages / f"old-{number}.html").touch()
    for by in ("day", "model"):
        supervise("usage", folder, "--by", by, "--open", XDG_CACHE_HOME=str(tmp_path / "cache"), BROWSER="true")
    assert len(list(pages.glob("usage-*.html"))) == 2
    assert len(list(pages.iterdir())) == 51


def test_usage_with_no_period_has_bars_and_shares(show_text):
    page = show_text(usage_page(["project"], [("/srv/shop", 3.0), ("/srv/docs", 1.0)], 4.0))
    assert page.locator(".bars bdi").all_inner_texts() == ["shop", "docs"] and labels(page) == []
    expect(page.locator(".tiles")).to_contain_text("25% of the cost")


def test_run_text_stays_text_and_fits_a_phone(show_text, folder):
    rollup = rollup_of(folder)
    texts = zip(rollup.per_cell, HOSTILE, strict=False)
    cells = [cell.model_copy(update={"title": text, "cwd": text, "models": [text]}) for cell, text in texts]
    sessions = render_html(rollup.model_copy(update={"per_cell": cells}))
    usage = usage_page(["month", "model"], [("2026-07", text, 1.0) for text in HOSTILE], 4.0)
    for text in (sessions, usage):
        page = show_text(text)
        page.set_viewport_size(NARROW)
        expect(page.locator(".bars")).to_contain_text("<svg onload=alert(1)>")
        assert page.locator("img, svg").count() == 0 and not overflows(page)
