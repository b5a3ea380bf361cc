"""A real `supervise view`, for the tests of its screens."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener


class Viewer:
    def __init__(self, process):
        self.process = process
        # With the token. A browser goes here first, and then anywhere below `origin`.
        self.address = process.stdout.readline().strip()
        self.origin = self.address.partition("/?")[0]
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def get(self, path, **headers):
        """The status and the text."""
        try:
            response = self._opener.open(Request(self.origin + path, headers=headers), timeout=60)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def wait_until_read(self):
        self.get("/progress?" + self.address.partition("?")[2])
        until(lambda: not json.loads(self.get("/progress")[1])["progress"])


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def viewing(*arguments):
    """Of the test's home, unless a source is given. It has read all runs."""
    command = [sys.executable, "-m", "supervise", "view", "--no-open", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            viewer = Viewer(process)
            viewer.wait_until_read()
            yield viewer
        finally:
            process.terminate()
