import json
import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from PIL import Image

from scriptvit import InputError, htr
from scriptvit.data.xmlfile import XmlFile
from scriptvit.htr.lines import read_lines
from scriptvit.htr.outputs import save_transcript
from scriptvit.htr.transcript import ReadLine, Transcript
from scriptvit.htr.vote import Symbol
from tests.scriptvit.htr.pages import BOXES, PAGE, SIZE, TEXTS, copy_case, edit, write_page
from tests.scriptvit.htr.random_xml import random_alto, random_page


def lines_of(path):
    return XmlFile.read(Path(path)).markup.lines


def is_babble(text):
    return bool(text) and set(text) <= set("xyz")


@pytest.mark.parametrize(("kind", "format"), [("alto", "alto"), ("page", "page"), ("alto", "page"), ("page", "alto")])
def test_typed_text_is_kept_and_our_own_is_renewed(transcribe, kind, format):
    write_page("p.xml", [TEXTS[0], "", " "], kind)
    assert "Kept the text that 1 lines had" in transcribe("p.xml", "--format", format, "--out", "a.xml").stdout
    typed, second, third = lines_of("a.xml")
    assert typed.text == TEXTS[0] and is_babble(second.text) and is_babble(third.text)
    Path("b").mkdir()
    shutil.copy("a.xml", "b/a.xml")  # without its record
    edit(
        "b/a.xml",
        f">{second.text}<" if format == "page" else f'"{second.text}"',
        ">no<" if format == "page" else '"no"',
    )
    assert "Kept the text that 2 lines had" in transcribe("b/a.xml", "--out", "c.xml").stdout
    assert [line.text for line in lines_of("c.xml")] == [TEXTS[0], "no", third.text]
    assert "Kept" not in transcribe("c.xml", "--replace", "--out", "d.xml").stdout
    assert all(is_babble(line.text) for line in lines_of("d.xml"))


def test_a_line_that_cannot_be_read_keeps_its_text(transcribe):
    edit(write_page("p.xml", kind="page"), "20,110 580,110 580,170 20,170", "20,110 580,110")
    for out in "o.xml", "o.txt":
        done = transcribe("p.xml", "--replace", "--out", out)
        assert "Kept the text that 1 lines had" in done.stdout and "line_2 of p.xml has a bad polygon" in done.stderr
    assert [line.text for line in lines_of("o.xml")] == Path("o.txt").read_text().splitlines()
    assert lines_of("o.xml")[1].text == TEXTS[1]


@pytest.mark.parametrize("more", [(), ("--replace",)])
def test_a_region_without_lines_keeps_its_text(transcribe, more):
    transcribe(copy_case("region-text-erased"), "--out", "o.xml", *more)
    assert etree.parse("o.xml").findtext(".//{*}TextRegion[@id='note']/{*}TextEquiv/{*}Unicode") == TEXTS[2]
    transcribe("p.xml", "--format", "alto", "--out", "alto.xml", *more)
    assert (lines_of("alto.xml")[1].block.id, lines_of("alto.xml")[1].text) == ("note", TEXTS[2])


def test_tags_on_replaced_text_go(transcribe):
    transcribe(copy_case("stale-tags"), "--replace", "--out", "o.xml")
    assert etree.parse("o.xml").find(".//{*}TextLine").get("custom") == "readingOrder {index:0;}"


def test_the_other_format_keeps_the_ids(transcribe):
    transcribe(copy_case("ids-renumbered"), "--replace", "--format", "page", "--out", "o.xml")
    assert [(line.id, line.block.id) for line in lines_of("o.xml")] == [(f"line_{n}", "b") for n in range(3)]
    result = htr.score("p.xml", "o.xml")
    assert len(result.lines) == 3 and not result.missing and not result.extra


@pytest.mark.parametrize("had_text", [True, False])
def test_page_2010_has_plain_text_and_no_confidence(transcribe, had_text):
    copy_case("page-2010")
    if not had_text:
        edit("p.xml", f"<TextEquiv><PlainText/><Unicode>{TEXTS[0]}</Unicode></TextEquiv>", "")
    transcribe("p.xml", "--replace", "--out", "o.xml")
    coords, text = etree.parse("o.xml").find(".//{*}TextLine")
    assert [etree.QName(part).localname for part in (coords, text, *text)] == [
        "Coords",
        "TextEquiv",
        "PlainText",
        "Unicode",
    ]
    assert not text.attrib and is_babble(text[1].text)


@pytest.mark.parametrize("format", ["alto", "page"])
def test_new_lines_stand_on_their_baselines(transcribe, format):
    transcribe(shutil.copy(PAGE, "."), "--format", format, "--out", "o.xml")
    for line, foot in zip(lines_of("o.xml"), (60, 150, 240), strict=True):
        assert np.abs(line.baseline[:, 1] - foot).max() <= 4 and np.ptp(line.baseline[:, 0]) > 330


