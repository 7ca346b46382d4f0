import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from scriptvit import InputError, read_style
from scriptvit.data.provenance import Provenance, checksum
from scriptvit.data.rows import read_rows
from scriptvit.data.writers import Writers
from scriptvit.intake import read_word
from tests.drawn import draw_word


@pytest.fixture
def fill(style, tmp_path):
    """Writes files under `tmp_path`: a text, or for `None` a word's image."""

    def write(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                shutil.copy(style / "hold.png", path)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write


def used(source):
    return [(row.image.name, row.text, row.writer) for row in read_rows(source) if not row.problem]


def named(source):
    return [row.problem.replace(f"{source}/", "") for row in read_rows(source) if row.problem]


def test_pairs_lists_and_deeper_folders_are_read_side_by_side(fill):
    root = fill(
        {"anna/a.png": None, "anna/a.txt": "\ufeffDear\r\n", "anna/p2/b.png": None, "anna/p2/b.gt.txt": "New\nYork"}
        | {"ben/c.png": None, "ben/c.txt": "other", "transcriptions.json": '{"ben\\\\c.png": "hold"}'}
        | {"ben/d.png": None, "ben/d.txt": "café".encode("latin-1"), "words.txt": "my\nown\ntexts\n", "all.csv": ""}
    )
    assert used(root) == [
        ("a.png", "Dear", "anna"),
        ("b.png", "New York", "anna"),
        ("c.png", "hold", "ben"),
        ("d.png", "", "ben"),
    ]
    assert named(root) == [
        "all.csv is a table, which is read only when it is given by its own name.",
        "ben/c.txt is not used, since transcriptions.json gives its text.",
        "ben/d.txt is not UTF-8 text: save it again as UTF-8.",
        "words.txt has no image of the same name.",
    ]
    assert Writers(root).names == ["anna", "ben"] and len(Writers(root).problems) == 4
    assert read_style(root / "anna", texts=None).words[0].text == "Dear"


def test_iam_rows_marked_err_are_named_and_iam_hides_no_other_writer(fill):
    rows = "# a comment\nz01-000-00-00 ok 150 10 10 80 40 NN Orla\nz01-000-00-01 err 150 99 10 80 40 NN barley\n"
    root = fill(
        {"ascii/words.txt": rows, "ascii/forms.txt": "z01-000 900 1 prt 1 1 2 1", "lines/z01-000-00.png": None}
        | {f"words/z01/z01-000/z01-000-00-0{n}.png": None for n in (0, 1)}
        | {"me/a.png": None, "me/a.txt": "hold"}
    )
    assert used(root) == [("z01-000-00-00.png", "Orla", "900"), ("a.png", "hold", "me")]
    assert named(root) == [
        "z01-000-00-01 is marked err in words.txt: IAM may have cut it out wrongly.",
        "lines/z01-000-00.png is not listed in ascii/words.txt.",
    ]


@pytest.mark.parametrize("seed", range(25))
def test_files_used_and_files_named_are_the_files_present(fill, seed):
    rng = np.random.default_rng(seed)
    folders, ends = (
        ["", "anna/", "anna/p1/", "ben/"],
        [".png", ".JPG", ".txt", ".gt.txt", ".xml", ".json", ".csv", ".doc"],
    )
    names = sorted({rng.choice(folders) + rng.choice(["a", "b", "words"]) + rng.choice(ends) for _ in range(30)})
    # Each text is the name of the file that it comes from, so the rows show which files were read.
    files = {name: None if name.endswith((".png", ".JPG")) else name for name in [*names, "first.png"]}
    listed = [name for name, content in files.items() if content is None and rng.random() < 0.3] + ["first.png"]
    root = fill(files | {"transcriptions.json": json.dumps(dict.fromkeys(listed, "transcriptions.json"))})
    rows = list(read_rows(root))
    read = {name for row in rows if not row.problem for name in (row.name, row.text) if name}
    told = [row.name for row in rows if row.problem.startswith(f"{root / row.name} ")]
    assert sorted([*read, *told]) == sorted([*files, "transcriptions.json"])


@pytest.mark.parametrize("separator", ",\t;|")
@pytest.mark.parametrize("above", ["", "Words, as of May; all hands\n\n"])
def test_each_separator_with_texts_that_hold_the_others(tmp_path, separator, above):
    texts = ["a,b", "c;d", "e|f", "'tis", "o'", '"so', "two\nlines"]
    table = pd.DataFrame({"Image Path": "a.png", "Writer": "01", "Text": texts}).to_csv(sep=separator, index=False)
    (tmp_path / "a.csv").write_text(above + table)
    assert used(tmp_path / "a.csv") == [("a.png", text.replace("\n", " "), "01") for text in texts]


def test_a_bad_row_is_named_and_hides_no_other(fill):
    rows = [
        "a.png,anna,Dear,",
        'b.png,anna,"open',
        "c.png,anna,fine",
        'd.png,anna,shut"',
        'e.png,anna,"never',
        "f.png,anna,last",
    ]
    table = fill({"t.csv": "\n".join(["image,writer,text", *rows])}) / "t.csv"
    assert [text for _, text, _ in used(table)] == ["fine", 'shut"', "last"]
    assert [problem[:26] for problem in named(table)] == [
        "t.csv line 2 has more cell",
        "t.csv line 3 has a stray q",
        "t.csv line 6 has a stray q",
    ]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_rows_say_which_split_they_are_in(tmp_path, suffix):
    splits = {"train": "train", None: "", " Test": "test", "testset": "test", "val": "validation", "dev": "validation"}
    splits |= {"validationset1": "validation", "valid": "validation", "trainval": "trainval", "valencia": "valencia"}
    table = pd.DataFrame({"image": "a.png", "text": "a", "writer": "b", "Split": list(splits)})
    getattr(table, f"to_{suffix}")(tmp_path / f"a.{suffix}", index=False)
    rows = list(read_rows(tmp_path / f"a.{suffix}"))
    assert [row.split for row in rows] == list(splits.values()) and sum(row.held_out for row in rows) == 6


def test_a_style_folder_names_what_it_does_not_use(fill):
    root = fill({"a.png": None, "a.txt": "hold", "torn.png": "", "notes.docx": "", "more/b.png": None, ".DS_Store": ""})
    choice = read_style(root)
    assert choice.chosen == ("a.png",)
    assert [line.split()[0] for line in choice.skipped] == [
        str(root / name) for name in ("notes.docx", "more", "torn.png")
    ]
    assert f"Skipped: {root / 'torn.png'} is broken" in str(choice)
    with pytest.raises(InputError, match=r"torn\.png is broken"):
        read_style([root / "a.png", root / "torn.png"])


def test_pages_past_the_limit_and_blank_ones_are_named(tmp_path):
    pages = [Image.new("L", (90, 40), 255), *[draw_word("hold")] * 15]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    choice = read_style(tmp_path / "a.tif")
    assert choice.offered == 12 and len(choice.skipped) == 2
    assert "page 1 is blank" in choice.skipped[0] and "pages 14 to 16 are not used" in choice.skipped[1]
    with pytest.raises(InputError, match="has 16 pages where one image is wanted"):
        read_word(tmp_path / "a.tif", "a.tif")


def test_files_past_the_limit_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr("scriptvit.intake.sources.MOST_PAGES", 1)
    monkeypatch.setattr("scriptvit.intake.sources.AT_ONCE", 1)
    for name in "abc":
        draw_word("two   words").save(tmp_path / f"{name}.png")
    choice = read_style(tmp_path, kind="line")
    assert choice.offered == 4 and choice.skipped == (
        f"{tmp_path}/c.png is not used, since the pages before it are enough.",
    )


def test_a_readers_guess_is_no_transcription_until_it_is_corrected(fill):
    root = fill({"a.png": None, "a.txt": "hald\n"})
    note = Provenance(frozenset({checksum("a", "hald")}), order=("a",))
    record = {"format": "scriptvit-transcript", "version": 1, "provenance": {"a.txt": note.as_json()}}
    fill({"a.txt.details.json": json.dumps(record)})
    assert used(root)[0][1] == "" and named(root)[0].startswith("a.txt is a reader's guess")
    assert used(fill({"a.txt": "hold\n"}))[0][1] == "hold"
