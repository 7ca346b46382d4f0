import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from torchmetrics.functional.text import word_error_rate

from scriptvit import InputError, htr
from scriptvit.htr.lines import is_chart, read_lines
from scriptvit.htr.material import Material
from scriptvit.htr.vote import Symbol, vote
from scriptvit.progress import Reporter
from tests.scriptvit.htr.pages import marked

BOX = np.array([(10, 10), (190, 10), (190, 40), (10, 40)])


def test_one_text_in_every_layout(cipher, tmp_path):
    image, names = cipher / "task/img/00.png", ("n", "\u0303", "<SPACE>", "a")
    for layout in "json/img", "txt/img", "txt/txt", "pairs", "alto", "page":
        (tmp_path / layout).mkdir(parents=True)
        shutil.copy(image, tmp_path / layout / "a.png") if layout != "txt/txt" else None
    (tmp_path / "json/t.json").write_text(json.dumps({"a": " ".join(names)}), "utf-8-sig")
    (tmp_path / "txt/txt/a.txt").write_text(" ".join(names) + "\r\n")
    (tmp_path / "pairs/a.gt.txt").write_text("ñ a\n")
    with Image.open(image) as opened:
        size = opened.size
    for kind in "alto", "page":
        content = marked(kind, "C:\\scans\\a.png", size, [(BOX, "n\u0303  a")])
        (tmp_path / kind / "a.xml").write_bytes(content)
    for layout in "json", "txt", "pairs", "alto", "page":
        (line,) = read_lines(tmp_path / layout)
        assert line.symbols == names and line.crop().grey.min() < 100 and not is_chart(tmp_path / layout)
    assert next(read_lines(tmp_path / "pairs", named=True)).symbols == ("ñ", "a")


def test_a_sloping_line_is_straightened_and_its_points_map_back(tmp_path):
    page = Image.new("L", (700, 300), 255)
    ImageDraw.Draw(page).line((50, 70, 650, 170), 0, 5)
    page.save(tmp_path / "a.png")
    polygon = np.array([(50, 50), (650, 150), (650, 190), (50, 90)])
    (tmp_path / "a.xml").write_bytes(marked("page", "a.png", page.size, [(polygon, "a")]))
    crop = next(read_lines(tmp_path)).crop()
    assert len(crop.grey) < 45 and (crop.grey[21, 5:-5] < 50).all()
    assert np.allclose(crop.place(np.array([(0, 21), (300, 21)])), [(50, 70), (350, 120)], atol=2)


def test_two_files_of_one_page_are_scored_whatever_their_names(tmp_path):
    for name, text in ("truth", "abcd"), ("guess", "abed"):
        (tmp_path / f"{name}.xml").write_bytes(marked("alto", "a.png", (256, 256), [(BOX, text)]))
    assert htr.score(tmp_path / "truth.xml", tmp_path / "guess.xml").cer.value == 0.25


def test_a_truth_that_cannot_be_read_is_not_left_out_of_a_score(tmp_path):
    (tmp_path / "a.gt.txt").write_text("a")
    (tmp_path / "b.gt.txt").write_bytes("é".encode("latin-1"))
    with pytest.raises(InputError, match=r"b\.gt\.txt"):
        htr.score(tmp_path, {"a": ("a",)})


def test_millimetres_and_polygons(tmp_path):
    Image.linear_gradient("L").save(tmp_path / "a.png")
    polygons = [BOX * 10, BOX[:1], BOX * 10 + 9000, BOX * 10 - 150, np.array([(0, 0), (2000, 0), (0, 2000)])]
    content = marked("alto", "a.png", (2560, 2560), [(polygon, "a") for polygon in polygons])
    (tmp_path / "a.xml").write_bytes(content.replace(b">pixel<", b">mm10<"))
    sound, point, outside, over_the_edge, triangle = read_lines(tmp_path)
    assert sound.crop().grey.shape == (30, 180) and over_the_edge.crop().grey.shape == (25, 175)
    assert triangle.crop().grey[190, 0] == 190 != triangle.crop().grey[190, 190]
    (tmp_path / "b.xml").write_bytes(content[:200])
    assert len(list(read_lines(tmp_path, problems=(problems := [])))) == 5 and "b.xml is not XML" in problems[0]
    for line in point, outside:
        with pytest.raises(InputError, match=r"Line line_\d of .*a\.xml has a bad polygon"):
            line.crop()


def test_faults_are_named_and_stop_nothing(cipher, tmp_path):
    shutil.copytree(cipher / "task", root := tmp_path / "task")
    truth = json.loads((root / "truth.json").read_text()) | {"lost": "z", "01": "z " * 400}
    del truth["02"]
    (root / "truth.json").write_text(json.dumps(truth))
    (root / "img/03.png").write_bytes(b"no")
    (tmp_path / "val").mkdir()
    Image.linear_gradient("L").save(tmp_path / "val/a.png")
    (tmp_path / "val/a.gt.txt").write_text("z")
    material = Material.read([root], [tmp_path / "val"], [], False, 0, Reporter(True))
    material.fit("crnn")
    assert len(material.sources[0]) == 9 and len(material.skipped) == 4
    for cause in "03.png is broken", "has no image", "02.png has no transcription", "01.png is too narrow":
        assert cause in " ".join(material.skipped)
    shutil.copy(root / "truth.json", root / "other.json")
    with pytest.raises(InputError, match="2 JSON files"):
        Material.read([root], [], [], False, 0, Reporter(True))


def test_the_score_agrees_with_torchmetrics():
    rng = np.random.default_rng(0)
    truth, guess = (
        {str(n): tuple(rng.choice(["a", "bb", "c"], rng.integers(1, 9))) for n in range(k)} for k in (40, 36)
    )
    result = htr.score(truth, guess)
    expected = word_error_rate([" ".join(guess.get(n, ())) for n in truth], [" ".join(t) for t in truth.values()])
    assert result.cer.value == pytest.approx(float(expected)) and result.cer.low < expected < result.cer.high
    assert result.deletions - result.insertions == sum(map(len, truth.values())) - sum(map(len, guess.values()))
    assert len(result.missing) == 4


def test_the_score_command(command, refused, tmp_path):
    (tmp_path / "t.json").write_text('{"1": "a <CLEARTEXT an 25.> é", "2": "a"}')
    (tmp_path / "g.json").write_text('{"1": "a b e\u0301 c", "3": "a"}')
    said = command("scriptvit", "htr", "score", "t.json", "g.json").stdout
    assert (
        "CER 75.00%" in said and "1 substitutions, 1 insertions, 1 deletions" in said and "<CLEARTEXT an 25.>" in said
    )
    (tmp_path / "g.json").write_text('{"1": "a", "1": "b"}')
    assert "twice" in refused("scriptvit", "htr", "score", "t.json", "g.json")


@pytest.mark.parametrize("texts", [("abXde", "abcd", "Yabcde"), ("abde", "abcde", "abcdZe"), ("", "abcde", "abcde")])
def test_a_vote_mends_errors_that_one_reader_makes(texts):
    assert "".join(s.name for s in vote([[Symbol(c, 0.9, ()) for c in text] for text in texts])) == "abcde"


def test_the_real_alto_page_matches_its_lines(shared):
    truth = list(read_lines(shared / "data/ciphers/cremma-ubl758/train"))
    lines = list(read_lines(shared / "data/ciphers/alto-page"))
    assert lines[0].symbols == truth[0].symbols and lines[0].crop().grey.shape[1] > 500
