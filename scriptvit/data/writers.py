"""Many writers, each read as a style when it is asked for."""

import hashlib
import os
from pathlib import Path

from scriptvit.data.rows import Row, read_rows, writer_folders
from scriptvit.errors import InputError
from scriptvit.intake import Choice, Word, find_words, read_style
from scriptvit.intake.photo import MOST_PAGES, Notes
from scriptvit.intake.sources import MOST_OFFERED, REFERENCES
from scriptvit.intake.word import Photo
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import widest_word
from scriptvit.storage.files import PathLike, user_path


class Writers:
    """The writers under a folder, or in anything that `scriptvit train --data` reads."""

    def __init__(self, styles: PathLike) -> None:
        self._root, self._rows, self.problems = user_path(styles), dict[str, list[Row]](), list[str]()
        for row in read_rows(self._root):
            if row.problem:
                self.problems.append(_legible(row.problem))
            elif row.writer and row.image is not None:
                self._rows.setdefault(_legible(row.writer), []).append(row)
            else:
                self.problems.append(f"{_legible(row.name)} has no {'image' if row.writer else 'writer'}.")
        if not self._rows:
            cause = self.problems[0] if self.problems else "Give a folder with one folder for each writer."
            raise InputError(f"{styles} holds no word images. {cause}")
        self.names = sorted(self._rows)
        images = {row.image for rows in self._rows.values() for row in rows if isinstance(row.image, Path)}
        used = {above for folder in {image.parent for image in images} for above in (folder, *folder.parents)}
        if self._root.is_dir():
            empty = (folder.name for folder in writer_folders(self._root) if folder not in used)
            self.problems += [f"The folder {_legible(name)} holds no images." for name in empty]

    def choice(
        self, name: str, model: HandwritingModel, references: int | None = None
    ) -> tuple[Choice | None, list[str]]:
        """The most useful of this writer's words, if there are any, and what was left out or is in doubt."""
        words, notes, pages = list[Word](), Notes(), set[Photo | None]()
        for row in self._rows[name]:
            # An image in a table is one labelled word. A file may as well be a line or a page.
            kind, path = "word" if isinstance(row.image, bytes) else "auto", _legible(row.name)
            if len(words) >= MOST_OFFERED or len(pages - {None}) >= MOST_PAGES:
                notes.skipped.append(f"{path} is not used, since the images before it are enough for a style.")
                continue
            try:
                own = path.rpartition("/")[2]
                words += (found := find_words(row.image or b"", own, model.height, kind, row.text, path, notes=notes))
                pages |= {word.photo for word in found}
            except InputError as error:
                notes.skipped.append(str(error))
        problems = [*notes.skipped, *notes.doubts]
        try:
            return read_style(
                words[:MOST_OFFERED], references or REFERENCES, model.height, widest_word(model)
            ), problems
        except InputError as error:
            return None, [*problems, f"{name} is left out. {error}"]

    def fingerprint(self) -> str:
        hashed = hashlib.sha256()
        for name in self.names:
            for row in self._rows[name]:
                readable = isinstance(row.image, Path) and row.image.is_file() and os.access(row.image, os.R_OK)
                content = row.image.read_bytes() if isinstance(row.image, Path) and readable else row.image
                hashed.update(
                    repr((name, row.name, row.text)).encode() + (content if isinstance(content, bytes) else b"")
                )
        return hashed.hexdigest()


def _legible(name: str) -> str:
    """A file name in another encoding than this system's must not stop a table from being written."""
    return name.encode(errors="replace").decode()
