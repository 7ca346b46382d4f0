"""A folder -> its lines, in whatever layouts lie side by side in it or below it. Each file is used or named."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from scriptvit.data.markup import MarkedLine, free_id
from scriptvit.data.provenance import DETAILS, FOLDER_RECORD, recorded
from scriptvit.data.xmlfile import XmlFile
from scriptvit.errors import InputError
from scriptvit.htr.layouts import (
    Line,
    by_listed_name,
    image_line,
    line_id,
    listed_lines,
    marked_lines,
    paired_line,
    read_competition,
    without_layout_folder,
)
from scriptvit.htr.overlap import SAME_LINE, box_of, overlaps
from scriptvit.intake.listing import image_stem, list_folder
from scriptvit.intake.pdf import count_pages
from scriptvit.intake.transcriptions import TRANSCRIPTIONS, listed_name, read_transcriptions

RESULT_RECORDS = ("run.json", "explanation.json")  # the pictures beside one of these are figures, not lines
SYNTHESIS_RECORD = "synthesis.json"


class Folder:
    """An image takes its text from the first of: ALTO or PAGE, `transcriptions.json`, a `.gt.txt`, a JSON list in the
    competition's format, a `.txt`. A person's text goes before a reader's guess, wherever each of them is.

    `unreadable` is told of each file that may hold transcriptions and is broken, and `left_out` of the other files
    that are not used. Without `need_text`, it is no fault that several lists give an image's text.
    """

    def __init__(
        self,
        root: Path,
        named: bool,
        need_text: bool,
        unreadable: Callable[[InputError], None],
        left_out: Callable[[str], None],
    ) -> None:
        self.root, self.named, self.need_text, self.unreadable, self.left_out = (
            root,
            named,
            need_text,
            unreadable,
            left_out,
        )
        listing = self.listing = list_folder(root)
        results = {path.parent for path in listing.json if path.name in RESULT_RECORDS and path.parent != root}
        results = {folder for folder in results if (folder / "model.pt").exists() or (folder / "arrays.npz").exists()}
        for folder in sorted(results):
            left_out(f"{folder} holds this program's results, and is passed over.")
        self.passed_over = {path for path in listing.files() if path.parent in results}
        self.settled = set(self.passed_over)  # the files that are used or named so far
        self.images = [image for image in listing.images if image not in self.passed_over]

    def lines(self) -> Iterator[Line]:
        marked = self._marked()
        others = self._with_text(
            {image for xml, _ in marked if (image := self._image(xml)) and self._claims_image(xml)}
        )
        self.settled |= {image for xml, _ in marked if (image := self._image(xml))} | {
            line.image for line in others if line.image
        }
        others += [image_line(self._name(image), image, "") for image in self.images if image not in self.settled]
        others += self._unmarked_pages([xml for xml, _ in marked], {line.image for line in others})
        self.settled |= set(self.images)
        for table in self.listing.tables:
            self._name_as(table, "is a table: to read it, give its own path")
        for reason in self.listing.left_out(self.settled):
            self.left_out(reason)
        pages, taken = set[str](), set[str]()
        for xml, own in marked:
            for line in marked_lines(xml, own, free_id(self._name(xml.path), pages), self.named):
                yield replace(line, id=free_id(line.id, taken))
        yield from self._told_apart(others, taken | pages)

    def _unmarked_pages(self, files: list[XmlFile], taken: set[Path | None]) -> Iterator[Line]:
        """XML for some pages of a PDF or a TIFF does not hide the others."""
        marked = defaultdict(set)
        for xml in files:
            marked[self._image(xml)].add(xml.page_number)
        for image in self.images:
            with suppress(InputError):  # a broken image is named when its lines are cut
                if image in marked and image not in taken and count_pages(image, "") > len(marked[image]):
                    yield replace(image_line(self._name(image), image, ""), marked_pages=frozenset(marked[image]))

    def _name(self, path: Path) -> str:
        return str(without_layout_folder(path.relative_to(self.root)).with_suffix(""))

    def _told_apart(self, lines: list[Line], taken: set[str]) -> Iterator[Line]:
        """Images such as `a.png` and `a.jpg` keep their suffixes."""
        counts = Counter(line.id for line in lines)
        for line in lines:
            alike = line.image and (counts[line.id] > 1 or line.id in taken)
            name = str(without_layout_folder(line.image.relative_to(self.root))) if line.image and alike else line.id
            yield replace(line, id=free_id(line_id(name), taken))

    def _name_as(self, path: Path, cause: str) -> None:
        if path not in self.settled:
            self.settled.add(path)
            self.left_out(f"{path} {cause}.")

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.unreadable(error)
        self.settled.add(path)

    def _image(self, xml: XmlFile) -> Path | None:
        """Its image as the listing spells it, which a path with `..` or through a link does not."""
        return xml.image and self._listed_images.get(xml.image.resolve(), xml.image)

    @cached_property
    def _listed_images(self) -> dict[Path, Path]:
        return {image.resolve(): image for image in self.images}

    def _claims_image(self, xml: XmlFile) -> bool:
        return not self.need_text or any(map(xml.is_typed, xml.markup.lines))

    def _marked(self) -> list[tuple[XmlFile, list[MarkedLine]]]:
        """Each ALTO or PAGE file with the lines that are taken from it."""
        files, by_page = [], defaultdict(list)
        for path in sorted(set(self.listing.xml) - self.passed_over, key=lambda path: (len(path.parts), path)):
            with self._reading(path):
                if (xml := XmlFile.read(path)) is None:
                    self._name_as(path, "is neither ALTO nor PAGE")
                elif not xml.markup.lines:
                    self._name_as(path, "marks no lines")
                elif not self.need_text and self._is_earlier_output(xml):
                    self._name_as(path, "is an earlier transcript")
                else:
                    files.append(xml)
                    by_page[self._page_of(xml)].append(xml)
        chosen = {xml: lines for twins in by_page.values() for xml, lines in self._once_each(twins)}
        return [(xml, chosen[xml]) for xml in files if chosen[xml]]

    def _is_earlier_output(self, xml: XmlFile) -> bool:
        """Whether it lies in a subfolder that was an `--out`, away from its image."""
        folder = xml.path.parent
        apart = folder != self.root and (image := self._image(xml)) is not None and folder not in image.parents
        return apart and (folder / FOLDER_RECORD).exists()

    def _page_of(self, xml: XmlFile) -> tuple[Path, int]:
        """What is the same for two files of one page, even where its image is absent."""
        if xml.image:
            return xml.image.resolve(), xml.page_number
        stem = Path(listed_name(xml.markup.image)).stem or xml.path.stem
        return without_layout_folder(xml.path).parent / stem, xml.page_number

    def _once_each(self, twins: list[XmlFile]) -> Iterator[tuple[XmlFile, list[MarkedLine]]]:
        """The file with the most typed lines is used whole. The others add the lines that it lacks."""
        twins = sorted(twins, key=lambda xml: (-sum(map(xml.is_typed, xml.markup.lines)), len(xml.path.name)))
        earlier: list[tuple[XmlFile, MarkedLine]] = []
        for xml in twins:
            boxes, own = [box_of(line.polygon, other.markup.size) for other, line in earlier], []
            for line in xml.markup.lines:
                shares = overlaps(box_of(line.polygon, xml.markup.size), boxes)
                same = [pair for pair, share in zip(earlier, shares) if share > SAME_LINE]
                if len(line.polygon) < 3:
                    same = [pair for pair in earlier if pair[1].id == line.id]
                adds_text = self.need_text and xml.is_typed(line) and not any(x.is_typed(other) for x, other in same)
                own += [line] if not same or adds_text else []
            if repeated := len(xml.markup.lines) - len(own):
                self.left_out(f"{xml.path} repeats {repeated} lines of {twins[0].path}, which count once.")
            earlier += [(xml, line) for line in own]
            yield xml, own

    def _with_text(self, marked: set[Path]) -> list[Line]:
        """The lines that text files and lists transcribe, one for each image that no XML file does."""
        texts = {text: image for image, text in self.listing.texts.items() if image not in self.passed_over}
        ground_truth = {text: image for text, image in texts.items() if _is_ground_truth(text)}
        plain = {text: image for text, image in texts.items() if text not in ground_truth}
        lone = [path for path in self.listing.unused if path.suffix.lower() == ".txt" and path not in self.passed_over]
        offered = [*self._transcriptions(), *self._pairs(ground_truth)]
        offered += self._lists(marked | {line.image for _, line in offered if line.image})
        offered += self._pairs(plain)
        # A text with no image can still be scored. Among other transcriptions, a lone `notes.txt` is not one.
        alone = not (offered or self.listing.xml or self.images)
        stems = {self._name(image) for image in self.images}
        lone = [path for path in lone if alone or _is_ground_truth(path) or path.parent.name == "txt"]
        lone = [path for path in lone if self._text_name(path) not in stems]
        offered += self._pairs(dict.fromkeys(lone))
        holders: dict[Path | str, Path | None] = dict.fromkeys(marked)
        lines, unused = [], defaultdict(list)
        for path, line in sorted(offered, key=lambda pair: pair[1].guessed or not (pair[1].text or "").strip()):
            if (image := line.image or line.id) in holders:
                unused[path].append(image)
            else:
                lines.append(line)
                holders[image] = path
        for path, (image, *more) in unused.items():
            if self.need_text:
                which = Path(image).name + f" and {len(more):,} more" * bool(more)
                self.left_out(f"{path} is not used for {which}: {holders[image] or 'ALTO or PAGE'} transcribes it.")
        order = {line: number for number, (_, line) in enumerate(offered)}
        return sorted(lines, key=order.__getitem__)

    def _text_name(self, text: Path) -> str:
        name = self._name(text)
        return name[:-3] if _is_ground_truth(text) else name

    def _pairs(self, images: dict[Path, Path | None] | dict[Path, Path]) -> Iterator[tuple[Path, Line]]:
        for text in sorted(images, key=lambda text: Path(self._text_name(text))):
            image = images[text]
            name = self._name(image.with_stem(image_stem(image))) if image else self._text_name(text)
            in_competition_layout = text.parent.name == "txt" and not (image and image.parent == text.parent)
            with self._reading(text):
                yield text, paired_line(name, image, text, self.named or in_competition_layout)

    def _transcriptions(self) -> Iterator[tuple[Path, Line]]:
        """As the generator's data has them: running text, by the image's path."""
        listed, images = {}, {listed_name(str(image.relative_to(self.root))): image for image in self.images}
        for path in sorted(self.listing.json, key=lambda path: len(path.parts)):
            if path.name == TRANSCRIPTIONS and recorded(path) is None:
                with self._reading(path):
                    for name, text in read_transcriptions(path.parent).items():
                        listed[listed_name(str(path.parent.relative_to(self.root) / name))] = path, text
        for name, (path, text) in sorted(listed.items()):
            image = images.get(name) or (self.root / name if (self.root / name).is_file() else None)
            yield path, image_line(name.removesuffix(".png"), image, f"{name} in {path}", text, self.named)

    def _lists(self, transcribed: set[Path]) -> Iterator[tuple[Path, Line]]:
        """JSON in the competition's format. Two lists by people in one folder may be a training set and a test set."""
        rivals = defaultdict(list)
        images_in = cache(lambda folder: by_listed_name(folder, (i for i in self.images if folder in i.parents)))
        for path in self.listing.json:
            if path.name.endswith(DETAILS) or path.name == SYNTHESIS_RECORD:
                self.settled.add(path)  # a record of ours, which is read with the file that it describes
            if path in self.settled:
                continue
            with self._reading(path):
                texts, images = read_competition(path) or {}, images_in(path.parent)
                if not texts or (self.images and images.keys().isdisjoint(texts)):
                    self._name_as(path, "lists the transcription of no image here")
                    continue
                prefix = "" if path.parent == self.root else f"{path.parent.relative_to(self.root)}/"
                lines = list(listed_lines(path, texts, images, prefix))
                if recorded(path) is None and any(line.image not in transcribed for line in lines):
                    rivals[path.parent].append(path.name)
                yield from ((path, line) for line in lines)
        for folder, names in rivals.items():
            if len(names) > 1 and self.need_text:
                raise InputError(
                    f"{folder} holds {len(names)} JSON files ({', '.join(names[:3])}): name the one to read."
                )


def _is_ground_truth(text: Path) -> bool:
    return text.name.lower().endswith(".gt.txt")
