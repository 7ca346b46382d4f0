"""Driving the dashboard in Chromium, for its benchmark and its tests."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PICTURE = "() => getComputedStyle(document.querySelector('.svg-container') ?? document.body).backgroundImage"


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@contextmanager
def dashboard(*options: str) -> Iterator[str]:
    """Run `ssaa dashboard` on a free port. -> its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "ssaa", "dashboard", "--no-browser", "--port", str(port), *options]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def settle(page: Page) -> None:
    """Wait until the page has had its answer from the server."""
    page.wait_for_timeout(300)
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    page.wait_for_timeout(100)


def point(page: Page, trace: int, number: int) -> tuple[float, float]:
    """Where one of the board's invisible points is. Trace 0 runs along the generated word, and 1 over the ink."""
    box = page.locator(".scatterlayer .trace").nth(trace).locator(".point").nth(number).bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click(page: Page, x: float, y: float) -> None:
    page.mouse.move(x, y)
    page.wait_for_timeout(100)  # Plotly clicks what it hovers over
    page.mouse.click(x, y)


def type_in(page: Page, label: str, text: str) -> None:
    page.get_by_role("textbox", name=label, exact=True).fill(text)
    page.keyboard.press("Enter")
