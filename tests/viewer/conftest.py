from contextlib import ExitStack

import pytest
from pages.test_browser import window  # noqa: F401

from viewing import viewing


@pytest.fixture
def visit(window):  # noqa: F811
    """Starts a viewer of the test's home or of a source, and gives a browser's page at its first screen."""
    complaints = []

    def opened(*arguments):
        viewer = stack.enter_context(viewing(*arguments))
        page = stack.enter_context(window.new_page())
        page.on("console", lambda message: "Failed to load" in message.text or complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(viewer.origin) or complaints.append(request.url))
        page.goto(viewer.address)
        page.viewer = viewer
        return page

    with ExitStack() as stack:
        yield opened
    assert complaints == []
