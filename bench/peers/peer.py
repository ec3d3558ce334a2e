"""faiss and ScaNN behind the protocol that external.ts describes."""

import json
import math
import os
import sys
import time

import numpy as np


def read_vecs(path: str, metric: str) -> np.ndarray:
    """Both libraries take floats, and reach cosine through the dot product of unit vectors."""
    dimensions = int(np.fromfile(path, "<i4", 1)[0])
    value = "u1" if path.endswith(".bvecs") else "<f4"
    records = np.memmap(path, [("length", "<i4"), ("values", value, dimensions)], "r")
    rows = np.array(records["values"], np.float32, order="C")
    if metric == "cosine":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def list_count(size: int) -> int:
    """Twice the square root of the size: between ScaNN's advice (once) and faiss's (four times)."""
    return max(1, min(round(2 * math.sqrt(size)), size // 40))


def name_blas_kernel() -> None:
    """faiss's own OpenBLAS takes newer processors for very old ones, at a third of the speed."""
    with open("/proc/cpuinfo") as info:
        flags = info.read().split()
    if "avx2" in flags:
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512vl" in flags else "Haswell"


class Faiss:
    def __init__(self, kind: str, metric: str, threads: int) -> None:
        name_blas_kernel()
        import faiss

        faiss.omp_set_num_threads(threads)
        self.faiss, self.kind, self.metric = faiss, kind, metric

    def build(self, base: np.ndarray) -> None:
        size, dimensions = base.shape
        l2 = self.metric == "l2"
        # Codes of residuals are closer, but under l2 they cost a look-up table for each list.
        codes = f"PQ{dimensions // 2}x4fs{'' if l2 else 'r'}"
        factory = {
            "faiss-flat": "Flat",
            "faiss-hnsw": f"HNSW{16 if l2 else 24}",
            "faiss-ivfpq": f"IVF{list_count(size)},{codes},RFlat",
        }[self.kind]
        metric = self.faiss.METRIC_L2 if l2 else self.faiss.METRIC_INNER_PRODUCT
        self.index = self.faiss.index_factory(dimensions, factory, metric)
        if self.kind == "faiss-hnsw":
            self.index.hnsw.efConstruction = 128
        sample = np.random.default_rng(0).permutation(size)[: 64 * list_count(size)]
        self.index.train(base[sample])
        self.index.add(base)

    def save(self, path: str) -> None:
        self.faiss.write_index(self.index, path)

    def load(self, path: str) -> None:
        self.index = self.faiss.read_index(path)

    def searcher(self, k: int, batch: int, effort: int, refine: float):
        if self.kind == "faiss-hnsw":
            self.index.hnsw.efSearch = effort
        if self.kind == "faiss-ivfpq":
            self.faiss.extract_index_ivf(self.index).nprobe = effort
            self.index.k_factor = refine
        return lambda queries: self.index.search(queries, k)[1]


class Scann:
    def __init__(self, kind: str, metric: str, threads: int) -> None:
        import scann

        self.scann, self.metric, self.threads = scann.scann_ops_pybind, metric, threads

    def build(self, base: np.ndarray) -> None:
        l2 = self.metric == "l2"
        leaves = list_count(len(base))
        self.index = (
            self.scann.builder(base, 10, "squared_l2" if l2 else "dot_product")
            .set_n_training_threads(self.threads)
            .tree(leaves, 1, 64 * leaves, spherical=not l2, quantize_centroids=True)
            .score_ah(2, anisotropic_quantization_threshold=math.nan if l2 else 0.2)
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
        settings = (k, round(k * refine), effort)
        if batch == 1:
            return lambda queries: self.index.search(queries[0], *settings)[0]
        if self.threads > 1:
            return lambda queries: self.index.search_batched_parallel(queries, *settings)[0]
        return lambda queries: self.index.search_batched(queries, *settings)[0]


def resident_bytes() -> int:
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def timed(work) -> tuple:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, {"seconds": time.perf_counter() - wall, "cpuSeconds": time.process_time() - cpu}


def build(peer, base: np.ndarray, index_file: str) -> None:
    before = resident_bytes()
    _, cost = timed(lambda: peer.build(base))
    cost["memoryBytes"] = resident_bytes() - before
    peer.save(index_file)
    print(json.dumps(cost))


def serve(peer, queries: np.ndarray, result_file: str) -> None:
    for line in sys.stdin:
        count, k, batch, effort, refine = map(json.loads, line.split())
        search = peer.searcher(k, batch, effort, refine)
        batches = [queries[first : min(first + batch, count)] for first in range(0, count, batch)]
        found, cost = timed(lambda: [search(rows) for rows in batches])
        ids = np.full((count, k), -1, "<i4")
        for first, rows in zip(range(0, count, batch), map(np.atleast_2d, found)):
            ids[first : first + len(rows), : rows.shape[1]] = rows
        ids.tofile(result_file)
        print(json.dumps(cost), flush=True)


def main(kind: str, mode: str, metric: str, threads: str, base: str, index: str, *rest) -> None:
    peer = (Scann if kind == "scann" else Faiss)(kind, metric, int(threads))
    if mode == "build":
        build(peer, read_vecs(base, metric), index)
    else:
        query_file, result_file = rest
        peer.load(index)
        serve(peer, read_vecs(query_file, metric), result_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
