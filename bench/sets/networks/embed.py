"""embed.py <network> <folder>

Reads the folder's inputs.json. Writes the inputs' vectors to vectors.fvecs, in order, and how many
each has to counts.int32.
"""

import json
import sys
from pathlib import Path

import numpy as np
import text
import vision
from tqdm import tqdm

NETWORKS = {
    "mpnet": text.mpnet,
    "colbert-documents": text.colbert_documents,
    "colbert-queries": text.colbert_queries,
    "vit": vision.vit,
    "resnet": vision.resnet,
}


def main(network: str, folder: str) -> None:
    inputs = json.loads(Path(folder, "inputs.json").read_text())
    outputs = NETWORKS[network](inputs)
    vectors = dict(tqdm(outputs, network, len(inputs), mininterval=10))
    ordered = [vectors[at] for at in range(len(inputs))]
    np.array([len(rows) for rows in ordered], "<i4").tofile(Path(folder, "counts.int32"))
    with open(Path(folder, "vectors.fvecs"), "wb") as file:
        for rows in ordered:
            file.write(np.insert(rows.view("<i4"), 0, rows.shape[1], axis=1).tobytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
