import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ssaa
from scriptvit import InputError, htr
from scriptvit.htr.lines import is_chart, read_lines
from scriptvit.htr.symbols import spell
from tests.scriptvit.htr.pages import BOXES, PAGE, SIZE, TEXTS, copy_case, edit, marked, write_line, write_page


def trained_texts(material):
    return sorted(spell(line.symbols, False) for source in material.sources for line in source)


def write_pairs(folder, count, suffix=".gt.txt"):
    for n in range(count):
        write_line(f"{folder}/{n}.png", n % 3, n)
        Path(f"{folder}/{n}{suffix}").write_text(f"{TEXTS[n % 3]}\n")


def test_pairs_beside_xml_are_trained_on(command):
    copy_case("mixed-folder")
    write_pairs(".", 3)
    for _ in range(2):  # the run's own folder is no data when it is resumed
        done = command("scriptvit", "htr", "train", "--data", ".", "--steps", 1, "--arch", "crnn", "--out", "run")
        assert done.returncode == 0 and "on 4 lines" in done.stderr


def test_images_with_plain_txt_in_subfolders_are_pairs_and_no_chart(material):
    write_pairs("d/a", 1, ".txt")
    write_pairs("d/b", 2, ".txt")
    assert not is_chart("d") and trained_texts(material("d")) == sorted([TEXTS[0], *TEXTS[:2]])
    assert [line.id for line in read_lines("d")] == ["a/0", "b/0", "b/1"]


def test_xml_hides_no_image_from_transcribe(transcribe):
    write_page("d/p1.xml")
    shutil.copy(PAGE, "d/p2.png")
    for name in "a.png", "a.jp2", "more/a.png":
        write_line(f"d/{name}")
    transcribe("d", "--out", "o.json")
    expected = {"a.png", "a.jp2", "more/a", *(f"p1_line_{n}" for n in "123"), *(f"p2_00{n}" for n in "123")}
    assert set(json.loads(Path("o.json").read_text())) == expected
    assert "Read 3 lines" in transcribe("d/p1.png", "d/p1.xml", "--out", "o.xml").stdout


def test_two_files_for_one_image_count_once(material):
    write_page("d/a.xml", [TEXTS[0], "", TEXTS[2]])
    lines = [(box / 2 + 1, text) for box, text in zip(BOXES, ["other", TEXTS[1]])]
    Path("d/a.clean.xml").write_bytes(marked("page", "a.png", (300, 160), lines))
    assert trained_texts(found := material("d")) == sorted(TEXTS)
    assert "a.clean.xml repeats 1 lines" in found.skipped[0]
    assert trained_texts(material("d/a.xml", "d/a.clean.xml")) == sorted(TEXTS)
    assert trained_texts(material("d/a.xml", val=["d/a.clean.xml"])) == TEXTS[2:]


def test_two_files_for_two_parts_of_an_image_both_count(material):
    write_page("d/a.xml", TEXTS[:2])
    Path("d/b.xml").write_bytes(marked("alto", "a.png", SIZE, [(BOXES[2], TEXTS[2])]))
    assert trained_texts(found := material("d")) == sorted(TEXTS) and not found.skipped


@pytest.mark.parametrize(
    ("data", "val", "sizes"),
    [(["d/a", "d/b"], [], (18, 4)), (["d"], [], (20, 2)), (["d/a"], ["d/a"], (10, 2)), (["d"], ["d/b/0.png"], (22, 1))],
)
def test_no_line_is_both_trained_and_validated_on(material, data, val, sizes):
    write_pairs("d/a", 12)
    shutil.copytree("d/a", "d/b")
    found = material(*data, val=val, unlabelled=["d/a"])
    trained = [line.ink.tobytes() for source in (*found.sources, found.unlabelled) for line in source]
    assert {line.ink.tobytes() for line in found.validation}.isdisjoint(trained)
    assert (sum(map(len, found.sources)), len(found.validation)) == sizes


@pytest.mark.parametrize("out", ["d/0.xml", "d/guess.json", "d/0.gt.txt", "d/0.txt", "d/transcriptions.json"])
def test_a_guess_is_truth_only_once_it_is_corrected(transcribe, material, out):
    transcribe(write_line("d/0.png"), "--out", out)
    with pytest.raises(InputError, match=r"uncorrected guess.*--trust-guesses"):
        material("d")
    (guess,) = read_lines("d")
    assert trained_texts(material("d", trust_guesses=True)) == [spell(guess.symbols, False)]
    edit(out, f'"{guess.text}"' if "txt" not in out else guess.text, '"O"' if "txt" not in out else "O")
    assert trained_texts(material("d")) == ["O"]


