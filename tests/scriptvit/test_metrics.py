import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from torchmetrics.functional.text import char_error_rate
from torchmetrics.image.fid import _compute_fid
from torchmetrics.image.kid import poly_mmd

from scriptvit import Checkpoint
from scriptvit.data.corpus import load_corpus
from scriptvit.metrics import samples, scores, traits
from scriptvit.metrics.backbones import Backbones, leftmost_square
from scriptvit.metrics.distances import frechet_distance, kernel_distance
from scriptvit.metrics.intervals import bootstrap, jackknife
from scriptvit.metrics.reading import error_rate
from scriptvit.metrics.retrieval import retrieval
from scriptvit.progress import Reporter

rng = np.random.default_rng(0)


@pytest.mark.parametrize("words", [10, 300])
def test_fid_and_kid_match_torchmetrics(words):
    a, b = rng.normal(size=(words, 16)), rng.normal(0.3, 2, (words, 16)) @ rng.normal(size=(16, 16)) / 4
    moments = [torch.from_numpy(moment) for x in (a, b) for moment in (x.mean(0), np.cov(x.T))]
    assert frechet_distance(a, b) == pytest.approx(float(_compute_fid(*moments)), rel=1e-5)
    assert kernel_distance(a, b) == pytest.approx(1000 * float(poly_mmd(torch.from_numpy(a), torch.from_numpy(b))))


def test_cer_matches_torchmetrics():
    truth, read = ["scholar", "the", "quick"], ["scolar", "then", "quack"]
    assert error_rate(truth, read) == pytest.approx(float(char_error_rate(read, truth)))


def test_cer_counts_letters_and_digits_in_words_of_fit_length():
    sample = samples.Sample([None] * 3, [tuple("it"), tuple("don't"), tuple("1984,")], np.array(["a"] * 3))
    assert scores.edits(sample, lambda words: ["do nt .", "1934"]).tolist() == [[0, 1], [4, 4]]


def test_hwd_averages_vectors_not_words():
    sample = samples.Sample([None] * 2, [(), ()], np.array(["a", "a"]))
    fake, real = np.array([[9.0, 0, 3], [3, 16, 1]]), np.array([[0.0, 0, 1], [0, 0, 1]])
    assert scores.hwd(sample, fake, sample, real, ["a"]).value == 5


def test_intervals_of_a_mean_match_the_textbook():
    values = rng.normal(size=400)
    reach = 1.96 * values.std(ddof=1) / 20
    for estimate in (
        bootstrap(np.mean, values),
        jackknife(values.mean(), [np.delete(values, n).mean() for n in range(400)]),
    ):
        assert (estimate.high - estimate.low) / 2 == pytest.approx(reach, rel=0.1)


def test_a_narrow_word_is_filled_with_black():
    square = leftmost_square(np.full((32, 10), 255, np.uint8))
    assert square.shape == (32, 32) and square[:, :10].all() and not square[:, 10:].any()


@pytest.mark.parametrize(("degrees", "pen", "dark"), [(0, 2, 1.0), (30, 3, 0.5), (-15, 4, 0.8)])
def test_traits_of_a_drawn_stroke(degrees, pen, dark):
    rows, cols = np.mgrid[-400:400, -400:400] / 8
    band = np.abs(cols * np.cos(np.radians(degrees)) + rows * np.sin(np.radians(degrees))) < pen / 2
    ink = dark * cv2.resize(band.astype(np.float32), (100, 100), interpolation=cv2.INTER_AREA)
    assert traits.slant(ink) == pytest.approx(degrees, abs=1.5)
    assert traits.thickness(ink) == pytest.approx(pen, rel=0.15)
    assert traits.darkness(ink) == pytest.approx(dark, abs=0.05)


def test_retrieval_finds_the_right_writer_and_not_a_wrong_one():
    gallery, queries = ([centre + rng.normal(size=(30, 5)) for centre in 4 * np.eye(5)] for _ in range(2))
    assert retrieval(queries, gallery).tolist() == [1] * 5
    assert retrieval(queries[::-1], gallery).tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("count", [2, 5, 30])
def test_a_word_is_written_from_other_words_of_its_page(writers, monkeypatch, count):
    corpus, generator = load_corpus([writers]).subset(np.arange(6)), Checkpoint.load().generator()
    encode, shown = samples.encode_references, []
    monkeypatch.setattr(samples, "encode_references", lambda model, words: shown.extend(words) or encode(model, words))
    (word,) = samples.imitate(generator, corpus, np.array([2]), count, 0, [np.arange(6)]).words
    assert len({own.name for own in shown} - {"word 2"}) == len(shown) == min(count, 5)
    assert len(word) == 32 and word[[0, -1]].min(1).max() < 240


def test_reference_inception_from_a_path_is_pytorch_fids(tmp_path, monkeypatch):
    from pytorch_fid import inception

    torch.manual_seed(0)
    plain = inception._inception_v3(num_classes=1008, aux_logits=False, weights=None)
    for module in plain.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
    torch.save(plain.state_dict(), tmp_path / "fid.pth")
    monkeypatch.setattr(inception, "load_state_dict_from_url", lambda *_, **__: plain.state_dict())
    word, backbone = rng.integers(0, 255, (32, 50), np.uint8), Backbones(tmp_path / "fid.pth", device="cpu").for_fid()
    theirs = inception.InceptionV3().eval()(torch.from_numpy(word[:, :32]).expand(1, 3, -1, -1) / 255)[0]
    assert np.allclose(backbone([word], "", Reporter(True))[0], theirs.flatten(), rtol=1e-3, atol=1e-3)
    assert (backbone.label("FID"), Backbones().for_fid().label("FID")) == ("FID", "FID (timm inception_v3.tv_in1k)")


def test_evaluate_scores_a_checkpoint(command, writers, tmp_path):
    done = command(
        "scriptvit",
        "evaluate",
        "--data",
        writers,
        "--only",
        "cer",
        "--only",
        "style",
        "--reader",
        "bundled",
        "--out",
        "s.json",
    )
    metrics = json.loads((tmp_path / "s.json").read_text())["metrics"]
    assert done.returncode == 0 and "CER (bundled recogniser)" in done.stdout
    assert metrics["slant correlation"]["value"] > 0.9 and metrics["writer retrieval"]["floor"]["value"] > 0.7


def test_evaluate_scores_another_generators_folder_and_names_a_missing_writer(command, writers, tmp_path):
    from torchvision.models.vgg import cfgs, make_layers

    shutil.copytree(writers, tmp_path / "theirs", ignore=shutil.ignore_patterns("w3", "*.json"))
    torch.save(make_layers(cfgs["D"]).state_dict(prefix="features."), tmp_path / "vgg.pth")
    done = command(
        "scriptvit", "evaluate", "--data", writers, "--generated", "theirs", "--only", "hwd", "--vgg", "vgg.pth"
    )
    assert done.returncode == 0 and done.stdout.splitlines()[1].startswith("HWD  ") and "lacks: w3." in done.stdout
