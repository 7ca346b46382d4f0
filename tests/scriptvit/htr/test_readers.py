import json
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from scriptvit import htr
from scriptvit.data.xmlfile import XmlFile
from scriptvit.htr import learning
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.compose import Chart
from scriptvit.htr.lines import read_lines
from scriptvit.weights import CHECKPOINT
from tests.launch import torchrun


def quickly(data, out, steps=4, **options):
    return htr.train(data, out, htr.Plan("crnn", steps=steps), device="cpu", quiet=True, **options)


@pytest.mark.parametrize("architecture", ["crnn", "seq2seq", "hybrid"])
def test_each_way_of_reading_learns_from_symbols_alone(cipher, reader, architecture):
    stored = ReaderCheckpoint.load(reader)
    weights = {name: w for name, w in stored.weights.items() if architecture != "crnn" or "decoder" not in name}
    model = replace(stored, config=replace(stored.config, architecture=architecture), weights=weights).reader()
    lines = htr.Transcriber([model]).transcribe(cipher / "task").lines
    assert htr.score(cipher / "task", {line.id: line.names for line in lines}).cer.value < 0.15
    (alone,) = htr.Transcriber([model]).transcribe(cipher / "task/img/05.png").lines
    assert alone.names == lines[5].names and alone.confidence == pytest.approx(lines[5].confidence, abs=1e-4)


def test_symbols_lie_in_their_boxes_and_bare_paper_says_nothing(cipher, reader):
    grey, symbols, boxes = Chart.read(cipher / "chart", []).compose(np.random.default_rng(5), 8, 0)
    line, blank = htr.load(reader).transcribe([grey, np.full((60, 400), 230, np.uint8)]).lines
    middles = np.array([symbol.box for symbol in line.symbols])[:, 1::2].mean(1)
    assert line.names == symbols and ((boxes[:, 1] - 8 < middles) & (middles < boxes[:, 3] + 8)).all()
    assert blank.text == "" and blank.doubt > line.doubt


def test_transcribe_writes_json_and_keeps_a_corrected_file(cipher, reader, command, refused):
    shutil.copytree(cipher / "task/img", "lines")
    Path("lines/bad.png").write_bytes(b"")
    arguments = (
        "scriptvit",
        "htr",
        "transcribe",
        "--model",
        reader,
        "--model",
        reader.parent,
        "lines",
        "--out",
        "lines/g.json",
    )
    for _ in range(2):
        assert "bad.png is broken" in command(*arguments).stderr
    details = json.loads(Path("lines/g.json.details.json").read_text())
    assert len(details["to_check"]) == 12 and len(details["lines"]["00"]["symbols"][0]["runners_up"]) == 3
    assert htr.score(cipher / "task/truth.json", "lines/g.json").cer.value < 0.15
    assert all(line.guessed or line.symbols is None for line in read_lines("lines"))
    Path("lines/g.json").write_text("{}")
    assert "g.json exists" in refused(*arguments)


def test_a_bare_page_to_alto_and_page_and_back(cipher, reader, command):
    chart, rng, page, truth = (
        Chart.read(cipher / "chart", []),
        np.random.default_rng(2),
        np.full((1100, 1100), 255, "u1"),
        {},
    )
    for number in range(6):
        grey, truth[f"p_{number + 1:03}"], boxes = chart.compose(rng, 12, 0)
        top, bottom = boxes[:, 0].min(), boxes[:, 2].max()
        page[100 + 150 * number :, 60:][: bottom - top, : grey.shape[1]] = grey[top:bottom]
    Image.fromarray(page).rotate(2, Image.Resampling.BILINEAR, fillcolor=255).save("p.png")
    for source, out, *more in (
        ("p.png", "g.json"),
        ("p.png", "p.xml"),
        ("p.xml", "filled.xml"),
        ("p.xml", "page", "--format", "page"),
    ):
        assert not command("scriptvit", "htr", "transcribe", "--model", reader, source, "--out", out, *more).returncode
    assert htr.score(truth, "g.json").cer.value < 0.2
    assert not command(
        "scriptvit", "htr", "transcribe", "--model", reader, "page/p.xml", "--out", "again.xml"
    ).returncode
    for name, kind in ("filled.xml", "alto"), ("again.xml", "page"):
        read = {key: line.symbols for key, line in zip(truth, read_lines(name, True), strict=True)}
        assert XmlFile.read(Path(name)).markup.kind == kind and htr.score(truth, read).cer.value < 0.2


def test_a_stopped_run_goes_on_to_the_same_weights(cipher, tmp_path, monkeypatch):
    whole, after_step = quickly([cipher / "task"], tmp_path / "whole"), learning.Learning.after_step

    def interrupted(self, step):
        after_step(self, step)
        if step == 1:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(learning.Learning, "after_step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        quickly([cipher / "task"], tmp_path / "broken")
    a, b = (ReaderCheckpoint.load(path).weights for path in (whole, quickly([cipher / "task"], tmp_path / "broken")))
    assert all(torch.equal(a[name], b[name]) for name in a)


def test_init_grows_the_alphabet_and_unlabelled_lines_join(cipher, reader, tmp_path, monkeypatch):
    shutil.copytree(cipher / "chart/z", tmp_path / "more/new")
    shutil.copytree(cipher / "chart/w", tmp_path / "more/w")
    joined, labelled = [], learning.Learning._self_labelled
    monkeypatch.setattr(
        learning.Learning, "_self_labelled", lambda *own: joined.extend(found := labelled(*own)) or found
    )
    path = quickly(
        [cipher / "chart", tmp_path / "more"], tmp_path / "run", 6, init=reader, unlabelled=[cipher / "task/img"]
    )
    before, after = (ReaderCheckpoint.load(path) for path in (reader, path))
    assert after.alphabet.symbols == (*before.alphabet.symbols, "new") and set(after.examples) == set(
        after.alphabet.symbols
    )
    assert joined and all(4 < len(sample.symbols) < 10 for sample in joined)


def test_it_stops_early(cipher, reader, tmp_path, monkeypatch):
    monkeypatch.setattr(learning.Learning, "validate_every", 1)
    path = htr.train(
        [cipher / "task"], tmp_path, htr.Plan("crnn", steps=200, patience=2, rate=1e-6), init=reader, quiet=True
    )
    assert ReaderCheckpoint.load(path).origin["steps"] < 10


def test_two_processes(cipher, tmp_path):
    torchrun("scriptvit", "htr", "train", "--data", cipher / "task", "--steps", 3, "--out", tmp_path, "--device", "cpu")
    assert ReaderCheckpoint.load(tmp_path).origin["steps"] == 3


def test_the_two_kinds_of_checkpoint_are_told_apart(cipher, reader, style, refused):

    assert "is a reader's" in refused("scriptvit", "write", "--checkpoint", reader, "--text", "a", "--out", "a.png")
    assert "is a generator's" in refused(
        "scriptvit", "htr", "transcribe", "--model", CHECKPOINT, cipher, "--out", "a.json"
    )
    assert "differs in" in refused("scriptvit", "train", "--data", style, "--out", reader.parent)
