import errno
import json
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

import ssaa
from scriptvit import InputError, htr
from scriptvit.engine.folder import RunFolder
from scriptvit.engine.loop import Position
from scriptvit.storage.files import cannot_write, check_writable
from scriptvit.storage.job import JobFolder, JobKind
from scriptvit.storage.results import ResultFormat, digest
from scriptvit.synthetic import run as synthetic
from scriptvit.weights import CHECKPOINT

KIND = JobKind("job", ResultFormat("test", 1), "job.json", ("result.txt",), ("parts",))
HOLDER = """
import sys
from scriptvit.storage.job import JobFolder, JobKind, ResultFormat
folder = JobFolder(sys.argv[1], JobKind("job", ResultFormat("test", 1), "job.json"))
folder.begin({"seed": 0})
print("locked", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    """Jobs that release 0.2.0 began and did not finish, with their inputs. Large tensors are zeroed to save space."""
    shutil.unpack_archive(request.path.parent / "stored/jobs-1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    for record in *tmp_path.glob("set-*/synthesis.json"), tmp_path / "report/settings.json":
        content = json.loads(record.read_text())
        content["settings"]["model"] = digest(CHECKPOINT)  # the bundled model differs between releases
        record.write_text(json.dumps(content))


def train_reader(steps=4):
    return htr.train(["lines"], "reader-run", htr.Plan("crnn", steps=steps), device="cpu", quiet=True)


def identity(path):
    return Path(path).stat().st_ino, Path(path).stat().st_mtime_ns


@contextmanager
def files_limited_to(size):
    """Writes fail beyond `size` bytes, in the same place as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_lock_keeps_others_out_and_ends_with_a_kill(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        assert holder.stdout.readline() == b"locked\n"
        with pytest.raises(InputError, match="Another command"), JobFolder(tmp_path, KIND) as folder:
            folder.begin({"seed": 0})
        holder.kill()
    with JobFolder(tmp_path, KIND) as folder:
        folder.begin({"seed": 0})


def test_settings_are_checked_again_under_the_lock(tmp_path):
    late = JobFolder(tmp_path, KIND)
    late.check({"seed": 1})
    with JobFolder(tmp_path, KIND) as first:
        first.begin({"seed": 0})
    with pytest.raises(InputError, match="differs in seed"), late:
        late.begin({"seed": 1})
    assert late.record()["settings"] == {"seed": 0}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("result.txt", "mine", "result.txt exists"),
        ("parts", "mine", "parts exists"),
        ("job.json", "[]", "job.json exists"),
        ("job.json", '{"format": "test", "version": 1}', "job.json exists"),
        ("job.json", '{"format": "other", "version": 1, "settings": {}}', "job.json exists"),
        ("job.json", '{"format": "test", "version": 2, "settings": {}}', "upgrade ssaa"),
    ],
)
def test_a_folder_that_is_not_this_jobs_is_left_alone(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        JobFolder(tmp_path, KIND)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("texts", [["one", "two"], ["other"]])
def test_a_second_synthesize_into_one_folder_is_refused(stored, monkeypatch, texts):
    write, refusals = synthetic.write_shard, []

    def second_command(*arguments):
        with pytest.raises(InputError, match=r"Another command|differs in texts") as refusal:
            synthetic.synthesize("writers", texts, "set-folders", device="cpu")
        refusals.append(refusal)
        write(*arguments)

    monkeypatch.setattr(synthetic, "write_shard", second_command)
    synthetic.synthesize("writers", ["one", "two"], "set-folders", device="cpu")
    assert len(refusals) == 1


@pytest.mark.parametrize("format", ["folders", "parquet"])
def test_a_version_1_set_resumes(stored, format):
    kept = identity("set-folders/ann/000000.png")
    synthetic.synthesize("writers", ["one", "two"], f"set-{format}", format, device="cpu")
    assert ssaa.Writers(f"set-{format}" + "/words.parquet" * (format == "parquet")).names == ["ann", "bob"]
    assert identity("set-folders/ann/000000.png") == kept


def test_a_version_1_report_resumes(stored, explainer):
    kept = identity("report/parts/000000.zip")
    report = ssaa.run_report(explainer, "writers", ["so"], "report", evidence=0)
    assert report.explanations.writer.tolist() == ["ann", "bob"]
    assert identity("report/parts/000000.zip") == kept


def test_a_version_1_reader_run_resumes_and_its_finished_model_is_never_replaced(stored, monkeypatch):
    monkeypatch.setattr(RunFolder, "draw_losses", lambda *_: None)
    earlier = Path("reader-run/metrics.jsonl").read_text()
    model = train_reader()
    assert torch.load(model)["origin"]["steps"] == 4
    assert Path("reader-run/metrics.jsonl").read_text().startswith(earlier)
    finished = identity(model)
    train_reader()
    Path("reader-run/state.pt").unlink()
    for steps in 4, 5:
        with pytest.raises(InputError, match=r"no state\.pt"):
            train_reader(steps)
    assert identity(model) == finished


def test_a_run_killed_before_its_first_state_starts_again(stored, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    shutil.rmtree("reader-run")
    monkeypatch.setattr(RunFolder, "save_state", killed)
    for steps in 4, 5:
        with pytest.raises(KeyboardInterrupt):
            train_reader(steps)
        assert Path("reader-run/model.pt").exists()


def test_a_run_does_not_go_on_from_a_state_that_another_has_replaced(stored, monkeypatch):
    resume = RunFolder.resume

    def overtaken(folder, *arguments):
        position = resume(folder, *arguments)
        RunFolder(folder.path).save_state({}, Position())
        return position

    monkeypatch.setattr(RunFolder, "resume", overtaken)
    kept = identity("reader-run/model.pt")
    with pytest.raises(InputError, match="Another command trained"):
        train_reader()
    assert identity("reader-run/model.pt") == kept


def test_a_full_disk_in_training_gives_one_line_and_keeps_the_state(stored, command):
    kept = digest(Path("reader-run/state.pt"))
    with files_limited_to(3_000_000):
        done = command("scriptvit", "htr", "train", "--data=lines", "--out=reader-run", "--arch=crnn", "--steps=4")
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write reader-run/state.pt")
    assert digest(Path("reader-run/state.pt")) == kept and not list(Path("reader-run").glob("*.part"))
    assert "make room" in str(cannot_write(Path("state.pt"), OSError(errno.ENOSPC, "full")))


def test_check_writable_tries_the_path_and_leaves_nothing(tmp_path):
    check_writable(tmp_path / "new/folder/model.pt")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for path in tmp_path, tmp_path / "file/deep/model.pt", tmp_path / ("x" * 300) / "model.pt":
        with pytest.raises(InputError):
            check_writable(path)
    with files_limited_to(0), pytest.raises(InputError, match="Cannot write"):
        check_writable(tmp_path / "model.pt")


def test_audit_checks_its_out_before_anything_else(refused):
    Path("file").touch()
    line = refused("ssaa", "audit", "--styles", "gone", "--texts", "gone.txt", "--out", "file/deep/audit")
    assert "Cannot write file/deep/audit" in line
