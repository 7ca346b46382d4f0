import subprocess
import sys

import pytest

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
