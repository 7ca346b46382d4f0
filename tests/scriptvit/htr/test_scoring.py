import json
import shutil
from pathlib import Path

import pytest

from scriptvit import InputError, htr
from tests.scriptvit.htr.pages import BOXES, PAGE, SIZE, TEXTS, edit, marked, write_line, write_page

PROSE = ["in principio erat verbum", "et lux in tenebris lúcet"], ("verbum", "uerbum"), 49
NAMES = ["sqi three fem del lam dt z", "dt three z sqi 0{_Loop} z dt lam fem"], ("del", "pi"), 16


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def save(form, name, texts):
    if form == "spelled":
        form, texts = "json", [" ".join(text).replace("   ", " <SPACE> ") for text in texts]
    if form in ("json", "json with suffixes"):
        ids = [f"p_line_{n}" + ".png" * (form != "json") for n in (1, 2)]
        Path(f"{name}.json").write_text(json.dumps(dict(zip(ids, texts))))
        return f"{name}.json"
    if form == "txt":
        Path(f"{name}.txt").write_text("\r\n".join(texts) + "\n\n", "utf-8-sig")
        return f"{name}.txt"
    if form == "xml":
        return write_page(f"{name}/p.xml", texts, image="absent.png")
    Path(name).mkdir()
    for n, text in enumerate(texts, 1):
        Path(name, f"p_line_{n}{form}").write_text(text, "utf-8")
    return name


FORMS = ["json", "json with suffixes", "txt", "xml", ".gt.txt", ".txt"]


@pytest.mark.parametrize("truth_form", [*FORMS, "spelled"])
@pytest.mark.parametrize("guess_form", [*FORMS, "spelled"])
def test_one_wrong_letter_in_any_two_forms(truth_form, guess_form):
    texts, change, _ = PROSE
    result = htr.score(save(truth_form, "t", texts), save(guess_form, "g", [text.replace(*change) for text in texts]))
    assert result.cer.value == 1 / (48 if truth_form == guess_form == "spelled" else 49)


@pytest.mark.parametrize("form", FORMS)
def test_one_wrong_name_against_json(form):
    texts, change, count = NAMES
    wrong = [text.replace(*change) for text in texts]
    assert htr.score(save(form, "t", texts), save("json", "g", wrong)).cer.value == 1 / count
    assert htr.score("g.json", save(form, "h", texts)).cer.value == 1 / count
    assert htr.score(save(form, "u", texts), save(form, "v", wrong), True).cer.value == 1 / count


def test_the_command_says_what_it_counts(command):
    Path("t.json").write_text('{"a": "in principio erat verbum"}')
    Path("g.json").write_text('{"a": "in principio erat uerbum"}')
    said = command("scriptvit", "htr", "score", "t.json", "g.json").stdout
    assert "CER 4.17% on 24 symbols" in said and "(--named-symbols), gives 25.00%" in said
    assert "CER 25.00% on 4" in command("scriptvit", "htr", "score", "t.json", "g.json", "--named-symbols").stdout
    Path("t.json").write_text('{"a": "dt z dt"}')
    Path("g.json").write_text('{"a": "dt z dz"}')
    assert "CER 14.29% on 7" in command("scriptvit", "htr", "score", "t.json", "g.json", "--running-text").stdout


def test_real_names_in_two_forms(shared):
    result = htr.score(shared / "faults/score-kinds/copiale-gt", shared / "data/ciphers/copiale/truth.json")
    assert result.cer.value == 0 and sum(count for _, count in result.lines.values()) == 346


@pytest.mark.parametrize(
    ("guess", "content", "cause"),
    [
        ("g.json", "{}", "holds no transcription"),
        ("g.json", '{"x": "a", "y": "b"}', "No line is in both"),
        ("g.json", '{"a": "a", "x": "b", "y": "c"}', "Few lines are in both"),
        ("g.txt", "a\nb\n", "paired by order"),
        ("g.png", "", "holds no transcription"),
        ("g.xml", "<mets/>", "neither ALTO nor PAGE"),
    ],
)
def test_a_guess_that_cannot_be_paired_is_refused(guess, content, cause):
    Path(guess).write_text(content)
    with pytest.raises(InputError, match=cause):
        htr.score({name: (name,) for name in "abc"}, guess)


def test_lines_whose_ids_are_shifted_pair_by_their_place():
    write_page("t.xml", ["", *TEXTS[1:]])
    Path("g.xml").write_bytes(marked("page", "t.png", SIZE, [(BOXES[n] + 5, TEXTS[n]) for n in (2, 0, 1)]))
    result = htr.score("t.xml", "g.xml")
    assert result.cer.value == 0 and result.extra == ["g_line_2"]  # the line that the truth leaves empty


def test_a_bare_page_is_scored_against_its_xml(transcribe):
    transcribe(shutil.copy(PAGE, "."), "--out", "g.xml")
    result = htr.score(write_page("t.xml", image="p.png"), "g.xml")
    assert len(result.lines) == 3 and not result.missing and not result.extra


@pytest.mark.parametrize("out", ["o.xml", "o.txt"])
def test_a_kept_line_is_no_guess(transcribe, out):
    truth = write_page("t/p.xml")
    transcribe(write_page("p.xml", [TEXTS[0], "", ""]), "--out", out)
    result = htr.score(truth, out)
    assert result.kept == ["p_line_1"] and list(result.lines) == ["p_line_2", "p_line_3"] and result.cer.value > 0.9
    transcribe(truth, "--out", out)
    with pytest.raises(InputError, match="--replace"):
        htr.score(truth, out)


def test_json_holds_guesses_alone(transcribe):
    transcribe(write_page("p.xml"), "--out", "o.json")
    result = htr.score(shutil.copy("p.xml", "renamed.xml"), "o.json")
    assert len(result.lines) == 3 and result.cer.value > 0.9


def test_a_truth_with_uncorrected_guesses_is_refused(transcribe):
    transcribe(shutil.copy(PAGE, "."), "--out", "g.xml")
    edit(shutil.copy("g.xml", "t.xml"), 'CONTENT="', 'CONTENT="a')
    with pytest.raises(InputError, match=r"2 lines of t\.xml.*uncorrected"):
        htr.score("t.xml", "g.xml")
    assert htr.score("t.xml", "g.xml", trust_guesses=True).deletions == 1


def test_a_guess_among_the_truth_is_left_out_of_it(transcribe):
    for n in range(2):
        write_line(f"d/{n}.png", n)
    Path("d/0.gt.txt").write_text(TEXTS[0])
    transcribe("d", "--out", "d/guess.json")
    result = htr.score("d", "d/guess.json")
    assert list(result.lines) == ["0"] and result.cer.value > 0.9 and "not taken for truth" in result.notes[0]


def test_the_text_of_a_whole_page_pairs_with_its_lines():
    Path("t").mkdir()
    Path("t/p.gt.txt").write_text("ab\n\ncd\n")
    assert htr.score("t", {"p_001": tuple("ab"), "p_002": tuple("xd")}).lines == {"p_001": (0, 2), "p_002": (1, 2)}
    with pytest.raises(InputError, match="2 lines in the truth and 1 in the guess"):
        htr.score("t", {"p_001": tuple("ab")})
    write_page("t/q.xml", TEXTS[:1])
    with pytest.raises(InputError, match="other lines for q"):
        htr.score("t", {"p_001": tuple("ab"), "p_002": tuple("cd"), "q_001": tuple(TEXTS[0])})
