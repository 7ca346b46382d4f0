import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bidi import get_display
from PIL import Image

import ssaa
from scriptvit import htr
from scriptvit.alphabet import Alphabet
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.direction import logical_order, visual_order
from scriptvit.htr.model import ReaderConfig
from scriptvit.htr.pages import lines_in
from scriptvit.htr.symbols import parse, spell
from tests.scriptvit.htr.pages import PAGE, write_line

VERSION_1 = Path(__file__).parents[2] / "ssaa/stored/reader-1.pt"


def moved(text, order, direction="rtl"):
    symbols = parse(text, False)
    return spell([symbols[n] for n in order(symbols, direction)], False)


@pytest.mark.parametrize(
    ("logical", "visual"),
    [
        ("אב גד.", ".דג בא"),
        ("אב 12.5% ג", "ג 12.5% בא"),
        ("אב ab cd ג", "ג ab cd בא"),
        ("عدد 12%", "%12 ددع"),
        ("سال ۱۳۹۹", "۱۳۹۹ لاس"),
        ("שָׁלוֹם", "םוֹלשָׁ"),  # marks stay after their letters
        ("می\u200cرود", "دوری\u200cم"),
        ("only Latin.", "only Latin."),
    ],
)
def test_the_two_orders(logical, visual):
    assert parse(moved(logical, visual_order), False) == parse(visual, False)
    assert parse(moved(visual, logical_order), False) == parse(logical, False)


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_random_lines_are_shown_as_another_implementation_shows_them(direction):
    rng = random.Random(0)
    for _ in range(200):
        text = " ".join(rng.sample(["אב", "ab", *rng.choices(["גד,", "cd", "12", "3.4", "-", "ه"], k=3)], 5))
        shown = moved(text, visual_order, direction)
        assert shown == get_display(text, base_dir=direction[0].upper())
        assert moved(moved(shown, logical_order, direction), visual_order, direction) == shown


def test_hebrew_is_trained_as_it_lies_on_the_page(material):
    write_line("0.png")
    Path("0.gt.txt").write_text("אב 12", "utf-8")
    found = material(".")
    assert spell(found.sources[0][0].symbols, False) == "12 בא" and found.fit("crnn").direction == "rtl"
    before = material(".", legacy=True)
    assert spell(before.sources[0][0].symbols, False) == "אב 12" and before.fit("crnn").direction == ""


def test_a_reader_gives_logical_order_unless_it_is_of_version_1(cipher, reader, tmp_path):
    assert ReaderCheckpoint.load(VERSION_1).config.direction == ""
    stored, line, read = ReaderCheckpoint.load(reader), cipher / "task/img/00.png", {}
    for direction in "", "rtl":
        hebrew = replace(stored, alphabet=Alphabet(tuple("אבגדה")), config=replace(stored.config, direction=direction))
        hebrew.save(path := tmp_path / "model.pt")
        read[direction] = htr.load(path).transcribe(line).lines[0].symbols
    assert read["rtl"] == read[""][::-1] != read[""] and read["rtl"][0].box[1] > read["rtl"][-1].box[1]
    result = ssaa.LineExplainer.load(path).explain(line)
    assert list(result.symbols) == read["rtl"]
    assert np.abs(result[0].scores).sum((0, 1)).argmax() > result[0].scores.shape[2] / 2


def test_right_to_left_columns_begin_on_the_right_and_stay_upright():
    sheet, block = Image.new("L", (1200, 1000), 255), Image.open(PAGE).crop((0, 0, 420, 270))
    for place in ((left, top) for left in (50, 700) for top in (50, 320, 590)):
        sheet.paste(block.rotate(180), place)  # what looks upside down in Latin type
    crops = lines_in(sheet, "", ReaderConfig(direction="rtl"))[0]
    middles = np.array([crop.polygon.mean(0) for crop in crops])
    assert (middles[:, 0] > 600).tolist() == [True] * 9 + [False] * 9 and (np.diff(middles[:9, 1]) > 0).all()


def test_the_reader_says_which_way_up_a_doubtful_page_is(shared, monkeypatch):
    reader = htr.load(shared / "faults/copiale-reader.pt")
    with Image.open(shared / "faults/page-or-line/four-lines.png") as page:
        page = page.resize((page.width // 2, page.height // 2))
    monkeypatch.setattr("scriptvit.intake.page.reading.UPSIDE_DOWN", np.inf)  # every page looks upside down
    tops = [[line.polygon[:, 1].min() for line in reader.transcribe(page.rotate(turn)).lines] for turn in (0, 180)]
    assert (np.diff(tops[0]) > 0).all() and (np.diff(tops[1]) < 0).all() and len(tops[0]) == len(tops[1]) > 3
