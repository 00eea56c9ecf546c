"""Opening pages in a real Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(address, *, width=1100):
    """Yield the page at an address. It must log no error, and ask for nothing from elsewhere."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        try:
            page = browser.new_page(viewport={"width": width, "height": 900})
            errors, requests = [], []
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.on("pageerror", lambda error: errors.append(error.message))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(address)
            yield page
            assert errors == []
            home = "/".join(address.split("/")[:3]) + "/"
            assert [url for url in requests if not url.startswith(home)] == []
        finally:
            browser.close()