def test_a_guess_does_not_hide_the_truth(transcribe, material):
    write_pairs("d", 1, ".txt")
    for out in "d/0.xml", "d/guess.json":
        transcribe("d/0.png", "--out", out)
    assert trained_texts(material("d")) == TEXTS[:1]


def test_a_guess_that_is_marked_as_checked_is_truth(transcribe, material):
    transcribe(shutil.copy(PAGE, "."), "--out", "p.xml")
    edit("p.xml", 'ID="line_2"', 'ID="line_2" CS="true"')
    assert [line.name for line in material(".").sources[0]] == ["Line line_2 of p.xml"]


def test_a_transcript_of_version_0_2_holds_guesses(material):
    write_page("p.xml", ["ab", "corrected", "c"])
    lines = {
        f"p_{n}": {"text": text, "symbols": [{"name": c} for c in text]} for n, text in enumerate(["ab", "d", "c"])
    }
    record = {"format": "scriptvit-transcript", "version": 1, "lines": lines, "files": {"p.xml": "0"}}
    Path("p.xml.details.json").write_text(json.dumps(record))
    assert trained_texts(material(".")) == ["corrected"]


def test_a_page_with_a_text_for_each_line_is_cut_into_them(material):
    shutil.copy(PAGE, "p.png")
    Path("p.gt.txt").write_text("\n\n".join(TEXTS))
    lines = material(".").sources[0]
    assert trained_texts(material(".")) == sorted(TEXTS) and all(line.ink.shape[1] > 200 for line in lines)
    for text, count in ("\n".join(TEXTS[:2]), 2), (" ".join(TEXTS), 1):
        Path("p.gt.txt").write_text(text)
        with pytest.raises(InputError, match=rf"p\.png shows 3 lines, and its transcription has {count}"):
            material(".")


@pytest.mark.parametrize(
    ("rows", "size", "count"), [(320, (2400, 320), 3), (180, (600, 180), 2), (90, (600, 900), 1), (90, (600, 90), 1)]
)
def test_the_ink_says_how_many_lines_an_image_has(babbler, tmp_path, rows, size, count):
    sheet = Image.new("L", size, 255)
    sheet.paste(Image.open(PAGE).crop((0, 0, 600, rows)))
    sheet.save(tmp_path / "a.png")
    (tmp_path / "a.gt.txt").write_text("a")
    lines = htr.load(babbler).transcribe(tmp_path).lines
    assert len(lines) == count and all(np.ptp(line.polygon[:, 1]) < 120 for line in lines)
    explainer = ssaa.LineExplainer.load(babbler)
    assert len(explainer.find_lines(tmp_path / "a.png")) == count
    if count > 1:
        with pytest.raises(InputError, match=f"shows {count} lines"):
            explainer.explain(tmp_path / "a.png")


def test_real_pages_beside_a_guess(shared, babbler, material):
    lines = htr.load(babbler).transcribe(pages := shared / "faults/xml-hides-images/pages").lines
    assert {line.page for line in lines} == {"p1", "p2", "p3"}
    with pytest.raises(InputError, match=r"p1\.xml has a reader's uncorrected guess"):
        material(pages)


def test_every_file_of_any_folder_is_used_or_named(material):
    for seed in range(12):
        rng, root, count = random.Random(seed), Path(str(seed)), 0
        write_pairs(root, 1)
        companions = {}  # a file that is used -> the image whose line shows it
        for n in range(8):
            stem = root / rng.choice(["", "a", "a/b", "page"]) / f"f{n}"
            kind = rng.choice([".xml", ".gt.txt", ".txt", ".json", "twin", "image", "lone", "other", "broken"])
            if kind in (".xml", "twin"):
                companions[write_page(stem.with_suffix(".xml")).with_suffix(".png")] = stem.with_suffix(".xml")
                count += 3
                if kind == "twin":
                    write_page(stem.with_suffix(".copy.xml"), image=f"f{n}.png")
                continue
            image = write_line(stem.with_suffix(".png"), rim=n + 1)
            if kind.startswith("."):
                stem = stem.parent / f"list{n}" / stem.name if kind == ".json" else stem
                stem.parent.mkdir(exist_ok=True)
                image = image.rename(stem.with_suffix(".png"))
                stem.with_suffix(kind).write_text(json.dumps({stem.name: "a"}) if kind == ".json" else "a")
                companions[stem.with_suffix(kind)] = image
                count += 1
            elif kind != "image":
                suffixes = {
                    "lone": [".gt.txt", ".txt"],
                    "other": [".docx", ".csv"],
                    "broken": [".xml", ".json", ".jpg"],
                }
                stem.with_name(f"g{n}{rng.choice(suffixes[kind])}").write_text("a")
        companions[root / "0.gt.txt"] = root / "0.png"
        found = material(root)
        used = " ".join(line.name for line in (*found.sources[0], *found.validation))
        named = " ".join(found.skipped)
        for path in (path for path in root.rglob("*") if path.is_file()):
            assert str(companions.get(path, path)) in used or str(path) in named
        duplicates = named.count("among the validation lines")
        assert len(found.sources[0]) + len(found.validation) + duplicates == count + 1


