import itertools
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

import scriptvit
from scriptvit import Checkpoint, InputError
from scriptvit.engine import loop
from scriptvit.engine.folder import RunFolder
from scriptvit.engine.loop import Diverged
from scriptvit.model.alignment import symbol_centres
from scriptvit.model.config import CONFIGS, PixelConfig
from scriptvit.train import losses, paper, writer
from scriptvit.train.phases import FlowPhase
from scriptvit.train.recipe import PHASES, Recipe
from scriptvit.train.run import train
from scriptvit.weights import CHECKPOINT
from tests.drawn import TEXTS, draw_word
from tests.launch import torchrun

SHARES = dict.fromkeys((f"{phase}_share" for phase in PHASES), 1)
TINY = Recipe(steps=12, batch=2, critic_channels=4, sketches=0.3, extra_symbols="é%", **SHARES)
TOML = "batch = 2\ncritic_channels = 4\nsteps = {}\n" + "".join(f"{name} = 1\n" for name in SHARES)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(RunFolder, "draw_losses", lambda *_: None)


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    for phase in FlowPhase, writer.Encoding, writer.Writing:
        monkeypatch.setattr(phase, "round_steps", 3)


def run(data, out, recipe=TINY, **options):
    return train([data], out, recipe, device="cpu", quiet=True, **options)


def weights(folder):
    return torch.load(folder / "state.pt")["weights"]


def test_a_run_stopped_in_every_phase_ends_as_an_unbroken_one(writers, tmp_path, monkeypatch):
    run(writers, tmp_path / "whole")
    assert {"losses.png", "specimen.png", "metrics.jsonl", "model.pt"} <= {
        p.name for p in (tmp_path / "whole").iterdir()
    }
    backward, begun = torch.Tensor.backward, itertools.count()

    def interrupted(loss):
        """Five steps are given up after their forward pass, and so are begun twice."""
        if next(begun) in (1, 4, 7, 10, 15):
            os.kill(os.getpid(), signal.SIGINT)
        backward(loss)

    monkeypatch.setattr(torch.Tensor, "backward", interrupted)
    monkeypatch.setattr(loop, "SLOW_SECONDS", -1)
    monkeypatch.setattr(RunFolder, "draw_losses", lambda *_: None)
    for steps in (1, 3, 5, 7, 11):
        with pytest.raises(KeyboardInterrupt):
            run(writers, tmp_path / "broken")
        assert Checkpoint.load(tmp_path / "broken/model.pt").origin["steps"] == steps
    run(writers, tmp_path / "broken")
    whole, broken = weights(tmp_path / "whole"), weights(tmp_path / "broken")
    assert [name for name in whole if not torch.equal(whole[name], broken[name])] == []
    with pytest.raises(InputError, match="differs in seed"):
        run(writers, tmp_path / "broken", seed=1)


def test_a_nan_keeps_the_last_good_state(writers, tmp_path, monkeypatch, no_plots):
    monkeypatch.setattr(writer, "probe_losses", lambda _, memory, *__: {"probe": memory.sum() * torch.nan})
    with pytest.raises(Diverged):
        run(writers, tmp_path)
    assert Checkpoint.load(tmp_path / "model.pt").origin["steps"] == 4
    assert all(weight.isfinite().all() for weight in weights(tmp_path).values())


def test_init_grows_the_alphabet_and_keeps_what_it_knew(tmp_path, no_plots):
    for name in "ab":
        draw_word(f"{name}ox").save(tmp_path / f"{name}.png")
    (tmp_path / "transcriptions.json").write_text(json.dumps({"a.png": "aλx", "b.png": "bλx"}))
    start, grown = (
        Checkpoint.load(),
        Checkpoint.load(run(tmp_path, tmp_path / "run", replace(TINY, steps=6, rate=1e-4), init=CHECKPOINT)),
    )
    assert grown.alphabet.symbols == (*start.alphabet.symbols, "λ") and start.terms in grown.terms
    name = "content_encoder.glyphs.weight"
    assert torch.allclose(grown.weights[name][:-1], start.weights[name], atol=0.01)


