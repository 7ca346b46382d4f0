"""Ordinary pictures of writing give their words, however they were taken."""

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps
from skimage import data

from scriptvit import InputError, read_style
from scriptvit.intake import is_one_line
from scriptvit.intake.page.reading import read_page
from tests.drawn import draw_word

LINES = ["the   kettle   had   been   left", "behind   the   old   black   door", "with   all   their   books"]


def draw_page(lines=LINES, pen=0, pitch=60):
    page = Image.new("L", (640, 40 + pitch * len(lines)), 255)
    for number, text in enumerate(lines):
        line = draw_word(text, pen=pen, size=36)
        page.paste(0, (0, 10 + pitch * number), ImageOps.invert(line))
    return page


def faces_down(word):
    (_, left), (_, right) = word.outline()[:2]
    return left > right


CHANGES = {
    "as it is": lambda page: page,
    "half": lambda page: page.reduce(2),
    "twice": lambda page: page.resize((2 * page.width, 2 * page.height)),
    "softer": lambda page: page.filter(ImageFilter.GaussianBlur(1.5)),
    "darker": lambda page: page.point(lambda value: value // 4),
    "blue": lambda page: ImageOps.colorize(page, (60, 90, 220), (235, 235, 240)),
    "upside down": lambda page: page.rotate(180),
    "sideways": lambda page: page.rotate(90, expand=True),
}


@pytest.mark.parametrize("change", CHANGES)
def test_three_lines_give_the_same_words_however_they_are_taken(change):
    usual, choice = read_style(draw_page()), read_style(CHANGES[change](draw_page()))
    assert choice.offered == 14
    widths = [[word.pixels.shape[1] for word in style.crops] for style in (choice, usual)]
    assert np.allclose(*widths, rtol=0.2)
    assert choice.doubts == (("image 0 looks upside down, so it was turned over.",) if change == "upside down" else ())


def test_a_marker_from_close_up_gives_its_words():
    page = draw_page(["the   old", "black   hat"], pen=2).crop((0, 0, 260, 160))
    assert read_style(page.resize((1300, 800), Image.Resampling.BICUBIC)).offered == 4


def test_writing_that_fades_into_a_texture_is_used_with_one_line_of_doubt_before_it_is_refused():
    page, grass, told = np.asarray(draw_page()), np.tile(data.grass()[:220, :320] / 255, 2), []
    with pytest.raises(InputError, match="no handwriting"):
        for strength in (0.4, *np.arange(0.72, 1, 0.02)):
            told.append(list(read_style((page * (1 - strength + strength * grass)).astype(np.uint8)).notes))
    assert told[0] == [] and told[-1] == ["image 0 may not show handwriting: check its words with `scriptvit crops`."]


def test_one_line_or_several_is_decided_by_the_ink_and_not_the_shape():
    line = draw_page(LINES[:1])
    with_neighbours = draw_page(pitch=45).crop((0, 50, 640, 130))
    assert is_one_line(line) and is_one_line(ImageOps.expand(line, (0, 400), 255)) and is_one_line(with_neighbours)
    assert not is_one_line(ImageOps.expand(draw_page(LINES[:2]), (0, 0, 2000, 0), 255))


@pytest.mark.parametrize(("name", "lines"), [("four-lines.png", 4), ("page.png", 6)])
def test_specks_are_no_lines(shared, name, lines):
    image = Image.open(shared / "faults/page-or-line" / name)
    assert not is_one_line(image) and len(read_page(image, 1).lines) == lines


@pytest.mark.parametrize(("name", "least"), [("notebook.jpg", 60), ("five-lines.jpg", 34), ("register.jpg", 200)])
def test_notebooks_and_registers_give_their_words(shared, name, least):
    choice = read_style(shared / "faults/refused-photos" / name)
    assert choice.offered >= least and not choice.doubts and not any(map(faces_down, choice.crops))


def test_one_real_line_is_turned_only_if_it_is_upside_down(shared):
    turned, upright = (
        read_style(shared / name) for name in ("faults/upside-down/upside-down.png", "data/photos/scan-line0.png")
    )
    assert [faces_down(word) for word in (*turned.crops, *upright.crops)] == [True] * 7 + [False] * 7


def test_a_page_that_is_half_pictures_is_used_with_doubt(shared):
    assert read_page(Image.open(shared / "data/pages/train/BGO-511-1.jpg"), 1).doubtful


def test_crowded_columns_are_not_taken_for_a_page_on_its_side(shared):
    page = read_page(Image.open(shared / "data/pages/test/Latin16195-1.jpg"), 1)
    assert not page.flat.sideways and not page.turned_over and len(page.lines) > 60


def test_a_command_prints_the_doubt(command):
    draw_page().rotate(180).save("page.png")
    said = command("scriptvit", "write", "--style", "page.png", "--text", "a", "--out", "a.png").stdout
    assert "page.png looks upside down, so it was turned over." in said and "\\n" not in said
