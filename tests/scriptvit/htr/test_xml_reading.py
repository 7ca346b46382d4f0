import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from scriptvit import InputError, htr
from scriptvit.data.xmlfile import XmlFile
from scriptvit.htr.lines import read_lines
from tests.scriptvit.htr.pages import BOXES, CASES, PAGE, SIZE, TEXTS, copy_case, edit, marked, write_page

FIRST_LINE = np.asarray(Image.open(PAGE))[20:80, 20:580]


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def texts(path="p.xml"):
    return [line.text for line in read_lines(path)]


def first_crop(path="p.xml"):
    return next(read_lines(path)).crop()


def test_strings_are_joined_where_a_line_marks_its_spaces():
    assert texts(copy_case("alto-no-sp")) == ["Orla sold geese, twice"]
    Path("p.xml").write_text(Path("p.xml").read_text().replace("<SP/>", ""))
    edit("p.xml", "</TextLine>", '<HYP CONTENT="-"/></TextLine>')
    assert texts() == ["Orla sold geese , twice-"]


def test_alto_2_is_in_tenths_of_a_millimetre_unless_it_says_otherwise():
    with pytest.raises(InputError, match=r"l0 of p\.xml is not measured in pixels"):
        first_crop(copy_case("default-mm10"))
    edit("p.xml", 'PHYSICAL_IMG_NR="1"', 'PHYSICAL_IMG_NR="1" WIDTH="480" HEIGHT="256"')
    assert np.array_equal(first_crop().grey, FIRST_LINE)


def test_the_text_with_the_lowest_index_counts():
    write_page("truth.xml", TEXTS[:1], "page", "p.png")
    assert texts(copy_case("textequiv-index")) == TEXTS[:1] and htr.score("truth.xml", "p.xml").cer.value == 0


def test_a_line_without_text_takes_that_of_its_words_and_glyphs():
    glyphs = "".join(f"<Glyph><TextEquiv><Unicode>{letter}</Unicode></TextEquiv></Glyph>" for letter in "cd")
    words = f"<Word><TextEquiv><Unicode>ab</Unicode></TextEquiv></Word><Word>{glyphs}</Word>"
    edit(copy_case("stale-tags"), f"<TextEquiv><Unicode>{TEXTS[0]}</Unicode></TextEquiv>", words)
    assert texts() == ["ab cd"]


def test_lines_are_written_in_reading_order(transcribe):
    transcribe(copy_case("reading-order"), "--out", "o.txt")
    assert Path("o.txt").read_text().splitlines() == TEXTS
    transcribe("p.xml", "--out", "o.json")
    assert list(json.loads(Path("o.json").read_text())) == ["p_l0", "p_l1", "p_l2"]


REGIONS = "".join(f'<TextRegion id="r{n}"><TextLine id="{n}"/></TextRegion>' for n in "abc")
BLOCKS = '<TextBlock ID="ba" {}><TextLine ID="a"/></TextBlock><TextBlock ID="bb" {}><TextLine ID="b"/></TextBlock>'


@pytest.mark.parametrize(
    ("content", "order"),
    [
        (
            '<PcGts><Page><ReadingOrder><OrderedGroup><RegionRefIndexed index="10" regionRef="ra"/>'
            '<UnorderedGroupIndexed index="2"><RegionRef regionRef="rc"/></UnorderedGroupIndexed>'
            f"</OrderedGroup></ReadingOrder>{REGIONS}</Page></PcGts>",
            "cab",
        ),
        (
            '<PcGts><Page><TextRegion><TextLine id="a" index="1"/>'
            '<TextLine id="b" index="0"/></TextRegion></Page></PcGts>',
            "ba",
        ),
        (
            '<PcGts><Page><TextRegion><TextLine id="a" custom="readingOrder {index:10;}"/>'
            '<TextLine id="b" custom="readingOrder {index:9;}"/></TextRegion></Page></PcGts>',
            "ba",
        ),
        ("<alto><Page>" + BLOCKS.format("", 'IDNEXT="ba"') + "</Page></alto>", "ba"),
        ("<alto><Page>" + BLOCKS.format('IDNEXT="bb"', 'IDNEXT="ba"') + "</Page></alto>", "ab"),
        (
            '<alto><ReadingOrder><OrderedGroup><ElementRef REF="b"/><ElementRef REF="ba"/></OrderedGroup>'
            f"</ReadingOrder><Page>{BLOCKS.format('', '')}</Page></alto>",
            "ba",
        ),
    ],
)
def test_each_way_to_state_an_order(content, order):
    Path("p.xml").write_text(content)
    assert "".join(line.id for line in XmlFile.read(Path("p.xml")).markup.lines) == order


