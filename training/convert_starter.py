"""Convert the prototype's starter weights, from which the bundled model was trained, to a checkpoint.

Usage: python training/convert_starter.py GENERATOR.safetensors RECOGNISER.safetensors OUT.pt
"""

import re
import string
import sys

import torch
from safetensors.torch import load_file

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.model.config import CONFIGS
from scriptvit.model.generator import Generator
from scriptvit.model.style import as_bias
from scriptvit.storage.tensors import Weights, to_fp16
from scriptvit.train.critics import Critic

ALPHABET = Alphabet(tuple(string.ascii_letters + string.digits + "!\"#&'()*+,-./:;?"))
# The prototype's synthesis has a separate upsampling module before each of its three enlarging convolutions.
BLOCKS = {0: 0, 1: 1, 3: 2, 4: 3, 6: 4, 7: 5, 9: 6, 10: 7, 12: 9}
TERMS = "Trained on the IAM Handwriting Database (U.-V. Marti and H. Bunke): non-commercial research only."


def convert_generator(stored: Weights) -> Generator:
    def renamed(name: str) -> str:
        return re.sub(r"(?<=synthesis\.blocks\.)\d+", lambda found: str(BLOCKS[int(found[0])]), name)

    generator = Generator(CONFIGS["small"], ALPHABET).eval()
    generator.load_state_dict({renamed(k): v for k, v in stored.items()} | {"stretch_cue": generator.stretch_cue})
    return generator


@torch.no_grad()
def convert_recogniser(stored: Weights, generator: Generator) -> Critic:
    """Its batch norm was folded away. Put one back that changes nothing, scaled on words that the generator writes."""
    torch.manual_seed(0)
    memory, keep = generator.encode((torch.rand(1, 32, 224) < 0.2).float())
    texts = [tuple(ALPHABET.symbols[n] for n in word) for word in torch.randint(32, (32, 6)).tolist()]
    x = generator.decode(memory.expand(32, -1, -1), as_bias(keep).expand(32, -1), texts)[0].clamp(0, 1)[:, None]
    recogniser = Critic(16, 1 + len(ALPHABET)).eval()
    names = sorted({name.rsplit(".", 1)[0] for name in stored if name.startswith("stages")})
    for name, conv, norm in zip(names, recogniser.convs, recogniser.norms, strict=True):
        assert isinstance(conv, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d)
        conv.weight.copy_(stored[f"{name}.weight"])
        variance, mean = torch.var_mean(conv(x), (0, 2, 3))
        scale, shift = (variance + norm.eps).sqrt(), mean + stored[f"{name}.bias"]
        norm.load_state_dict({"running_mean": mean, "running_var": variance, "weight": scale, "bias": shift}, False)
        x = norm(conv(x)).relu()
    recogniser.head.load_state_dict({part: stored[f"head.1.{part}"].roll(1, 0) for part in ("weight", "bias")})
    return recogniser


def convert(generator_file: str, recogniser_file: str) -> Checkpoint:
    generator = convert_generator(load_file(generator_file))
    critics = {"recogniser": to_fp16(convert_recogniser(load_file(recogniser_file), generator)), "channels": 16}
    origin = {"made_by": "the prototype", "data": ["IAM, 339 training writers"], "steps": 18739}
    return Checkpoint(generator.config, ALPHABET, to_fp16(generator), origin, TERMS, critics)


if __name__ == "__main__":
    convert(sys.argv[1], sys.argv[2]).save(sys.argv[3])
