import string
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import scriptvit
from scriptvit import Alphabet, Checkpoint, InputError, read_style
from scriptvit.model.running import encode_ink, encode_references, write_words
from scriptvit.model.stretch import stretch
from scriptvit.model.synthesis import Enlarge
from scriptvit.weights import CHECKPOINT
from tests.drawn import untrained


@pytest.mark.parametrize("name", ["bundled", "paper"])
def test_a_word_does_not_depend_on_its_batch_mates(name, style):
    generator = Checkpoint.load().generator() if name == "bundled" else untrained(name)
    words = read_style(style, 2).words
    encoded = encode_references(generator, words)
    alone = generator.decode(*encoded.shared_by(1), [tuple("ab")])[0]
    together = generator.decode(*encoded.shared_by(2), [tuple("zq"), tuple("ab")])[0]
    assert torch.allclose(alone[0], together[1], atol=1e-3) and not torch.equal(together[0], together[1])
    first = encode_ink(generator, encoded.ink[:1])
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


def test_the_bundled_model_is_small_whole_and_knows_latin_text():
    stored = torch.load(CHECKPOINT, weights_only=True)
    assert CHECKPOINT.stat().st_size < 45e6 and "non-commercial" in stored["terms"]
    assert {"recogniser", "glyph_encoder"} <= stored["critics"].keys()
    latin = "".join(filter(str.isalpha, map(chr, range(0xC0, 0x180))))
    assert set(string.printable[:94] + latin + "¡¿£€") <= set(stored["alphabet"])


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
    was, hold = scribe.words(style, "was hold", height=None)
    assert len(was) < 0.8 * len(hold) and {len(word) for word in scribe.words(style, "was hold")} == {32}


def test_a_written_word_depends_on_its_seed_and_not_on_its_batch_mates(style):
    generator = scriptvit.load(device="cpu").generator
    encoded, texts = (
        encode_references(generator, read_style(style).words),
        [tuple("ÅjgĲ"), tuple("mine"), tuple("mine")],
    )
    _, together, reseeded = write_words(generator, encoded, texts, [1, 7, 8])
    (alone,) = write_words(generator, encoded, texts[1:2], [7])
    assert np.abs(alone.pixels.astype(int) - together.pixels).max() <= 2
    assert not np.array_equal(alone.pixels, reseeded.pixels)


def test_writing_imports_neither_timm_nor_training():
    code = "import sys, scriptvit; scriptvit.load(device='cpu').write(None, 'a'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scriptvit.model.flow" in loaded and "scriptvit.train" not in loaded
    assert sys.version_info < (3, 15) or not {"timm", "triton"} & set(loaded)


def test_write_replaces_only_its_own_files(command, refused, tmp_path):
    for text in ("one", "two words"):
        assert command("scriptvit", "write", "--text", text, "--out", "a.png").returncode == 0
    Image.new("L", (5, 5)).save(tmp_path / "mine.png")
    assert "mine.png exists" in refused("scriptvit", "write", "--text", "a", "--out", "mine.png")
    with Image.open(tmp_path / "mine.png") as mine, Image.open(tmp_path / "a.png") as ours:
        assert mine.size == (5, 5) and ours.height > 32
