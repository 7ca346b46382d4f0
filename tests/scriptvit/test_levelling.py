import cv2
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from scriptvit import Alphabet
from scriptvit.intake import read_word
from scriptvit.intake.word import level_words, to_height
from scriptvit.metrics.traits import as_ink, slant
from scriptvit.model.glyphs import GlyphSet, Spelling
from scriptvit.model.letters import to_boxes, to_placement
from scriptvit.train.cuts import own_pixels
from tests.drawn import draw_word

TEXTS, CANVAS = ["covers", "fringing", "noose", "holly", "orange"], (64, 320)


def hand(change=lambda number, source: source, **pen):
    sources = [read_word(draw_word(text, **pen), "").source for text in TEXTS]
    return level_words(
        [read_word(np.pad(change(n, s), 9, constant_values=255), "") for n, s in enumerate(sources)], CANVAS
    )


def widths(words):
    return np.array([word.pixels.shape[1] for word in words])


@pytest.mark.parametrize("lean", [-0.3, 0.5])
def test_a_levelled_hand_is_upright_whole_and_of_one_scale(lean):
    words = hand(slant=lean)
    assert abs(np.mean([slant(as_ink(word.pixels)) for word in words])) < abs(np.degrees(np.arctan(lean))) / 3
    assert len({word.levelled.pose.scale for word in words}) == 1
    assert all(word.pixels[[0, -1]].min() > 200 for word in words)


def test_a_levelled_word_maps_back_to_its_source():
    for word in hand(slant=0.5):
        rows, cols = np.nonzero(word.pixels < 110)
        back = (word.backward @ np.stack([cols + 0.5, rows + 0.5, np.ones(len(rows))])).astype(int)
        assert (
            word.source[back[1].clip(0, len(word.source) - 1), back[0].clip(0, word.source.shape[1] - 1)] < 200
        ).mean() > 0.95


@pytest.mark.parametrize(
    "change",
    [
        lambda _, source: to_height(source, 32),
        lambda number, source: cv2.resize(source, None, fx=0.7 + 0.6 * number, fy=0.7 + 0.6 * number),
    ],
    ids=["a table of one height", "different photos"],
)
def test_unknown_scales_are_found(change):
    assert np.abs(np.log(widths(hand(change)) / widths(hand()))).max() < 0.2


def test_a_faint_hand_is_as_dark_as_any_once_levelled():
    faint, dark = hand(ink=170), hand(ink=0)
    assert abs(int(faint[0].pixels.min()) - int(dark[0].pixels.min())) < 15
    assert faint[0].levelled.pose.darkness < 0.4 < 0.9 < dark[0].levelled.pose.darkness


def test_a_loop_under_a_neighbour_and_a_stray_dot_go_to_their_letters():
    image = Image.new("L", (50, 44))
    pen = ImageDraw.Draw(image)
    pen.line([(8, 14), (8, 26), (20, 26)], 200, 2)  # an i, joined to the next letter
    pen.line([(20, 26), (30, 14), (30, 38), (6, 38)], 200, 2)  # a y, whose tail runs back under the i
    pen.ellipse((19, 5, 22, 8), 200)  # the dot, over the y
    glyphs = GlyphSet(Alphabet(("i", "y")))
    owner, found = own_pixels(np.array(image), 20, np.array([0, 17, 50]), [0, 1], glyphs, -1)
    assert found.all() and [owner[20, 8], owner[6, 20], owner[20, 30], owner[38, 8]] == [0, 1, 2, 2]


def test_placements_and_boxes_are_inverses():
    glyphs, rng = GlyphSet(Alphabet(tuple("aiçłį"))), np.random.default_rng(0)
    for _ in range(20):
        spelling = Spelling.of([[glyphs.spell(rng.integers(5, size=rng.integers(1, 7)))]], torch.device("cpu"))
        placement, sides = (
            torch.from_numpy(rng.normal(0, 1, (*spelling.glyph.shape, 4))).float(),
            torch.tensor(glyphs.sides),
        )
        placement[0, 0, 0] = 0
        assert torch.allclose(to_placement(to_boxes(placement, spelling, sides), spelling, sides), placement, atol=1e-3)
