"""Time the dashboard in Chromium: from the user's input to the frame after the picture has changed.

Usage: python -m analyses.benchmark_dashboard [READER LINE.png]
"""

import statistics
import sys
from collections.abc import Callable

from playwright.sync_api import Page

from analyses.benchmark import TEXTS
from analyses.browser import PICTURE, chromium, click, dashboard, point, settle, type_in
from scriptvit.command import print_table

ROUNDS = 7
IMAGE = "() => (img => img?.complete ? img.src : 'none')(document.querySelector('[data-testid=stImage] img'))"
WATCH = """() => {{
    const picture = {}, old = picture();
    let began;
    const note = () => began = performance.now();
    for (const kind of ["mouseup", "keydown"]) addEventListener(kind, note, {{capture: true, once: true}});
    window.redrawn = new Promise((done, fail) => {{
        setTimeout(() => fail("the picture did not change"), 5000);
        const look = () => picture() === old || picture() === "none"
            ? requestAnimationFrame(look) : requestAnimationFrame(() => done(performance.now() - began));
        look();
    }});
}}"""


def timed(page: Page, act: Callable[[int], object], picture: str = PICTURE) -> list[str]:
    took = []
    for turn in range(ROUNDS):
        page.wait_for_selector(".evidence.done" if picture == PICTURE else "[data-testid=stImage] img")
        settle(page)
        page.evaluate(WATCH.format(picture))
        act(turn)
        took.append(page.evaluate("window.redrawn") / 1000)
    return [f"{statistics.median(took):.2f} s", f"{max(took):.2f} s"]


def write(page: Page, turn: int) -> None:
    page.get_by_role("textbox", name="Text to write").fill(" ".join(TEXTS[turn : turn + 30]))
    page.keyboard.press("Control+Enter")


def main(reader: str = "", line: str = "") -> None:
    with dashboard() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        page.goto(address)
        page.wait_for_selector(".scatterlayer .point", state="attached")
        settle(page)
        letters = [point(page, 0, 2 + 5 * turn) for turn in range(ROUNDS)]
        acts: dict[str, Callable[[int], object]] = {
            "slider": lambda _: page.get_by_role("slider", name="Percentile").press("ArrowRight"),
            "click": lambda turn: click(page, *letters[turn]),
            "new text": lambda turn: type_in(page, "Text", TEXTS[1 + turn]),
        }
        rows = [[name, *timed(page, act)] for name, act in acts.items()]
        page.get_by_text("Write", exact=True).click()
        rows.append(["Write: a new letter", *timed(page, lambda turn: write(page, turn), IMAGE)])
        if reader:
            page.get_by_text("Read", exact=True).click()
            type_in(page, "Reader", reader)
            page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(line)
            symbols = page.get_by_test_id("stButtonGroup").last.locator("button")
            rows.append(["Read: a symbol", *timed(page, lambda turn: symbols.nth(1 + turn).click(), IMAGE)])
        print_table([["input", "median", "slowest"], *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
