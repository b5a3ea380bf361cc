import json
import re
from html import unescape
from pathlib import Path

import pytest
from playwright.sync_api import expect

from kit import FIXTURES
from viewing import viewing

SECRET = "sk-ant-api03-" + "Zx9" * 30
SOURCE = "".join(f"def price_{n}(cart):\n    return sum(cart) * {n}\n" for n in range(60))


class Session:
    """A Claude Code session in the test's home, which is written as the test goes on."""

    def __init__(self):
        self.path, self.lines = Path.home() / ".claude/projects/-srv-shop/00000000-0000-4000-8000-000000000001.jsonl", 0
        (self.path.with_suffix("") / "subagents").mkdir(parents=True)
        self.write("user", "Port the shop.")

    def write(self, kind, content, agent=None, **fields):
        self.lines += 1
        message = {"role": kind, "content": content}
        if kind == "assistant":
            usage = {"input_tokens": 10_000, "output_tokens": 1000}
            message |= {"id": f"m{self.lines}", "model": "claude-sonnet-4-5", "usage": usage, "stop_reason": "tool_use"}
        row = {"type": kind, "message": message, "uuid": f"u{self.lines}", "sessionId": self.path.stem, **fields}
        row |= {"timestamp": f"2026-03-01T10:{self.lines // 60:02}:{self.lines % 60:02}Z", "cwd": "/srv/shop"}
        row |= {"isSidechain": True, "agentId": agent} if agent else {}
        path = self.path.with_suffix("") / f"subagents/agent-{agent}.jsonl" if agent else self.path
        with path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def say(self, text, agent=None):
        self.write("assistant", [{"type": "text", "text": text}], agent)

    def call(self, name, given, text="On to the next file."):
        key = f"t{self.lines}"
        self.write(
            "assistant", [{"type": "text", "text": text}, {"type": "tool_use", "id": key, "name": name, "input": given}]
        )
        return key

    def answer(self, key, text, **fields):
        self.write("user", [{"type": "tool_result", "tool_use_id": key, "content": text}], **fields)

    def read_files(self, count):
        """Two steps each."""
        for number in range(count):
            self.answer(self.call("Read", {"file_path": f"/srv/shop/{number}.py"}, f"Reading file {number}."), SOURCE)

    def delegate(self, agent):
        key = self.call("Agent", {"description": "Check the cart", "prompt": "Check it."})
        self.write("user", "Check it.", agent)
        self.say("The cart is fine.", agent)
        self.answer(key, "The cart is fine.", toolUseResult={"status": "completed", "agentId": agent})


def runs_of(viewer):
    return list(dict.fromkeys(re.findall(r"/run/\w+", viewer.get("/")[1])))


def open_run(visit, query=""):
    page = visit()
    page.goto(page.viewer.origin + runs_of(page.viewer)[0] + query)
    return page


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


def test_a_session_grows_without_moving_or_closing_what_is_read(visit):
    session = Session()
    session.read_files(60)
    page = open_run(visit, "?step=61")
    page.click("#step-65 summary")
    top, cost = top_of(page, "#step-65"), page.inner_text(".tiles .big")
    page.evaluate("window.isSamePage = true")

    session.delegate("a1")
    key = session.call("Bash", {"command": "make test"})
    expect(page.locator("#step-123 .ending")).to_have_text("no result")
    session.answer(key, "12 passed")
    expect(page.locator("#step-123 .result")).to_have_text("12 passed")
    expect(page.locator(".tiles .big").first).not_to_have_text(cost)
    expect(page.locator("#timeline .lane")).to_have_count(2)
    assert top_of(page, "#step-65") == pytest.approx(top, abs=1)
    expect(page.locator("#step-65 .result")).to_be_visible()
    assert page.evaluate("window.isSamePage")

    page.click("#follow")
    session.read_files(100)
    session.say("All ported.")
    expect(page.locator("#step-324 .prose")).to_be_in_viewport()

    session.path.unlink()
    expect(page.locator("#remarks")).to_contain_text(re.compile("vanished|no such run|files are gone"))
    expect(page.locator("#step-324 .prose")).to_have_text("All ported.")