def test_a_reader_from_a_chart_claims_no_error_rate(cipher, command):
    arguments = "scriptvit", "htr", "train", "--data", cipher / "chart", "--steps", 1, "--arch", "crnn"
    said = command(*arguments, "--out", "a").stderr
    assert "error rate is unknown" in said and "%" not in said and '"cer"' not in Path("a/metrics.jsonl").read_text()


def test_composed_lines_do_not_validate_beside_real_ones(cipher, material):
    found = material(cipher / "chart", cipher / "task")
    assert [line.name.endswith(".png") for line in found.validation] == [True] * 2 and not found.composed_validation


def test_a_run_of_version_0_2_goes_on_with_the_lines_that_it_began_with(material):
    copy_case("alto-no-sp")
    shutil.copy("p.xml", "twin.xml")
    write_pairs(".", 1)
    assert trained_texts(material(".", legacy=True)) == ["Orla sold geese , twice"] * 2
    assert trained_texts(material(".")) == ["Orla sold geese, twice", TEXTS[0]]


def test_twins_that_number_their_page_differently_count_once(material):
    edit(write_page("a.xml"), 'PHYSICAL_IMG_NR="1"', 'PHYSICAL_IMG_NR="7"')
    write_page("page/a.xml", kind="page", image="../a.png")
    found = material(".")
    assert trained_texts(found) == sorted(TEXTS) and len(found.skipped) == 1


def test_xml_for_one_page_hides_no_other_page(transcribe, material):
    write_page("d/first.xml", image="book.tif")
    with Image.open(PAGE) as page:
        page.save("d/book.tif", save_all=True, append_images=[page])
    transcribe("d", "--out", "o.json")
    assert list(json.loads(Path("o.json").read_text()))[2:] == ["first_line_3", *(f"book_page_2_00{n}" for n in "123")]
    assert material("d").skipped == ["d/book.tif has no transcription but for 1 of its pages."]


def test_an_output_folder_inside_the_input_is_not_read_again(transcribe):
    write_page("d/a.xml", ["", "", ""])
    for name in "a.jpg", "b.png":
        Image.open(PAGE).save(f"d/{name}")
    for _ in range(2):
        transcribe("d", "--format", "alto", "--out", "d/o")
        assert sorted(path.name for path in Path("d/o").glob("*.xml")) == ["a.jpg.xml", "a.xml", "b.xml"]


def test_real_pages_and_lines_are_told_apart(shared):
    reader = htr.load(shared / "faults/copiale-reader.pt")
    ids = [line.id for line in reader.transcribe(shared / "faults/page-or-line").lines]
    assert sorted(ids) == [*(f"four-lines_00{n}" for n in "1234"), *(f"page_00{n}" for n in "123456")]
    assert len(reader.transcribe(shared / "data/ciphers/copiale").lines) == 8
    loose_crop = shared / "data/ciphers/cremma-bis193/test/img/0448_081.jpg"
    assert [line.id for line in reader.transcribe(loose_crop).lines] == ["0448_081"]


def test_rows_that_a_table_holds_out_are_not_trained_on(material):
    write_pairs(".", 3)
    Path("t.csv").write_text("image,text,writer,split\n0.png,a,w,train\n1.png,b,w,test\n2.png,c,w,train,more\n")
    found = material("t.csv")
    assert trained_texts(found) == ["a"] and "line 3 is marked as test" in found.skipped[0]
    assert "line 4 has more cells" in found.skipped[1]
    assert [line.symbols for line in material("2.png", val=["t.csv"]).validation] == [("a",), ("b",)]
