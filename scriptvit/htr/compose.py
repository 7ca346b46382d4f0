"""Training lines composed from a few examples of each symbol."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from scriptvit.alphabet import Symbols
from scriptvit.data.xmlfile import portable_name
from scriptvit.errors import InputError
from scriptvit.htr.ink import HEIGHT
from scriptvit.intake.decode import decode
from scriptvit.intake.listing import list_folder
from scriptvit.intake.paper import corners_of, find_ink
from scriptvit.intake.word import rescale
from scriptvit.layout.line import stamp

ROWS = 2 * HEIGHT  # lines are composed at twice the size at which they are read
ASIDE = 0.15


@dataclass(frozen=True, eq=False)
class Example:
    ink: np.ndarray  # uint8 (row, col), cropped to the symbol
    top: int  # in a line of `ROWS` rows


@dataclass(frozen=True, eq=False)
class Chart:
    examples: dict[str, list[Example]]

    @classmethod
    def read(cls, root: Path, problems: list[str]) -> "Chart":
        """Examples of one height are strips of their lines and keep their place. Others are centred, at one scale."""
        found: list[tuple[str, np.ndarray, int, int]] = []
        listing = list_folder(root)
        folders = [folder for folder in listing.folders if folder.parent == root and not (folder / "model.pt").exists()]
        used = [image for image in listing.images if image.parent in folders]
        for folder in folders:
            before = len(found)
            for path in (image for image in used if image.parent == folder):
                try:
                    found.append((unicodedata.normalize("NFC", portable_name(folder.name)), *_symbol(path)))
                except InputError as error:
                    problems.append(str(error))
            problems += [f"{folder} holds no example."] * (len(found) == before)
        if not found:
            raise InputError(f"{root} holds no usable example. {problems[-1]}")
        problems += listing.left_out(used, "is not an image in a symbol's folder")
        heights = np.array([rows for *_, rows in found])
        strips = np.mean(heights == np.median(heights)) > 0.8
        tall = max(np.percentile([len(ink) for _, ink, _, _ in found], 95) / 0.9, 1)
        examples: dict[str, list[Example]] = {}
        for symbol, ink, top, rows in found:
            zoom = ROWS / (rows if strips else max(tall, len(ink)))
            ink = rescale(ink, *(max(1, round(side * zoom)) for side in ink.shape))
            examples.setdefault(symbol, []).append(
                Example(ink, round(top * zoom) if strips else (ROWS - len(ink)) // 2)
            )
        return cls(examples)

    def split(self, rng: np.random.Generator) -> tuple["Chart", "Chart"]:
        """-> examples to learn from, and examples kept aside. A symbol with fewer than three has them all in both."""
        learn, aside = {}, {}
        for symbol, own in self.examples.items():
            own, count = [own[n] for n in rng.permutation(len(own))], max(1, int(ASIDE * len(own)))
            learn[symbol], aside[symbol] = (own[count:], own[:count]) if len(own) > 2 else (own, own)
        return Chart(learn), Chart(aside)

    def compose(
        self, rng: np.random.Generator, count: int, wild: float = 1.0
    ) -> tuple[np.ndarray, Symbols, np.ndarray]:
        """-> a uint8 line, dark on white; its symbols; and their boxes (symbol, 4) as top, left, bottom, right.

        Symbols touch and overlap, and the lines above and below reach in. `wild` scales each symbol's distortion.
        """
        names = list(self.examples)
        symbols = tuple(names[n] for n in rng.integers(len(names), size=count))
        tight, left, placed = rng.uniform(-0.05, 0.12), int(rng.integers(4, ROWS // 2)), list[tuple]()
        for symbol in symbols:
            ink, top = self._drawn(symbol, rng, wild)
            gap = ROWS * (tight + 0.05 * rng.standard_normal() + rng.uniform(0.2, 0.8) * (rng.random() < 0.1))
            overhang = 0.3 * min(ink.shape[1], placed[-1][0].shape[1]) if placed else 0
            placed.append((ink, top, left + int(max(gap, -overhang))))
            left = placed[-1][2] + ink.shape[1]
        sheet = np.zeros((ROWS, left + int(rng.integers(4, ROWS))), np.uint8)
        for ink, top, left in placed:
            stamp(sheet, ink, top, left)
        for side in (-1, 1):
            pitch = side * int(ROWS * rng.uniform(0.7, 1.05))
            for left in rng.integers(sheet.shape[1], size=rng.integers(count + 1)).tolist():
                ink, top = self._drawn(names[rng.integers(len(names))], rng, 0)
                stamp(sheet, ink, top + pitch, left)
        for row, col in rng.integers(sheet.shape, size=(rng.poisson(count * rng.random() ** 2), 2)).tolist():
            cv2.circle(sheet, (col, row), int(rng.integers(2)), 255, -1)
        boxes = [(top, left, top + len(ink), left + ink.shape[1]) for ink, top, left in placed]
        return 255 - sheet, symbols, np.array(boxes)

    def _drawn(self, symbol: str, rng: np.random.Generator, wild: float) -> tuple[np.ndarray, int]:
        example = (own := self.examples[symbol])[rng.integers(len(own))]
        if not wild:
            return example.ink, example.top
        size, wide, shear, turn, lift = wild * rng.standard_normal(5) * (0.08, 0.12, 0.1, 0.05, 0.025 * ROWS)
        ink = example.ink
        if wild >= 1:  # with a handful of examples, a reader would otherwise learn each one's own bends and pen
            ink = varied(np.pad(ink, 2), rng, rng.uniform(1, 3.5))
            bolder = cv2.GaussianBlur(ink, (0, 0), 1.2) * np.float32(3) - rng.uniform(60, 380)
            ink = bolder.clip(0, 255).astype(np.uint8) if bolder.max() > 200 else ink
        matrix = np.exp(size) * np.array([[np.exp(wide), shear - turn], [turn, 1]])
        corners = corners_of(ink.shape[::-1]) @ matrix.T
        ink = cv2.warpAffine(ink, np.c_[matrix, -corners.min(0)], (np.ptp(corners, axis=0) + 1).astype(int).tolist())
        left, top, width, height = cv2.boundingRect(ink)
        if not width:
            return example.ink, example.top
        place = top + round(example.top + lift + (len(example.ink) - len(ink)) / 2)
        return ink[top : top + height, left : left + width], place


def _symbol(path: Path) -> tuple[np.ndarray, int, int]:
    """-> its ink at full strength, the row at which that begins, and the image's height."""
    grey = decode(path, str(path))
    rim = max(grey.shape) // 4
    if (found := find_ink(np.pad(grey, rim, constant_values=np.percentile(grey, 90)))) is None:
        raise InputError(f"{path} is blank.")
    return cv2.normalize(255 - found[0], None, 255, norm_type=cv2.NORM_INF), found[1][0] - rim, len(grey)


def varied(ink: np.ndarray, rng: np.random.Generator, amount: float) -> np.ndarray:
    """The same symbol as a hand would repeat it: a little wider or narrower, and bent. Its rim stays where it is."""
    rows, cols = len(ink), max(2, round(ink.shape[1] * np.exp(0.03 * amount * rng.standard_normal())))
    knots = rng.standard_normal((4, 3 + 2 * cols // rows, 2), np.float32) * np.float32(0.022 * amount * rows)
    knots[[0, -1], :, 1] = knots[:, [0, -1], 0] = 0
    field = cv2.resize(knots, (cols, rows), interpolation=cv2.INTER_CUBIC)
    field[..., 0] += np.linspace(0, ink.shape[1] - 1, cols, dtype=np.float32)
    field[..., 1] += np.arange(rows, dtype=np.float32)[:, None]
    return cv2.remap(ink, field, None, cv2.INTER_CUBIC)
