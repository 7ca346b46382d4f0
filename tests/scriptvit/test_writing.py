import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image

import scriptvit
from scriptvit.intake.word import read_word, to_height
from scriptvit.metrics.traits import as_ink, body_rows
from tests.drawn import draw_word


@pytest.fixture(scope="module")
def scribe():
    return scriptvit.load(device="cpu")


def cut(page, box):
    return np.asarray(page.image)[box["top"] : box["bottom"], box["left"] : box["right"]]


def test_one_baseline_and_one_x_height(scribe):
    (page,) = scribe.pages(None, "was the over summary number manage", scale=2)
    bodies = np.array([np.add(body_rows(as_ink(cut(page, box))), box["top"]) for box in page.boxes])
    bodies[1, 1] = page.boxes[1]["bottom"]  # tall letters mislead body_rows, and nothing in "the" hangs
    assert np.abs(bodies[:, 1] - page.boxes[0]["baseline"]).max() <= 6
    heights = np.diff(bodies)[[0, 2, 3, 4, 5]]
    assert abs(np.median(heights) / 32 - 1) < 0.25 and np.abs(heights / np.median(heights) - 1).max() < 0.25
    assert len(cut(page, page.boxes[0])) < 0.75 * len(cut(page, page.boxes[1]))


def test_a_repeated_word_differs_and_a_seed_repeats(scribe):
    for variation, alike in (1, False), (0, True):
        (page,) = scribe.pages(None, "again again", variation=variation)
        assert np.array_equal(*(cut(page, box) for box in page.boxes)) == alike
    first, same, other = (scribe.write(None, "again", seed=seed).tobytes() for seed in (1, 1, 2))
    assert first == same != other


def test_the_writers_own_spacing(scribe):

    def gap(spaces):
        (page,) = scribe.pages(
            draw_word((" " * spaces).join(["some", "more", "coral", "across"] * 2)), "one one", variation=0
        )
        return page.boxes[1]["left"] - page.boxes[0]["right"]

    assert gap(6) > 1.5 * gap(3)


def test_a_text_file_becomes_a_pdf_with_every_word_on_a_page(command):
    words = ["Dear", "reader,", *["these", "words", "wrap"] * 60, "w" * 90]
    Path("text.txt").write_bytes(f"\ufeffDear reader,\r\n\r\n{' '.join(words[2:])}\r\n".encode())
    for _ in range(2):  # its own files may be replaced
        assert not command(
            "scriptvit", "write", "--text-file", "text.txt", "--page", "a6", "--boxes", "--out", "a.pdf"
        ).returncode
    boxes, document = json.loads(Path("a.boxes.json").read_text())["words"], pypdfium2.PdfDocument("a.pdf")
    assert [box["text"] for box in boxes] == words and boxes[2]["line"] == 2
    assert len(document) == boxes[-1]["page"] > 2 and "Generated" in document.get_metadata_dict()["Subject"]
    assert np.allclose(document[0].get_size(), (297.6, 419.5), atol=0.5)
    assert all(0 < box["left"] < box["right"] < 620 and box["bottom"] < 874 for box in boxes)
    assert np.asarray(document[1].render().to_pil()).min() < 200
    document.close()


def test_png_pages_ink_and_transparency(scribe, tmp_path):
    paths = scribe.save(None, "line\n" * 8, tmp_path / "p.png", size="60x50", ink="#102090", transparent=True)
    assert [path.name for path in paths[:2]] == ["p.png", "p-2.png"]
    image = Image.open(paths[1])
    pixels = np.asarray(image)
    assert pixels[0, 0, 3] == 0 and pixels[pixels[..., 3] == 255][0].tolist() == [16, 32, 144, 255]
    assert "Generated" in image.info["Description"]


@pytest.mark.parametrize(
    ("name", "options"), [("a.pdf", []), ("a-2.png", ["--page", "40x30"]), ("a.boxes.json", ["--boxes"])]
)
def test_other_peoples_files_stay(refused, name, options):
    Path(name).write_text("mine")
    out = "a.pdf" if name == "a.pdf" else "a.png"
    assert name in refused("scriptvit", "write", "--text", "a\nb\nc\nd", "--out", out, *options)
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize("option", [("--ink", "blurple"), ("--page", "b17"), ("--scale", "nan"), ("--text-file", "x")])
def test_wrong_settings(refused, option):
    assert option[0][2:] in refused("scriptvit", "write", "--text", "a", "--out", "a.png", *option)