@pytest.mark.parametrize(
    ("xml", "named", "image"),
    [
        ("GT/gt_1.xml", "IMG/scan_1.png", "IMG/scan_1.png"),
        ("GT/a/gt_1.xml", "IMG\\scan_1.png", "IMG/scan_1.png"),
        ("page/a.xml", "b.png", "b.png"),
        ("page/a.xml", "b.png", "images/b.png"),
        ("a.xml", "file:///elsewhere/my%20scan.png", "my scan.png"),
        ("a.xml", "100%25.png", "100%25.png"),
        ("a.xml", "B.tif", "b.png"),
        ("a.xml", "x" * 300, "a.png"),
    ],
)
def test_the_image_is_found(xml, named, image):
    write_page(xml, image=named)
    Path(image).parent.mkdir(exist_ok=True)
    shutil.copy(PAGE, image)
    lines = list(read_lines(Path(xml).parent))
    assert len(lines) == 3 and np.array_equal(lines[0].crop().grey, FIRST_LINE)


def test_a_page_may_be_jpeg_2000(transcribe):
    shutil.copy(CASES / "jpeg2000.xml", "p.xml")
    Image.open(PAGE).save("p.jp2")
    assert "Read 3 lines" in transcribe("p.xml", "--out", "o.json").stdout
    assert np.array_equal(first_crop().grey, FIRST_LINE)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_the_stated_size_says_whether_exif_was_heeded(orientation):
    shutil.copy(CASES / "exif-turned.xml", "p.xml")
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.open(PAGE).save("p.jpg", exif=exif, quality=95)
    assert np.abs(first_crop().grey - FIRST_LINE.astype(int)).mean() < 1
    with Image.open("p.jpg") as photo:
        turned = np.asarray(ImageOps.exif_transpose(photo))
    Path("p.xml").write_bytes(marked("page", "p.jpg", SIZE[::-1], [([(0, 0), (320, 0), (320, 99), (0, 99)], "a")]))
    assert np.array_equal(first_crop().grey, turned[:99])


def test_a_page_is_not_stretched_onto_an_image_of_another_shape():
    write_page("p.xml")
    Image.open(PAGE).resize((301, 158)).save("p.png")
    assert first_crop().grey.shape == (30, 281)
    Image.open(PAGE).rotate(90, expand=True).save("p.png")
    with pytest.raises(InputError, match=r"600 x 320, and p\.png is 320 x 600"):
        first_crop()


@pytest.mark.parametrize("kind", ["alto", "page"])
@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_a_line_is_turned_along_its_baseline_and_maps_back(kind, quarters):
    page, points = np.asarray(Image.open(PAGE)), np.vstack([BOXES[0], [(20, 62), (580, 62)]])
    for _ in range(quarters):
        page, points = np.rot90(page), np.stack([points[:, 1], page.shape[1] - points[:, 0]], 1)
    Image.fromarray(page).save("p.png")
    Path("p.xml").write_bytes(marked(kind, "p.png", page.shape[::-1], [(points[:4], "a", points[4:])]))
    crop = first_crop()
    assert np.array_equal(crop.grey, FIRST_LINE)
    assert np.allclose(crop.place(np.array([(0, 42), (560, 42)])), points[4:])


def test_upright_text_on_a_baseline_drawn_from_the_right_is_not_turned():
    shutil.copy(PAGE, "p.png")
    Path("p.xml").write_bytes(marked("page", "p.png", SIZE, [(BOXES[0], "a", [(580, 62), (20, 62)])]))
    assert np.array_equal(first_crop().grey, FIRST_LINE)


def test_a_vertical_line_needs_a_baseline_or_an_orientation():
    upright = first_crop(copy_case("vertical-line")).grey
    assert upright.shape == (56, 290)
    edit("p.xml", '<Baseline points="80,300 80,10"/>', "")
    with pytest.raises(InputError, match=r"l0 of p\.xml is vertical"):
        first_crop()
    edit("p.xml", '<TextRegion id="r"', '<TextRegion id="r" orientation="90"')
    assert np.array_equal(first_crop().grey, upright)
