"""Printed pages and their XML files, for tests."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from scriptvit.data.markup import MarkedLine, Markup, no_points, rectangle
from scriptvit.data.xmlfile import new_xml

CASES = Path(__file__).with_name("cases")
PAGE, SIZE = CASES / "p.png", (600, 320)
TEXTS = ["Orla sold nine geese", "Benno paid in barley", "Tavi kept the ledger"]
BOXES = [rectangle(20, top, 580, top + 60) for top in (20, 110, 200)]


def marked(kind, image, size, lines):
    """A file with these lines, each a polygon, a text and perhaps a baseline."""
    lines = [
        MarkedLine(f"line_{n}", np.array(polygon, float), text, np.array(*baseline, float) if baseline else no_points())
        for n, (polygon, text, *baseline) in enumerate(lines, 1)
    ]
    return new_xml(Markup(kind, image, size, lines))


def write_page(path, texts=TEXTS, kind="alto", image=None):
    """The printed page's XML at `path` and, unless it is to name another `image`, the page beside it."""
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(marked(kind, image or f"{path.stem}.png", SIZE, zip(BOXES, texts)))
    if image is None:
        shutil.copy(PAGE, path.with_suffix(".png"))
    return path


def write_line(path, number=0, rim=0):
    """One line of the printed page. Each `rim` gives other pixels."""
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    with Image.open(PAGE) as page:
        page.crop((20, 20 + 90 * number, 400 + 2 * rim, 80 + 90 * number)).save(path)
    return path


def copy_case(name):
    """Into the working folder, as `p.xml` and `p.png`."""
    shutil.copy(PAGE, "p.png")
    return Path(shutil.copy(CASES / f"{name}.xml", "p.xml"))


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")
