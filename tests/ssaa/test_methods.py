from dataclasses import replace

import numpy as np
import pytest
import torch

import ssaa
from analyses.benchmark import ablation_by_loop
from docs.tiny_adapter import load as tiny
from ssaa import InputError
from ssaa.capture import watching
from ssaa.methods.targets import target
from ssaa.settings import METHODS
from tests.drawn import draw_word, untrained

SHORT = [draw_word("ol"), draw_word("a")]


@pytest.mark.parametrize("model", ["small", "compact", "paper", "adapter"])
def test_every_method_runs_on_every_model(model, monkeypatch):
    monkeypatch.setattr("ssaa.methods.removal.STEPS", (2,))
    result = ssaa.Explainer(tiny() if model == "adapter" else untrained(model)).explain(SHORT[1], "ab")
    for method in METHODS:
        if (model, method) == ("adapter", "rollout"):
            with pytest.raises(InputError, match="self_attention and patch_attention"):
                result.with_settings(method=method)
            continue
        scores = result.with_settings(method=method, symbols=1).scores
        assert scores.shape == result.scores.shape and scores.dtype == np.float32, method
        assert np.isfinite(scores).all() and scores.any(), method


@pytest.fixture(scope="module")
def short(explainer):
    return explainer.explain(SHORT, "lo")


@pytest.mark.parametrize("method", METHODS)
def test_each_symbol_gets_its_own_scores(short, method):
    first, second = short.with_settings(method=method, symbols=(0, 1)).by_symbol()
    assert np.abs(first.scores - second.scores).sum() > 0.1 * np.abs(first.scores).sum()


def test_integrated_gradients_sum_to_the_targets_change(short):
    explained = short.with_settings(method="integrated-gradients")
    assert explained.target == "projection" and explained.scores.sum() == pytest.approx(1, rel=0.05)
    signed = replace(explained, scores=explained.scores - explained.scores.mean() * 10 * short.case.inked)
    assert signed.scores.min() < 0 and signed.figure().axes[0].get_xlim()[0] < 0


def test_ablation_equals_a_plain_loop(short):
    assert np.allclose(short.with_settings(method="ablation").scores, ablation_by_loop(short.case), atol=1e-5)


def test_gradient_attention_matches_a_finite_difference(short):
    case, scores = short.case, short.with_settings(method="gradient-attention").scores
    measure, token = target(case, "gradient-attention"), int(np.abs(scores[case.inked]).argmax())

    def nudged(by):
        def more(reading):
            said = reading.weights[..., token, None] * reading.values()[:, :, token, None] @ reading.exits()
            return reading.output + by * said.sum(1)

        with watching(case.model.cross_attention[-1:], more):
            return float(measure(case.model.decode(*case.style.shared_by(1), [case.symbols])[0]))

    assert (nudged(0.05) - nudged(-0.05)) / 0.1 / (8 * 2) == pytest.approx(scores[case.inked][token], rel=0.05)


def test_value_weighting_ignores_a_head_that_says_nothing():
    model = tiny()
    model.cross_attention[-1].out_proj.weight.data[:, :8] = 0
    result = ssaa.Explainer(model).explain(SHORT, "ab", method="value-weighted")
    assert not result.with_settings(heads=0).scores.any() and result.with_settings(heads=1).scores.any()


def test_rollout_without_mixing_is_the_mean_of_the_layers(short, monkeypatch):
    monkeypatch.setattr("ssaa.methods.reading._with_residual", lambda w: torch.eye(w.shape[-1]).expand_as(w))
    assert np.allclose(short.with_settings(method="rollout").scores, short.attention.mean((0, 1, 2)), atol=1e-6)


def test_rollout_stays_on_the_ink(short):
    scores = short.with_settings(method="rollout").scores
    assert scores[short.case.inked].sum() == pytest.approx(1, abs=1e-5)


def test_the_command_compares_methods(command):
    done = command("ssaa", "explain", "--text", "so", "--method", "attention", "--method", "fast")
    assert done.returncode == 0 and [r.settings.method for r in ssaa.load_all("ssaa-out")] == ["attention", "fast"]
