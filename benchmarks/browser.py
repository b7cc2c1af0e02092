"""Opens a report in the Chromium that is on the PATH, with no network. The tests use it too."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, ConsoleMessage, Route, sync_playwright

LAPTOP, PHONE = (1366, 768), (390, 800)


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=find_chromium()) as browser:
        yield browser


class OpenReport:
    """`errors` are those of the console, and `requests` those for anything but a file, which are all refused."""

    def __init__(self, browser: Browser, size: tuple[int, int] = LAPTOP) -> None:
        self.errors, self.requests = list[str](), list[str]()
        self.page = page = browser.new_page(viewport={"width": size[0], "height": size[1]}, has_touch=size == PHONE)
        page.on("console", self._note)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.route(lambda url: not url.startswith("file:"), self._refuse)

    def _note(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            self.errors.append(message.text)

    def _refuse(self, route: Route) -> None:
        self.requests.append(route.request.url)
        route.abort()

    def load(self, path: Path) -> None:
        """Until the map and the charts are on the screen."""
        self.page.goto(path.absolute().as_uri())
        self.page.wait_for_selector("#explorer[data-step]")
        self.wait_for_a_frame()

    def wait_for_a_frame(self) -> None:
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def slide_to(self, step: int) -> None:
        self.page.fill("#time", str(step))
        self.page.wait_for_selector(f"#explorer[data-step='{step}']")
