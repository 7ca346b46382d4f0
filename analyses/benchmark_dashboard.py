"""Time the dashboard in Chromium: from the user's input to the frame after the picture has changed.

Usage: python -m analyses.benchmark_dashboard
"""

import statistics
from collections.abc import Callable

from playwright.sync_api import Page

from analyses.benchmark import TEXTS
from analyses.browser import PICTURE, chromium, click, dashboard, point, settle, type_in
from scriptvit.command import print_table

ROUNDS = 7
WATCH = f"""() => {{
    const picture = {PICTURE}, old = picture();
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


def timed(page: Page, act: Callable[[int], object]) -> list[str]:
    took = []
    for turn in range(ROUNDS):
        page.wait_for_selector(".evidence.done")
        settle(page)
        page.evaluate(WATCH)
        act(turn)
        took.append(page.evaluate("window.redrawn") / 1000)
    return [f"{statistics.median(took):.2f} s", f"{max(took):.2f} s"]


def main() -> None:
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
        print_table([["input", "median", "slowest"], *([name, *timed(page, act)] for name, act in acts.items())])


if __name__ == "__main__":
    main()
