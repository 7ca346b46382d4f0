import copy
import json

import numpy as np
import pytest
from PIL import Image

import ssaa
from ssaa import InputError


def close(a, b):
    return a.shape == b.shape and np.abs(a.astype(int) - b).max() <= 1


def test_leaving_out_and_swapping_equal_explaining_other_files(explainer, result, style, writers):
    paths = [style / word.name for word in result.references.words]
    assert close(result.what_if(images=[0]).after, explainer.explain(paths[1:], "scholar").generated)
    swapped = result.what_if(swaps={4: writers / "w1/hold.png"})
    assert close(swapped.after, explainer.explain([*paths[:4], writers / "w1/hold.png"], "scholar").generated)
    assert swapped.change > 0 and swapped.difference.shape == swapped.before.shape


def test_a_silenced_head_equals_zeroed_weights(explainer, result, style):
    model = copy.deepcopy(explainer.model)
    model.cross_attention[1].out_proj.weight[:, 48:72] = 0
    outcome = result.what_if(heads=[(1, 2)])
    assert close(outcome.after, ssaa.Explainer(model).explain(style, "scholar").generated) and outcome.change > 1e-4


def test_erasing_a_stroke_touches_its_own_ink_only(result):
    stroke, outcome = result.strokes.iloc[0], result.what_if(strokes=[1])
    touched = [not np.array_equal(a, b) for a, b in zip(outcome.words_before, outcome.words_after)]
    assert touched == [image == stroke.image for image in range(5)]


def test_the_evidence_is_the_counterfactual_of_all_strokes(result):
    evidence = result.evidence
    assert evidence.change == pytest.approx(result.what_if(strokes=result.strokes["rank"]).change, rel=1e-3)
    assert evidence.ratio == pytest.approx(evidence.change / evidence.random_change) and 0.1 < evidence.ink_share < 0.35


def test_a_box_and_a_painted_mask_agree(result, style):
    rows, cols = np.asarray(Image.open(style / result.references.words[0].name)).shape
    mask = np.zeros((rows, cols), np.uint8)
    mask[10:-10, 60:110] = 255
    by_box = result.what_if(regions={0: (10, 60, rows - 10, 110)})
    for painted in (mask, 255 - mask, mask > 0):
        assert result.what_if(regions={0: painted}).change == by_box.change > 0


@pytest.mark.parametrize(
    "change",
    [{}, {"strokes": [99]}, {"images": range(5)}, {"images": [5]}, {"heads": [(0, 8)]}, {"regions": {0: (0, 0, 2, 2)}}],
)
def test_impossible_changes_are_refused(result, change):
    with pytest.raises(InputError):
        result.what_if(**change)


def test_the_command(command, result, style, writers, tmp_path):
    names = [word.name for word in result.references.words]
    changes = ["--erase-stroke", 1, "--erase-image", names[1], "--head-off", "2,0", "--erase-region", "0=0,0,99,99"]
    done = command(
        "ssaa", "what-if", "--style", style, "--text", "scholar", *changes, "--swap", f"2={writers}/w0/hold.png"
    )
    expected = result.what_if([1], [1], {0: (0, 0, 99, 99)}, {2: writers / "w0/hold.png"}, [(2, 0)])
    assert done.returncode == 0
    assert json.loads((tmp_path / "ssaa-what-if/counterfactual.json").read_text())["change"] == pytest.approx(
        expected.change
    )
