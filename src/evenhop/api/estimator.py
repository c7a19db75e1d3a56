"""`calibrate` and `even-out` as a scikit-learn meta-estimator. It only brings the rows to `fit_rule` and its `Rule`."""

from typing import Any, ClassVar, Self

import numpy as np

from evenhop.fixes.base import Request
from evenhop.fixes.fitting import checked, fit_rule
from evenhop.fixes.label_weights import EACH_ONCE, FEWEST_LABELS, LabelWeights
from evenhop.graph import VAL, Array, Categories, Column, Graph, Predictions
from evenhop.graph.classes import choose_positive, softmax
from evenhop.measures.settings import AuditSettings
from evenhop.sources.foreign import is_frame
from evenhop.sources.tables.table import CastColumn
from evenhop.sources.values import to_array, to_column, widened
from evenhop.support.errors import InputError, listing, require_choice, require_range
from evenhop.support.options import GroupingOptions, RepairOptions
from evenhop.support.options.fixes import DEFAULT_FIX
from evenhop.support.spelling import with_keywords
from evenhop.support.warning import warn

try:
    from sklearn import get_config
    from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
    from sklearn.metrics import accuracy_score
    from sklearn.model_selection import check_cv, cross_val_predict
    from sklearn.utils import _safe_indexing, get_tags, indexable
    from sklearn.utils import metadata_routing as routing
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, has_fit_parameter
except ImportError as error:
    raise ImportError('FairClassifier needs scikit-learn: pip install "scikit-learn>=1.6".') from error

