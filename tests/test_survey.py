"""Default fits keep up with plain models on a small problem of every design."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import skmodular
from benchmarks.problems import DESIGNS, designs_for, draw_problem
from benchmarks.survey import MAX_SHORTFALLS, judge, reference_for, report

N_ROWS = 200


def verdict_on(estimator, problem, has_classes=False):
    return judge(estimator, problem, reference_for(problem, has_classes))


@pytest.mark.parametrize("name", designs_for(has_classes=False))
def test_a_committee_of_regressors_keeps_up(name):
    committee = skmodular.CommitteeRegressor(random_state=0)
    problem = draw_problem(name, seed=0, has_classes=False, n_rows=N_ROWS)
    verdict = verdict_on(committee, problem)
    assert verdict.faults(MAX_SHORTFALLS[type(committee)]) == []


@pytest.mark.parametrize("name", designs_for(has_classes=True))
def test_a_committee_of_classifiers_keeps_up(name):
    committee = skmodular.CommitteeClassifier(random_state=0)
    problem = draw_problem(name, seed=0, has_classes=True, n_rows=N_ROWS)
    verdict = verdict_on(committee, problem, has_classes=True)
    assert verdict.faults(MAX_SHORTFALLS[type(committee)]) == []


@pytest.mark.parametrize("name", DESIGNS)
def test_a_seed_gives_one_problem(name):
    has_classes = name in designs_for(has_classes=True)
    first = draw_problem(name, 1, has_classes, N_ROWS)
    second = draw_problem(name, 1, has_classes, N_ROWS)
    assert_frame_equal(first.X, second.X)
    assert_array_equal(first.y, second.y)


def test_a_model_that_learns_nothing_is_reported():
    problem = draw_problem("lookup_by_category", 0, has_classes=False, n_rows=N_ROWS)
    verdict = verdict_on(DummyRegressor(), problem)
    assert verdict.shortfall == pytest.approx(1, abs=0.01)
    summary, bad_fit = report("Constant", [verdict], 0.2).splitlines()
    assert "1 bad fits of 1" in summary
    assert "lookup_by_category, seed 0" in bad_fit


def test_a_model_that_memorises_is_flagged():
    problem = draw_problem("exact_replicates", 0, has_classes=True, n_rows=N_ROWS)
    tree = DecisionTreeClassifier(random_state=0)
    (fault,) = verdict_on(tree, problem, has_classes=True).faults(0.2)
    assert "short of" in fault


def test_an_exception_is_flagged():
    problem = draw_problem("ab_test", 0, has_classes=True, n_rows=N_ROWS)
    broken = DummyClassifier(strategy="constant")
    (fault,) = verdict_on(broken, problem, has_classes=True).faults(0.2)
    assert "ValueError" in fault


def test_a_missed_lift_is_flagged_though_it_hardly_shows_in_the_loss():
    problem = draw_problem("faint_lift", 0, has_classes=True, n_rows=N_ROWS)
    (fault,) = verdict_on(DummyClassifier(), problem, has_classes=True).faults(0.01)
    assert "of the lift" in fault


class Overconfident(LinearRegression):
    def predict_quantiles(self, X, quantiles):
        return self.predict(X)[:, None] + np.array(quantiles) - 0.5


def test_narrow_intervals_are_flagged():
    problem = draw_problem("exact_replicates", 0, has_classes=False, n_rows=N_ROWS)
    (fault,) = verdict_on(Overconfident(), problem).faults(np.inf)
    assert "intervals cover" in fault


def test_an_outlier_may_move_the_mean_by_its_share_and_no_more():
    problem = draw_problem("one_outlying_target", 0, has_classes=False, n_rows=N_ROWS)
    reference = reference_for(problem, has_classes=False)
    clean = judge(DummyRegressor(), replace(problem, contamination=None), reference)
    shifted = judge(DummyRegressor(), problem, reference)
    assert shifted.shortfall == pytest.approx(clean.shortfall, abs=0.05)
    too_high = problem.y.mean() + 3 * problem.contamination.mean()
    overshooting = DummyRegressor(strategy="constant", constant=too_high)
    assert judge(overshooting, problem, reference).shortfall > clean.shortfall + 0.5
    assert judge(LinearRegression(), problem, reference).faults(0.2)
