"""The user's own scikit-learn learners, each row predicted by a fit that left it out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from recoverable.data.sample import Floats
from recoverable.statistics.learners.predictors import Predictors, Settings
from recoverable.support.errors import DataError

_FOLDS = 5  # the usual choice (Chernozhukov et al. 2018)


class Learners(NamedTuple):
    """Without a classifier, the regressor serves for events too."""

    regressor: Any
    classifier: Any = None

    @classmethod
    def of(cls, learner: Any) -> "Learners":
        """Return the learners, given a regressor, or a regressor and a classifier in either
        order.
        """
        from sklearn.base import is_classifier, is_regressor

        given = list(learner) if isinstance(learner, tuple | list) else [learner]
        known = [one for one in given if hasattr(one, "get_params") and not isinstance(one, type)]
        regressors = [one for one in known if is_regressor(one)]
        classifiers = [one for one in known if is_classifier(one) and hasattr(one, "predict_proba")]
        if len(regressors) != 1 or len(classifiers) > 1 or len(given) != 1 + len(classifiers):
            raise DataError(
                "learner= takes a scikit-learn regressor and a classifier that has predict_proba\n"
                "  help: as in learner=(RandomForestRegressor(), RandomForestClassifier())"
            )
        return cls(*regressors, *classifiers)


class CrossFit:
    """The folds keep clusters whole. A learner that takes no weights gets rows drawn by them."""

    def __init__(
        self,
        learners: Learners,
        predictors: Predictors,
        names: Sequence[str],
        response: Floats,
        weight: Floats,
    ) -> None:
        from sklearn.base import clone
        from sklearn.dummy import DummyRegressor
        from sklearn.utils.validation import has_fit_parameter

        self._predictors, self._names, sample = predictors, names, predictors.sample
        rng, units = np.random.default_rng(0), sample.dependent_rows
        units = np.arange(len(sample)) if units is None else units
        self._folds = rng.permutation(int(units.max()) + 1)[units] % _FOLDS
        weights, matrix = weight * sample.counts, self._matrix((), predictors)
        is_event = not (response * (1 - response))[weights > 0].any()
        self._range = (0, 1) if is_event else (-np.inf, np.inf)
        self._models = []
        for fold in range(_FOLDS):
            # Rows that stand for many records are cells of a table, and cannot be left out.
            rows = np.flatnonzero((weights > 0) & ((self._folds != fold) | (sample.cases > 5)))
            rows = rows if len(rows) else np.flatnonzero(weights > 0)
            model = clone(
                learners.classifier
                if is_event and learners.classifier is not None
                else learners.regressor
            )
            shares, extra = weights[rows] / weights[rows].sum(), {}
            if np.ptp(shares) and has_fit_parameter(model, "sample_weight"):
                extra = {"sample_weight": shares * sample.cases[rows].sum()}
            elif np.ptp(shares):
                rows = rng.choice(rows, max(4 * len(rows), 2000), p=shares)
            model = model if np.ptp(response[rows]) else DummyRegressor()
            self._models.append(model.fit(matrix[rows], response[rows], **extra))

    def predict(self, at: Settings = (), predictors: Predictors | None = None) -> Floats:
        """Return each row's prediction, from the fit that left its fold out."""
        matrix = self._matrix(at, predictors or self._predictors)
        found = np.zeros(len(matrix))
        for fold, model in enumerate(self._models):
            if (rows := self._folds == fold).any():
                is_classifier = hasattr(model, "predict_proba")
                found[rows] = (
                    model.predict_proba(matrix[rows])[:, 1]
                    if is_classifier
                    else model.predict(matrix[rows])
                )
        return np.clip(found, *self._range)

    def _matrix(self, at: Settings, predictors: Predictors) -> Floats:
        """Standard scores for numbers, and a column for each class but the first."""
        columns = []
        for name, coded in predictors.coded(self._names, at).items():
            if coded.line is None:
                columns += [
                    coded.codes == code for code in range(1, max(predictors.encoding(name).size, 2))
                ]
            else:
                columns.append(coded.line)
        return np.stack(
            [np.broadcast_to(c, len(predictors.sample)) for c in columns], axis=1, dtype=float
        )
