"""A style's crops, shown to the user by number and saved with their texts."""

import json
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from scriptvit.errors import InputError
from scriptvit.intake.sources import Choice
from scriptvit.intake.transcriptions import TRANSCRIPTIONS
from scriptvit.intake.word import Word, rescale
from scriptvit.storage.files import PathLike, new_folder, user_path

HIGH, WIDE, GAP, LABEL = 48, 1400, 16, 22
CHOSEN = (20, 101, 184)


def crop_sheet(choice: Choice) -> Image.Image:
    """Every crop under its number; the chosen ones are framed in blue."""
    places, top, left = [], GAP, GAP
    for word in choice.crops:
        zoom = min(HIGH / len(word.source), 2, (WIDE - 2 * GAP) / word.source.shape[1])
        picture = rescale(word.source, *(max(1, round(side * zoom)) for side in word.source.shape))
        if left + picture.shape[1] + GAP > WIDE:
            top, left = top + LABEL + HIGH + GAP, GAP
        places.append((top, left, picture))
        left += max(40, picture.shape[1]) + 2 * GAP
    sheet = Image.new("RGB", (WIDE, top + LABEL + HIGH + GAP), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for number, (top, left, picture) in enumerate(places, 1):
        sheet.paste(Image.fromarray(picture), (left, top + LABEL))
        pen.text((left, top), str(number), CHOSEN if number in choice.numbers else (150, 40, 20), font)
        if number in choice.numbers:
            frame = left - 6, top - 4, left + max(40, picture.shape[1]) + 6, top + LABEL + HIGH + 5
            pen.rounded_rectangle(frame, 5, outline=CHOSEN, width=3)
    return sheet


def save_labelled(words: Sequence[Word], texts: Sequence[str], folder: PathLike) -> int:
    """Save the words that have a text in a new folder, as `scriptvit adapt --data` reads it. -> how many."""
    labelled = {
        f"{n:04}.png": (word, text.strip()) for n, (word, text) in enumerate(zip(words, texts), 1) if text.strip()
    }
    if not labelled:
        raise InputError("No crop has a text: type what some of them say.")
    with new_folder(user_path(folder)) as draft:
        for name, (word, _) in labelled.items():
            Image.fromarray(word.source).save(draft / name)
        listed = {name: text for name, (_, text) in labelled.items()}
        (draft / TRANSCRIPTIONS).write_text(json.dumps(listed, indent=1, ensure_ascii=False), "utf-8")
    return len(labelled)
