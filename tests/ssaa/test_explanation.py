import itertools
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import ssaa
from ssaa import Explanation, InputError
from tests.drawn import draw_word


def test_the_public_arrays(result):
    assert result.attention.shape == (3, 8, 7, 5, 8, 40) and np.allclose(result.attention.sum((3, 4, 5)), 1, atol=1e-5)
    assert np.allclose(result.scores, result.attention[-1].mean((0, 1)))
    assert not result.attention[..., ~result.case.inked].any()
    assert all(word.dtype == np.uint8 and len(word) == 64 for word in result.words)
    assert result.generated.dtype == np.uint8 and result.generated[[0, -1]].min(1).max() < 220  # it has no margin
    assert result.generated.min() < 150 and np.median(result.generated) > 230


def test_boxes_are_in_the_users_pixels(explainer):
    word = draw_word("scholar")
    near, far = (explainer.explain(image, "scholar").strokes for image in (word, ImageOps.expand(word, (300, 90), 255)))
    assert len(near) and (far.left - near.left).eq(300).all() and (far.top - near.top).eq(90).all()
    for stroke in near.itertuples():
        assert (np.asarray(word)[stroke.top : stroke.bottom, stroke.left : stroke.right] < 200).sum() >= stroke.area


def test_the_table_is_ranked_and_names_letters(result):
    strokes = result.strokes
    assert strokes["rank"].tolist() == list(range(1, len(strokes) + 1)) and strokes.share.is_monotonic_decreasing
    assert 0.2 < strokes.share.sum() < 1
    assert all(s.letter and s.letter in s.name[:-4] and set(s.symbols) <= set("scholar ") for s in strokes.itertuples())
    assert [(result.labels[s.image] == s.rank).sum() for s in strokes.itertuples()] == strokes.area.tolist()


def test_many_equal_one_and_are_lazy(explainer, style, result):
    many = explainer.explain_many(style, itertools.cycle(["the", "scholar", "quickly"]))
    first, second = next(many), next(many)
    assert first.text == "the" and np.allclose(second.scores, result.scores, atol=1e-5)
    assert np.abs(second.generated.astype(int) - result.generated).max() <= 1
    assert not {"evidence", "strokes"} & vars(first).keys()


def test_settings_change_the_view(result):
    chosen = result.with_settings(layer=0, heads=[1, 2], symbols=3, strokes_per_image=1)
    assert np.allclose(chosen.scores, result.attention[0, 1:3, 3].mean(0))
    assert chosen.strokes.image.is_unique and set(chosen.strokes.symbols) == {"o"}
    assert result.with_settings(percentile=95).strokes.area.sum() < result.strokes.area.sum()
    nothing = result.with_settings(min_area=1e6)
    assert nothing.strokes.empty and "nothing to test" in str(nothing.evidence) and nothing._repr_png_()[1:4] == b"PNG"


@pytest.mark.parametrize("wrong", [{"layer": 3}, {"heads": [8]}, {"symbols": 7}, {"percentile": 100}, {"metod": 1}])
def test_wrong_settings_are_refused(explainer, wrong):
    with pytest.raises(InputError):
        explainer.explain(None, "scholar", **wrong)


def test_it_saves_and_loads_whole(result, tmp_path):
    saved = result.with_settings(heads=[1], percentile=80)
    loaded = Explanation.load(saved.save(tmp_path))
    assert (loaded.settings, loaded.text, loaded.evidence, loaded.model) == (
        saved.settings,
        "scholar",
        saved.evidence,
        saved.model,
    )
    for name in ("generated", "attention", "scores", "words", "labels", "maps"):
        assert all(map(np.array_equal, getattr(loaded, name), getattr(saved, name)))
    pd.testing.assert_frame_equal(loaded.strokes, saved.strokes)
    redrawn = loaded.with_settings(heads=None, percentile=75)
    pd.testing.assert_frame_equal(redrawn.strokes, result.strokes)
    assert redrawn.evidence is None
    assert Explanation.load(loaded.save(tmp_path)).evidence == saved.evidence


