"""What a study's page gives as its answer."""

import copy

import pytest
from damage import STORED

import evenhop
from evenhop.report.study_page import study_page


@pytest.fixture
def study():
    return evenhop.load_study(STORED / "study").to_dict()


def study_answer(study):
    return study_page(study).lead


def test_a_study_names_one_winner_only_where_both_ranks_agree(study):
    assert "gcn holds up best" in study_answer(study) and "92.9%, against 94.0% at γ = 0" in study_answer(study)
    mlp, gcn = study["grids"][0]["ranks"]
    mlp["sp_ranks"][1], gcn["sp_ranks"][1] = 1, 2
    assert "gcn ranks first in accuracy, and mlp ranks first for the smallest gap" in study_answer(study)
    mlp["accuracy_ranks"][1] = gcn["accuracy_ranks"][1] = 1.5
    assert "mlp and gcn tie for first in accuracy" in study_answer(study) and "not tested" in study_answer(study)


def test_a_study_without_a_shift_counts_wins_and_never_crowns_a_constant(study):
    grid = study["grids"][0] | {"changes": [], "ranks": [], "gammas": None}
    constant = copy.deepcopy(grid["cells"][0]) | {"method": "constant", "accuracy": {"mean": 1, "sd": 0}}
    grid["cells"][0]["collapsed"] = 1
    answer = study_answer(study | {"grids": [grid | {"cells": [*grid["cells"], constant]}]})
    assert answer.startswith("Most accurate: gcn in 2 of 2 settings.") and "constant" not in answer
    assert "mlp predicted a single class" in answer
