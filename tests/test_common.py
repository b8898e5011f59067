"""The contract that every estimator keeps with scikit-learn."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.callback import FitCallback, ScoringMonitor
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

import skmodular
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    SPECIAL,
    data_for,
    each,
    is_supervised,
    is_weighted,
    outputs,
    seeded,
)

# Some of scikit-learn's tables have too few distinct rows for the clusters asked for.
pytestmark = pytest.mark.filterwarnings("ignore:Only . of the . clusters")


def test_every_estimator_in_a_family_is_public():
    modules = (m for name, m in vars(skmodular).items() if name[0] != "_")
    families = list(filter(inspect.ismodule, modules))
    found = {
        name
        for family in families
        for name, value in vars(family).items()
        if inspect.isclass(value) and hasattr(value, "fit")
    }
    assert found == set(skmodular.__all__)


def checks_with_impossible_targets(estimator):
    loss = getattr(estimator, "loss", None)
    is_positive = get_tags(estimator).target_tags.positive_only
    names = ["regressor_multioutput"] if is_positive else []
    if "gamma" in (loss, getattr(estimator, "family", None)):
        kinds = "general", "preserve_dtypes", "data_not_an_array"
        names += [f"transformer_{kind}" for kind in kinds]
        if not loss:
            names.append("transformer_n_iter")
    return {
        f"check_{name}": "It ignores the tag that asks for y > 0." for name in names
    }


@estimator_checks.parametrize_with_checks(
    ESTIMATORS + SPECIAL, expected_failed_checks=checks_with_impossible_targets
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@each(DEFAULTS)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_param_validation,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_check_that_the_suite_omits(estimator, check):
    check(type(estimator).__name__, estimator)


@each(DEFAULTS)
def test_no_check_is_excused(estimator):
    tags = get_tags(estimator)
    assert not getattr(tags.regressor_tags or tags.classifier_tags, "poor_score", False)
    assert not tags.non_deterministic


@each(DEFAULTS)
def test_first_step_of_a_pipeline(estimator):
    X, y = data_for(estimator)
    y = X[:, 0] if y is None else y
    assert make_pipeline(estimator, Ridge(1e-3)).fit(X, y).score(X, y) > 0.7


@each(DEFAULTS)
def test_a_search_gives_one_model_whatever_n_jobs_is(estimator):
    X, y = data_for(estimator)
    pipeline = Pipeline([("scale", "passthrough"), ("model", estimator)])
    grid = {"scale": ["passthrough", StandardScaler()]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(X, y)
        for n_jobs in (1, 2)
    )
    scores = serial.cv_results_["mean_test_score"]
    assert np.isfinite(scores).all()
    assert_array_equal(scores, parallel.cv_results_["mean_test_score"])


class Recorder(FitCallback):
    """A callback that notes every task, and may cut the stages short."""

    def __init__(self, stop=False, error=None):
        self.stop, self.error, self.open, self.ended = stop, error, [], []

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        self.open.append(context)

    def on_fit_task_end(self, estimator, context):
        if self.error:
            raise self.error
        assert self.open.pop() is context
        self.ended.append(context.task_name)
        return self.stop


@each(ESTIMATORS)
def test_callbacks_see_every_task_end_and_change_nothing(estimator):
    X, y = data_for(estimator)
    unwatched, recorder = clone(estimator).fit(X, y), Recorder()
    estimator.set_callbacks(recorder).fit(X, y)
    assert recorder.open == []
    assert recorder.ended[-1] == "fit"
    assert_array_equal(outputs(estimator, X), outputs(unwatched, X))


@each(ESTIMATORS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_callback_can_stop_each_stage(estimator):
    X, y = data_for(estimator)
    recorder = Recorder(stop=True)
    estimator.set_callbacks(recorder).fit(X, y)
    assert "step,step" not in ",".join(recorder.ended)
    assert np.isfinite(outputs(estimator, X)).all()


@each(DEFAULTS)
def test_an_interrupted_fit_leaves_the_old_model(estimator):
    X, y = data_for(estimator)
    before = outputs(estimator.fit(X, y), X)
    with pytest.raises(KeyboardInterrupt):
        estimator.set_callbacks(Recorder(error=KeyboardInterrupt)).fit(X[:, :2], y)
    assert_array_equal(outputs(estimator, X), before)


@each(DEFAULTS)
def test_scoring_monitor_follows_the_fit(estimator):
    X, y = data_for(estimator)
    name = "accuracy" if is_classifier(estimator) else "r2"
    if y is None:
        name, y = "adjusted_rand_score", X[:, 0] > 0
    # scikit-learn 1.10 renamed this first parameter, and the log.
    parameter = next(iter(inspect.signature(ScoringMonitor).parameters))
    monitor = ScoringMonitor(**{parameter: name})
    weight = {"sample_weight": np.ones(len(X))} if name == "r2" else {}
    estimator.set_params(**_short(estimator)).set_callbacks(monitor).fit(X, y, **weight)
    log = monitor.get_logs()
    rows = log.data if parameter == "scoring" else log.train_scores
    final = get_scorer(name)(estimator, X, y)
    assert final in [row[name] for row in rows if name in row]


def _short(estimator):
    return {"max_iter": 20} if "max_iter" in estimator.get_params() else {}


@each(DEFAULTS, when=is_weighted)
def test_weights_are_routed_through_a_pipeline_and_a_search(estimator, rng):
    X, y = data_for(estimator, 60)
    weight = rng.random(len(X)) ** 3
    expected = outputs(clone(estimator).fit(X, y, weight), X)
    with config_context(enable_metadata_routing=True):
        estimator.set_fit_request(sample_weight=True).set_score_request(
            sample_weight=True
        )
        watched = (
            clone(estimator).set_callbacks(Recorder()).fit(X, y, sample_weight=weight)
        )
        search = GridSearchCV(
            Pipeline([("model", estimator)]), {}, cv=2, error_score="raise"
        )
        searched = search.fit(X, y, sample_weight=weight).best_estimator_["model"]
    assert_array_equal(outputs(watched, X), expected)
    assert_array_equal(outputs(searched, X), expected)


@each(
    DEFAULTS,
    when=lambda e: e.get_params().get("max_iter", 0) is None and is_supervised(e),
)
def test_default_training_is_long_enough(estimator):
    X, y = make_friedman1(1500, 6, noise=1, random_state=0)
    y = y > 14 if is_classifier(estimator) else y
    error = 1 - estimator.fit(X[:500], y[:500]).score(X[500:], y[500:])
    estimator.set_params(max_iter=2000).fit(X[:500], y[:500])
    assert error < 1.25 * (1 - estimator.score(X[500:], y[500:]))


@pytest.mark.parametrize(
    "model",
    [
        skmodular.ARTClusterer(n_clusters=119, max_iter=1, max_categories=50),
        skmodular.CascadeCorrelationRegressor(1, error_goal=0),
        skmodular.MaxEntropyClusterer(n_bootstrap=0, max_iter=1),
        skmodular.MixtureOfExperts(3, solver="em", max_iter=1),
        skmodular.MixtureOfExperts(max_iter=8),
        skmodular.ModularNetworkRegressor(max_iter=8),
        skmodular.SplineNetRegressor(max_iter=8),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_warning_points_at_the_users_line(model):
    X, y = data_for(model)
    for fit in seeded(model).fit, make_pipeline(seeded(model)).fit_transform:
        with pytest.warns(ConvergenceWarning) as caught:
            fit(X, y)
        assert {warning.filename for warning in caught} == {__file__}
