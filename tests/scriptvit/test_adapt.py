from dataclasses import replace

import pytest

import scriptvit
from scriptvit.intake import read_word
from scriptvit.intake.crops import save_labelled
from scriptvit.train import adapt
from tests.drawn import TEXTS, draw_word


def test_it_comes_nearer_and_learns_a_new_symbol(tmp_path):
    texts = [*TEXTS, "a§b", "c§d"]
    save_labelled([read_word(draw_word(text), "") for text in texts], texts, tmp_path / "words")
    outcome = adapt.adapt([tmp_path / "words"], tmp_path / "mine.pt", steps=25, device="cpu")
    assert outcome.after < outcome.before and outcome.new_symbols == ("§",)
    assert len(scriptvit.load(outcome.path, "cpu").words(None, "§a")) == 1
    assert "non-commercial" in scriptvit.Checkpoint.load(outcome.path).terms.lower()


def test_a_collapse_writes_nothing(style, tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "RECIPE", replace(adapt.RECIPE, rate=0.3))
    outcome = adapt.adapt([style], tmp_path / "mine.pt", steps=5, device="cpu")
    assert "Nothing was gained" in str(outcome) and not list(tmp_path.iterdir())


def test_unfit_input(writers, style, refused, tmp_path):
    assert "4 writers" in refused("scriptvit", "adapt", "--data", writers, "--out", "a.pt")
    (tmp_path / "a.pt").write_text("mine")
    assert "a.pt exists" in refused("scriptvit", "adapt", "--data", style, "--out", "a.pt")
    with pytest.raises(scriptvit.InputError, match="exists already"):
        save_labelled([read_word(draw_word("a"), "")], ["a"], tmp_path)
