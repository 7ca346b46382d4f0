"""The networks through which words are compared: the reference ones from a path, or named stand-ins."""

__lazy_modules__ = ["timm"]

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.checkpoint import Checkpoint
from scriptvit.devices import choose_device, has_fast_bf16, mixed_precision
from scriptvit.errors import InputError
from scriptvit.intake import HEIGHT
from scriptvit.intake.word import rescale
from scriptvit.model.recogniser import Critic, read_words
from scriptvit.progress import Reporter
from scriptvit.storage.files import write_bytes
from scriptvit.storage.results import digest
from scriptvit.weights import CHECKPOINT

INCEPTION, VGG, TROCR = "inception_v3.tv_in1k", "vgg16.tv_in1k", "microsoft/trocr-base-handwritten"
Words = Sequence[np.ndarray]


@dataclass(frozen=True)
class Backbone:
    stand_in: str  # what a metric's name must say; empty for the reference
    key: str  # tells its outputs from any other backbone's
    load: Callable[[], Callable[[Words], np.ndarray]]
    cache: Path | None
    batch: int = 4  # on a CPU

    def label(self, metric: str) -> str:
        return f"{metric} ({self.stand_in})" if self.stand_in else metric

    @torch.no_grad()
    def __call__(self, words: Words, label: str, reporter: Reporter) -> np.ndarray:
        """One output for each uint8 word."""
        hashed = hashlib.sha256(repr((self.key, [word.shape for word in words])).encode())
        for word in words:
            hashed.update(word.tobytes())
        if (kept := self.cache and self.cache / f"{hashed.hexdigest()}.npy") and kept.is_file():
            return np.load(kept, allow_pickle=False)
        network, size = self.load(), 32 if torch.cuda.is_available() else self.batch
        starts = reporter.track(range(0, len(words), size), label)
        outputs = np.concatenate([network(words[start : start + size]) for start in starts])
        if kept:
            np.save(buffer := io.BytesIO(), outputs)
            write_bytes(kept, buffer.getvalue())
        return outputs


@dataclass(frozen=True)
class Backbones:
    """Where each backbone comes from. None is loaded before it is needed."""

    inception: Path | None = None
    vgg: Path | None = None
    reader: str | None = None
    cache: Path | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        for path in (self.inception, self.vgg):
            if path and not path.is_file():
                raise InputError(f"{path} is not a file: give the path of the backbone's weights.")

    def for_fid(self) -> Backbone:
        return self._backbone(_inception, self.inception, f"timm {INCEPTION}")

    def for_hwd(self) -> Backbone:
        return self._backbone(_vgg, self.vgg, f"timm {VGG}")

    def for_cer(self) -> Backbone:
        name, device = self.reader or (TROCR if find_spec("transformers") else "bundled"), choose_device(self.device)
        if name == "bundled":
            return Backbone("bundled recogniser", digest(CHECKPOINT), cache(lambda: _recogniser(device)), self.cache)
        stand_in = "" if Path(name).name == Path(TROCR).name else Path(name).name
        return Backbone(stand_in, name, cache(lambda: _trocr(name, device)), self.cache, 20)

    def _backbone(self, make: Callable, path: Path | None, stand_in: str) -> Backbone:
        load = cache(lambda: make(path, choose_device(self.device)))
        return Backbone("" if path else stand_in, digest(path) if path else stand_in, load, self.cache)


@contextmanager
def _loading(what: object, cure: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"{what} needs the package {error.name}: pip install 'ssaa[evaluate]'.") from error
    except Exception as error:  # the hub, the network and the unpickler each have errors of their own
        raise InputError(
            f"Cannot load {what} ({type(error).__name__}): {cure}, or leave it out with --only."
        ) from error


def leftmost_square(word: np.ndarray) -> np.ndarray:
    """What FID sees of a word: its first square, filled with black if the word is narrower."""
    return np.pad(word[:, : len(word)], ((0, 0), (0, max(0, len(word) - word.shape[1]))))


