"""Each peer builds, saves and loads an index, and makes the function that searches one batch.

The options are those of bench/search/grids.ts. Under cosine, all vectors have unit length.
"""

import json
import math
import os
from dataclasses import dataclass

import numpy as np


@dataclass
class Peer:
    options: dict
    metric: str
    dimensions: int
    threads: int


def name_blas_kernel() -> None:
    """faiss's own OpenBLAS takes newer processors for very old ones, at a third of the speed."""
    with open("/proc/cpuinfo") as info:
        flags = info.read().split()
    if "avx2" in flags:
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512vl" in flags else "Haswell"


class Faiss(Peer):
    TRAINING_ROWS = 64

    def start(self) -> None:
        name_blas_kernel()
        import faiss

        faiss.omp_set_num_threads(self.threads)
        self.faiss = faiss

    def parts(self) -> list:
        """The index, and each that it wraps."""
        parts = [self.index]
        while isinstance(parts[-1], (self.faiss.IndexRefine, self.faiss.IndexPreTransform)):
            inner = parts[-1].base_index if hasattr(parts[-1], "base_index") else parts[-1].index
            parts.append(self.faiss.downcast_index(inner))
        return parts

    def build(self, base: np.ndarray) -> None:
        factory = self.options["factory"]
        # PCA centres the vectors, which keeps their distances but not their dot products.
        l2 = self.metric == "l2" or factory.startswith("PCA")
        metric = self.faiss.METRIC_L2 if l2 else self.faiss.METRIC_INNER_PRODUCT
        self.index = self.faiss.index_factory(self.dimensions, factory, metric)
        core = self.parts()[-1]
        if hasattr(core, "hnsw"):
            core.hnsw.efConstruction = 128
        rows = self.TRAINING_ROWS * getattr(core, "nlist", 500)
        self.index.train(base[np.random.default_rng(0).permutation(len(base))[:rows]])
        self.index.add(base)

    def save(self, path: str) -> None:
        self.faiss.write_index(self.index, path)

    def load(self, path: str) -> None:
        self.index = self.faiss.read_index(path)

    def searcher(self, k: int, batch: int, effort: int, refine: float):
        for part in self.parts():
            if hasattr(part, "hnsw"):
                part.hnsw.efSearch = effort
            if hasattr(part, "nprobe"):
                part.nprobe = effort
            if hasattr(part, "k_factor"):
                part.k_factor = refine
        return lambda queries: self.index.search(queries, k)[1]


class Scann(Peer):
    def start(self) -> None:
        import scann

        self.scann = scann.scann_ops_pybind

    def build(self, base: np.ndarray) -> None:
        l2, leaves = self.metric == "l2", self.options["leaves"]
        soar = {"soar_lambda": 1.5, "overretrieve_factor": 2.0} if self.options["soar"] else {}
        self.index = (
            self.scann.builder(base, 10, "squared_l2" if l2 else "dot_product")
            .set_n_training_threads(self.threads)
            .tree(leaves, 1, 64 * leaves, spherical=not l2, quantize_centroids=True, **soar)
            .score_ah(self.options["block"], math.nan if l2 else 0.2)
            .reorder(100)
            .build()
        )

    def save(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)
        self.index.serialize(path, relative_path=True)

    def load(self, path: str) -> None:
        self.index = self.scann.load_searcher(path)
        self.index.set_num_threads(self.threads)

    def searcher(self, k: int, batch: int, effort: int, refine: float):
        settings = (k, round(k * refine), min(effort, self.options["leaves"]))
        if batch == 1:
            return lambda queries: self.index.search(queries[0], *settings)[0]
        if self.threads > 1:
            return lambda queries: self.index.search_batched_parallel(queries, *settings)[0]
        return lambda queries: self.index.search_batched(queries, *settings)[0]


class SymphonyQg(Peer):
    KIND = "SymqgIndex"

    def start(self) -> None:
        import rabitqlib

        self.kind = getattr(rabitqlib, self.KIND)

    def build(self, base: np.ndarray) -> None:
        self.index = self.kind(self.dimensions, seed=0, **self.options)
        self.index.add(base, num_threads=self.threads)

    def save(self, path: str) -> None:
        self.index.save(path)

    def load(self, path: str) -> None:
        self.index = self.kind.load(path)

    def searcher(self, k: int, batch: int, effort: int, refine: float):
        search, threads = self.index.search, min(self.threads, batch)
        effort = min(effort, self.options.get("num_clusters", effort))
        return lambda queries: search(queries, k, effort, num_threads=threads)[0]


class IvfRabitq(SymphonyQg):
    KIND = "IvfIndex"


class Vsag(Peer):
    """Its Python binding has no batch call."""

    def start(self) -> None:
        import pyvsag

        pyvsag.set_logger_off()
        settings = {
            "dtype": "float32",
            "metric_type": "l2" if self.metric == "l2" else "ip",
            "dim": self.dimensions,
            "index_param": {"ef_construction": 200, "build_thread_count": 1, **self.options},
        }
        self.index = pyvsag.Index("hgraph", json.dumps(settings))

    def build(self, base: np.ndarray) -> None:
        self.index.build(base.ravel(), np.arange(len(base)), *base.shape)

    def save(self, path: str) -> None:
        self.index.save(path)

    def load(self, path: str) -> None:
        self.index.load(path)

    def searcher(self, k: int, batch: int, effort: int, refine: float):
        search, settings = self.index.knn_search, json.dumps({"hgraph": {"ef_search": effort}})
        if batch == 1:
            return lambda queries: search(queries[0], k, settings)[0]
        return lambda queries: [search(query, k, settings)[0] for query in queries]


LIBRARIES = {
    "faiss": Faiss,
    "scann": Scann,
    "symphonyqg": SymphonyQg,
    "ivf-rabitq": IvfRabitq,
    "vsag": Vsag,
}
