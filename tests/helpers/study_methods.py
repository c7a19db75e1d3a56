"""Training functions for the study tests. Workers import this file, so it holds no test."""

import time
from pathlib import Path

import numpy as np


def vote(graph, seed, log=None, pause=0.0):
    """The training neighbours' majority, with seeded noise. Each call leaves a line in `log`."""
    assert (graph.labels.codes[graph.split == 2] == -1).all()
    time.sleep(pause)
    if log:
        with Path(log).open("a") as lines:
            print(seed, file=lines)
    known = np.eye(len(graph.classes))[graph.labels.codes] * (graph.split == 0)[:, None]
    return graph.adjacency @ known + 3 * np.random.default_rng(seed).random(known.shape)


def flaky(graph, seed, flag, fatal=False):
    if seed == 1 and Path(flag).exists():
        if fatal:
            import os

            os._exit(1)
        raise RuntimeError("out of luck")
    return vote(graph, seed)
