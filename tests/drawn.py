"""Words and models for tests, made without any data."""

import torch
from PIL import Image, ImageDraw, ImageFont

from scriptvit.alphabet import Alphabet
from scriptvit.model.config import CONFIGS
from scriptvit.model.generator import Generator

TEXTS = ["hold", "scale", "chart", "loach", "quick", "shore", "ochre", "laser", "jumps", "echo", "coral", "harsh"]


def draw_word(text, slant=0.2, pen=1, ink=40, size=56):
    image = Image.new("L", (int(size * (0.7 * len(text) + 2)), 2 * size), 255)
    ImageDraw.Draw(image).text((size, size // 3), text, ink, ImageFont.load_default(size), stroke_width=pen)
    shear = (1, slant, -slant * size, 0, 1, 0)
    return image.transform(image.size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR, fillcolor=255)


def untrained(name):
    torch.manual_seed(0)
    return Generator(CONFIGS[name], Alphabet(tuple("abcdefghijklmnopqrstuvwxyz"))).eval().requires_grad_(False)
