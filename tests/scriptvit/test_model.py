import string

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import scriptvit
from scriptvit import Alphabet, Checkpoint, InputError, read_style
from scriptvit.model.running import encode_words, write_words
from scriptvit.model.stretch import stretch
from scriptvit.model.synthesis import Enlarge
from scriptvit.weights import CHECKPOINT
from tests.drawn import untrained


@pytest.mark.parametrize("name", ["small", "compact", "paper"])
def test_a_word_does_not_depend_on_its_batch_mates(name, style):
    generator, words = untrained(name), [word.pixels for word in read_style(style, 2).words]
    encoded = encode_words(generator, words)
    alone = generator.decode(*encoded.shared_by(1), [tuple("ab")])[0]
    together = generator.decode(*encoded.shared_by(2), [tuple("zq"), tuple("ab")])[0]
    assert torch.allclose(alone[0], together[1], atol=1e-4) and not torch.equal(together[0], together[1])
    first = encode_words(generator, words[:1])
    assert torch.allclose(first.memory, encoded.memory[: len(first.memory)], atol=1e-4)
    assert (len(first.memory) == 196) == (name == "paper")


@pytest.mark.parametrize("kernel", [3, 5])
def test_enlarge_is_upsampling_and_a_convolution(kernel):
    layer, x = Enlarge(4, 3, kernel), torch.randn(2, 4, 5, 6)
    for learning in (True, False, False):
        layer.requires_grad_(learning)
        with torch.no_grad():
            torch._foreach_lerp_([layer.weight], [torch.randn_like(layer.weight)], 0.5)  # as the running average moves
        plain = F.conv2d(F.interpolate(x, scale_factor=2), layer.weight, layer.bias, padding=kernel // 2)
        assert torch.allclose(layer(x), plain, atol=1e-5)


def test_each_symbol_is_stretched_to_its_own_width():
    ink = torch.cat([torch.ones(1, 2, 16), torch.zeros(1, 2, 16)], 2)
    assert stretch(ink, torch.tensor([[30.0, 10.0]]), 48)[0, 0].round().tolist() == [1] * 30 + [0] * 18


def test_the_bundled_model_is_small_whole_and_knows_western_text():
    stored = torch.load(CHECKPOINT, weights_only=True)
    assert CHECKPOINT.stat().st_size < 45e6 and "non-commercial" in stored["terms"]
    assert {"recogniser", "classifier", "discriminator"} <= stored["critics"].keys()
    assert set(string.printable[:94] + "àâäáãåçéèêëíìîïñóòôöõúùûüýÿßæœøÀÄÇÉÑÖÜ") <= set(stored["alphabet"])


def test_a_checkpoint_survives_saving(tmp_path):
    (first := Checkpoint.load()).save(tmp_path / "a.pt")
    again = Checkpoint.load(tmp_path / "a.pt")
    assert (again.config, again.alphabet, again.origin) == (first.config, first.alphabet, first.origin)
    assert all(torch.equal(again.weights[name], weight) for name, weight in first.weights.items())


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_foreign_checkpoints_are_refused_and_run_nothing(tmp_path):
    newer = torch.load(CHECKPOINT, weights_only=True) | {"version": 99}
    for content, cause in [({"a": torch.ones(1)}, "not a"), (Trap(tmp_path / "ran"), "not a"), (newer, "upgrade")]:
        torch.save(content, tmp_path / "x.pt")
        with pytest.raises(InputError, match=cause):
            Checkpoint.load(tmp_path / "x.pt")
    assert not (tmp_path / "ran").exists()


def test_ordinary_typing_and_named_symbols():
    assert Alphabet(tuple('a"-é')).words("“a”—e\u0301") == [tuple('"a"-é')]
    assert Alphabet(("0{_Loop}", "dt"), named=True).words("dt 0{_Loop} <SPACE> dt") == [("dt", "0{_Loop}"), ("dt",)]


def test_words_as_the_model_draws_them(style):
    scribe = scriptvit.load(device="cpu")
    encoded = encode_words(scribe.generator, [word.pixels for word in read_style(style).words])
    expected = write_words(scribe.generator, encoded, [tuple("Dear"), tuple("reader,")])
    assert list(map(np.array_equal, scribe.words(style, "Dear reader,"), expected)) == [True, True]


def test_write_replaces_only_its_own_files(command, refused, tmp_path):
    for text in ("one", "two words"):
        assert command("scriptvit", "write", "--text", text, "--out", "a.png").returncode == 0
    Image.new("L", (5, 5)).save(tmp_path / "mine.png")
    assert "mine.png exists" in refused("scriptvit", "write", "--text", "a", "--out", "mine.png")
    assert Image.open(tmp_path / "mine.png").size == (5, 5) and Image.open(tmp_path / "a.png").height > 32
