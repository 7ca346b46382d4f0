"""How often one line of writing is turned over, rightly and wrongly.

Usage: python -m analyses.upside_down IAM.parquet

The lines are those of IAM that have four words or more. The network that decides has never seen IAM.
"""

import sys

import numpy as np
import pandas as pd

from scriptvit.intake.decode import decode
from scriptvit.intake.page.reading import UPSIDE_DOWN
from scriptvit.intake.page.upright import upright_evidence


def main(parquet: str) -> None:
    words = pd.read_parquet(parquet)
    lines = [line for _, line in words.groupby(words.id.str.rsplit("-", n=1).str[0]).image if len(line) >= 4]
    for name, quarters in (("upright", 0), ("upside down", 2)):
        turned = sum(
            upright_evidence([np.rot90(decode(image, ""), quarters) for image in line]) < UPSIDE_DOWN for line in lines
        )
        print(f"Of {len(lines)} lines that are {name}, {turned} are turned over.")


if __name__ == "__main__":
    main(*sys.argv[1:])
