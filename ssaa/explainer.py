"""Load a model, explain words."""

import importlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from torch import nn

from scriptvit.alphabet import Symbols
from scriptvit.checkpoint import Checkpoint
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.intake import Choice, StyleSource, read_style
from scriptvit.model.protocol import HandwritingModel
from scriptvit.model.running import encode_references, widest_word
from scriptvit.storage.files import PathLike, user_path
from scriptvit.storage.results import digest
from scriptvit.weights import CHECKPOINT
from ssaa.case import write_cases
from ssaa.explanation import Explanation
from ssaa.references import References
from ssaa.settings import Settings

NEEDED = ("alphabet", "height", "canvas", "patch", "cross_attention", "encode", "decode")
LOOK_AHEAD = 128  # words that are read before any is written, so that words of one length can share a batch


class Explainer:
    """Explains any model that follows `HandwritingModel`. `about` is recorded with each explanation."""

    def __init__(self, model: HandwritingModel, about: dict[str, Any] | None = None) -> None:
        if missing := [name for name in NEEDED if not hasattr(model, name)]:
            raise InputError(f"{type(model).__name__} lacks {', '.join(missing)}: see docs/adapters.md.")
        if isinstance(model, nn.Module):
            model.eval()
        self.model, self.about = model, about or {"name": type(model).__name__}

    @classmethod
    def load(
        cls, checkpoint: PathLike | None = None, device: str | None = None, adapter: str | None = None
    ) -> "Explainer":
        """Load a checkpoint, by default the bundled one, onto a device, by default the fastest.

        With an `adapter`, "module:function", that function makes the model, and is given `checkpoint` if there is one.
        """
        where = choose_device(device)
        if adapter is not None:
            model = _adapter(adapter)(*([] if checkpoint is None else [checkpoint]))
            about = {"name": adapter} | (
                {"sha256": digest(Path(checkpoint))} if Path(checkpoint or "").is_file() and checkpoint else {}
            )
            explainer = cls(model, about)
            if isinstance(model, nn.Module):
                model.to(where)
            return explainer
        stored, path = Checkpoint.load(checkpoint), user_path(checkpoint or CHECKPOINT)
        return cls(stored.generator(where), {"name": path.name, "sha256": digest(path), "terms": stored.terms})

    def read(
        self,
        style: StyleSource,
        references: int | None = None,
        texts: Sequence[str] | None = None,
        kind: str = "auto",
        crops: Sequence[int] = (),
    ) -> Choice:
        """The words that this model would be shown, which can be given as a style. `texts` say what the images say."""
        return read_style(style, references, self.model.height, widest_word(self.model), texts, kind=kind, crops=crops)

    def split(self, text: str) -> list[str]:
        """The words of a text, as this model spells them."""
        return [self.model.alphabet.join(word) for word in self.model.alphabet.words(text)]

    def explain(self, style: StyleSource, text: str, references: int | None = None, **settings: Any) -> Explanation:
        """Explain one word. `style` is a folder, a file, paths, PIL images, arrays, or None for the bundled example."""
        return next(self.explain_many(style, [text], references, **settings))

    def explain_many(
        self, style: StyleSource, texts: Iterable[str], references: int | None = None, **settings: Any
    ) -> Iterator[Explanation]:
        """Explain words one after another, as they are asked for. The style is read and encoded once."""
        if isinstance(texts, str):
            raise InputError("explain_many takes a list of words: give text.split(), or use explain.")
        chosen, words = Settings().changed(**settings), self.read(style, references).words
        encoded, rest = encode_references(self.model, words), iter(texts)
        shown = References(encoded.words, self.model.patch, encoded.shape[1:], self.model.alphabet.named)

        def explanations() -> Iterator[Explanation]:
            while some := [self._one_word(text) for text in islice(rest, LOOK_AHEAD)]:
                for case in write_cases(self.model, encoded, some, chosen):
                    yield Explanation.of(case, shown, self.about)

        return explanations()

    def _one_word(self, text: str) -> Symbols:
        first, *others = self.model.alphabet.words(text)
        if others:
            raise InputError(f"{text[:60]!r} is several words: explain one, or give them as a list to explain_many.")
        return first


def _adapter(name: str) -> Any:
    module, _, function = name.rpartition(":")
    if not function.isidentifier() or not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"The adapter {name!r} is not module:function: for load() in mine.py, give mine:load.")
    if "" not in sys.path:  # a console script does not look in the working directory by itself
        sys.path.append("")
    try:
        found = getattr(importlib.import_module(module), function, None)
    except ModuleNotFoundError as error:
        raise InputError(f"The adapter {name} needs the module {error.name}: install it, or run beside it.") from error
    if not callable(found):
        raise InputError(f"The module {module} has no function {function}: check the adapter's name.")
    return found
