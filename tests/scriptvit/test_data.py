import json
import shutil

import pandas as pd
import pytest

from scriptvit import InputError
from scriptvit.data.corpus import load_corpus
from scriptvit.train.validation import split_writers

TEXTS = ["NA", "007", '"so', "a,b", "cafe\u0301"]


def described(corpus):
    return [("".join(text), writer) for text, writer in zip(corpus.texts, corpus.writers)]


@pytest.fixture
def table(style, tmp_path):
    shutil.copy(style / "hold.png", tmp_path)
    return pd.DataFrame({"image": "hold.png", "text": TEXTS, "writer": "01", "split": "test"})


EXPECTED = [(text, "01") for text in ["NA", "007", '"so', "a,b", "café"]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {}),
        ("a.tsv", {"sep": "\t"}),
        ("a.CSV", {"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"}),
    ],
)
def test_tables_read_as_typed(table, tmp_path, name, options):
    table.to_csv(tmp_path / name, index=False, **options)
    assert described(load_corpus([tmp_path / name])) == EXPECTED


def test_parquet_with_image_bytes(table, tmp_path):
    table.assign(image=(tmp_path / "hold.png").read_bytes()).to_parquet(tmp_path / "a.parquet")
    assert described(load_corpus([tmp_path / "a.parquet"])) == EXPECTED


def test_skipped_rows_are_named_and_sources_merge(table, writers, tmp_path):
    table.loc[1, "image"], table.loc[2, "text"] = "gone.png", ""
    table.to_csv(tmp_path / "a.csv", index=False)
    corpus = load_corpus([tmp_path / "a.csv", writers])
    assert len(corpus) == 3 + 48 and {"é", "q"} <= corpus.symbol_counts().keys()
    assert "line 3" in corpus.skipped[0] and "line 4 has no text" in corpus.skipped[1]


def test_a_table_without_its_columns_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="image, text and writer"):
        load_corpus([tmp_path / "a.csv"])


def test_one_writers_folder_with_named_symbols(table, tmp_path):
    (tmp_path / "transcriptions.json").write_text(json.dumps({"hold.png": "0{_Loop} dt"}))
    assert load_corpus([tmp_path], named=True).texts.tolist() == [("0{_Loop}", "dt")]


def test_validation_takes_whole_writers(writers):
    kept, held_out = split_writers(load_corpus([writers]), seed=0)
    assert (len(kept), len(held_out)) == (36, 12) and not set(kept.writers) & set(held_out.writers)


def test_iam_as_downloaded(shared):
    corpus = load_corpus([shared / "data/iam/official-layout"])
    assert len(set(corpus.pages)) == 2 and len(corpus) > 50 and tuple("the") in corpus.texts.tolist()


def test_rows_that_are_marked_as_held_out_are_not_trained_on(style, tmp_path):
    splits = {"hold": "train", "scale": "Test", "chart": "val", "loach": ""}
    rows = [f"{style / name}.png,{name},w,{split}" for name, split in splits.items()]
    (tmp_path / "words.csv").write_text("\n".join(["image,text,writer,split", *rows]))
    trained = load_corpus([tmp_path / "words.csv"], training=True)
    assert ["".join(text) for text in trained.texts] == ["hold", "loach"] and len(trained.skipped) == 2
    assert len(load_corpus([tmp_path / "words.csv"])) == 4
    assert len(load_corpus([tmp_path / "words.csv"], training=True, rules=1)) == 4  # as a run from 0.2.0 began
