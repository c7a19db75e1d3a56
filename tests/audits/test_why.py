"""The words of a cause, and the notes."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.records.findings import FindingFigures
from evenhop.report.wording.causes import why


@pytest.fixture(scope="module")
def audit():
    """The scores are right, and the class is commoner at high degrees and where homophily is high."""
    random = np.random.default_rng(0)
    degree, homophily = random.geometric(0.1, 6000), random.random(6000)
    score = expit(2 * random.standard_normal(6000) + np.log(degree) + 2 * homophily - 3)
    label = (random.random(6000) < score).astype(int)
    nodes = {"id": np.arange(6000), "label": label, "score": score, "degree": degree, "homophily": homophily}
    return evenhop.audit(nodes=pd.DataFrame(nodes), threshold=0.5).to_dict()


@pytest.mark.parametrize(
    ("cause", "name", "words"),
    [
        ("miscalibrated", "0", "scores for '1' are too high"),
        ("base_rate", "0", "'1' is commoner"),
        ("miscalibrated", "1", "scores for '1' are too low"),
        ("base_rate", "1", "'1' is rarer"),
    ],
)
def test_false_alarms_are_explained_by_the_positive_class(audit, cause, name, words):
    finding = next(each for each in audit["findings"] if each["parts"])
    finding = finding | {"cause": cause, "contrast": finding["contrast"] | {"measure": "recall", "class": name}}
    text = why(msgspec.convert(finding, FindingFigures), "1")
    assert words in text and ("false alarms" in text) == (name == "0") and "are right" not in text


def test_unequal_outcomes_are_noted_once_for_degree_and_not_for_homophily(audit):
    assert all(axis["label_parity"] > 0.05 for axis in audit["axes"].values())
    assert [note.partition(":")[0] for note in audit["notes"] if "outcomes differ" in note] == ["By degree"]


def test_no_shift_is_no_note():
    graph = planted_bias(6000, 30_000)
    audit = evenhop.audit(graph, np.where(graph.features[:, 0] > 1, "yes", "no")).to_dict()
    assert audit["shift"]["barely_covered"] == 0 and not any("barely covers" in note for note in audit["notes"])
