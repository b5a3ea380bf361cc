import re

from pages.test_browser import HOSTILE, overflows
from playwright.sync_api import expect

from supervise.base.measured import missing
from supervise.record.listed import ListedRun
from supervise.render.listing.page import runs_page
from supervise.server.viewer.run_filter import matching, query_of

from runs import plain, two_arms

NOON = 1_782_907_200_000  # On 2026-07-01, in UTC.
DAY = 86_400_000


def session(title, usd=1.0, **changes):
    facts = dict.fromkeys(("supervisor_id", "project", "harness"))
    facts |= {"started_at": NOON, "last_active_at": NOON, "status": "completed", "is_leftover": False}
    return ListedRun(title=title, all_in_usd=usd, estimated_usd=0, workers=0, models=[], **facts | changes)


def screen(runs, **given):
    query = query_of(given)
    return runs_page(runs, matching({run.title: run for run in runs}, query.wanted), query)


def names(runs, **given):
    return [row["name"].text for row in screen(runs, **given)["rows"]]


def test_an_unknown_cost_sorts_last_and_makes_the_total_a_floor():
    runs = [session("unknown", missing("no usage")), session("cheap", 1.0), session("dear", 2.0)]
    assert names(runs, sort="cost") == ["dear", "cheap", "unknown"]
    assert names(runs, sort="cost", order="ascending") == ["cheap", "dear", "unknown"]
    assert screen(runs)["sentence"] == "3 sessions, costing at least $3.00."


def test_warm_ups_are_counted_and_listed_only_when_asked_for():
    runs = [session("work"), session("warm", 2.0, is_leftover=True)]
    assert names(runs) == ["work"]
    assert screen(runs)["sentence"] == "2 sessions, costing $3.00."
    assert names(runs, warmups="yes") == ["work", "warm"]


def test_pages_keep_the_filters_and_hold_each_run_once():
    runs = [session(f"job {number}") for number in range(250)]
    assert screen(runs, text="job")["later"] == "/?text=job&page=2"
    assert [name for page in "123" for name in names(runs, page=page)] == [run.title for run in runs]


def test_a_period_keeps_the_sessions_that_overlap_it():
    long = session("long", started_at=NOON - 9 * DAY, last_active_at=NOON + 9 * DAY)
    runs = [long, session("short"), session("undated", started_at=None, last_active_at=None)]
    assert names(runs, since="2026-07-04", until="2026-07-04") == ["long"]


def test_the_worst_finding_is_shown_and_a_filter_says_when_it_may_miss_some():
    runs = [session("bad", findings=["torn-line", "tests-touched", "damaged-lines"]), session("not yet")]
    shown = screen(runs, finding="torn-line")
    (row,) = shown["rows"]
    assert row["finding"]["code"] == "damaged-lines"
    assert row["finding"]["others"] == ["torn-line"]
    assert shown["is_partial"]


def test_filters_and_sorting_have_addresses(visit, tmp_path):
    two_arms(tmp_path, instances=2)
    page = visit(tmp_path)
    rows = page.locator("#runs tbody tr")
    assert page.url == f"{page.viewer.origin}/"
    page.get_by_label("Arm", exact=True).select_option(index=1)
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="Cost", exact=True).click()
    expect(page).to_have_url(re.compile(r"\?arm=\w+&sort=cost$"))
    page.get_by_label("Filter by name or id").fill("no such name")
    expect(page.locator("h1")).to_have_text("No run matches these filters.")
    expect(rows).to_have_count(0)
    page.go_back()
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="Clear the filters").click()
    expect(rows).to_have_count(4)
    for key in "jxjx":
        page.keyboard.press(key)
    plain(tmp_path, cell="runs/late/SUP")
    expect(rows).to_have_count(5, timeout=30_000)
    page.get_by_role("link", name="Compare these two").click()
    expect(page).to_have_url(re.compile(r"/diff\?a=\w+&b=\w+$"))


def test_hostile_names_stay_text_and_fit_a_phone(visit, tmp_path):
    for name in HOSTILE:
        name = name.replace("/", "")[:200]
        plain(tmp_path, cell=f"runs/{name}/{name}")
    page = visit(tmp_path)
    expect(page.locator("#runs tbody tr")).to_have_count(len(HOSTILE))
    assert page.locator("main :is(img, svg, script)").count() == 0
    for width in (1200, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert not overflows(page)