def _inception(path: Path | None, device: torch.device) -> Callable[[Words], np.ndarray]:
    with _loading(path or INCEPTION, "give --inception the file pt_inception-2015-12-05-6726825d.pth"):
        network: Any = _fid_inception(path) if path else timm.create_model(INCEPTION, pretrained=True, num_classes=0)
    network = network.eval().to(device, memory_format=torch.channels_last)

    def features(words: Words) -> np.ndarray:
        squares = torch.from_numpy(np.stack([leftmost_square(word) for word in words])).to(device)[:, None] / 255
        large = F.interpolate(squares, 299, mode="bilinear").expand(-1, 3, -1, -1)
        with mixed_precision(device, wanted=path is None):  # the reference network runs as it was published
            return network((2 * large - 1).contiguous(memory_format=torch.channels_last)).float().cpu().numpy()

    return features


def _fid_inception(path: Path) -> nn.Module:
    """pytorch-fid's network. Its own constructor can only download the weights."""
    from pytorch_fid import inception as fid
    from torchvision.models import inception_v3

    network = inception_v3(num_classes=1008, aux_logits=False, init_weights=False)
    for name, sizes in zip("bcd", ((192, 32), (256, 64), (288, 64))):
        setattr(network, f"Mixed_5{name}", fid.FIDInceptionA(*sizes))
    for name, inner in zip("bcde", (128, 160, 160, 192)):
        setattr(network, f"Mixed_6{name}", fid.FIDInceptionC(768, inner))
    network.Mixed_7b, network.Mixed_7c = fid.FIDInceptionE_1(1280), fid.FIDInceptionE_2(2048)
    network.load_state_dict(torch.load(path, "cpu", weights_only=True))
    network.fc = nn.Identity()
    return network


def _vgg(path: Path | None, device: torch.device) -> Callable[[Words], np.ndarray]:
    with _loading(path or VGG, "give --vgg the file VGG16_class_10400.pth"):
        with torch.device("meta" if path else "cpu"):
            network = timm.create_model(VGG, pretrained=not path).features
        if path:
            stored = torch.load(path, "cpu", weights_only=True)
            network.load_state_dict({name: stored[f"features.{name}"] for name in network.state_dict()}, assign=True)
    network = network.eval().to(device, memory_format=torch.channels_last)

    def summed(word: np.ndarray) -> Tensor:
        """The sum of the word's vectors, one for each 32 px, and then their number."""
        spare = max(0, HEIGHT - word.shape[1])
        padded = np.pad(word, ((0, 0), (spare // 2, spare - spare // 2)), constant_values=255)
        vectors = network(torch.from_numpy(padded).to(device).expand(1, 3, -1, -1) / 255)[0].flatten(1)
        return F.pad(vectors.sum(1), (0, 1), value=vectors.shape[1])

    return lambda words: torch.stack([summed(word) for word in words]).cpu().numpy()


def _trocr(name: str, device: torch.device) -> Callable[[Words], np.ndarray]:
    with _loading(name, "give --reader a folder that holds TrOCR, or 'bundled'"):
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        processor = transformers.TrOCRProcessor.from_pretrained(name)
        network = transformers.VisionEncoderDecoderModel.from_pretrained(name).eval()
    network.to(device, torch.bfloat16 if has_fast_bf16(device) else torch.float32)

    def read(words: Words) -> np.ndarray:
        images = [np.dstack([rescale(word, 64, word.shape[1] * 64 // len(word))] * 3) for word in words]
        pixels = processor(images=images, return_tensors="pt", input_data_format="channels_last").pixel_values
        tokens = network.generate(pixels.to(device, network.dtype), max_new_tokens=32, use_cache=True)
        return np.array(processor.batch_decode(tokens, skip_special_tokens=True))

    return read


def _recogniser(device: torch.device) -> Callable[[Words], np.ndarray]:
    stored = Checkpoint.load()
    critic = Critic(stored.critics["channels"], 1 + len(stored.alphabet))
    critic.load_state_dict(stored.critics["recogniser"])
    critic, symbols = critic.frozen().to(device), stored.alphabet.symbols
    return lambda words: np.array(["".join(symbols[n] for n in read) for read in read_words(critic, list(words))])
