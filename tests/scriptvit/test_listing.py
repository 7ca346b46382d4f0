import io
import os

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from scriptvit import InputError
from scriptvit.intake import read_word
from scriptvit.intake.decode import decode
from scriptvit.intake.listing import list_folder
from scriptvit.intake.pdf import page_of, pages_of
from tests.drawn import draw_word


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def pairs(listing):
    return {
        str(image.relative_to(listing.root)): str(text.relative_to(listing.root))
        for image, text in listing.texts.items()
    }


@pytest.mark.parametrize(
    ("image", "text"),
    [
        ("a.png", "a.gt.txt"),
        ("a.JPG", "a.TXT"),
        ("a.v2.png", "a.v2.txt"),
        ("a.png", "a.png.txt"),
        ("deep/er/a.bin.png", "deep/er/a.gt.txt"),
        ("img/a.png", "txt/a.txt"),
        ("café.jp2", "cafe\u0301.gt.txt"),
    ],
)
def test_an_image_is_paired_with_its_text(tmp_path, image, text):
    touch(tmp_path, image, text, "other/a.png", "p.xml")
    assert pairs(list_folder(tmp_path)) == {image: text}


def test_what_is_not_used_is_named_with_its_cause(tmp_path):
    touch(tmp_path, "a.png", "a.txt", "a.gt.txt", "words.txt", "notes.docx", "t.csv", ".DS_Store", "__MACOSX/._a.png")
    (tmp_path / "gone.png").symlink_to("nowhere.png")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.png")
    listing = list_folder(tmp_path)
    named = [line.removeprefix(f"{tmp_path}/") for line in listing.left_out([*listing.images, *listing.texts.values()])]
    assert named == [
        "a.txt is not used, since a.gt.txt transcribes a.png.",
        "gone.png is a link to nothing, or is not an ordinary file.",
        "loop is a link to a folder that it lies in.",
        "notes.docx is not an image, a transcription or a table, by its suffix.",
        "pipe.png is a link to nothing, or is not an ordinary file.",
        "t.csv is not read by this command.",
        "words.txt has no image of the same name.",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_every_file_of_a_mixed_folder_is_listed_once(tmp_path, seed):
    rng = np.random.default_rng(seed)
    folders, stems = ["", "img/", "txt/", "anna/", "anna/page/"], ["a", "b", "a.bin", "words", "é f"]
    ends = [".png", ".JPG", ".pdf", ".txt", ".gt.txt", ".png.txt", ".xml", ".json", ".csv", ".docx", ""]
    names = {rng.choice(folders) + rng.choice(stems) + rng.choice(ends) for _ in range(40)}
    touch(tmp_path, *names)
    assert list_folder(tmp_path).files() == sorted(tmp_path / name for name in names)


def test_every_page_of_a_tiff_is_read_and_its_preview_is_not(tmp_path):
    pages = [draw_word("first"), draw_word("the second").convert("RGB")]
    with TiffImagePlugin.AppendingTiffWriter(saved := io.BytesIO()) as file:
        for image, kind in [(pages[0], 2), (pages[0].reduce(4), 1), (pages[1], 2)]:
            image.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    (tmp_path / "a.tif").write_bytes(saved.getvalue())
    for source in (tmp_path / "a.tif", saved.getvalue()):
        found = list(pages_of(source, "a.tif"))
        assert [which for _, which in found] == [" page 1", " page 2"]
        assert all(np.array_equal(decode(read, ""), decode(page, "")) for (read, _), page in zip(found, pages))
    with pytest.raises(InputError, match="has no page 3: it has 2"):
        page_of(tmp_path / "a.tif", "a.tif", 3)


def test_each_page_of_a_tiff_is_turned_once_as_its_tag_says():
    word, file = draw_word("turned"), io.BytesIO()
    stored = word.rotate(90, expand=True)
    stored.save(file, "TIFF", save_all=True, append_images=[stored], tiffinfo={274: 6}, compression="tiff_lzw")
    assert [np.array_equal(decode(page, ""), word) for page, _ in pages_of(file.getvalue(), "")] == [True, True]


@pytest.mark.parametrize("suffix", ["jp2", "j2k"])
def test_jpeg_2000_is_read(tmp_path, suffix):
    (word := draw_word("archive")).save(tmp_path / f"a.{suffix}")
    Image.fromarray(np.asarray(word).astype(np.uint16) * 257).save(tmp_path / f"b.{suffix}")
    assert len(images := list_folder(tmp_path).images) == 2
    assert all(np.array_equal(read_word(image, "").pixels, read_word(word, "").pixels) for image in images)
