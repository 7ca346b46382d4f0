import shutil
from pathlib import Path
from types import SimpleNamespace

import pypdfium2
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from scriptvit import InputError
from scriptvit.layout import export


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(out, count=1, grey=0, boxes=False):
    pages = [SimpleNamespace(image=Image.new("L", (20, 20), grey + n), boxes=[{"text": "a"}]) for n in range(count)]
    return export.save_pages(pages, Path(out), boxes)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def assert_refused(name, *arguments):
    before = contents()
    with pytest.raises(InputError, match=name):
        save(*arguments, grey=100)
    assert contents() == before


def draw_on(name):
    """Edit a PNG as a program that keeps its metadata does."""
    with Image.open(name) as image:
        image.putpixel((1, 1), 255)
        info = PngInfo()
        for key, value in image.text.items():
            info.add_text(key, value)
        image.save(name, pnginfo=info)


@pytest.mark.parametrize("incremental", [False, True])
def test_a_pdf_with_added_pages_stays(incremental):
    save("note.pdf")
    save("note.pdf", 2)
    with pypdfium2.PdfDocument(Path("note.pdf").read_bytes()) as document:
        document.new_page(100, 100)
        document.save("note.pdf", flags=pypdfium2.raw.FPDF_INCREMENTAL * incremental)
    assert_refused(r"note\.pdf", "note.pdf")


def test_fewer_pages_leave_none_of_the_old_ones_nor_their_boxes():
    assert len(save("note.png", 4, boxes=True)) == 5
    save("note.png", 2, grey=50)
    assert contents().keys() == {"note.png", "note-2.png"}
    save("note.png")
    assert contents().keys() == {"note.png"}


def test_the_boxes_of_a_pdf_outlast_a_png_of_the_same_name():
    save("note.pdf", boxes=True)
    save("note.png")
    save("note.png", grey=9)
    assert "note.boxes.json" in contents()


@pytest.mark.parametrize("origin", ["written alone", "page 2 of another", "edited"])
def test_a_file_that_only_has_a_pages_name_is_neither_replaced_nor_deleted(origin):
    save("note.png", 2)
    if origin == "edited":
        draw_on("note-2.png")
    else:
        Path("note-2.png").unlink()
        save("other.png", 2, grey=50)[origin != "written alone"].replace("note-2.png")
    assert_refused(r"note-2\.png", "note.png", 3)
    kept = contents()["note-2.png"]
    save("note.png")
    assert contents()["note-2.png"] == kept


def test_an_edited_first_page_and_a_later_page_of_another_text_stay():
    save("note.png", 2)
    assert_refused("page 2 of another text", "note-2.png")
    draw_on("note.png")
    assert_refused(r"note\.png", "note.png")


def test_a_call_that_was_cut_short_can_be_repeated(monkeypatch):
    save("note.png", 4)
    write = export.write_bytes

    def stopped(path, content):
        if path.name == "note-3.png":
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(export, "write_bytes", stopped)
        save("note.png", 3, grey=50)
    save("note.png", 3, grey=50)
    assert len(contents()) == 3


@pytest.mark.parametrize("name", ["page.png", "page.pdf"])
def test_a_page_from_release_0_2_is_replaced(request, name):
    shutil.unpack_archive(request.path.parent / "stored/jobs-1.zip")
    before = Path(name).read_bytes()
    assert save(name)[0].read_bytes() != before
