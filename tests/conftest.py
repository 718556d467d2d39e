import os
import shutil
import socket
import uuid
from pathlib import Path

import curl_cffi
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


class NetworkReached(BaseException):
    """Not an Exception, which a library might swallow."""


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """Hold for the whole session, so that fixtures of any scope keep off the network and the user's downloads."""
    connect = socket.socket.connect

    def loopback_only(self, address):
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost"):
            raise NetworkReached(address)
        return connect(self, address)

    def never(self, *args, **kwargs):
        raise NetworkReached("libcurl")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", loopback_only)
        patch.setattr(curl_cffi.Curl, "perform", never)  # yfinance's transport opens its sockets in C
        patch.setenv("KBARS_DOWNLOAD_DIR", str(tmp_path_factory.mktemp("downloads")))
        yield


@pytest.fixture(autouse=True)
def downloads(tmp_path_factory, monkeypatch):
    """Each test's own folder of downloads, not yet made. Compiled code stays in the cache that all tests share."""
    folder = tmp_path_factory.getbasetemp() / f"downloads-{uuid.uuid4().hex}"
    monkeypatch.setenv("KBARS_DOWNLOAD_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("KBARS_TEST_DATA", "missing"))
    if not folder.is_dir():
        pytest.skip("KBARS_TEST_DATA does not name the folder of real market data")
    return folder


@pytest.fixture(scope="session")
def nasdaq():
    from kbars.data import load_prices

    return load_prices("sample:nasdaq")["NASDAQ"]


@pytest.fixture
def open_page():
    """Open a file in headless Chromium. The test fails on any console error or any request for more."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])

        def open_(path):
            page = browser.new_page(offline=True)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
            page.goto(path.resolve().as_uri())
            page.wait_for_function("() => [...document.querySelectorAll('figure')].every(f => f.querySelector('svg'))")
            return page

        yield open_
        browser.close()
    assert not faults


@pytest.fixture
def yahoo(tmp_path_factory):
    """A `FakeYahoo` behind the real yfinance."""
    from fake_yahoo import fake_yahoo

    with fake_yahoo(tmp_path_factory.mktemp("yfinance")) as fake:
        yield fake
