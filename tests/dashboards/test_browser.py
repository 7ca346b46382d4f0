import io
import os
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import ssaa
from analyses.browser import PICTURE, chromium, click, dashboard, point, settle, type_in
from dashboards.board import Board
from dashboards.inspecting import WIDTH
from scriptvit.data.corpus import load_corpus
from scriptvit.htr.lines import read_lines
from scriptvit.weights import CHECKPOINT

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
expect.set_options(timeout=30_000)
NASTY = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def address(writers):
    with dashboard("--styles", str(writers), "--device", "cpu") as address:
        yield address


@pytest.fixture
def tab(browser, address):
    """Opens tabs. Afterwards none may have asked another host for anything, or shown a traceback."""
    context, asked = browser.new_context(viewport={"width": 1280, "height": 860}), []
    context.on("request", lambda request: asked.append(request.url))

    def new():
        page = context.new_page()
        page.goto(address)
        expect(page.locator(".evidence.done")).to_contain_text("random ink")
        page.wait_for_selector(".scatterlayer .point", state="attached")
        return page

    yield new
    assert not any(page.get_by_test_id("stException").count() for page in context.pages)
    assert [url for url in asked if not url.removeprefix("blob:").startswith((address, "data:"))] == []
    context.close()


def shot(page, name):
    if folder := os.environ.get("SSAA_SCREENSHOTS"):
        settle(page)
        page.screenshot(path=Path(folder, f"{name}.png"))


def choose(page, label):
    page.get_by_text(label, exact=True).first.click()
    settle(page)


def upload(page, *files):
    choose(page, "Upload")
    page.locator("input[type=file]").set_input_files(files)
    settle(page)


def download(page, label):
    settle(page)
    with page.expect_download() as started:
        page.get_by_test_id("stMain").get_by_role("button", name=label).click()
    return started.value.path().read_bytes()


def test_from_an_upload_to_an_erased_stroke(tab, explainer, style, command):
    page, files = tab(), [style / name for name in ("chart.png", "hold.png", "scale.png")]
    shot(page, "inspect")
    upload(page, *files)
    expect(page.get_by_text("Showing your upload")).to_be_visible()
    click(page, *point(page, 0, 1))
    expect(page.locator(".selection")).to_contain_text("the letter s")
    result = explainer.explain(files, "scholar", symbols=0)
    expect(page.locator(".evidence.done")).to_have_text(str(result.evidence))

    board = Board.of(result.images, WIDTH)
    click(page, *point(page, 1, [board.stroke_at(result, *at) for at in board.targets()[1]].index(1)))
    expect(page.locator(".selection")).to_contain_text(f"Stroke 1 of {result.strokes.name[0]}")
    assert pd.read_csv(io.BytesIO(download(page, "Table"))).area.tolist() == result.strokes.area.tolist()
    assert Image.open(io.BytesIO(download(page, "Word"))).size == result.generated.shape[::-1]
    assert [mark in download(page, mark.decode().upper())[:400] for mark in (b"PNG", b"svg", b"PDF")] == [True] * 3

    choose(page, "All strokes, and the code for this view")
    shot(page, "selected")
    for file in files:
        shutil.copy(file, ".")
    assert command(*shlex.split(page.locator("code").first.inner_text())).returncode == 0
    assert ssaa.Explanation.load("ssaa-out").strokes.area.tolist() == result.strokes.area.tolist()

    choose(page, "What if")
    expect(page.get_by_text(repr(result.what_if(strokes=[1])))).to_be_visible()
    x, y = point(page, 1, 0)
    page.mouse.move(x - 10, y - 10)
    page.mouse.down()
    for across, down in (70, -10), (70, 60), (-10, 60):
        page.mouse.move(x + across, y + down, steps=4)
    page.mouse.up()
    expect(page.get_by_text("erasing a region of chart.png")).to_be_visible()
    shot(page, "what-if")


def test_tabs_keep_to_themselves_and_survive_a_bad_upload(tab, writers, tmp_path):
    first, second = tab(), tab()
    for page, file in (first, "w0/hold.png"), (second, "w3/quick.png"):
        page.bring_to_front()
        upload(page, writers / file)
    for page, name in (first, "hold.png"), (second, "quick.png"):
        page.bring_to_front()
        assert set(pd.read_csv(io.BytesIO(download(page, "Table"))).name) == {name}
    before = second.evaluate(PICTURE)
    (tmp_path / "![x](y) **b**.png").write_text("not an image")
    second.locator("input[type=file]").set_input_files(tmp_path / "![x](y) **b**.png")
    expect(second.get_by_role("alert").first).to_contain_text("![x](y) **b**.png is broken")
    type_in(second, "Text", "λ")
    expect(second.get_by_text("cannot write")).to_be_visible()
    assert second.evaluate(PICTURE) == before
    second.emulate_media(color_scheme="dark")
    shot(second, "bad-upload")