def test_version_1_still_opens(request):
    loaded = Explanation.load(request.path.parent / "stored/explanation-1")
    assert loaded.text == "so" and len(loaded.strokes) and loaded.evidence.ratio > 0 and loaded.figure()


def test_the_command_gives_each_word_its_row(command, style, tmp_path):
    done = command("ssaa", "explain", "--style", style, "--text", "“it’s” ok", "--by-symbol")
    assert done.returncode == 0 and done.stdout.count("random ink") == 2 and "of 12 words" in done.stdout
    names = {"figure.png", "generated.png", "strokes.csv", "explanation.json", "arrays.npz"}
    assert {path.name for path in (tmp_path / "ssaa-out").iterdir()} == names | {"symbols.png"}
    assert [result.text for result in ssaa.load_all("ssaa-out")] == ['"it\'s"', "ok"]
    assert Explanation.load("ssaa-out", "ok").text == "ok"
    with pytest.raises(InputError, match="pick one"):
        Explanation.load("ssaa-out")
    assert command("ssaa", "explain", "--text", "again").returncode == 0
    assert {path.name for path in (tmp_path / "ssaa-out").iterdir()} == names


def test_text_stays_text(command, tmp_path):
    draw_word("hold").save(tmp_path / "=1+$\\x{$.png")
    assert command("ssaa", "explain", "--style", "=1+$\\x{$.png", "--text", "=$\\b^$").returncode == 0
    table = pd.read_csv(tmp_path / "ssaa-out/strokes.csv")
    assert set(table.name) == {"'=1+$\\x{$.png"} and set(table.text) == {"'=$\\b^$"}
    assert json.loads((tmp_path / "ssaa-out/explanation.json").read_text())["explanations"][0]["text"] == "=$\\b^$"


def test_a_file_that_the_user_changed_is_not_replaced(result, refused, tmp_path):
    (result.save(tmp_path / "out") / "strokes.csv").write_text("my notes")
    assert "strokes.csv exists" in refused("ssaa", "explain", "--text", "a", "--out", "out")
    assert (tmp_path / "out/strokes.csv").read_text() == "my notes" and Explanation.load("out").text == "scholar"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--style", "empty"], "holds no images"),
        (["--style", "blank.png"], "blank"),
        (["--style", "gone"], "gone"),
        (["--text", "λ"], "cannot write 'λ'"),
        (["--text", " "], "empty"),
        (["--checkpoint", "blank.png"], "not a scriptvit checkpoint"),
        (["--method", "magic"], "attention"),
        (["--heads", "x"], "--heads"),
        (["--adapter", "no_such_module:load"], "no_such_module"),
        (["--device", "tpu"], "cpu"),
        (["--colour"], "--colour"),
    ],
)
def test_bad_input_gets_one_line(refused, tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    Image.new("L", (50, 50), 255).save(tmp_path / "blank.png")
    text = [] if "--text" in arguments else ["--text", "a"]
    assert cause in refused("ssaa", "explain", *text, *arguments)
    assert not (tmp_path / "ssaa-out").exists()


def test_another_model_runs_through_its_adapter(command, style):
    assert (
        command(
            "ssaa", "explain", "--adapter", "docs.tiny_adapter:load", "--style", style, "--text", "ab cd"
        ).returncode
        == 0
    )
    result = Explanation.load("ssaa-out", 1)
    assert result.attention.shape == (2, 4, 2, 5, 2, 20) and result.generated.shape == (32, 24)
    alone = ssaa.Explainer.load(adapter="docs.tiny_adapter:load").explain(style, "cd")
    assert np.allclose(alone.attention, result.attention, atol=1e-6)


def test_help_imports_nothing_heavy():
    code = "import sys, ssaa.cli, scriptvit.cli; print({'torch', 'numpy', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
