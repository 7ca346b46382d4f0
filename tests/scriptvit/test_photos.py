import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

from analyses.photographed import found_whole
from scriptvit import InputError, read_style
from scriptvit.intake import find_words, read_word
from scriptvit.intake.page.ruling import without_ruling
from tests.drawn import draw_word

LINE = draw_word("several   words   on   just   one   long   line")


def test_words_are_found_whole_and_in_order_on_a_ruled_shaded_photo(photo):
    choice, labels = read_style(photo[0]), photo[1]
    assert found_whole(choice.crops, labels).all()
    under = [labels[top:bottom, left:right] for top, left, bottom, right in (word.box for word in choice.crops)]
    assert [np.bincount(own[own > 0]).argmax() for own in under] == list(range(1, 25))
    assert len(choice.chosen) == 5 and choice.chosen[0] == f"page.jpg #{choice.numbers[0]}"


@pytest.mark.parametrize("saved", ["heic", "pdf", "sideways.png"])
def test_a_photo_however_it_comes(photo, saved, tmp_path):
    image = Image.open(photo[0]).reduce(2)
    image = image.rotate(90, expand=True) if "sideways" in saved else image
    image.save(tmp_path / f"page.{saved}", **{"enc_params": {"preset": "ultrafast"}} if saved == "heic" else {})
    crops, usual = read_style(tmp_path).crops, read_style(photo[0]).crops
    assert np.allclose(*([word.pixels.shape[1] for word in words] for words in (crops, usual)), rtol=0.15)


def test_a_pdf_may_have_blank_pages_and_a_broken_one_is_named(tmp_path):
    page = ImageOps.expand(LINE, (50, 200, 50, 1200), 255)
    page.save(tmp_path / "a.pdf", save_all=True, append_images=[Image.new("L", page.size, 255), page])
    assert [word.name for word in find_words(tmp_path / "a.pdf", "a")][6:8] == ["a page 1 #7", "a page 3 #8"]
    with pytest.raises(InputError, match=r"b\.pdf is missing, broken"):
        find_words(b"%PDF-1.4 and no more", "b.pdf")


def test_word_or_line_is_decided_and_can_be_overridden():
    assert [word.text for word in find_words(LINE, text="a b c d e f g")] == list("abcdefg")
    assert len(find_words(LINE, kind="word")) == 1
    assert len(find_words(short := draw_word("to   be"))) == 1 and len(find_words(short, kind="line")) == 2
    large = ImageOps.expand(draw_word("jumping", size=300, pen=6), 600, 255)
    assert np.array_equal(find_words(large)[0].pixels, read_word(large, "").pixels)


def test_crops_are_chosen_by_number(photo, command, refused):
    assert read_style(photo[0], crops=[7, 2]).chosen == ("page.jpg #7", "page.jpg #2")
    assert "24 words" in command("scriptvit", "crops", "--style", photo[0]).stdout
    assert Image.open("crops.png").width == 1400
    assert "1 to 24" in refused(
        "scriptvit", "write", "--style", photo[0], "--crops", "25", "--text", "a", "--out", "a.png"
    )


@pytest.mark.parametrize(
    "picture",
    [
        data.astronaut,
        data.grass,
        data.brick,
        data.camera,
        data.chelsea,
        data.moon,
        data.coins,
        data.hubble_deep_field,
        lambda: np.zeros((1, 1)),
        lambda: np.full((900, 700), 200, np.uint8),
    ],
)
def test_a_picture_with_no_writing_is_refused(picture):
    with pytest.raises(InputError, match="no handwriting"):
        read_style(picture())


def test_a_stroke_survives_a_ruled_line_as_dark_as_itself():
    ink = np.zeros((600, 800), np.uint8)
    ink[300:302] = ink[280:320, 400:404] = 200
    clean = without_ruling(ink, 60)
    assert clean[280:320, 401].min() == 200 and not clean[:, :390].any()


@pytest.mark.parametrize(("name", "words"), [("page01.jpg", 9), ("page09.jpg", 4), ("scan-line1.png", 8)])
def test_real_photos(shared, name, words):
    assert read_style(shared / "data/photos" / name).offered == words


def test_real_word_images_stay_whole(shared):
    for folder in (shared / "data/styles").glob("*-*"):
        assert not any(word.photo for word in read_style(folder).crops)
