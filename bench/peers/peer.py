"""The peers of libraries.py behind the protocol that external.ts describes."""

import json
import os
import sys
import time

import numpy as np
from libraries import LIBRARIES


def read_vecs(path: str, metric: str) -> np.ndarray:
    """The libraries take floats, and reach cosine through unit vectors."""
    dimensions = int(np.fromfile(path, "<i4", 1)[0])
    value = "u1" if path.endswith(".bvecs") else "<f4"
    records = np.memmap(path, [("length", "<i4"), ("values", value, dimensions)], "r")
    rows = np.array(records["values"], np.float32, order="C")
    if metric == "cosine":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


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
        start, count, k, batch, effort, refine = map(json.loads, line.split())
        search = peer.searcher(k, batch, effort, refine)
        asked = queries[start : start + count]
        batches = [asked[first : first + batch] for first in range(0, count, batch)]
        found, cost = timed(lambda: [search(rows) for rows in batches])
        ids = np.full((count, k), -1, "<i4")
        for first, rows in zip(range(0, count, batch), map(np.atleast_2d, found)):
            ids[first : first + len(rows), : rows.shape[1]] = rows
        ids.tofile(result_file)
        print(json.dumps(cost), flush=True)


def main(library, options, mode, metric, threads, base, index, queries=None, results=None) -> None:
    rows = read_vecs(base if mode == "build" else queries, metric)
    peer = LIBRARIES[library](json.loads(options), metric, rows.shape[1], int(threads))
    peer.start()
    if mode == "build":
        build(peer, rows, index)
    else:
        peer.load(index)
        serve(peer, rows, results)


if __name__ == "__main__":
    main(*sys.argv[1:])
