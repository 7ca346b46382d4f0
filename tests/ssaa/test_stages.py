import threading

import cv2
import numpy as np
import pytest
import torch

from scriptvit import read_style
from scriptvit.model.running import encode_references
from ssaa.capture import average, by_word, capture
from ssaa.ink import ink_mask
from ssaa.maps import scale_each, upsample
from ssaa.shapes import Shapes
from ssaa.strokes import Stroke, find_strokes


def hooks(model):
    return [hook for m in model.modules() for hook in (*m._forward_hooks, *m._forward_pre_hooks)]


def test_capturing_changes_no_pixel_and_leaves_no_hook(explainer, style):
    model = explainer.model
    given = (
        *encode_references(model, read_style(style).words).shared_by(2),
        [tuple("abc"), tuple("def")],
    )
    with capture(model.cross_attention) as readings:
        captured = model.decode(*given)[0]
        other = threading.Thread(target=model.decode, args=given)
        other.start(), other.join()
    assert torch.equal(captured, model.decode(*given)[0])
    assert by_word(readings, 3, 2, 3).shape[:4] == (2, 3, 8, 3)
    with pytest.raises(ZeroDivisionError), capture(model.cross_attention):
        _ = 1 / 0
    assert not hooks(model)


def test_equation_10_by_hand():
    layer = torch.nn.MultiheadAttention(2, 2, bias=False, batch_first=True)
    layer.in_proj_weight.data = torch.eye(2).repeat(3, 1)
    queries, memory = torch.tensor([[[1.0, 0], [0, 2]]]) * np.log(3), torch.tensor([[[1.0, 0], [0, 1]]])
    with capture([layer]) as readings:
        layer(queries, memory, memory, need_weights=False)
    # Head 0 gives the first token 3/4 and 1/2; head 1 gives it 1/2 and 1/10.
    attention = by_word(readings, 1, 1, 2)[0].numpy()
    assert average(attention) == pytest.approx([0.4625, 0.5375])
    assert average(attention, heads=[1], symbols=[1]) == pytest.approx([0.1, 0.9])


@pytest.mark.parametrize(("queries", "options"), [(2, {}), (9, {"batch_first": True}), (2, {"kdim": 6, "vdim": 6})])
def test_captured_weights_are_torchs_own(queries, options):
    torch.manual_seed(0)
    layer = torch.nn.MultiheadAttention(16, 2, **options)
    torch.nn.init.normal_(layer.in_proj_bias)
    query, memory = torch.randn(3, queries, 16), torch.randn(3, 5, options.get("kdim", 16))
    query, memory = (x if layer.batch_first else x.transpose(0, 1) for x in (query, memory))
    hidden = torch.eye(3, 5, dtype=torch.bool)
    for masks in (
        {"key_padding_mask": hidden},
        {"key_padding_mask": torch.randn(3, 5), "attn_mask": torch.randn(queries, 5)},
    ):
        with capture([layer]) as readings:
            _, theirs = layer(query, memory, memory, average_attn_weights=False, **masks)
        assert torch.allclose(readings[0].weights, theirs, atol=1e-6)


def test_a_hot_patch_lands_on_its_own_source_pixels():
    grid = np.zeros((4, 28), np.float32)
    grid[1, 5] = 1
    heat = upsample(grid, (8, 8), (32, 100), (96, 300))
    assert np.allclose(np.unravel_index(heat.argmax(), heat.shape), (36, 132), atol=1) and heat.min() == 0


def test_a_thin_pen_survives_the_mask():
    word = np.full((32, 60), 255, np.uint8)
    word[:, ::6] = 0
    assert np.array_equal(ink_mask(word), word == 0)


def test_one_scale_ignores_a_cold_image_and_the_papers_does_not():
    ramp = np.tile(np.arange(20, dtype=np.float32), (4, 1))
    grids, masks = np.stack([100 + ramp, ramp / 100]), [np.ones((4, 20), bool)] * 2
    assert [stroke.image for stroke in find_strokes(grids, masks)] == [0]
    assert sorted(stroke.image for stroke in find_strokes(scale_each(grids), masks, per_image=True)) == [0, 1]


def test_small_strokes_are_dropped_and_the_largest_kept():
    heat = np.array([[5, 0, 2, 2, 2, 0, 3, 3, 0, 0, 0, 0, 0, 0.0]])
    found = [[s.left for s in find_strokes([heat], [heat >= 0], 50, *limits)] for limits in ((0, 9), (2, 9), (0, 1))]
    assert found == [[2, 6, 0], [2, 6], [2]]


def describe(draw, ink=0):
    """The shape that `draw` makes beside a row of small letters whose bodies lie in rows 40 to 80."""
    letters, shape = np.zeros((2, 120, 500), np.uint8)
    for col in range(160, 480, 40):
        cv2.ellipse(letters, (col, 60), (13, 18), 0, 0, 360, 1, 4)
    draw(shape)
    source = np.where(letters | shape, ink, 255).astype(np.uint8)
    shapes, strokes = Shapes([source], [source < 255]), [Stroke(0, 0, 0, shape.view(bool), 1)]
    return {name: values[0] for name, values in shapes.describe(strokes, *shapes.pixels(strokes)).items()}


@pytest.mark.parametrize(("degrees", "pen"), [(0, 4), (30, 8), (-20, 6)])
def test_a_straight_stroke(degrees, pen):
    rows, cols = np.mgrid[-30:90, -70:430] + 0.5
    band = (np.abs(cols * np.cos(np.radians(degrees)) + rows * np.sin(np.radians(degrees))) < pen / 2) & (rows < 45)
    found = describe(lambda shape: np.copyto(shape, band), ink=102)
    assert found["slant"] == pytest.approx(degrees, abs=3) and found["thickness"] == pytest.approx(pen, abs=1)
    assert found["curvature"] < 0.004 and found["darkness"] == pytest.approx(0.6)
    assert (found["zone"], found["loop"]) == ("ascender", False)


@pytest.mark.parametrize(("row", "radius", "end", "zone"), [(60, 16, 360, "body"), (85, 28, 180, "descender")])
def test_a_round_stroke(row, radius, end, zone):
    found = describe(lambda shape: cv2.ellipse(shape, (70, row), (radius, radius), 0, 0, end, 1, 4))
    assert found["curvature"] == pytest.approx(1 / radius, rel=0.25)
    assert (found["zone"], found["loop"]) == (zone, end == 360)