@pytest.mark.parametrize(("book", "format"), [("book.pdf", "alto"), ("book.pdf", "page"), ("book.tif", "page")])
def test_the_pages_of_a_book_are_read_back(transcribe, material, monkeypatch, book, format):
    monkeypatch.setattr("scriptvit.intake.pdf.LONGER_SIDE", 600)
    first = Image.open(PAGE)
    second = first.transform(SIZE, Image.Transform.AFFINE, (1, 0, -150, 0, 1, -30), fillcolor=255)
    first.save(book, save_all=True, append_images=[Image.new("L", SIZE, 255), second])
    done = transcribe(book, "--format", format, "--out", "o")
    assert "Read 6 lines" in done.stdout and f"{book} page 2 is blank" in done.stderr
    with pytest.raises(InputError, match="uncorrected guess"):
        material("o")
    Path("o/book_page_3.xml").rename("o/renamed.xml")
    crops = [line.crop().grey for line in read_lines("o")]
    assert len(material("o", trust_guesses=True).sources[0]) == 6
    assert [(crop < 128).sum() for crop in crops[:3]] == pytest.approx([(crop < 128).sum() for crop in crops[3:]], 0.03)


def test_xml_in_another_folder_still_finds_its_image(transcribe):
    transcribe(write_page("scans/1/p.xml"), "--out", "out/a/o.xml")
    assert XmlFile.read(Path("out/a/o.xml")).markup.image == "p.png"
    assert next(read_lines("out")).image.samefile("scans/1/p.png")


@pytest.mark.parametrize("format", ["alto", "page"])
def test_a_latin_1_file_name(transcribe, format):
    Path("in").mkdir()
    image = shutil.copy(PAGE, os.fsdecode(b"in/caf\xe9.png"))
    transcribe("in", "--format", format, "--out", "o")
    assert [line.image.samefile(image) for line in read_lines("o/caf%E9.xml")] == [True] * 3
    transcribe("in", "--out", "o.json")
    assert next(iter(json.loads(Path("o.json").read_text()))) == "caf%E9_001"


def skeleton(element, changed):
    """All of a tree but what holds the text of the `changed` lines, and the references to that."""
    name = etree.QName(element).localname if isinstance(element.tag, str) else "comment"
    attributes, children = dict(element.attrib), list(element)
    lines = [element, *element.iterancestors(), *element.iterchildren("{*}TextLine")] if name != "comment" else []
    if any(line.get("id", line.get("ID")) in changed for line in lines):
        is_apart = name == "TextRegion" and "apart" in (element.findtext("{*}TextEquiv/{*}Unicode") or "")
        own_text = element.xpath("*[local-name()='TextEquiv'][not(@index='1')]") * (not is_apart)
        children = [
            child
            for child in children
            if child not in (*own_text, *element.iterchildren("{*}String", "{*}SP", "{*}HYP"))
        ]
        attributes["custom"] = attributes.get("custom", "").partition(" person")[0]
        attributes.pop("CS", None)
    if name == "ElementRef":
        del attributes["REF"]
    return name, attributes, (element.text or "").strip(), [skeleton(child, changed) for child in children]


@pytest.mark.parametrize("replace_all", [False, True])
@pytest.mark.parametrize("random_file", [random_alto, random_page])
def test_a_file_keeps_all_that_is_not_replaced(tmp_path, monkeypatch, random_file, replace_all):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for seed in range(100):
        rng, source, out = random.Random(seed), tmp_path / f"{seed}.xml", tmp_path / f"out{seed}.xml"
        content, texts = random_file(rng)
        source.write_bytes(content)
        xml = XmlFile.read(source)
        assert {line.id: line.text for line in xml.markup.lines} == texts
        blank = ReadLine("", [Symbol(c, 0.5, ()) for c in "<g&"], False, BOXES[0], BOXES[0][2:], SIZE, "p", xml=xml)
        read = [xml.markup.lines[0], *(line for line in xml.markup.lines[1:] if rng.random() < 0.8)]
        transcript = Transcript([replace(blank, id=line.id, marked=line) for line in read])
        saved = save_transcript(transcript, out, replace=replace_all)
        changed = {line.id for line in read if replace_all or not texts[line.id]}
        after = XmlFile.read(out)
        expected = [(line.id, "<g&" if line.id in changed else line.text) for line in xml.markup.lines]
        assert [(line.id, line.text) for line in after.markup.lines] == expected
        assert {line.id for line in after.markup.lines if after.is_guess(line)} == changed
        assert saved.kept == sum(bool(text) for name, text in texts.items() if name not in changed)
        before, written = (etree.parse(path).getroot() for path in (source, out))
        assert skeleton(written, changed) == skeleton(before, changed)
        assert written.xpath("count(//comment())") == before.xpath("count(//comment())")
        names = written.xpath("//@ID | //@id")
        assert len(names) == len(set(names))
        assert set(" ".join(written.xpath("//@REF | //@regionRef | //@IDNEXT")).split()) <= set(names)
        if "2010" in written.tag:
            for text in written.iter("{*}TextEquiv"):
                assert not text.attrib and text.getnext() is None and len(text) == 2 and "PlainText" in text[0].tag
        for line in written.iter("{*}TextLine"):
            if line.get("id", line.get("ID")) in changed and texts[line.get("id", line.get("ID"))]:
                assert b"old" not in etree.tostring(line) and b"offset" not in etree.tostring(line)