def test_workers_steps_and_the_place_have_addresses(visit):
    session = Session()
    session.read_files(200)
    session.delegate("a1")
    session.read_files(100)
    page = open_run(visit)
    page.click("#outline .is-worker")
    expect(page.locator("#step-400 .cost")).to_contain_text("$0.045")
    page.click("#step-401 .worker")
    expect(page.locator("#step-0 .prose")).to_have_text("The cart is fine.")
    assert "agent=a1" in page.url
    page.keyboard.press("u")
    expect(page.locator("#step-401[aria-current]")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#step-0 .prose")).to_have_text("The cart is fine.")
    page.go_back()
    expect(page.locator("#step-401")).to_be_in_viewport()

    page.fill("[name=step]", "100")
    page.keyboard.press("Enter")
    expect(page.locator("#step-100[aria-current]")).to_be_in_viewport()
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#step-101 .result")).to_be_visible()

    page.evaluate("document.querySelector('#step-205').scrollIntoView()")
    expect(page.locator("#step-260")).to_be_attached()
    page.evaluate("document.querySelector('#step-240').scrollIntoView()")
    page.wait_for_url(re.compile("step=(239|240)$"))
    top = top_of(page, "#step-240")
    page.reload()
    assert top_of(page, "#step-240") == pytest.approx(top, abs=1)


def test_text_is_drawn_as_what_it_is_and_stays_text(visit):
    session = Session()
    hostile = "<img src=x onerror=alert(1)> ![x](http://elsewhere.invalid/x.png) [a](javascript:alert(1)) [b](/run/0)"
    edit = {"file_path": "/srv/shop/a.py", "old_string": "keep\nold", "new_string": "keep\n<b>new</b>"}
    session.answer(session.call("Edit", edit, f"It is **done**. {SECRET} {hostile}"), "ok")
    # One secret lies across each of the first two cuts.
    long = "".join(["a " * 1990, SECRET, " b" * 49_950, " ", SECRET, " c" * 100_000, " The end."])
    session.answer(session.call("Bash", {"command": "cat log"}), long)
    page = open_run(visit, "?step=3")
    expect(page.locator("#step-0 strong")).to_have_text("done")
    expect(page.locator("#step-1 .gist")).to_have_text("a.py")
    assert page.locator(".prose img").count() == 0
    assert [link.get_attribute("href") for link in page.locator(".prose a").all()] == ["http://elsewhere.invalid/x.png"]
    assert page.locator("#step-1 .diff span").all_text_contents() == [" keep\n", "-old\n", "+<b>new</b>\n"]
    assert len(page.text_content("#step-3 .result")) < 5000
    for start in (4000, 104_000, 204_000, 304_000):
        page.click(f"#step-3 .rest[href$='start={start}']")
    expect(page.locator("#step-3 .result")).to_contain_text("The end.")
    assert "Zx9" not in page.content()


def test_plain_links_reach_every_step_and_wrong_addresses_say_so():
    Session().read_files(250)
    with viewing() as viewer:
        (run,), steps = runs_of(viewer), set()
        onward = [run]
        while onward:
            text = viewer.get(unescape(onward[0]))[1]
            steps.update(map(int, re.findall(r'id="step-(\d+)"', text)))
            onward = re.findall(r'href="([^"]+)">Later steps', text)
        assert steps == set(range(500))
        for wrong, words in {
            "?step=500": "Its steps are 0 to 499.",
            "?step=-1": "not a whole number",
            "?agent=nobody": "has no worker nobody",
            "/text?entry=9999": "no such entry",
        }.items():
            status, text = viewer.get(run + wrong)
            assert status == 404
            assert words in text


@pytest.mark.parametrize("folder", ["round", "codex", "opencode"])
def test_every_agent_of_the_samples_opens(folder):
    with viewing(FIXTURES / folder) as viewer:
        for run in runs_of(viewer)[:8]:
            status, text = viewer.get(run)
            assert status == 200
            for link in set(re.findall(r'href="(/run/\w+\?agent=[^"&]+)"', text)):
                assert viewer.get(unescape(link))[0] == 200, link
