"""Generators and runs that the released program stored, with a tiny configuration."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import scriptvit
import ssaa
from scriptvit import Checkpoint
from scriptvit.model.config import FlowConfig
from scriptvit.train.recipe import Recipe
from scriptvit.train.run import train

STORED = Path(__file__).parent / "stored/generators-1"
MODEL, WORDS = STORED / "staged/model.pt", STORED / "words.parquet"


@pytest.fixture(scope="module")
def references():
    return pd.read_parquet(WORDS).image[:3].tolist()


def test_a_checkpoint_explains_as_it_did(references):
    result, then = ssaa.Explainer.load(MODEL, "cpu").explain(references, "scale"), np.load(STORED / "scale.npz")
    assert np.abs(result.generated.astype(int) - then["generated"]).max() <= 1
    assert np.allclose(result.scores, then["scores"], atol=1e-5) and result.evidence.draws == 16
    assert {len(word) for word in result.words} == {32}


def test_a_checkpoint_writes(references):
    scribe = scriptvit.load(MODEL, "cpu")
    assert (
        np.abs(scribe.words(references, "scale")[0].astype(int) - np.load(STORED / "scale.npz")["generated"]).max() <= 1
    )
    (page,) = scribe.pages(references, "hold scale")
    assert [box["text"] for box in page.boxes] == ["hold", "scale"]


def test_a_run_of_paper_resumes(tmp_path):
    shutil.copytree(STORED / "paper", tmp_path / "run")
    before = torch.load(tmp_path / "run/state.pt")
    recipe = replace(Recipe.load("paper"), steps=4, epochs=0, batch=2, pretrained="")
    train([WORDS], tmp_path / "run", recipe, init=MODEL, device="cpu", quiet=True)
    after, name = torch.load(tmp_path / "run/state.pt"), "generator.synthesis.expand.weight"
    assert (before["position"]["steps"], after["position"]["steps"]) == (2, 4)
    assert 0 < (after["weights"][name] - before["weights"][name]).abs().max() < 1e-3
    assert after["position"]["log"][0] == before["position"]["log"][0]


def test_a_staged_run_says_how_to_train_on_and_that_works(command, refused, tmp_path):
    shutil.copytree(STORED / "staged", tmp_path / "run")
    given = "scriptvit", "train", "--data", WORDS, "--batch", 2, "--device", "cpu"
    assert "--init" in refused(*given, "--out", "run")
    for recipe, steps in ("small", 9), ("paper", 2):
        done = command(*given, "--init", "run/model.pt", "--recipe", recipe, "--steps", steps, "--out", recipe)
        assert done.returncode == 0, done.stderr
    old, small, paper = (Checkpoint.load(f"{name}/model.pt") for name in ("run", "small", "paper"))
    assert isinstance(small.config, FlowConfig) and paper.config == old.config
    assert small.alphabet == old.alphabet and small.critics["channels"] == 1
    name = "synthesis.expand.weight"
    assert torch.allclose(paper.weights[name], old.weights[name], atol=0.01)