Columns = dict[str, Column]
_GROUPS, _UNNAMED = {"sensitive_features": True}, "sensitive_{}"


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier whose decisions are repaired in each group, as `repair` would. It needs scikit-learn.

    `fit`, `predict`, `predict_proba` and `score` take `sensitive_features`: one column or several, whose groups are
    crossed. A number with over ten values, such as a degree, is cut into fifths. Only `calibrate` gives probabilities.

    Args:
        estimator: A classifier with `predict_proba`, or else `decision_function`, whose softmax stands in for it.
        fix: `"even-out"`, `"calibrate"`, or both in a list. It and the next six are as in `repair`.
        gap: What even-out makes equal: `"parity"`, the default, `"opportunity"` or `"false-positive"`.
        tolerance: The gap that even-out may leave. By default, the sampling error.
        threshold: The probability from which you predict `positive` today.
        positive: Of two classes, the positive one. By default `classes_[1]`.
        costs: What a right prediction of a class is worth, such as `{"fraud": 20}`.
        min_count: The fewest rows of a group that is evened out.
        sensitive: The names or positions of the columns of `X` that stand in where no `sensitive_features` are given.
        prefit: Whether `estimator` is fitted already. Then give `fit` only rows that it was not trained on.
        cv: Without `prefit`, the folds whose held-out scores the rule is fitted on. The estimator then learns from all.

    Attributes:
        estimator_ (object): The fitted estimator.
        rule_ (dict): What rule.json would hold. `repair` takes it as `rule`.
        notes_ (list[str]): How the fit went, such as why it changes nothing.

    Examples:
        >>> from evenhop import FairClassifier
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = make_classification(1000, random_state=0)
        >>> model = FairClassifier(LogisticRegression(), tolerance=0.02).fit(X, y, sensitive_features=X[:, 0] > 0)
        >>> decisions = model.predict(X, sensitive_features=X[:, 0] > 0)
    """

    __metadata_request__fit: ClassVar = _GROUPS
    __metadata_request__predict: ClassVar = _GROUPS
    __metadata_request__predict_proba: ClassVar = _GROUPS
    __metadata_request__score: ClassVar = _GROUPS

    def __init__(
        self,
        estimator: Any,
        *,
        fix: str | list[str] = DEFAULT_FIX,
        gap: str | None = None,
        tolerance: float | None = None,
        threshold: float | None = None,
        positive: Any = None,
        costs: dict[Any, float] | None = None,
        min_count: int = GroupingOptions.min_count.default,
        sensitive: Any = None,
        prefit: bool = False,
        cv: Any = 5,
    ) -> None:
        self.estimator, self.fix, self.gap, self.tolerance = estimator, fix, gap, tolerance
        self.threshold, self.positive, self.costs, self.min_count = threshold, positive, costs, min_count
        self.sensitive, self.prefit, self.cv = sensitive, prefit, cv

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """`sample_weight` weighs the rule's fit, and the estimator's. `params` go to the estimator."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        X, y = indexable(X, y)
        columns = self._columns(X, sensitive_features)
        own = RepairOptions.of({name: getattr(self, name) for name in ("fix", "gap", "tolerance", "costs")})
        for name in own.fix:
            require_choice(RepairOptions.fix, name, ("even-out", "calibrate"))
        if sample_weight is not None:
            sample_weight = column_or_1d(check_array(sample_weight, ensure_2d=False, ensure_non_negative=True))
            if len(sample_weight) != len(y) or not sample_weight.any():
                raise InputError("`sample_weight` must hold a weight for each row, and they cannot all be zero.")
        weights = np.ones(len(y)) if sample_weight is None else sample_weight.astype(float)
        rows = np.flatnonzero(weights)
        if "calibrate" in own.fix and len(rows) < FEWEST_LABELS:
            raise InputError(f"To calibrate needs {FEWEST_LABELS} rows of two classes or more: n_samples={len(rows)}.")
        request = Request(
            fixes=own.fix or (DEFAULT_FIX,),
            axes=tuple(f"attribute:{name}" for name in columns),
            settings=AuditSettings.of({"min_count": self.min_count}),
            options={"gap": own.gap, "tolerance": own.tolerance, "costs": own.costs},
            weighed=LabelWeights(weights[rows], weights[rows]) if np.ptp(weights[rows]) else EACH_ONCE,
        )
        request = checked(request)

        scores = self._fit_estimator(X, y, sample_weight, params)
        self.classes_ = self.estimator_.classes_
        code_of = {each: code for code, each in enumerate(self.classes_.tolist())}
        if unknown := sorted(map(str, set(y.tolist()) - set(code_of))):
            raise InputError(f"`y` holds {listing(unknown)}, which the estimator does not predict.")
        labels = np.array([code_of[each] for each in y.tolist()])
        run = fit_rule(request, *self._as_nodes(scores, columns, labels, rows))
        self._rule, self._names, self.rule_ = run.rule, list(columns), run.rule.to_dict()
        self.notes_ = [with_keywords(note) for each in run.fits for note in each.notes]
        self.notes_ += [note for fix in run.rule.fixes for note in fix.notes(run.start.predictions)]
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None) -> Array:
        """Each row's class. It is never random, and does not depend on the other rows."""
        codes = self._repaired(X, sensitive_features).predicted.codes
        return np.asarray(self.classes_[codes])

    @available_if(lambda self: "calibrate" in np.atleast_1d(self.fix))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Array:
        """The calibrated probabilities. After even-out, or with a threshold or costs, the largest need not win."""
        return np.asarray(self._repaired(X, sensitive_features).scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        """The accuracy."""
        predicted = self.predict(X, sensitive_features=sensitive_features)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self.estimator_.feature_names_in_)

    def get_metadata_routing(self) -> Any:
        router = routing.MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if not self.prefit:
            router.add(estimator=self.estimator, method_mapping=routing.MethodMapping().add(caller="fit", callee="fit"))
            router.add(splitter=self.cv, method_mapping=routing.MethodMapping().add(caller="fit", callee="split"))
        return router

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def _fit_estimator(self, X: Any, y: Array, weights: Array | None, params: dict[str, Any]) -> Array:
        """The scores of the rows, each from an estimator that was not trained on it."""
        if self.prefit:
            check_is_fitted(self.estimator, msg="`prefit` needs a fitted %(name)s. A FrozenEstimator survives `clone`.")
            self.estimator_ = self.estimator
            return np.asarray(getattr(self.estimator, self._method)(X))
        weighed = params if weights is None else params | {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            own = routing.process_routing(self, "fit", **weighed).estimator.fit
            takers = ((self.estimator, "fit"), (self.cv, "split"))
            asked = [routing.get_routing_for_object(each).consumes(method, weighed) for each, method in takers]
            of_folds = {name: weighed[name] for name in set.union(*asked)}
        else:
            own = of_folds = weighed if has_fit_parameter(self.estimator, "sample_weight") else params
            if own is not weighed:
                warn("The estimator's `fit` takes no `sample_weight`, so the weights count only in the rule.")
        self.estimator_ = clone(self.estimator).fit(X, y, **own)
        folds = check_cv(self.cv, y, classifier=True)
        return np.asarray(cross_val_predict(self.estimator, X, y, cv=folds, method=self._method, params=of_folds))

    @property
    def _method(self) -> str:
        return "predict_proba" if hasattr(self.estimator_, "predict_proba") else "decision_function"

    def _repaired(self, X: Any, sensitive_features: Any) -> Predictions:
        check_is_fitted(self)
        scores, columns = getattr(self.estimator_, self._method)(X), self._columns(X, sensitive_features)
        if set(columns) != set(self._names):
            if _UNNAMED.format(0) not in (*columns, *self._names) or len(columns) != len(self._names):
                raise InputError(f"The sensitive features were {listing(self._names)}, and are {listing(columns)}.")
            columns = dict(zip(self._names, columns.values(), strict=True))
        return self._rule.apply(*self._as_nodes(scores, columns, np.full(len(scores), -1), np.arange(len(scores))))

    def _columns(self, X: Any, given: Any) -> Columns:
        """The sensitive features by name. Their rows go by position, whatever a data frame's index."""
        if given is None and self.sensitive is None:
            raise InputError("Pass `sensitive_features`, or name the columns of X that hold them with `sensitive`.")
        if given is None:
            table = X if is_frame(X) else check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
            given = _safe_indexing(table, np.atleast_1d(self.sensitive).tolist(), axis=1)
        if is_frame(given):
            given = {name: given[name] for name in getattr(given, "column_names", given.columns)}
        elif np.ndim(given) == 2:
            given = {_UNNAMED.format(place): column for place, column in enumerate(to_array(given).T)}
        elif not isinstance(given, dict):
            given = {getattr(given, "name", None) or _UNNAMED.format(0): given}
        return {str(name): CastColumn.of(to_column(values, str(name))).values for name, values in given.items()}

    def _as_nodes(self, scores: Array, columns: Columns, labels: Array, rows: Array) -> tuple[Graph, Predictions]:
        """The `rows` as validation nodes without edges, and the model's own decisions."""
        classes, scores = tuple(map(str, self.classes_)), widened(np.asarray(scores))
        if self._method == "decision_function":
            scores = softmax(scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores]))
        if not np.isfinite(scores).all() or any(len(column) != len(scores) for column in columns.values()):
            raise InputError(f"Each of the {len(scores):,} rows needs its sensitive features, and finite scores.")
        scores, codes, positive, threshold = scores[rows], scores[rows].argmax(axis=1), None, None
        if len(classes) == 2:
            positive = choose_positive(classes, classes[1] if self.positive is None else str(self.positive))
        elif self.threshold is not None or self.positive is not None:
            raise InputError(f"`threshold` and `positive` need two classes, and there are {len(classes)}.")
        if positive and self.threshold is not None:
            require_range("`threshold`", threshold := float(self.threshold), 0, 1)
            code = classes.index(positive)
            codes = np.where(scores[:, code] >= threshold, code, 1 - code)
        attributes, no_edges = {name: column[rows] for name, column in columns.items()}, np.empty(0, np.int32)
        fields = {"attributes": attributes, "split": np.full(len(rows), VAL, np.int8), "name": "The sensitive features"}
        graph = Graph.from_edges(no_edges, no_edges, labels=Categories(labels[rows], classes), **fields)
        return graph, Predictions(Categories(codes, classes), scores, threshold=threshold, positive=positive)
