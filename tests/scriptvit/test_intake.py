import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from scriptvit import InputError, read_style
from scriptvit.intake import read_word
from scriptvit.intake.word import rescale
from tests.drawn import draw_word

WORD = draw_word("jumping")


def in_alpha(colour):
    image = Image.new("RGBA", WORD.size, colour)
    image.putalpha(ImageOps.invert(WORD))
    return image


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return WORD.rotate(90, expand=True), {"exif": exif, "quality": 95}


SAVED = {
    "a.jpg": (WORD, {"quality": 90}),
    "a.tiff": (WORD, {"compression": "tiff_lzw"}),
    "a.webp": (WORD.convert("RGB"), {"quality": 90}),
    "a.BMP": (WORD, {}),
    "sixteen.png": (Image.fromarray(np.asarray(WORD).astype(np.uint16) * 257), {}),
    "sixteen.tif": (Image.fromarray(np.asarray(WORD).astype(np.uint16) * 257), {}),
    "palette.png": (WORD.convert("RGB").quantize(64), {}),
    "cmyk.jpg": (WORD.convert("CMYK"), {"quality": 95}),
    "black-alpha.png": (in_alpha("black"), {}),
    "white-alpha.png": (in_alpha("white"), {}),
    "turned.jpg": turned_by_exif(),
    "negative.png": (ImageOps.invert(WORD), {}),
    "margins.png": (ImageOps.expand(WORD, 700, 255), {}),
    "grey-paper.png": (WORD.point(lambda value: value * 0.7), {}),
}


def distance(a, b):
    assert abs(a.shape[1] - b.shape[1]) <= 2
    return np.abs(rescale(a, *b.shape).astype(int) - b).mean()


@pytest.mark.parametrize("name", SAVED)
def test_the_same_word_however_it_was_saved(name, tmp_path):
    SAVED[name][0].save(tmp_path / name, **SAVED[name][1])
    (tmp_path / "._x.png").write_bytes(b"\0\5\26\7")
    (tmp_path / "Thumbs.db").write_bytes(b"x")
    (word,) = read_style(tmp_path).words
    assert distance(word.pixels, read_word(WORD, "").pixels) < 3


def test_one_bit_ink_is_black_in_the_same_place(tmp_path):
    WORD.point(lambda value: 255 * (value > 147)).convert("1").save(tmp_path / "a.png")
    assert distance(read_style(tmp_path).words[0].pixels, read_word(draw_word("jumping", ink=0), "").pixels) < 12


@pytest.mark.parametrize("given", [WORD, np.asarray(WORD), np.asarray(WORD) / 255, np.asarray(WORD.convert("RGB"))])
def test_images_in_memory(given):
    assert np.array_equal(read_style(given).words[0].pixels, read_word(WORD, "").pixels)


def test_paper_is_whitened_and_darkness_kept():
    dark, light = (read_word(draw_word("hold", pen=2, ink=ink), "").pixels for ink in (0, 150))
    assert dark.max() == light.max() == 255
    assert dark.min() < 10 and 135 < light.min() < 165


def test_the_box_leads_back_to_the_source():
    word = read_word(ImageOps.expand(WORD, (100, 40, 0, 0), 255), "")
    left, top, right, bottom = WORD.point(lambda value: 255 * (value < 190)).getbbox()
    assert np.allclose(word.box, (top + 40, left + 100, bottom + 40, right + 100), atol=1)
    assert np.allclose(word.to_source(*word.pixels.shape), word.box[2:])


def test_a_wide_word_is_split_at_thin_places_and_loses_nothing():
    image = draw_word("uncharacteristicallyunaccommodated")
    whole, pieces = read_word(image, ""), read_style(image, texts=["uncharacteristicallyunaccommodated"]).words
    assert len(pieces) > 1 and max(piece.pixels.shape[1] for piece in pieces) <= 224
    assert np.array_equal(np.hstack([piece.pixels for piece in pieces]), whole.pixels)
    assert np.array_equal(np.hstack([piece.source for piece in pieces]), whole.source)
    assert all(piece.pixels[:, 0].mean() > 235 for piece in pieces[1:])
    assert pieces[-1].symbols_at(np.array([pieces[-1].pixels.shape[1] - 1])) == ["d"]


def test_five_of_a_folder_are_chosen_and_named(style):
    choice = read_style(style)
    assert len(choice.words) == 5 and "of 12" in str(choice) and choice.chosen == read_style(style).chosen
    assert len(read_style(style, 8).words) == 8
    assert len(read_style(sorted(style.iterdir())[:7]).words) == 7


def test_transcriptions_are_found_above_the_folder(style):
    assert all(word.name == f"{word.text}.png" for word in read_style(style, texts=None).words)


def huge():
    Image.new("1", (10100, 10000)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def blank():
    Image.fromarray(np.random.default_rng(0).integers(228, 234, (60, 200), np.uint8)).save(
        buffer := io.BytesIO(), "PNG"
    )
    return buffer.getvalue()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"), [(blank, "blank"), (lambda: blank()[:200], "broken"), (bytes, "broken"), (huge, "megapixels")]
)
def test_unusable_images_are_named(content, cause, tmp_path):
    (tmp_path / "bad.png").write_bytes(content())
    with pytest.raises(InputError, match=f"bad.png.*{cause}"):
        read_style(tmp_path)


@pytest.mark.parametrize("pen", ["phone-pencil", "phone-marker"])
def test_photographed_words_get_white_paper(shared, pen):
    for word in read_style(shared / "data/styles" / pen).words:
        assert (word.pixels > 245).mean() > 0.45 and (word.pixels < 220).mean() > 0.03


def test_a_page_is_refused_as_one_word():
    with pytest.raises(InputError, match="several lines"):
        read_word(np.vstack([draw_word("several words on one line")] * 12), "page")
