import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scriptvit.storage.files import user_path

# Python 3.12 knows no lazy imports, and the filter makes later versions ignore ours too.
EAGER_IMPORTS = """
import sys
if sys.version_info >= (3, 15):
    sys.set_lazy_imports_filter(lambda importer, *_: not importer.startswith(("scriptvit", "ssaa")))
sys.modules.update(captum=None, plotly=None, streamlit=None)
import scriptvit.cli, scriptvit.train.run, ssaa.cli
assert "ssaa.report.run" in sys.modules
sys.argv = ["scriptvit", "write", "--text", "ink", "--out", "ink.png"]
scriptvit.cli.main()
"""


@pytest.mark.parametrize("group", [["ssaa"], ["scriptvit"], ["scriptvit", "htr"]])
def test_a_bare_group_prints_its_help(command, group):
    bare, asked = command(*group), command(*group, "--help")
    assert (bare.returncode, bare.stdout, bare.stderr) == (0, asked.stdout, "")
    assert "\nCommands:\n" in bare.stdout


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("scriptvit write --text a --text b --out a.png", "--text"),
        ("scriptvit htr train --data a --data b --out x --arch crnn --architecture=hybrid", "--architecture"),
        ("ssaa explain --text a --method fast --method attention --checkpoint a.pt --checkpoint b.pt", "--checkpoint"),
    ],
)
def test_a_repeated_option_that_takes_one_value_is_refused(refused, arguments, option):
    assert refused(*arguments.split()) == f"Error: {option} is given 2 times and takes one value: give it once.\n"


@pytest.mark.parametrize("arguments", ["write", "write --nothing", "write --out a.png --seed x", "nothing"])
def test_a_wrong_call_is_told_in_whole_sentences(refused, arguments):
    line = refused("scriptvit", *arguments.split())
    assert line.endswith(". See --help.\n")
    assert ".. See" not in line


def test_a_command_runs_with_eager_imports_and_prints_no_warning(tmp_path):
    done = subprocess.run([sys.executable, "-c", EAGER_IMPORTS], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "ink.png").exists()


def test_a_tilde_is_a_home_folder_or_a_plain_name(command, style, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    shutil.copytree(style, "~draft")
    for out in "~/a.png", "~b.png":
        assert command("scriptvit", "crops", "--style", "~draft", f"--out={out}").returncode == 0
    assert (tmp_path / "home/a.png").exists() and (tmp_path / "~b.png").exists()
    assert (user_path("~/a"), user_path("~draft/a")) == (tmp_path / "home/a", Path("~draft/a"))


def test_a_readers_method_is_refused_in_an_audit(refused, writers):
    Path("texts.txt").write_text("so")
    line = refused("ssaa", "audit", "--styles", writers, "--texts", "texts.txt", "--out", "a", "--method", "gradient")
    assert "'gradient' is not a method for generators" in line