def test_a_slider_never_leaves_the_old_evidence_beside_new_strokes(tab):
    page = tab()
    old = page.evaluate(PICTURE), page.locator(".evidence").inner_text()
    page.get_by_role("slider", name="Percentile").press("PageUp")
    line = page.wait_for_function(
        f"old => ({PICTURE})() !== old && document.querySelector('.evidence').innerText", arg=old[0]
    )
    assert line.json_value() != old[1]
    pictures = set()
    for stage in ("1 Patch scores", "2 On the pixels", "3 Masked to ink", "4 Strokes", "5 Figure"):
        before = page.evaluate(PICTURE)
        choose(page, stage)
        page.wait_for_function(f"old => ({PICTURE})() !== old", arg=before)
        pictures.add(page.evaluate(PICTURE))
        shot(page, f"stage-{stage[0]}")
    assert len(pictures) == 5


def test_compare(tab):
    page = tab()
    choose(page, "Compare")
    expect(page.locator(".evidence.done")).to_have_count(2)
    shot(page, "methods")
    choose(page, "Writers")
    expect(page.locator("strong").last).to_have_text("w3")
    shot(page, "writers")
    choose(page, "Checkpoints")
    type_in(page, "The other checkpoint", str(CHECKPOINT))
    expect(page.locator("img.board")).to_have_count(2)
    assert len({image.get_attribute("src") for image in page.locator("img.board").all()}) == 1
    page.get_by_test_id("stMain").get_by_text("Heads", exact=True).click()
    expect(page.get_by_text(re.compile(r"^head \d$"))).to_have_count(8)
    shot(page, "heads")


@pytest.fixture(scope="module")
def report(explainer, writers, tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    for old, new in ("w0", "=1+1"), ("w1", NASTY):
        shutil.copytree(writers / old, root / "styles" / new)
    return ssaa.run_report(explainer, root / "styles", ["hello", "<b>x</b>", "<script>λ"], root / "out")


def test_results_jump_into_inspect(tab, explainer, result, report, writers, tmp_path):
    page = tab()
    audit = ssaa.run_audit(explainer, writers, ["so"], ["value-weighted"], writers=2).save(tmp_path / "audit")
    saved = result.with_settings(symbols=2).save(tmp_path / "saved")
    for folder, wanted, expected in (
        (report.folder, "onerror hello", f"Showing {NASTY}"),
        (saved, "", "the letter h"),
        (audit, "value", "Showing a saved style"),
    ):
        choose(page, "Results")
        type_in(page, "Folder of a saved explanation, report or audit", str(folder))
        settle(page)
        type_in(page, "Filter", wanted)
        settle(page)
        shot(page, f"results-{folder.name}")
        choose(page, "Open in Inspect")
        expect(page.get_by_text(expected)).to_be_visible()
    assert set(pd.read_csv(io.BytesIO(download(page, "Table"))).method) == {"value-weighted"}


def test_the_report_opens_offline_and_keeps_text_as_text(browser, report):
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 860}), []
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("data:", (report.folder / "report.html").as_uri())) or trouble.append(request.url)
        ),
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: trouble.append(happened))
    page.goto((report.folder / "report.html").as_uri())
    page.get_by_role("searchbox").fill("onerror <b>")
    expect(page.locator("#gallery figure:visible")).to_have_count(1)
    expect(page.locator("#gallery figure:visible")).to_contain_text(f"<b>x</b> by {NASTY}")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)") and trouble == []


def test_from_a_photo_to_a_pdf_and_labelled_crops(tab, photo, tmp_path):
    page = tab()
    upload(page, photo[0])
    expect(page.get_by_text("Showing your upload")).to_be_visible()
    choose(page, "On your photo")
    shot(page, "photo")
    choose(page, "Write")
    assert download(page, "Download the PDF").startswith(b"%PDF")
    shot(page, "write")
    choose(page, "Show the crops, and label them for scriptvit adapt")
    grid = page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.click(box["x"] + 0.85 * box["width"], box["y"] + 60)
    page.wait_for_timeout(300)
    page.keyboard.press("Enter")
    page.locator("#portal textarea").fill("hold")
    page.keyboard.press("Enter")
    settle(page)
    shot(page, "label")
    type_in(page, "New folder for the labelled crops", str(tmp_path / "words"))
    settle(page)
    choose(page, "Save the labelled crops")
    expect(page.get_by_text("Saved 1 words")).to_be_visible()
    assert load_corpus([tmp_path / "words"]).texts.tolist() == [tuple("hold")]


def test_a_symbol_is_clicked_corrected_and_saved(tab, cipher, reader, tmp_path):
    page, line = tab(), cipher / "task/img/00.png"
    result = ssaa.LineExplainer.load(reader).explain(line)
    choose(page, "Read")
    type_in(page, "Reader", str(reader))
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(line)
    expect(page.get_by_text(result[0].verdict)).to_be_visible()
    page.get_by_test_id("stButtonGroup").last.locator("button").nth(2).click()
    settle(page)
    type_in(page, "Or type the right symbol: several between spaces, or none", "**new**")
    settle(page)
    shot(page, "read")
    type_in(page, "Folder for corrected lines", str(tmp_path))
    settle(page)
    choose(page, "Save the line as training data")
    expect(page.get_by_text("Saved.")).to_be_visible()
    names = [symbol.name for symbol in result.symbols]
    assert next(read_lines(tmp_path)).symbols == (*names[:2], "**new**", *names[3:])
