import json
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import scriptvit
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
    assert np.abs(np.diff(bodies)[[0, 2, 3, 4, 5]] / 32 - 1).max() < 0.25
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
