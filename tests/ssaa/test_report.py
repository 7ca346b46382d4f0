import shutil

import numpy as np
import pandas as pd
import pytest

import ssaa
from ssaa.report.part import Part
from tests.launch import torchrun

TEXTS = "\ufeffNA\r\n\r\n007\r\n=1+1 so\r\nλ\r\n"
OPTIONS = ["--styles", "styles", "--texts", "texts.txt", "--evidence", "3", "--device", "cpu"]


@pytest.fixture
def inputs(writers, tmp_path):
    for old, new in ("w0", "=1+1"), ("w1", "007"):
        shutil.copytree(writers / old, tmp_path / "styles" / new)
    for name in ("empty", "broken"):
        (tmp_path / "styles" / name).mkdir()
    for name in ("007/bad.png", "broken/worse.png"):
        (tmp_path / "styles" / name).write_text("x")
    (tmp_path / "texts.txt").write_bytes(TEXTS.encode())


def test_a_report_reads_as_typed_and_lists_what_it_left_out(inputs, command, refused, explainer):
    assert command("ssaa", "report", *OPTIONS, "--out", "out").returncode == 0
    report = ssaa.Report.load("out")
    table = report.explanations
    assert list(zip(table.writer, table.text)) == [(w, t) for w in ("007", "=1+1") for t in ("NA", "007", "=1+1", "so")]
    assert table.line.tolist()[:4] == [1, 3, 4, 4] and 1 <= table.evidence.count() <= 3
    assert set(pd.read_csv("out/explanations.csv", dtype=str, keep_default_na=False).writer) == {"007", "'=1+1"}
    assert len(pd.read_csv("out/strokes.csv")) == len(report.strokes) == table.strokes.sum()
    html = (report.folder / "report.html").read_text()
    assert all(
        cause in html for cause in ("bad.png", "worse.png", "empty holds no", "Line 5", explainer.about["sha256"])
    )
    alone = explainer.explain("styles/=1+1", "so")
    assert report.strokes.query("id == 7").area.tolist() == alone.strokes.area.tolist()
    assert all(map(np.array_equal, alone.words, (word.pixels for word in report.style("=1+1"))))
    assert "differs in percentile" in refused("ssaa", "report", *OPTIONS, "--out", "out", "--percentile", 50)
    shutil.copy("styles/007/hold.png", "styles/=1+1/hold.png")
    assert "differs in styles" in refused("ssaa", "report", *OPTIONS, "--out", "out")


def test_a_stopped_report_goes_on_without_repeating(inputs, command, tmp_path, monkeypatch):
    monkeypatch.setattr("ssaa.report.run.WORDS_A_PART", 3)
    command("ssaa", "report", *OPTIONS, "--out", "whole")
    write, written = Part.write, []

    def stopping(part, *arguments):
        written.append(part.path.name)
        if len(written) == 3:
            raise KeyboardInterrupt
        write(part, *arguments)

    monkeypatch.setattr(Part, "write", stopping)
    assert [command("ssaa", "report", *OPTIONS, "--out", "stopped").returncode for _ in range(2)] == [130, 0]
    assert [int(name[:6]) for name in written] == [0, 1, 2, 2, 3, 4, 5]
    for name in ("explanations.csv", "strokes.csv", "report.html"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "stopped" / name).read_bytes()


def test_two_processes_give_the_same_report(inputs, command):
    command("ssaa", "report", *OPTIONS, "--out", "one")
    torchrun("ssaa", "report", *OPTIONS, "--out", "two")
    one, two = ssaa.Report.load("one"), ssaa.Report.load("two")
    pd.testing.assert_frame_equal(one.explanations, two.explanations, atol=1e-3)
    pd.testing.assert_frame_equal(one.strokes, two.strokes, atol=1e-3)


def test_the_gallery_is_sampled_to_fit(explainer, writers, tmp_path, monkeypatch):
    monkeypatch.setattr("ssaa.report.page.GALLERY_BYTES", 30_000)
    html = (ssaa.run_report(explainer, writers, ["a"], tmp_path).folder / "report.html").read_text()
    assert "seeded sample" in html and 0 < html.partition('id="gallery"')[2].count("<figure>") < 4


def test_no_strokes_and_no_evidence_still_make_a_report(explainer, writers, tmp_path):
    report = ssaa.run_report(explainer, writers, ["a"], tmp_path, ssaa.Settings(min_area=1e6), evidence=0)
    assert report.strokes.empty and len(report.explanations) == 4


def test_someone_elses_files_are_left_alone(inputs, refused, tmp_path):
    (tmp_path / "settings.json").write_text("{}")
    assert "settings.json exists" in refused("ssaa", "report", *OPTIONS, "--out", ".")


def test_version_1_of_a_report_and_an_audit_still_open(request):
    report = ssaa.Report.load(request.path.parent / "stored/report-1")
    assert report.explanations.text.tolist() == ["so"] and len(report.strokes) and len(report.style("example")) == 5
    assert report.settings == ssaa.Settings()
    assert ssaa.Audit.load(request.path.parent / "stored/audit-1").tests["attention"]["deletion"].value > 0
