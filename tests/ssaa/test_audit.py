import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torch import nn

import ssaa
from scriptvit.model.style import to_patches
from tests.drawn import untrained


class Toy(nn.Module):
    """Its word is as dark as a weighted sum of the patches' ink, so what each patch does is known."""

    alphabet = ssaa.Alphabet(tuple("abcdefghijklmnopqrstuvwxyz"))
    height, canvas, patch = 32, (32, 160), (8, 8)

    def __init__(self):
        super().__init__()
        self.importance = nn.Parameter(torch.rand(80, generator=torch.Generator().manual_seed(0)) ** 6)
        self.read = nn.MultiheadAttention(1, 1, bias=False, batch_first=True)
        for weight in self.read.parameters():
            nn.init.ones_(weight)
        self.cross_attention = [self.read]

    def encode(self, ink):
        memory = to_patches(ink, self.patch).mean(2) * self.importance
        return memory[..., None], torch.ones_like(memory, dtype=torch.bool)

    def decode(self, memory, bias, texts):
        read = self.read(torch.zeros(len(texts), len(texts[0]), 1), memory, memory, key_padding_mask=bias)[0]
        return 10 * read.mT.expand(-1, 4, -1), None


def right(case):
    return case.style.tokens.view(case.style.shape).numpy()


def edges(case):
    strength = np.stack([np.abs(cv2.Laplacian(ink, -1)) for ink in case.style.ink.numpy()])
    return to_patches(torch.from_numpy(strength), (8, 8)).sum(2).view(case.style.shape).numpy()


def test_the_right_map_passes_and_random_and_edges_fail(writers):
    rng = np.random.default_rng(0)
    methods = {"right": right, "noise": lambda case: rng.random(case.style.shape), "edges": edges}
    audit = ssaa.run_audit(ssaa.Explainer(Toy()), writers, ["ab", "cd", "ef"], methods)
    assert audit.verdict("right") == "passes" and audit.tests["right"]["subsets"].value > 0.99
    assert audit.tests["right"]["stability order"].value == pytest.approx(1)
    assert audit.failures("noise") and 0.7 < audit.tests["noise"]["deletion"].value < 1.3
    assert "randomisation" in audit.failures("edges")


def test_the_evidence_tells_the_right_map_from_a_wrong_one(style):
    result = ssaa.Explainer(Toy()).explain(style, "ab")
    truth = right(result.case)
    assert replace(result, scores=truth).evidence.supported
    assert "not supported" in str(replace(result, scores=truth.max() - truth).evidence)


def test_even_attention_is_at_chance(style):
    result = ssaa.Explainer(Toy()).explain(style, "scholar")
    inked = result.case.inked
    assert result.whereabouts.entropy == pytest.approx(1, abs=1e-4)
    assert result.whereabouts.places[0, 0] == pytest.approx(inked.mean())
    on_ink = replace(result, attention=result.attention * inked / inked.mean()).whereabouts
    assert on_ink.same[0, 0] == pytest.approx(on_ink.same_by_chance, rel=1e-4) and on_ink.same_by_chance.any()
    assert on_ink.zones[0, 0] == pytest.approx(on_ink.zones_by_chance, rel=1e-4)


def test_most_of_the_paper_layout_is_padding(style):
    shares = ssaa.Explainer(untrained("paper")).explain(style, "a", references=1).whereabouts.places
    assert np.allclose(shares.sum(1), 1, atol=1e-5) and shares[-1, 2] > 0.8


def test_the_command(command, explainer, writers, tmp_path):
    (tmp_path / "texts.txt").write_bytes("\ufeffNA\r\n\r\nλ\r\n".encode())
    done = command("ssaa", "audit", "--styles", writers, "--texts", "texts.txt", "--out", "a", "--writers", 2)
    stored = json.loads((tmp_path / "a/audit.json").read_text())
    assert done.returncode == 0 and "Line 3" in done.stdout and stored["about"]["texts"] == ["NA"]
    assert list(stored["verdicts"]) == ["attention", "value-weighted", "rollout", "gradient-attention", "fast"]
    assert stored["tests"]["attention"]["randomised everything"]["value"] < 0.7
    assert {path.name for path in (tmp_path / "a").iterdir()} == {
        "audit.json",
        "audit.csv",
        "methods.png",
        "attention.png",
    }
    assert ssaa.Audit.load("a").rows()[1][-1] == stored["verdicts"]["attention"]
