"""Times faiss, SciPy and cbrkit on the points that search.rs wrote, each in its fastest exact set-up.

Usage: peers.py FOLDER DIMENSIONS TOP. It prints microseconds of processor time a query, as JSON.
"""

import json
import math
import sys
import time
from pathlib import Path

import faiss
import numpy as np
from scipy.spatial import cKDTree

ROUND_SECONDS = 0.1
ROUNDS = 10
# A slow search gets fewer rounds.
MOST_SECONDS = 3
MOST_CASES_FOR_CBRKIT = 10_000

folder, dimensions, top = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])


def load():
    """The cases and queries, without the coordinates that cannot change a ranking."""
    cases, queries = (np.fromfile(folder / name, np.float32).reshape(-1, dimensions) for name in ("cases", "queries"))
    useful = np.ptp(cases, axis=0) > 0
    # Every workload is as foreign to a newcomer as every other.
    useful[0] &= queries[:, 0].min() <= cases[:, 0].max()
    return np.ascontiguousarray(cases[:, useful]), np.ascontiguousarray(queries[:, useful])


def micros_each(search, batches, rounds=ROUNDS):
    """The best of several rounds. The first also warms up."""
    deadline = time.process_time() + MOST_SECONDS
    return min(one_round(search, batches) for _ in range(rounds) if time.process_time() < deadline)


def one_round(search, batches):
    start, calls, done = time.process_time(), 0, 0
    while (spent := time.process_time() - start) < ROUND_SECONDS:
        # Reading the clock costs as much as a quick search, so it is read ever more rarely.
        for _ in range(1 + calls // 4):
            batch = batches[calls % len(batches)]
            search(batch)
            calls, done = calls + 1, done + len(batch)
    return spent * 1e6 / done


def singly(queries):
    return [queries[row : row + 1] for row in range(len(queries))]


def time_faiss(cases, queries):
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatL2(cases.shape[1])
    index.add(cases)
    return [micros_each(lambda batch: index.search(batch, top), batches) for batches in (singly(queries), [queries])]


def time_kd_tree(cases, queries):
    """Tries both splitting rules and several leaf sizes, on rows put in tree order for the cache's sake."""
    cases, queries = cases.astype(np.float64), queries.astype(np.float64)
    order = cKDTree(cases, balanced_tree=False).indices
    ordered = cases[order]
    trees = (cKDTree(ordered, leaf, balanced_tree=median) for median in (False, True) for leaf in (16, 48, 128))
    tree = min(trees, key=lambda tree: micros_each(lambda batch: tree.query(batch, top), [queries[:200]], 2))
    times = [micros_each(lambda batch: tree.query(batch, top), batches) for batches in (singly(queries), [queries])]
    return times, order[tree.query(queries[:200], top)[1]].tolist()


def time_cbrkit(cases, queries):
    """With a measure for each attribute, as its manual teaches, and with one compiled function for the whole case."""
    import cbrkit

    def timed(measure, shape):
        retriever = cbrkit.retrieval.dropout(cbrkit.retrieval.build(measure), limit=top)
        casebase = {row: shape(case) for row, case in enumerate(cases.tolist())}
        batches = [[(casebase, shape(query))] for query in queries.tolist()]
        return micros_each(retriever, batches)

    names = [f"x{column}" for column in range(cases.shape[1])]
    by_attribute = cbrkit.sim.attribute_value({name: cbrkit.sim.numbers.linear(max=1) for name in names})
    return [
        timed(by_attribute, lambda point: dict(zip(names, point))),
        timed(lambda x, y: 1 / (1 + math.dist(x, y)), tuple),
    ]


def main():
    cases, queries = load()
    kd_tree, found = time_kd_tree(cases, queries)
    result = {"faiss": time_faiss(cases, queries), "kd_tree": kd_tree, "found": found}
    if len(cases) <= MOST_CASES_FOR_CBRKIT:
        result["cbrkit"] = time_cbrkit(cases, queries)
    json.dump(result, sys.stdout)


main()