def test_it_learns_another_alphabet_from_nothing(tmp_path, no_plots):
    texts = {f"{text}.png": " ".join(f"<{letter}>" for letter in text) for text in TEXTS}
    for text in TEXTS:
        draw_word(text).save(tmp_path / f"{text}.png")
    (tmp_path / "transcriptions.json").write_text(json.dumps(texts))
    recipe = replace(
        TINY,
        steps=140,
        extra_symbols="",
        letters_share=8,
        encoder_share=0,
        writer_share=5,
        pen_share=0,
        mending_share=0,
    )
    model = run(tmp_path, tmp_path / "run", recipe, named_symbols=True)
    log = [json.loads(line) for line in (tmp_path / "run/metrics.jsonl").read_text().splitlines()]
    for loss in "pixels", "flow":
        first, *_, last = (row[loss] for row in log if loss in row)
        assert last < 0.8 * first
    short, long = scriptvit.load(model, "cpu").words(tmp_path / "hold.png", "<o> <SPACE> <h> <o> <l> <d>", height=None)
    assert long.shape[1] > 2 * short.shape[1]


def test_the_paper_recipe_is_as_printed():
    recipe = Recipe.load("paper")
    assert (recipe.rate, recipe.betas, recipe.batch, recipe.epochs) == (5e-5, (0, 0.999), 16, 30)
    assert (recipe.references, recipe.generator_every, recipe.model) == (5, 2, "paper")


def test_joint_training_moves_the_generator_every_second_step(writers, tmp_path, monkeypatch, no_plots):
    moved, before = [], []

    def after_step(phase, step):
        before.append((phase.generator.synthesis.expand.weight.clone(), phase.recogniser.head.weight.clone()))
        moved.append([not torch.equal(a, b) for a, b in zip(before[-1], before[max(0, step - 1)])])

    monkeypatch.setattr(paper.Joint, "after_step", after_step)
    monkeypatch.setitem(CONFIGS, "paper", PixelConfig("paper", (32, 224), 16, False, 16, 1, 16, (8, 8, 4, 4), True))
    run(
        writers,
        tmp_path,
        replace(Recipe.load("paper"), pretrained="", steps=4, batch=2, critic_channels=4),
    )
    assert moved[1:] == [[False, True], [True, True], [False, True]]


def test_the_hinge_losses_by_hand():
    real, fake, mask = [torch.tensor([[2.0, 0.5]])], [torch.tensor([[-3.0, 0.5]])], torch.ones(1, 2)
    assert losses.discriminator_hinge(real, mask, fake, mask) == 0.25 + 0.75
    assert losses.generator_hinge(fake, mask) == 1.25


def test_symbols_lie_where_they_are_read():
    path = torch.tensor([0, 0, 1, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0])
    (centres,) = symbol_centres([20.0 * F.one_hot(path, 3)], [[0, 1]])
    assert centres == pytest.approx([8.5, 32.5], abs=1e-3)


@pytest.mark.parametrize(("text", "cause"), [("batch = 'x'", "batch"), ("stpes = 1", "stpes"), ("steps = ", "TOML")])
def test_a_wrong_recipe_is_named(refused, writers, tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    assert cause in refused("scriptvit", "train", "--data", writers, "--recipe", "r.toml", "--out", "run")


def test_a_folder_with_someone_elses_model_is_left_alone(refused, writers, tmp_path):
    (tmp_path / "model.pt").write_text("mine")
    assert "model.pt exists" in refused("scriptvit", "train", "--data", writers, "--out", tmp_path)
    assert (tmp_path / "model.pt").read_text() == "mine"


def arguments(writers, folder, steps):
    (folder / "r.toml").write_text(TOML.format(steps))
    return [
        "scriptvit",
        "train",
        "--data",
        writers,
        "--recipe",
        folder / "r.toml",
        "--out",
        folder / "run",
        "--device",
        "cpu",
    ]


def test_sigterm_saves_and_exits(writers, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", *arguments(writers, tmp_path, 10**6)], stderr=subprocess.PIPE
    ) as process:
        while not (tmp_path / "run/state.pt").exists() and process.poll() is None:
            time.sleep(0.1)
        time.sleep(1)
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 143 and b"goes on from here" in said
    assert (
        Checkpoint.load(tmp_path / "run/model.pt").origin["steps"]
        == torch.load(tmp_path / "run/state.pt")["position"]["steps"]
    )


def test_two_processes_under_torchrun(writers, tmp_path):
    done = torchrun(*arguments(writers, tmp_path, 12))
    assert done.stderr.count("on 2 x cpu") == 1
    assert Checkpoint.load(tmp_path / "run/model.pt").origin["steps"] == 12
