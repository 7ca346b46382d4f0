"""Fit the network that tells upright writing from writing that is upside down.

Usage: python -m training.upright OUT.txt DATA ...

DATA is a parquet file of word images, or a folder of upright pages or lines. Words set in DejaVu are added, so that
capitals, digits, Greek, Cyrillic, Hebrew and Arabic are not taken for Latin writing that is upside down.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import nn

from scriptvit.errors import InputError
from scriptvit.intake import read_word
from scriptvit.intake.listing import list_folder
from scriptvit.intake.page.flat import flatten
from scriptvit.intake.page.lines import find_lines
from scriptvit.intake.page.upright import HEIGHT, LAYERS, WINDOW, ink_of
from scriptvit.intake.page.words import find_cuts
from scriptvit.intake.word import to_height

STEPS = 16_000
BATCH = 48
PRINTED_WORDS = 3000
PRINTED_SHARE = 0.12
SCRIPTS = ["ABCDEFGHIJKLMNOPRSTUVWY", "0123456789", "aabcdeeefghiklmnooprsttuvwy", "αβγδεηθικλμνοπρστυφχω"]
SCRIPTS += ["абвгдеежзиийклмнопрстуфхцчшыья", "אבגדהווזחטייכלמנסעפצקרשתםן", "ابتجحدرسشصعفقكلمنهوي"]


def written(path: Path) -> Iterator[np.ndarray]:
    if path.is_file():
        for image in pd.read_parquet(path).image:
            with suppress(InputError):
                yield read_word(image, "").source
        return
    for file in list_folder(path).images:
        page = flatten(np.asarray(Image.open(file).convert("RGB")))
        if page and not page.sideways:
            cuts = (cut.clean for cut in find_cuts(page, find_lines(page)))
            yield from [word for word in cuts if word.shape[1] > 1.3 * len(word) > 13][:300]


def printed(rng: np.random.Generator) -> np.ndarray:
    name = rng.choice(["DejaVuSans", "DejaVuSans-Bold"])
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{name}.ttf"), 40)
    text = "".join(rng.choice(list(SCRIPTS[rng.integers(len(SCRIPTS))]), rng.integers(3, 9)))
    ImageDraw.Draw(image := Image.new("L", (400, 100), 255)).text((20, 20), text, 0, font)
    thinned = cv2.dilate(np.asarray(image), np.ones((rng.integers(1, 3),) * 2, np.uint8))
    wobble = cv2.resize(rng.normal(0, 1.8, (6, 24, 2)).astype(np.float32), image.size, interpolation=cv2.INTER_CUBIC)
    places = wobble + np.indices(thinned.shape, np.float32)[::-1].transpose(1, 2, 0)
    return read_word(cv2.remap(thinned, places, None, cv2.INTER_LINEAR, borderValue=255), "").source


def window(words: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A stretch of some neighbouring words, as another pen, slant and camera would show it."""
    first, parts, pen = rng.integers(len(words)), list[np.ndarray](), np.ones((rng.integers(1, 4),) * 2, np.uint8)
    lean, stretch, blur = rng.uniform(-0.3, 0.5), np.exp(rng.uniform(-0.35, 0.45)), rng.uniform(0.1, 1.5)
    while sum(part.shape[1] for part in parts) < WINDOW:
        word = words[(first + len(parts)) % len(words)]
        word = word[:, (start := rng.integers(max(1, word.shape[1] - 2 * len(word)))) : start + 5 * len(word)]
        word = cv2.GaussianBlur(cv2.erode(word, pen), (0, 0), blur)
        shear = np.array([[stretch, -lean, max(0, lean) * len(word)], [0, 1, 0]])
        word = cv2.warpAffine(
            word, shear, (int(stretch * word.shape[1] + abs(lean) * len(word)) + 1, len(word)), borderValue=255
        )
        inked = np.flatnonzero((word < (255 + int(word.min())) / 2).any(1))
        word = word[inked[0] : inked[-1] + 1] if len(inked) and np.ptp(inked) > 8 else word
        parts.append(np.pad(ink_of(word) ** rng.uniform(0.6, 1.4), ((0, 0), (3, 3))))
    strip = np.hstack(parts)
    return strip[:, (start := rng.integers(strip.shape[1] - WINDOW + 1)) : start + WINDOW]


def main(out: str, *data: str) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    sources = [[to_height(word, 2 * HEIGHT) for word in written(Path(path))] for path in data]
    sources.append([to_height(printed(rng), 2 * HEIGHT) for _ in range(PRINTED_WORDS)])
    columns = np.sqrt([sum(word.shape[1] for word in words) for words in sources[:-1]])
    shares = [*(1 - PRINTED_SHARE) * columns / columns.sum(), PRINTED_SHARE]
    inputs = [1, *(layer[0] for layer in LAYERS)]
    layers = [nn.Conv2d(before, after, (rows, cols), step) for before, (after, rows, cols, step) in zip(inputs, LAYERS)]
    network = nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, STEPS)
    for _ in range(STEPS):
        windows = torch.tensor(np.stack([window(sources[n], rng) for n in rng.choice(len(sources), BATCH, p=shares)]))
        upright, turned = network(torch.cat([windows, windows.flip(1, 2)])[:, None]).sum((1, 2, 3)).chunk(2)
        optimiser.zero_grad()
        nn.functional.softplus(turned - upright).mean().backward()
        optimiser.step()
        schedule.step()
    values = [parameter.reshape(len(parameter), -1) for parameter in network.parameters()]
    rows = [row for weight, bias in zip(values[::2], values[1::2]) for row in torch.cat([weight, bias], 1).tolist()]
    Path(out).write_text("".join(" ".join(f"{value:.3f}" for value in row) + "\n" for row in rows), "ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
