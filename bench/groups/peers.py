"""peers.py <task> <folder> [<number>]

Runs a peer on one thread, on the set in the folder. Prints a JSON list with the processor time and
the results of each of its settings. Each task imports its own peer, since fast-plaid has an
environment to itself. Indexes are kept in the folder.
"""

import json
import os
import sys
import time
from pathlib import Path

for library in ["OMP_NUM", "OPENBLAS_NUM", "RAYON_NUM", "LANCE_CPU"]:
    os.environ[f"{library}_THREADS"] = "1"

import numpy as np

K = 10


def read(path: Path) -> np.ndarray:
    values = np.fromfile(path, "<f4")
    rows = values.reshape(-1, 1 + values[:1].view("<i4")[0])[:, 1:]
    return np.ascontiguousarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def read_runs(folder: Path, part: str) -> list[np.ndarray]:
    ends = np.fromfile(folder / f"{part}.int32", "<i4").cumsum()
    return np.split(read(folder / f"{part}.fvecs"), ends[:-1])


def timed(setting: str, work) -> dict:
    start = time.process_time()
    found = work()
    return {"setting": setting, "seconds": time.process_time() - start, "found": found}


def lesser_of_two(setting: str, work) -> dict:
    return min(timed(setting, work), timed(setting, work), key=lambda run: run["seconds"])


def each_query(setting: str, search, queries) -> dict:
    search(queries[0])
    return timed(setting, lambda: [search(query) for query in queries])


def maxsim(folder: Path, count: int):
    import maxsim_cpu

    documents, queries = read_runs(folder, "documents"), read_runs(folder, "queries")[:count]
    best = lambda scores: np.argsort(-scores, kind="stable")[:K].tolist()
    search = lambda query: best(maxsim_cpu.maxsim_scores_variable(query, documents))
    # Among very many documents, this takes many seconds a query.
    yield each_query("variable lengths", search, queries if len(documents) < 50_000 else queries[:1])
    # Repeating a document's own vectors changes no score. Where lengths differ much, it only costs.
    shape = max(map(len, documents)), documents[0].shape[1]
    if shape[0] < 3 * np.mean([len(document) for document in documents]):
        padded = np.stack([np.resize(document, shape) for document in documents])
        search = lambda query: best(maxsim_cpu.maxsim_scores(query, padded))
        yield each_query("padded to one length", search, queries)
    rows, starts = np.concatenate(documents), np.cumsum([0, *map(len, documents[:-1])])
    search = lambda query: best(np.maximum.reduceat(query @ rows.T, starts, axis=1).sum(axis=0))
    yield each_query("NumPy's matrix product instead", search, queries)


def lance(folder: Path, count: int):
    import lancedb
    import pyarrow as pa

    documents, queries = read_runs(folder, "documents"), read_runs(folder, "queries")[:count]
    database = lancedb.connect(folder / "lancedb")
    if not (folder / "lancedb" / "indexed").exists():
        rows = pa.FixedSizeListArray.from_arrays(np.concatenate(documents).ravel(), documents[0].shape[1])
        starts = np.cumsum([0, *map(len, documents)], dtype=np.int32)
        data = pa.table({"id": range(len(documents)), "vector": pa.ListArray.from_arrays(starts, rows)})
        table = database.create_table("documents", data, mode="overwrite")
        table.create_index(metric="cosine", index_type="IVF_SQ", num_partitions=round(len(rows) ** 0.5))
        (folder / "lancedb" / "indexed").touch()
    table = database.open_table("documents")

    def searching(adjust):
        start = lambda query: table.search(query).distance_type("cosine").limit(K)
        return lambda query: adjust(start(query).select(["id", "_distance"])).to_arrow()["id"].to_pylist()

    yield each_query("no index", searching(lambda search: search.bypass_vector_index()), queries[:3])
    for probes, refine in [(1, 8), (1, 20), (4, 20), (4, 50), (8, 100)]:
        search = searching(lambda search: search.nprobes(probes).refine_factor(refine))
        yield each_query(f"IVF_SQ, {probes} probes, refine {refine}", search, queries)


def plaid(folder: Path, count: int):
    import torch
    from fast_plaid.search import FastPlaid

    path = folder / "fast-plaid"
    index = FastPlaid(str(path), device="cpu")
    if not (path / "indexed").exists():
        index.create([torch.from_numpy(document) for document in read_runs(folder, "documents")])
        (path / "indexed").touch()
    queries = [torch.from_numpy(query)[None] for query in read_runs(folder, "queries")[:count]]
    for probes, scored in [(1, 128), (2, 256), (8, 1024)]:
        options = {"top_k": K, "n_ivf_probe": probes, "n_full_scores": scored, "show_progress": False}
        search = lambda query: [document for document, _ in index.search(query, **options)[0]]
        yield each_query(f"{probes} probes, {scored} scored", search, queries)


def knn_graph(folder: Path, size: int, stride: int = 30):
    """Only every `stride`-th vector is searched for, and the time is scaled up to all of them."""
    import faiss

    rows = read(folder / "base.fvecs")[:size]
    lists = int(2 * len(rows) ** 0.5)
    grids = [
        ("HNSW24,SQ8", "efSearch", [16, 24, 32, 48, 64, 96, 128, 192]),
        (f"IVF{lists},PQ{rows.shape[1] // 2}x4fs,RFlat", "k_factor_rf=4,nprobe", [8, 16, 24, 32, 48, 64, 96, 128]),
    ]
    for factory, knob, values in grids:
        path = folder / f"knn-graph {size} {factory}.faiss"
        if not path.exists():
            index = faiss.index_factory(rows.shape[1], factory)
            index.train(rows[:: max(1, len(rows) // (40 * lists))].copy())
            index.add(rows)
            faiss.write_index(index, str(path))
        index, queries = faiss.read_index(str(path)), rows[::stride].copy()
        for value in values:
            faiss.ParameterSpace().set_index_parameters(index, f"{knob}={value}")
            run = lesser_of_two(f"{factory}, {knob}={value}", lambda: index.search(queries, K + 1)[1])
            others = [[int(i) for i in row if i != at * stride][:K] for at, row in enumerate(run["found"])]
            yield {**run, "seconds": run["seconds"] * len(rows) / len(queries), "found": others}


def kmeans(folder: Path, k: int):
    """`found` is the mean squared distance to the nearest centroid."""
    import faiss

    rows = read(folder / "base.fvecs")

    def cluster(iterations: int) -> float:
        model = faiss.Kmeans(rows.shape[1], k, niter=iterations)
        model.train(rows)
        return float(model.assign(rows)[0].mean(dtype=np.float64))

    for iterations in [10, 25]:
        yield lesser_of_two(f"{iterations} iterations", lambda: cluster(iterations))


if __name__ == "__main__":
    task, folder, number = sys.argv[1:]
    tasks = {"maxsim": maxsim, "lance": lance, "plaid": plaid, "knn-graph": knn_graph, "kmeans": kmeans}
    print(json.dumps(list(tasks[task](Path(folder), int(number)))))