def test_margin_and_spacings(scribe):
    def boxes(**settings):
        return next(scribe.pages(None, "one two\nthree", size="a5", variation=0, **settings)).boxes

    usual, changed = boxes(), boxes(margin=25.4, line_spacing=2, word_spacing=3)
    (pitch, gap), (wider_pitch, wider_gap) = (
        (c["baseline"] - a["baseline"], b["left"] - a["right"]) for a, b, c in (usual, changed)
    )
    assert changed[0]["left"] == 150 and abs(wider_pitch - 2 * pitch) <= 2 and wider_gap > 2 * gap


def test_nothing_is_clipped_even_without_a_margin(scribe):
    (page,) = scribe.pages(None, "ÅŠĺ gjyç", margin=0)
    assert all(0 <= box["top"] < box["bottom"] <= page.image.height for box in page.boxes)
    (roomy,) = scribe.pages(None, "ÅŠĺ gjyç", margin=20)
    assert (255 - np.asarray(page.image)).sum() == (255 - np.asarray(roomy.image)).sum()


@pytest.mark.parametrize(("symbol", "marks"), [("i", 1), ("ä", 2), ("ü", 2), ("ž", 1), ("ı", 0)])
def test_marks_stand_above_their_letters(scribe, symbol, marks):
    found = []
    for seed in range(5):
        (page,) = scribe.pages(None, f"n{symbol}n", scale=3, seed=seed)
        _, _, boxes, _ = cv2.connectedComponentsWithStats((np.asarray(page.image) < 170).view(np.uint8))
        found.append(sum(top + high < page.boxes[0]["baseline"] - 44 for _, top, _, high, _ in boxes[1:]))
    assert np.median(found) == marks


def in_colour(grey, ink, paper=(235, 225, 200)):
    cover = 1 - np.asarray(grey)[..., None] / 255
    return Image.fromarray((paper * (1 - cover * (1 - np.array(ink) / 255))).astype(np.uint8))


@pytest.mark.parametrize("text", ["some", "some   more   coral   across   laser   chart"], ids=["word", "line"])
def test_the_ink_has_the_colour_of_the_style_unless_it_is_given(scribe, text):
    blue, black = (in_colour(draw_word(text, ink=0), ink) for ink in ((30, 50, 170), (30, 30, 30)))
    darkest = np.asarray(scribe.write(blue, "hello")).min((0, 1))
    assert np.abs(darkest.astype(int) - (30, 50, 170)).max() < 25
    assert np.asarray(scribe.write(blue, "hello", ink="red")).min((0, 1)).tolist() == [255, 0, 0]
    assert scribe.write(black, "hello").mode == "L"


def test_all_typical_words_are_used_and_no_others(scribe, photo):
    words = list(scriptvit.read_style(photo[0]).crops)
    assert len(scribe.read(photo[0]).chosen) >= 20 and len(scribe.read(photo[0], 5).chosen) == 5
    blot = words[3].source.copy()
    cv2.circle(blot, (blot.shape[1] // 2, len(blot) // 2), len(blot) // 2, int(blot.min()), -1)
    heading = read_word(draw_word("HEADING", size=130, pen=3), "").source
    odd = [
        replace(words[0], name=name, source=s, pixels=to_height(s, 32))
        for name, s in (("blot", blot), ("heading", heading))
    ]
    for references in None, 5:
        assert not {"blot", "heading"} & set(scribe.read([*odd, *words], references).chosen)


def test_print_is_left_out_even_where_it_is_most_of_the_page(scribe, shared):
    written = list(scriptvit.read_style(shared / "data/photos/scan-page.png").crops[:20])
    sources = [read_word(draw_word(text, 0, 0, size=60), "").source for text in ["sentence", "database", "number"] * 10]
    printed = [replace(written[0], name="print", source=s, pixels=to_height(s, 32)) for s in sources]
    chosen = scribe.read([*printed, *written]).chosen
    assert "print" not in chosen and len(chosen) >= 12
