"""`FairClassifier` decides as `repair` does, and behaves as scikit-learn expects."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import evenhop
from evenhop import FairClassifier

GROUPS = ["region", "degree"]


def people(seed, classes=2, count=1200):
    random = np.random.default_rng(seed)
    region, degree = random.integers(2, size=count), random.integers(1, 40, size=count)
    X = random.normal(size=(count, classes)) + np.outer(region - degree / 40, np.eye(classes)[0])
    logits = 2 * X + random.gumbel(size=X.shape) + np.outer(1.5 * region, np.eye(classes)[1])
    groups = pd.DataFrame({"region": np.array(["north", "south"])[region], "degree": degree})
    return X, np.array(["fine", "fraud", "spam"])[logits.argmax(axis=1)], groups


@pytest.mark.parametrize(
    ("classes", "options", "is_weighted"),
    [
        (2, {"gap": "opportunity", "tolerance": 0.01}, False),
        (2, {"fix": "calibrate", "threshold": 0.7}, False),
        (2, {"fix": ["calibrate", "even-out"], "tolerance": 0}, True),
        (3, {"costs": {"spam": 2}, "tolerance": 0.02}, False),
    ],
)
def test_it_decides_as_repair_does(classes, options, is_weighted):
    base = LogisticRegression().fit(*people(0, classes)[:2])
    X, y, groups = people(1, classes, 1600)
    weights = np.where(X[:, 0] > 0, 3.0, 1.0) if is_weighted else None
    model = FairClassifier(base, prefit=True, **options)
    model.fit(
        X[:1000], y[:1000], sensitive_features=groups[:1000], sample_weight=weights[:1000] if is_weighted else None
    )
    decided = model.predict(X[1000:], sensitive_features=groups[1000:])
    assert (decided != base.predict(X[1000:])).any()

    nodes = groups.assign(id=range(1600), label=y, split=["val"] * 1000 + ["test"] * 600)
    given = {"nodes": nodes, "predictions": base.predict_proba(X)}
    if is_weighted:
        given |= {"nodes": nodes.assign(weight=weights), "sample_weight_column": "weight"}
    if "threshold" in options:
        # A repair would also look at the test nodes' scores, to keep their number of flags.
        repaired = evenhop.repair(**given, rule=model.rule_)
    else:
        named = {"positive": "fraud"} if classes == 2 else {}
        repaired = evenhop.repair(**given, axis=["region", "attribute:degree"], **options, **named)
    assert decided.tolist() == repaired.decisions[1000:].tolist()
    assert hasattr(model, "predict_proba") == ("fix" in options)
    if "fix" in options:
        chances = model.predict_proba(X, sensitive_features=groups)
        assert chances[:, 1] == pytest.approx(repaired.predictions["score_fraud"])


def test_the_rule_never_sees_the_estimators_own_training_scores():
    """Those of one nearest neighbour are all right, and would be calibrated to certainty."""
    X, y, groups = people(0)
    base = KNeighborsClassifier(1)
    model = FairClassifier(base, fix="calibrate").fit(X, y, sensitive_features=groups["region"])
    X, y, groups = people(1)
    confidence = model.predict_proba(X, sensitive_features=groups["region"]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X, y, sensitive_features=groups["region"]), abs=0.04)
    assert confidence < 0.85 and model.estimator_.n_samples_fit_ == 1200 and not hasattr(base, "classes_")


def test_a_row_gets_one_decision_in_any_form_of_table_alone_and_after_pickling():
    X, y, groups = people(0)
    model = FairClassifier(RidgeClassifier(), tolerance=0.01).fit(X, y == "fraud", sensitive_features=groups)
    decided = model.predict(X, sensitive_features=groups)
    assert decided.dtype == bool and np.ptp(pd.Series(decided).groupby(groups["region"]).mean()) < 0.04
    model, columns = pickle.loads(pickle.dumps(model)), groups.to_dict("list")
    turned = groups[GROUPS[::-1]].set_axis(groups.index[::-1])
    for given in (turned, groups.to_numpy(), columns, polars.DataFrame(columns), pyarrow.table(columns)):
        assert (model.predict(X, sensitive_features=given) == decided).all()
    assert [model.predict(X[[row]], sensitive_features=groups[row : row + 1])[0] for row in range(30)] == [
        *decided[:30]
    ]
    others = [{"region": ["west"], "degree": [3]}, {"region": [None], "degree": [None]}]
    assert len({model.predict(X[:1], sensitive_features=each)[0] for each in others}) == 1


def test_metadata_is_routed_through_a_pipeline_to_the_estimator_and_the_folds():
    X, y, groups = people(0)
    weights, homes = np.where(y == "fraud", 3.0, 1.0), np.arange(len(y)) % 7
    scaled, folds = StandardScaler().fit_transform(X), GroupKFold(3)
    plain = FairClassifier(LogisticRegression(), tolerance=0.02, cv=list(folds.split(X, y, homes)))
    plain.fit(scaled, y, sensitive_features=groups, sample_weight=weights)
    with sklearn.config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight="cost")
        pipeline = make_pipeline(StandardScaler(), FairClassifier(inner, tolerance=0.02, cv=folds))
        pipeline[0].set_fit_request(sample_weight=False)
        pipeline[1].set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = clone(pipeline).fit(
            X, y, sensitive_features=groups, sample_weight=weights, cost=weights, groups=homes
        )
        assert pipeline[1].rule_ == plain.rule_
        assert pipeline.score(X, y, sensitive_features=groups) == plain.score(scaled, y, sensitive_features=groups)


def test_a_search_finds_the_groups_among_the_columns():
    X, y, groups = people(0, count=600)
    frame = groups.assign(first=X[:, 0], second=X[:, 1])
    base = make_pipeline(make_column_transformer((StandardScaler(), ["first", "second"])), LogisticRegression())
    model = FairClassifier(FrozenEstimator(base.fit(frame, y)), sensitive="region", prefit=True)
    search = GridSearchCV(model, {"tolerance": [0, 1]}, cv=2, error_score="raise").fit(frame, y)
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0 and search.feature_names_in_.tolist() == list(frame)
    assert "changes nothing" in model.set_params(tolerance=1).fit(frame, y).notes_[0]
    with pytest.raises(NotFittedError, match="FrozenEstimator"):
        cross_val_predict(model.set_params(estimator=base), frame, y)


def test_what_cannot_be_meant_is_refused():
    X, y, groups = people(0, count=300)
    base = LogisticRegression().fit(X, y)
    model = FairClassifier(base, prefit=True).fit(X, y, sensitive_features=groups["region"])
    for given, words in [(None, "Pass `sensitive_features`"), (groups["degree"], "were"), (["north"], "Each of the")]:
        with pytest.raises(evenhop.InputError, match=words):
            model.predict(X, sensitive_features=given)
    for options in [{"fix": "lift"}, {"gap": "odds"}, {"threshold": 2}, {"positive": "spam"}, {"tolerance": -1}]:
        with pytest.raises(evenhop.InputError, match=next(iter(options))):
            FairClassifier(base, prefit=True, **options).fit(X, y, sensitive_features=groups["region"])
    with pytest.raises(evenhop.InputError, match="does not predict"):
        model.fit(X, ["spam", *y[1:]], sensitive_features=groups["region"])


_NOT_REPEATS = "A weight says what a label stands for. It is not more evidence, as a repeated row is."
_FEW_ROWS = "Its data have under the 20 rows that calibrate needs."
EXPECTED_FAILURES = {
    "even-out": {},
    "calibrate": {f"check_sample_weight_equivalence_on_{form}_data": _NOT_REPEATS for form in ("dense", "sparse")}
    | dict.fromkeys(
        [
            "check_classifier_data_not_an_array",
            "check_estimators_nan_inf",
            "check_fit2d_1feature",
            "check_n_features_in_after_fitting",
            *(f"check_sample_weights_{each}" for each in ("not_an_array", "not_overwritten", "pandas_series", "shape")),
        ],
        _FEW_ROWS,
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fix", EXPECTED_FAILURES)
def test_scikit_learns_own_checks(fix):
    """With a tighter tolerance, `check_classifiers_train` fails: it asks for accuracy that parity gives up."""
    tolerance = 1 if fix == "even-out" else None
    model = FairClassifier(LogisticRegression(), fix=fix, tolerance=tolerance, sensitive=0, min_count=1, cv=2)
    failed = [each for each in check_estimator(model, on_fail=None) if each["status"] == "failed"]
    assert {each["check_name"] for each in failed} <= set(EXPECTED_FAILURES[fix])


def test_only_the_estimator_needs_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = sys.modules['sqlglot'] = None; from evenhop import *; import evenhop"
    )
    ran = subprocess.run([sys.executable, "-c", f"{program}; evenhop.FairClassifier"], capture_output=True, text=True)
    assert "FairClassifier needs scikit-learn" in ran.stderr
