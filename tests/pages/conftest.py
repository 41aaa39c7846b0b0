import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pages.looking import DOWNLOADS
from tests.support import require

OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
DESKTOP = {"viewport": {"width": 860, "height": 720}}  # narrow, as WebGL here is in software
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if os.getenv("TRIPTYCH_TEST_BROWSER") == "firefox":
            yield playwright.firefox.launch(
                channel="moz-firefox",
                downloads_path=DOWNLOADS.name,
                executable_path=shutil.which("firefox-esr") or shutil.which("firefox"),
                firefox_user_prefs={"webgl.force-enabled": True, "network.dns.disabled": True},
            )
        else:
            path = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
            yield playwright.chromium.launch(
                executable_path=path,
                downloads_path=DOWNLOADS.name,
                args=["--enable-unsafe-swiftshader", OFFLINE],
            )


@pytest.fixture
def visit(browser):
    """Opens a file. Any error, dialog or request fails the test."""
    pages, faults = [], []

    def open_file(*path, on_a_phone=False, webgl=True):
        pages.append(page := browser.new_page(**PHONE if on_a_phone else DESKTOP))
        local = ("file:", "data:", "blob:")
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        if not webgl:
            page.add_init_script(
                "const usual = HTMLCanvasElement.prototype.getContext;"
                "HTMLCanvasElement.prototype.getContext = function (kind) {"
                " return kind == '2d' ? usual.call(this, kind) : null; };"
            )
        page.goto(Path(*path).absolute().as_uri())
        if page.locator("main.report").count():
            page.wait_for_selector("body[data-tables][data-charts]")
        return page

    yield open_file
    for page in pages:
        page.close()
    assert not faults
