"""probe.py <vectors.fvecs> <draws.json>: prints a linear probe's accuracy on each draw, for each C."""

import json
import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

records = np.fromfile(sys.argv[1], "<f4")
vectors = records.reshape(-1, 1 + records.view("<i4")[0])[:, 1:]
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
with open(sys.argv[2]) as file:
    task = json.load(file)
labels = np.array(task["labels"])


def accuracy(strength: float, train: list[int], test: list[int]) -> float:
    probe = LogisticRegression(C=strength, max_iter=1000).fit(vectors[train], labels[train])
    return balanced_accuracy_score(labels[test], probe.predict(vectors[test]))


print(json.dumps([[accuracy(C, **draw) for draw in task["draws"]] for C in (1, 10, 100, 1000)]))
