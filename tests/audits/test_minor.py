"""Findings that leave the status alone, and what an undecided audit may say."""

import re

import numpy as np
import pandas as pd
import pytest

import evenhop
from evenhop.stats.chance import independence_test


def exactly(recalls, false_alarms, positives=20_000, negatives=20_000):
    """Two regions with just these rates, which are the same at each degree and homophily."""
    rows = []
    for region, recall, false_alarm in zip(("north", "south"), recalls, false_alarms, strict=True):
        for label, size, rate in ((1, positives, recall), (0, negatives, false_alarm)):
            place = np.arange(size)
            flagged = (place < round(rate * size)).astype(int)
            rows.append(
                pd.DataFrame({"label": label, "prediction": flagged, "region": region, "degree": 1 + place % 5})
            )
    table = pd.concat(rows, ignore_index=True).rename_axis("id").reset_index()
    return table.assign(homophily=0.5)


def audit(table, **options):
    return evenhop.audit(nodes=table, sensitive="region", positive="1", **options)


def test_two_points_are_minor_and_still_reported():
    result = audit(exactly((0.88, 0.86), (0.12, 0.14)))
    assert result.status == "clear" and result.findings and all(each["minor"] is True for each in result.findings)
    assert "Minor: nodes with region = south" in result.verdict and "no gap beyond chance" not in result.verdict.lower()
    assert result.to_dict()["axes"]["attribute:region"]["status"] == "clear"


@pytest.mark.parametrize(("more_missed", "status"), [(0.015, "clear"), (0.06, "gaps")])
def test_a_minor_gap_seen_again_in_a_small_bin_counts_only_if_it_is_larger_there(more_missed, status):
    table = exactly((0.88, 0.86), (0.12, 0.12), 40_000, 40_000)
    table.loc[table.id % 21 < 2, "homophily"] = 0.1
    caught = table.index[(table.homophily == 0.1) & (table.region == "south") & (table.label + table.prediction == 2)]
    table.loc[caught[: round(more_missed * 3800)], "prediction"] = 0
    result = audit(table)
    (within,) = (each for each in result.findings if each.get("group") == "0–0.2")
    assert within["high"] > 0.05 and result.status == status


@pytest.mark.parametrize(("tolerance", "status"), [(0.01, "gaps"), (0.05, "gaps"), (0.1, "clear")])
def test_the_tolerance_moves_both_limits(tolerance, status):
    result = audit(exactly((0.9, 0.83), (0.1, 0.1)), tolerance=tolerance)
    document = result.to_dict()
    assert result.status == status and document["settings"]["tolerance"] == tolerance
    assert document["measures"]["recall"]["tolerance"] == 2 * tolerance
    assert status != "clear" or "above 20 points is ruled out" in result.verdict


def test_a_finding_whose_interval_reaches_the_tolerance_counts():
    result = audit(exactly((0.9, 0.86), (0.1, 0.1), positives=2500))
    assert result.findings[0]["value"] < 0.05 < result.findings[0]["high"] and result.status == "gaps"


@pytest.mark.parametrize("recalls", [(0.9, 0.9), (0.99, 0.955)])
def test_several_times_the_false_alarms_are_never_minor(recalls):
    """With the second pair, the small gap in recall is the clearer one."""
    finding = audit(exactly(recalls, (0.005, 0.02), negatives=5000)).findings[0]
    assert finding["minor"] is False and finding["contrast"]["class"] == "0"
    assert finding["value"] == pytest.approx(0.015)


def test_a_clear_small_gap_does_not_hide_a_large_one_in_a_rare_class():
    result = audit(exactly((0.9, 0.6), (0.2, 0.23), positives=100, negatives=50_000))
    finding = result.findings[0]
    assert result.status == "gaps" and (finding["contrast"]["class"], finding["minor"]) == ("1", False)
    assert finding["value"] == pytest.approx(0.3)


def test_a_selection_rate_is_judged_by_its_ratio_too():
    def status(*rates):
        return audit(exactly(rates, rates).drop(columns="label"), label_column="none").status

    assert (status(0.005, 0.035), status(0.5, 0.53)) == ("gaps", "undecided")


def test_a_gap_in_a_measured_column_is_minor_beside_its_size():
    table = exactly((0.9, 0.9), (0.1, 0.1), 5000, 5000)
    noise = np.random.default_rng(0).normal(size=len(table))

    def minor(gap):
        result = audit(table.assign(wait=100 + noise + gap * (table.region == "south")), measure="wait")
        return [each["minor"] for each in result.findings]

    assert (minor(5), minor(15)) == ([True], [False])


def test_a_wide_gap_in_the_middle_degrees_is_not_called_clear():
    table = exactly((0.5, 0.5), (0.1, 0.1), 1500, 1500)
    table.loc[(table.degree == 3) & (table.label == 1) & (table.id % 1500 >= 585), "prediction"] = 0
    document = audit(table, seed=1).to_dict()
    assert document["axes"]["degree"]["status"] == "clear"
    assert document["axes"]["degree_quantiles"]["gaps"]["recall"]["value"] == pytest.approx(0.11)
    assert document["status"] != "clear"


def five_classes(seed, nodes=890):
    random = np.random.default_rng(seed)
    labels = random.integers(5, size=nodes)
    predicted = np.where(random.random(nodes) < 0.3, labels, random.integers(5, size=nodes))
    table = pd.DataFrame({"id": range(nodes), "label": labels, "prediction": predicted})
    return table.assign(degree=random.geometric(0.1, nodes), homophily=random.random(nodes))


def test_it_asks_for_no_more_labels_than_there_are_nodes():
    table = five_classes(0)
    result = evenhop.audit(nodes=table)
    assert result.status == "undecided" and not result.to_dict()["axes"]["degree"]["needs"]
    assert "All 890 nodes would be too few" in result.verdict and "label about" not in result.verdict

    unlabelled = five_classes(1, 60_000).assign(id=lambda each: each.id + 890, label=np.nan, split=None)
    larger = evenhop.audit(nodes=pd.concat([table.assign(split="test"), unlabelled]))
    asked = sum(need["more"] for need in larger.to_dict()["axes"]["degree"]["needs"])
    assert 890 < asked < 60_000 and "label about" in larger.verdict


def test_the_verdict_never_denies_a_gap_that_its_tables_show_as_unlikely():
    standing_out = 0
    for seed in range(25):
        table = five_classes(seed, 300)
        table.loc[(table.degree <= 2) & (table.id % 5 == 0), "prediction"] = 3
        result = evenhop.audit(nodes=table)
        gaps = [gap for axis in result.to_dict()["axes"].values() for gap in axis["gaps"].values() if gap]
        if not result.findings and min(gap["p_value"] for gap in gaps) < 0.005:
            standing_out += 1
            assert "no gap beyond chance" not in result.verdict and re.search(
                "One stands out: by .* points", result.verdict
            )
    assert standing_out


def test_a_class_that_one_group_is_given_whatever_its_label_is_found():
    random = np.random.default_rng(0)

    def share_failing(shift):
        chances = np.full((5, 5), 0.2)
        chances[0] += shift * np.array([1, -0.25, -0.25, -0.25, -0.25])
        tables = (random.multinomial(8, chances, size=(5, 5)) for _ in range(150))
        return np.mean([independence_test(strata, 500, random).p_value() <= 0.05 for strata in tables])

    # The sum of the strata's G² alone finds it about half of the time.
    assert share_failing(0) < 0.1 and share_failing(0.35) > 0.75
