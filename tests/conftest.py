import json
import subprocess
import sys
from pathlib import Path

import pytest

import ssaa
from tests.drawn import TEXTS, draw_chart, draw_lines, draw_photo, draw_word

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def writers(tmp_path_factory):
    """Four writers, told apart by slant and pen, with twelve transcribed words each."""
    root, texts = tmp_path_factory.mktemp("writers"), {}
    for number, (slant, pen) in enumerate([(-0.3, 0), (0.0, 2), (0.3, 1), (0.6, 0)]):
        (root / f"w{number}").mkdir()
        for text in TEXTS:
            draw_word(text, slant, pen, ink=30 * number).save(root / f"w{number}/{text}.png")
            texts[f"w{number}/{text}.png"] = text
    (root / "transcriptions.json").write_text(json.dumps(texts))
    return root


@pytest.fixture(scope="session")
def style(writers):
    return writers / "w2"


@pytest.fixture(scope="session")
def explainer():
    return ssaa.Explainer.load(device="cpu")


@pytest.fixture(scope="session")
def result(explainer, style):
    return explainer.explain(style, "scholar")


@pytest.fixture(scope="session")
def photo(tmp_path_factory):
    """A ruled page of 24 words, askew on a desk. -> its file, and each pixel's word."""
    image, labels = draw_photo()
    exif = image.getexif()
    exif[0x010F] = "PRIVATE CAMERA"
    image.save(path := tmp_path_factory.mktemp("photo") / "page.jpg", exif=exif, quality=90)
    return path, labels


@pytest.fixture(scope="session")
def cipher(tmp_path_factory):
    """Example symbols in `chart`, and lines in the competition's layout in `task`."""
    root = tmp_path_factory.mktemp("cipher")
    draw_lines(draw_chart(root / "chart"), root / "task")
    return root


@pytest.fixture(scope="session")
def reader(cipher):
    """A hybrid reader that has seen the chart alone."""
    from scriptvit import htr

    return htr.train([cipher / "chart"], cipher / "run", htr.Plan("hybrid", steps=170), device="cpu", quiet=True)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `ssaa ...` or `scriptvit ...` in this process, in an empty folder. -> a CompletedProcess."""
    monkeypatch.chdir(tmp_path)

    def run(program, *arguments):
        monkeypatch.setattr(sys, "argv", [program, *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            __import__(f"{program}.cli").cli.main()
        return subprocess.CompletedProcess(sys.argv, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def refused(command):
    """Runs a command that must fail with one line and status 2. -> that line."""

    def run(*arguments):
        done = command(*arguments)
        assert done.returncode == 2
        assert len(done.stderr.splitlines()) == 1
        return done.stderr

    return run
