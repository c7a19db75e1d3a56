"""An argument of the wrong kind is refused by name, and any spelling of the right number gives the same result."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import learnable, scores_for

import evenhop

GRAPH = learnable()
SCORES = scores_for(GRAPH)
CALLS = {
    "audit": partial(evenhop.audit, GRAPH, SCORES, fail_above="degree.accuracy=0.5"),
    "inspect": partial(evenhop.inspect, GRAPH),
    "repair": partial(evenhop.repair, GRAPH, SCORES, axis="degree"),
    "train": partial(evenhop.train, GRAPH, "constant"),
    "split": partial(evenhop.split, GRAPH, gamma=1),
    "rewire": partial(evenhop.rewire, GRAPH),
    "rewire to a beta": partial(evenhop.rewire, GRAPH, beta=(3, 3)),
    "theorem": partial(evenhop.theorem, fits=5),
    "list_runs": partial(evenhop.list_runs, {"graphs": [GRAPH], "methods": ["constant"]}),
    "stress": partial(evenhop.stress, GRAPH, "constant", out="never-written"),
    "degree": GRAPH.degree,
    "context": GRAPH.context,
}

NO_NUMBER = ["2", np.str_("2"), True, False, np.True_, math.nan, math.inf, pd.NA, [2], np.array([2, 3]), 2j]
NO_WHOLE = [*NO_NUMBER, 2.5, np.float32(2.5)]
NO_CHOICE = ["other", 2, math.nan, pd.NA, ["other"], np.array([2, 3])]
NO_LIST = ["12", 2, True, math.nan, np.array(2)]

# None is left out where it stands for the default.
NUMBER, WHOLE, CHOICE = [*NO_NUMBER, None], [*NO_WHOLE, None], [*NO_CHOICE, True, None]
LIST_OF_NUMBERS = [*NO_LIST, *([1, entry] for entry in NUMBER)]
OF_AN_AUDIT = {
    "hops": WHOLE,
    "tails": NUMBER,
    "cuts": [*LIST_OF_NUMBERS, [1, 2.5]],
    "degree": CHOICE,
    "bins": WHOLE,
    "min_count": WHOLE,
    "min_known": WHOLE,
    "seed": WHOLE,
}
WRONG = {
    "audit": OF_AN_AUDIT
    | {"gate_on": CHOICE, "fail_above": [0.1, [0.1], [None]], "threshold": NO_NUMBER, "fail_below": [[0.8]]}
    | {"top_k": [*NO_NUMBER, 2.5, 0], "config": [2, "absent.toml"]},
    "inspect": OF_AN_AUDIT,
    "train": OF_AN_AUDIT | {"device": ["other", None], "backbone": [2]},
    "repair": OF_AN_AUDIT
    | {
        "axis": [2, [2]],
        "gap": ["other", "", 2, True],
        "fit_on": [*NO_CHOICE, False],
        "tolerance": NO_NUMBER,
        "costs": [*NO_LIST, [1, 2], *({"1": cost} for cost in NUMBER)],
    },
    "split": {"gamma": NUMBER, "by": CHOICE, "bins": WHOLE, "scaled": [*NO_CHOICE, None], "seed": WHOLE},
    "rewire": {"beta": LIST_OF_NUMBERS, "histogram": LIST_OF_NUMBERS},
    "rewire to a beta": {"bins": NO_WHOLE, "mode": CHOICE, "seed": WHOLE},
    "theorem": dict.fromkeys(["degree", "homophily", "label_signal", "attribute_signal", "noise"], NUMBER)
    | {"nodes": [*WHOLE, 1000.5], "class_zero": WHOLE, "fits": WHOLE, "seed": WHOLE},
    "list_runs": {"budget": CHOICE},
    "stress": {"seeds": WHOLE, "gammas": NO_LIST, "betas": [*NO_LIST, [3, 10]], "workers": NO_WHOLE},
    "degree": {"hops": ["2", True, None, math.nan, 2.5], "direction": CHOICE},
    "context": {"radius": WHOLE},
}
NAME_IN_MESSAGE = {"costs": "cost"}


@pytest.mark.parametrize(("call", "argument"), [(call, argument) for call in WRONG for argument in WRONG[call]])
def test_a_value_of_the_wrong_kind_is_refused_by_name(call, argument, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for value in WRONG[call][argument]:
        with pytest.raises(evenhop.InputError, match=NAME_IN_MESSAGE.get(argument, argument)) as raised:
            CALLS[call](**{argument: value})
            pytest.fail(f"{value!r} was accepted")
        assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("call", "plain"),
    [
        ("audit", {"hops": 2, "bins": 3, "min_count": 4, "min_known": 2, "seed": 7, "cuts": (0, 40, 90)}),
        ("repair", {"bins": 3, "min_count": 4, "tolerance": 0, "cuts": (0, 6)}),
        ("split", {"gamma": 2, "bins": 3, "seed": 2}),
        ("rewire", {"beta": (2, 5), "bins": 4}),
        ("rewire", {"histogram": (1, 2, 3), "bins": 3}),
        ("theorem", {"nodes": 100, "class_zero": 30, "degree": 4, "fits": 9}),
    ],
)
@pytest.mark.parametrize("spell", [np.int64, np.float64, np.array, lambda value: np.float64(value).tolist()])
def test_numpy_numbers_lists_and_whole_floats_give_the_same_result(call, plain, spell):
    spelt = {argument: spell(value) for argument, value in plain.items()}
    assert CALLS[call](**spelt).to_dict() == CALLS[call](**plain).to_dict()


def test_the_theorem_takes_a_mean_degree():
    low, between, high = (CALLS["theorem"](degree=d).to_dict()["points"][0]["corrected"] for d in (4, 4.5, 5))
    assert low > between > high


def test_a_numpy_seed_trains_as_the_plain_one():
    first, second = (evenhop.train(GRAPH, "mlp", settings={"epochs": 2}, seed=seed) for seed in (3, np.int64(3)))
    assert first.predictions["score_0"].tolist() == second.predictions["score_0"].tolist()
