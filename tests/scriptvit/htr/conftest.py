import pytest
import torch

from scriptvit.alphabet import Alphabet
from scriptvit.htr.checkpoint import ReaderCheckpoint
from scriptvit.htr.material import Material
from scriptvit.htr.model import Reader, ReaderConfig
from scriptvit.progress import Reporter


@pytest.fixture(scope="session")
def babbler(tmp_path_factory):
    """An untrained reader that reads some x, y and z in any line: quick, and enough to test files with."""
    torch.manual_seed(0)
    config, alphabet = ReaderConfig("crnn", 16, direction="ltr"), Alphabet(tuple("xyz"))
    weights = Reader(config, alphabet).state_dict()
    weights["head.bias"] = torch.tensor([-9.0, 0, 0, 0])
    ReaderCheckpoint(config, alphabet, weights, {}).save(path := tmp_path_factory.mktemp("babbler") / "model.pt")
    return path


@pytest.fixture
def transcribe(command, babbler):
    """Runs `scriptvit htr transcribe` with these arguments, which must succeed."""

    def run(*arguments):
        done = command("scriptvit", "htr", "transcribe", "--model", babbler, *arguments)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def material(monkeypatch, tmp_path):
    """What `htr train` would learn from these paths, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def read(*data, val=(), unlabelled=(), **options):
        return Material.read(data, val, unlabelled, False, 0, Reporter(True), **options)

    return read
