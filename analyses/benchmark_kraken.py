"""Lines read for each second of processor time, on one thread, beside Kraken.

Usage: python -m analyses.benchmark_kraken KRAKEN_PYTHON KRAKEN_MODEL LINES READER [READER ...]

KRAKEN_PYTHON is the interpreter of Kraken's own environment. Kraken is handed the lines decoded, and its best of three
batch sizes counts; the readers start from the files.
"""

import subprocess
import sys
import time
from pathlib import Path

import torch

from scriptvit import htr
from scriptvit.command import keep_freed_memory
from scriptvit.intake import image_files

KRAKEN = """
import sys, time, torch
from PIL import Image
from kraken.configs import RecognitionInferenceConfig
from kraken.containers import BBoxLine, Segmentation
from kraken.tasks import RecognitionTaskModel

torch.set_num_threads(1)
model, images = RecognitionTaskModel.load_model(sys.argv[1]), [Image.open(name).convert("L") for name in sys.argv[2:]]
pitch = max(image.height for image in images)
page = Image.new("L", (max(image.width for image in images), pitch * len(images)))
for n, image in enumerate(images):
    page.paste(image, (0, pitch * n))
boxes = [BBoxLine(id=str(n), bbox=(0, pitch * n, i.width, pitch * n + i.height)) for n, i in enumerate(images)]
lines = Segmentation(type="bbox", imagename="", text_direction="horizontal-lr", script_detection=False, lines=boxes)
for size in 4, 1, 16:
    config = RecognitionInferenceConfig(num_line_workers=0, accelerator="cpu", num_threads=1, batch_size=size)
    began = time.process_time()
    print(len(list(model.predict(page, lines, config))) / (time.process_time() - began))
"""


def main(python: str, model: str, folder: str, *readers: str) -> None:
    keep_freed_memory()
    torch.set_num_threads(1)
    files = image_files(Path(folder))
    kraken = max(map(float, subprocess.check_output([python, "-I", "-c", KRAKEN, model, *map(str, files)]).split()))
    print(f"Kraken: {kraken:.0f} lines a second")
    for path in readers:
        reader, rates = htr.load(path, device="cpu"), []
        for _ in range(3):
            began = time.process_time()
            rates.append(len(reader.transcribe(files).lines) / (time.process_time() - began))
        print(f"{reader.readers[0].config.architecture}: {max(rates):.0f} lines a second, {max(rates) / kraken:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
