"""Rows to report, and real browsers behind one small interface: Chromium by Playwright, and Firefox by Selenium."""

import json
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from made_reports import EXPECTED_XY, MISSED_XY, STATUSES, XY, rows_at
from support import sea_with, utm, write_tiff

from sarnets.core.summary import AisScore, AisShip

DESKTOP = (1400, 850)
_CATCH_ERRORS = "window.errors = []; addEventListener('error', (event) => errors.push(event.message))"
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on the PATH")


class Page:
    """What a person does and sees. Each browser gives `goto`, `js`, `press`, `drag`, `resize` and the like."""

    def wait_for(self, expression):
        deadline = time.monotonic() + 30
        while not self.js(expression):
            assert time.monotonic() < deadline, f"never true: {expression}"
            time.sleep(0.02)

    def each(self, selector, expression):
        return self.js(f"[...document.querySelectorAll({selector!r})].map((it) => {expression})")

    def texts(self, selector):
        """Of what can be seen."""
        return [text for text in self.each(selector, "it.checkVisibility() ? it.innerText : null") if text is not None]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def box(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")[0]

    def middle(self, selector):
        self.js(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector):
        self.drag(*[self.middle(selector)] * 2)

    def follow(self, link):
        self.goto(self.each(link, "it.href")[0])

    def set(self, selector, value):
        self.each(selector, f"(it.value = {value!r}, ['input', 'change'].map((n) => it.dispatchEvent(new Event(n))))")

    def on_map(self, x, y):
        """Where a pixel of the scene is in the window."""
        across, down = self.js(f"map.toScreen({float(x)}, {float(y)})")
        box = self.box("#map")
        return box["x"] + across, box["y"] + down


class Chromium(Page):
    def __init__(self, browser):
        self.page = page = browser.new_context(offline=True).new_page()
        self.requests = []
        page.add_init_script(_CATCH_ERRORS)
        page.on("request", lambda request: self.requests.append(request.url))
        self.goto, self.js, self.reload, self.back = page.goto, page.evaluate, page.reload, page.go_back

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point(self, place):
        self.page.mouse.move(*place)

    def drag(self, start, end):
        self.point(start)
        self.page.mouse.down()
        self.point(end)
        self.page.mouse.up()

    def double_click(self, place):
        self.page.mouse.dblclick(*place)

    def download(self, button):
        with self.page.expect_download() as download:
            self.click(button)
        return download.value.suggested_filename, download.value.path().read_bytes().decode()

    def close(self):
        assert all(url.startswith(("file:", "data:", "blob:")) for url in self.requests)
        self.page.context.close()


class Firefox(Page):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.goto, self.reload, self.back = driver.get, driver.refresh, driver.back

    def js(self, expression):
        return json.loads(self.driver.script.execute(f"() => JSON.stringify(({expression}) ?? null)")["value"])

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)

    def _act(self, kind, actions):
        self.driver.execute("actions", {"actions": [{"type": kind, "id": kind, "actions": actions}]})

    def _mouse(self, *steps):
        moves = [
            {"type": step, "button": 0}
            if isinstance(step, str)
            else {"type": "pointerMove", "x": step[0], "y": step[1]}
            for step in steps
        ]
        self._act("pointer", moves)

    def press(self, *keys):
        from selenium.webdriver import Keys

        values = [getattr(Keys, key.upper().removeprefix("ARROW")) if len(key) > 1 else key for key in keys]
        self._act("key", [{"type": kind, "value": value} for value in values for kind in ("keyDown", "keyUp")])

    def point(self, place):
        self._mouse(place)

    def drag(self, start, end):
        self._mouse(start, "pointerDown", end, "pointerUp")

    def double_click(self, place):
        self._mouse(place, *("pointerDown", "pointerUp") * 2)

    def download(self, button):
        self.click(button)
        deadline = time.monotonic() + 30
        while (
            len(files := list(self.downloads.iterdir())) != 1
            or not files[0].stat().st_size
            or files[0].suffix == ".part"
        ):
            assert time.monotonic() < deadline, "nothing was downloaded"
            time.sleep(0.05)
        content = files[0].read_bytes().decode()
        files[0].unlink()
        return files[0].name, content

    def close(self):
        self.js("localStorage.clear(), sessionStorage.clear()")


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = _program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        yield lambda: Chromium(browser)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program, driver_program = _program("firefox-esr", "firefox"), _program("geckodriver")
    from selenium import webdriver

    options, downloads = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    for name, value in (_FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_program)) as driver:
        driver.script.pin(f"() => {{ {_CATCH_ERRORS} }}")
        yield lambda: Firefox(driver, downloads)


@pytest.fixture(params=["chromium", "firefox"])
def show(request, tmp_path):
    """Opens a file, or the report of some detections, and fails the test if the page had an error."""
    page = request.getfixturevalue(request.param)()
    page.resize(*DESKTOP)

    def opened(what, **saving):
        if hasattr(what, "save"):
            what.save(tmp_path / "report.html", **saving)
            what = tmp_path / "report.html"
        page.goto(what.as_uri())
        return page

    yield opened
    errors = page.js("errors")
    page.close()
    assert not errors


@pytest.fixture(scope="module")
def blank(detector, tmp_path_factory):
    """Empty sea at 32° W, of 640 × 512 pixels of 10 m."""
    path = write_tiff(tmp_path_factory.mktemp("report") / "port.tif", sea_with((512, 640), []), **utm())
    return detector(path, time="2024-05-14T07:52:30Z").summary


@pytest.fixture(scope="module")
def ships(blank):
    """One row of each kind, in the order in which the table starts."""
    expected = np.full((6, 2), np.nan)
    expected[1], unseen = blank.acquisition.locator.to_lonlat(np.array([EXPECTED_XY, MISSED_XY]))
    ais = AisScore(2, 1, 1, (AisShip(219000009, "UNSEEN", *unseen.tolist(), *MISSED_XY),))
    return rows_at(
        replace(blank, ais=ais, threshold=0.5),
        XY,
        [0.95, 0.8451, 0.8449, 0.75, 0.7, 0.65],
        status=STATUSES,
        reason=[f"Reason {number}." for number in range(6)],
        length_m=[60, 50, 40, 30, 20, 10],
        vessel_name=[None, "=ONE", 'T,"WO"', None, None, None],
        dark=[True] + [False] * 5,
        ais_lon=expected[:, 0],
        ais_lat=expected[:, 1],
    )
