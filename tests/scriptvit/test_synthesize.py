import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from scriptvit import InputError
from scriptvit.data.corpus import load_corpus
from scriptvit.htr.lines import read_lines
from scriptvit.synthetic.folder import folder_names, write_shard
from scriptvit.synthetic.run import synthesize
from tests.launch import torchrun

TEXTS = ["one", "", "café", "日本", "../x"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(("format", "data"), [("folders", ""), ("parquet", "words.parquet")])
def test_training_reads_what_is_written(writers, tmp_path, format, data):
    synthesize(writers, TEXTS, tmp_path, format, device="cpu")
    corpus = load_corpus([tmp_path / data])
    assert ["".join(text) for text in corpus.texts] == ["one", "café", "../x"] * 4 and len(set(corpus.writers)) == 4
    assert "Line 4" in json.loads((tmp_path / "synthesis.json").read_text())["problems"][0]


def test_lines_as_pairs(writers, tmp_path):
    synthesize(writers, ["two words"], tmp_path, "pairs", device="cpu")
    assert [len(line.symbols) for line in read_lines(tmp_path)] == [9] * 4
    assert "Generated" in Image.open(tmp_path / "w0/000000.png").info["Description"]


def test_a_broken_run_and_a_shared_one_give_the_same_files(writers, tmp_path, monkeypatch):
    synthesize(writers, TEXTS, tmp_path / "whole", device="cpu")
    written = []

    def failing(folder, layout, number, samples):
        if number == 2 and not written.count(2):
            written.append(2)
            raise KeyboardInterrupt
        write_shard(folder, layout, number, samples)
        written.append(number)

    monkeypatch.setattr("scriptvit.synthetic.run.write_shard", failing)
    with pytest.raises(KeyboardInterrupt):
        synthesize(writers, TEXTS, tmp_path / "broken", device="cpu")
    synthesize(writers, TEXTS, tmp_path / "broken", device="cpu")
    assert written.count(0) == 1
    (tmp_path / "t.txt").write_text("\n".join(TEXTS))
    torchrun(
        "scriptvit",
        "synthesize",
        "--styles",
        writers,
        "--texts",
        tmp_path / "t.txt",
        "--out",
        tmp_path / "shared",
        "--device",
        "cpu",
    )
    assert contents(tmp_path / "whole") == contents(tmp_path / "broken") == contents(tmp_path / "shared")
    with pytest.raises(InputError, match="differs in seed"):
        synthesize(writers, TEXTS, tmp_path / "whole", seed=1)


def test_a_folder_in_use_is_refused_and_names_are_safe(writers, tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(InputError, match=r"mine\.txt"):
        synthesize(writers, TEXTS, tmp_path)
    assert folder_names(["../a", "A", "ü"]) == ["a-0", "A-1", "ü-2"]


def test_every_broken_image_is_named(style, tmp_path):
    shutil.copytree(style, tmp_path / "in/good")
    (tmp_path / "in/bad").mkdir()
    for name in "good/torn.png", "bad/only.png":
        (tmp_path / "in" / name).write_bytes(b"no image")
    synthesize(tmp_path / "in", ["one"], tmp_path / "out", device="cpu")
    record = json.loads((tmp_path / "out/synthesis.json").read_text())
    assert record["images"] == 1 and not (tmp_path / "out/.parts").exists()
    assert all(name in " ".join(record["problems"]) for name in ("torn.png", "only.png", "bad is left out"))
