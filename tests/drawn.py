"""Words and models for tests, made without any data."""

import json

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from analyses.photographed import photograph, set_page
from scriptvit.alphabet import Alphabet
from scriptvit.htr.compose import Chart
from scriptvit.intake import read_word
from scriptvit.model.config import CONFIGS
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.pixel_generator import PixelGenerator

TEXTS = ["hold", "scale", "chart", "loach", "quick", "shore", "ochre", "laser", "jumps", "echo", "coral", "harsh"]


def draw_word(text, slant=0.2, pen=1, ink=40, size=56):
    image = Image.new("L", (int(size * (0.7 * len(text) + 2)), 2 * size), 255)
    ImageDraw.Draw(image).text((size, size // 3), text, ink, ImageFont.load_default(size), stroke_width=pen)
    shear = (1, slant, -slant * size, 0, 1, 0)
    return image.transform(image.size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR, fillcolor=255)


def untrained(name):
    torch.manual_seed(0)
    kind = PixelGenerator if name == "paper" else FlowGenerator
    return kind(CONFIGS[name], Alphabet(tuple("abcdefghijklmnopqrstuvwxyz"))).eval().requires_grad_(False)


def draw_photo(seed=0):
    words = [read_word(draw_word(text, size=70), "").source for text in TEXTS * 2]
    places, left = [], 0
    for number, word in enumerate(words):
        left = left if number % 4 else 150
        places.append((250 + 150 * (number // 4), left))
        left += word.shape[1] + 60
    photo, labels = photograph(*set_page(words, places), np.random.default_rng(seed), ruled=75)
    return Image.fromarray(photo), labels


SIGNS = {"0{_Loop}": "O", "dt": "X", "=1+1": "T", "z": "Z", "w": "W"}


def draw_chart(root):
    for name, letter in SIGNS.items():
        (root / name).mkdir(parents=True)
        for number in range(4):
            draw_word(letter, 0.05 * number, 2 + number % 2).crop((40, 15, 130, 95)).save(root / name / f"{number}.png")
    return Chart.read(root, [])


def draw_lines(chart, root, count=12):
    (root / "img").mkdir(parents=True)
    truth, rng = {}, np.random.default_rng(1)
    for number in range(count):
        grey, symbols, _ = chart.compose(rng, 7, 0.3)
        Image.fromarray(grey).save(root / f"img/{number:02}.png")
        truth[f"{number:02}"] = " ".join(symbols)
    (root / "truth.json").write_text(json.dumps(truth))
