import shutil
from pathlib import Path

import numpy as np
from PIL import Image

import ssaa


def test_strokes_lie_on_the_photos_ink_and_no_exif_is_saved(photo, command, explainer):
    path, labels = photo
    arguments = "ssaa", "explain", "--style", path, "--crops", "2,9", "--text", "scholar"
    assert not command(*arguments, "--photo").returncode
    result = ssaa.Explanation.load("ssaa-out")
    for stroke in result.strokes.itertuples():
        assert (2, 9)[stroke.image] in labels[stroke.top : stroke.bottom + 1, stroke.left : stroke.right + 1]
    marked = np.asarray(Image.open("ssaa-out/photo.png").resize(labels.shape[::-1])).astype(int)
    red = (marked[..., 0] > 170) & (marked[..., 1] < 60)
    assert red.sum() > 200 and np.isin(labels[red], (2, 9)).mean() > 0.7
    assert not any(b"PRIVATE" in file.read_bytes() for file in Path("ssaa-out").iterdir())
    assert result.images[0].box == explainer.read(path, crops=[2]).words[0].box
    assert not command(*arguments).returncode
    assert not Path("ssaa-out/photo.png").exists()


def test_a_region_is_in_the_photos_pixels(photo, explainer):
    result = explainer.explain(explainer.read(photo[0], crops=[2, 9]), "scholar")
    top, left, bottom, right = result.images[0].box
    after = result.what_if(regions={0: (top - 5, left - 5, bottom + 5, (left + right) // 2)}).words_after[0]
    assert after[:, : after.shape[1] // 3].min() > 230 and after[:, -after.shape[1] // 3 :].min() < 128


def test_a_writer_may_be_one_photo(photo, explainer, tmp_path):
    (tmp_path / "anna").mkdir()
    shutil.copy(photo[0], tmp_path / "anna")
    assert ssaa.Writers(tmp_path).style("anna", explainer)[0].chosen == explainer.read(photo[0]).chosen
