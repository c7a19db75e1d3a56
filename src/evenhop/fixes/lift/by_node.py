"""A fitted lift that takes one node at a time, by its `surroundings`: for a scorer, and for any local lift."""

from itertools import chain

import numpy as np

from evenhop.fixes.lift.experts import TREES_START, Sources, features_of, logit_columns, require_inputs, turns_of
from evenhop.fixes.lift.features import columns_for_trees
from evenhop.fixes.lift.records import Learnt, LinearExpert
from evenhop.fixes.lift.surroundings import NO_TURN, Around, Surroundings, columns_of
from evenhop.fixes.links import Links
from evenhop.fixes.stage import Stage
from evenhop.graph import Array
from evenhop.graph.encoding import Matrix
from evenhop.support.compiling import compiled


class ExpertsByNode:
    """The experts as arrays, with what they read of every node in `columns`."""

    def __init__(self, learnt: Learnt, stage: Stage, chances: Array, links: Links) -> None:
        self._learnt, experts = learnt, learnt.experts
        self._own = _table([each.own_features for each in experts])
        self._near = _table([each.neighbours_features for each in experts])
        self._of_features = np.concatenate([*self._own, *self._near])[:, :-1].T.copy()
        turns, features = turns_of(stage.labels, stage.graph.split), self.encoded(features_of(stage.graph, learnt))
        self.columns = columns_of(stage.graph, labels=stage.labels, turns=turns, chances=chances, **features)
        shares = learnt.class_shares
        self.surroundings = Surroundings(links, self.columns, learnt.scaling, shares, is_local=learnt.is_local)

        nobody = self.surroundings.around(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int8))
        names = [*chain(*nobody.columns(learnt.scaling)), *logit_columns(*np.empty((2, len(shares), 0)))]
        require_inputs(learnt, names)
        place = {name: at for at, name in enumerate(names)}
        self._linear = np.zeros((2, len(experts), len(shares), len(names) + 1), np.float32)
        self._linear[0][..., [*map(place.get, learnt.label_inputs), -1]] = _table(
            [e.neighbours_labels for e in experts]
        )
        self._linear[1][..., [*map(place.get, learnt.inputs), -1]] = _table([each.together for each in experts])
        # All trees' questions stand in one row, and so do their leaves.
        trees = [tree for each in experts for tree in each.trees]
        self._trees = (
            np.cumsum([0, *(len(each.trees) for each in experts)]),
            np.cumsum([0, *(len(tree.cuts) for tree in trees)]),
            np.cumsum([0, *(2 ** len(tree.cuts) for tree in trees)]),
            np.array([place[name] for tree in trees for name in tree.inputs], np.int64),
            np.array([cut for tree in trees for cut in tree.cuts], np.float32),
            np.hstack([np.empty((len(shares), 0)), *(tree.leaves for tree in trees)]).T.astype(np.float32, order="C"),
        )

    def encoded(self, features: Matrix) -> dict[str, Array]:
        """The columns that some nodes' scaled features give."""
        logits = np.asarray(features @ self._of_features, np.float32)
        own, passed_on = logits[:, : logits.shape[1] // 2], logits[:, logits.shape[1] // 2 :]
        return {"own": own, "values": np.hstack([columns_for_trees(features, self._learnt.scaling), passed_on])}

    def read(self, rows: Array, times: Array) -> tuple[Sources, Around]:
        """Labels are hidden as in `sources_of`. A timed lift hides none but the node's own."""
        hidden = np.full(len(rows), NO_TURN, np.int8)
        if not self._learnt.is_timed:
            hidden = np.where(self.columns["labels"][rows] >= 0, self.columns["turns"][rows], hidden)
        around = self.surroundings.around(rows, times, hidden)
        found = np.zeros((3, self._own.shape[1], len(rows)))
        of_features = self.columns["own"][rows], around.summed, self._own, self._near
        _answer(around.matrix(), hidden, *of_features, self._linear, *self._trees, found)
        return {"own_features": found[0], "neighbours_labels": found[1], "together": found[2]}, around


def _table(models: list[LinearExpert]) -> Array:
    """[expert, class, input], with the bias last."""
    return np.array([np.column_stack([each.weights, each.bias]) for each in models], np.float32)


@compiled(nogil=True)
def _answer(
    inputs: Array, hidden: Array, own: Array, near: Array, own_table: Array, near_table: Array, linear: Array,
    first_tree: Array, first_question: Array, first_leaf: Array, asked: Array, cuts: Array, leaves: Array, found: Array,
) -> None:  # fmt: skip
    """Fill `found[source, class, node]`, as `experts._answer` does. Plain loops are the quickest to compile."""
    experts, classes, given = linear.shape[1], linear.shape[2], inputs.shape[1]
    row, logits = np.zeros(linear.shape[3], np.float32), np.zeros((3, classes), np.float32)
    row[-1] = 1
    for node in range(len(inputs)):
        for at in range(given):
            row[at] = inputs[node, at]
        # A validation node is scored by the expert that has not seen it, and any other by the mean of all.
        first, last = (hidden[node], hidden[node] + 1) if 0 <= hidden[node] < experts else (0, experts)
        for expert in range(first, last):
            for code in range(classes):
                row[given + code] = own[node, expert * classes + code] + own_table[expert, code, -1]
                row[given + classes + code] = near[node, expert * classes + code] + near_table[expert, code, -1]
            _centre(row[given : given + classes])
            _centre(row[given + classes : -1])
            for code in range(classes):
                of_labels, together = 0.0, 0.0
                for at in range(len(row)):
                    of_labels += linear[0, expert, code, at] * row[at]
                    together += linear[1, expert, code, at] * row[at]
                logits[0, code], logits[1, code], logits[2, code] = row[given + code], of_labels, TREES_START * together
            for tree in range(first_tree[expert], first_tree[expert + 1]):
                leaf = 0
                for question in range(first_question[tree], first_question[tree + 1]):
                    leaf += leaf + (row[asked[question]] > cuts[question])
                for code in range(classes):
                    logits[2, code] += leaves[first_leaf[tree] + leaf, code]
            for source in range(3):
                _centre(logits[source])
                for code in range(classes):
                    found[source, code, node] += logits[source, code] / (last - first)


@compiled()
def _centre(values: Array) -> None:
    total = 0.0
    for value in values:
        total += value
    for at in range(len(values)):
        values[at] -= total / len(values)
