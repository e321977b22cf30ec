"""The portal's page as a user works it: by its labels, its axes and a real mouse."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import numpy as np
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_SETTLED = """async () => {
    for (let frame = 0; frame < 3; frame++) {
        await new Promise(requestAnimationFrame);
        if (!document.querySelector(".app, .empty") || document.querySelector("[aria-busy=true]")) frame = -1;
    }
}"""
_TICKS = """ticks => ticks.map(tick => {
    const line = tick.querySelector("line").getBoundingClientRect();
    const value = Number(tick.textContent.replace("\\u2212", "-"));
    return [value, line.x + line.width / 2, line.y + line.height / 2];
})"""


@contextmanager
def chromium():
    """The browser named by ODDSTAR_CHROMIUM, else the one on the PATH, else Playwright's own."""
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    path = os.environ.get("ODDSTAR_CHROMIUM") or next(filter(None, found), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


def opening_on(tab, url):
    """A link that opens a tab, unless it has a view of its own."""
    if "view=" in url:
        return url
    return f"{url}{'&' if '#' in url else '#'}view={quote(json.dumps({'tab': tab}))}"


class Visit:
    """One tab. `faults` gathers its console errors, exceptions and requests to any other site."""

    def __init__(self, context, url):
        self.page = context.new_page()
        self.page.set_default_timeout(60_000)
        self.faults = []
        self.sites = ["{0.scheme}://{0.netloc}/".format(urlsplit(url))]
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("request", self._check_request)
        self.page.goto(url)
        self.settle()

    def _check_request(self, request):
        if not request.url.removeprefix("blob:").startswith((*self.sites, "data:")):
            self.faults.append(f"A request to {request.url}")

    def settle(self):
        """Wait until nothing on the page is loading."""
        self.page.wait_for_function(f"({_SETTLED})().then(() => true)")

    def delay(self, milliseconds):
        """Add this much to every request."""
        session = self.page.context.new_cdp_session(self.page)
        speeds = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        session.send("Network.enable")
        session.send("Network.emulateNetworkConditions", {"latency": milliseconds, **speeds})

    def reload(self):
        self.page.reload()
        self.settle()

    def region(self, name):
        return self.page.locator(f':is(section, aside, nav)[aria-label="{name}"]')

    def click(self, name, within=None):
        (self.region(within) if within else self.page).get_by_role("button", name=name, exact=True).click()
        self.settle()

    def choose(self, label, option, within=None):
        (self.region(within) if within else self.page).get_by_label(label, exact=True).select_option(
            label=option
        )
        self.settle()

    def tab(self, *names):
        """Open a tab, and then one of its tools."""
        for name in names:
            self.page.get_by_role("tab", name=name, exact=True).click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def submit(self, label, text):
        """Type into a field and press Enter."""
        self.page.get_by_label(label, exact=True).fill(text)
        self.press("Enter")

    def save_group(self, name):
        self.click("Save group")
        self.submit("Group name", name)

    def download(self, menu, format, within=None):
        """The contents and the name of the file that a menu's button gives."""
        self.click(menu, within)
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=format, exact=True).last.click()
        self.settle()
        return Path(started.value.path()).read_bytes(), started.value.suggested_filename

    @property
    def selected(self):
        return int(self.page.get_by_label("Selected stars").inner_text().replace(",", ""))

    @property
    def where(self):
        """The selection in the address bar."""
        return parse_qs(urlsplit(self.page.evaluate("location.href")).fragment).get("where", [""])[0]

    @property
    def open_star(self):
        return self.region("Star").locator("h2").inner_text()

    def ticks(self, panel, axis):
        """The values written along an axis, and their pixels on the screen."""
        ticks = np.array(self.region(panel).locator(f".axes .{axis} .tick").evaluate_all(_TICKS))
        return ticks[:, 0], ticks[:, 1 if axis == "x" else 2]

    def to_pixel(self, panel, axis, values):
        """Where values lie on a linear axis, read off its ticks."""
        return np.polyval(np.polyfit(*self.ticks(panel, axis), 1), values)

    def to_pixels(self, panel, points):
        x, y = np.transpose(points)
        return np.column_stack([self.to_pixel(panel, "x", x), self.to_pixel(panel, "y", y)])

    def area(self, panel):
        """Left, top, right and bottom of a panel's plot on the screen."""
        box = self.region(panel).locator(".area").bounding_box()
        return box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]

    def drag(self, pixels):
        first, *rest = np.asarray(pixels, float).tolist()
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for pixel in rest:
            self.page.mouse.move(*pixel, steps=2)
        self.page.mouse.up()
        self.settle()
