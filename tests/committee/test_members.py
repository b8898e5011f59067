"""Another library's member gets what it would get alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import skmodular as sm
from skmodular.modules import Fitted


class Unweighted(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.y_ = y
        return self

    def predict(self, X):
        return np.full(len(X), self.y_.mean())


class Weighted(Unweighted):
    def fit(self, X, y, sample_weight=None):
        self.weight_ = sample_weight
        return super().fit(X, y)


def committee(member, cv=2):
    return sm.CommitteeRegressor([("only", member)], cv=cv, random_state=0)


def fitted_members(model):
    modules = (module for _, module, _ in model.network_.nodes)
    return [module.estimator for module in modules if isinstance(module, Fitted)]


def mean_of_folds(member, X, y, new):
    folds = (clone(member).fit(X[a], y[a]) for a in (slice(40, 80), slice(0, 40)))
    return np.mean([fold.predict(new) for fold in folds], axis=0)


def test_copies_come_unmerged_with_their_weights_and_on_one_side(rng):
    specimen = np.arange(30).repeat(3)
    weight = rng.uniform(1, 9, 90)
    model = committee(Weighted())
    model.fit(rng.normal(size=(30, 2))[specimen], specimen, weight)
    first, second = fitted_members(model)
    assert not set(first.y_) & set(second.y_)
    found = [
        pair for m in (first, second) for pair in zip(m.y_, m.weight_, strict=True)
    ]
    assert sorted(found) == sorted(zip(specimen, weight, strict=True))


@pytest.mark.parametrize(
    "member",
    [
        make_pipeline(StandardScaler(), Ridge()),
        make_pipeline(StandardScaler(), make_pipeline(Ridge())),
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=2),
        VotingRegressor([("line", Ridge())]),
        TransformedTargetRegressor(),
    ],
    ids=["pipeline", "nested", "search", "voting", "transformed"],
)
@pytest.mark.parametrize("routes", [False, True])
def test_weights_reach_the_last_step(member, routes, rng):
    is_heavy = np.arange(80) % 2
    weight = 0.01 + is_heavy
    with config_context(enable_metadata_routing=routes):
        model = committee(member).fit(rng.normal(size=(80, 1)), 10.0 * is_heavy, weight)
    assert model.predict([[0]]) > 9.5


@pytest.mark.parametrize(
    "member",
    [
        StackingRegressor([("ridge", Ridge())], KNeighborsRegressor()),
        VotingRegressor([("near", TransformedTargetRegressor(KNeighborsRegressor()))]),
    ],
    ids=["stacking", "voting"],
)
def test_a_member_with_an_unweighted_part_gets_repeats(member, rng):
    is_heavy = np.arange(80) % 2
    X = rng.normal(size=(80, 1))
    model = committee(member).fit(X, 10.0 * is_heavy, 1 + 8 * is_heavy)
    assert model.predict(X).mean() > 7


def test_a_member_without_weights_gets_whole_ones_as_repeats(rng):
    X = rng.normal(size=(20, 1))
    y = np.arange(20)
    weight = 1 + y % 3
    members = fitted_members(committee(Unweighted()).fit(X, y, weight))
    seen = np.concatenate([member.y_ for member in members])
    assert_array_equal(np.sort(seen), y.repeat(weight))
    assert committee(Unweighted()).fit(X, y, 0.05).predict(X[:1]) == pytest.approx(9.5)
    with pytest.raises(ValueError, match=r"KNeighborsRegressor takes no sample_weight"):
        committee(KNeighborsRegressor()).fit(X, y, weight + 0.5)
    with pytest.raises(ValueError, match="the limit is"):
        committee(KNeighborsRegressor()).fit(X, y, 1e9 * weight)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame])
def test_text_that_training_never_saw_reaches_a_member(hold, rng):
    y = rng.integers(2, size=81) * 1.0
    notes = [f"{'late' if late else 'fine'} order {i}" for i, late in enumerate(y)]
    X = hold({"note": notes})
    member = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "note")), Ridge()
    )
    model = committee(member, KFold(2)).fit(X[:80], y[:80])
    assert_allclose(model.predict(X[80:]), mean_of_folds(member, X, y, X[80:]))
    assert model.member_scores_ > 0.7


def test_a_member_reads_its_text_on_a_large_table_too(rng):
    y = rng.random(22_000) < 0.2
    words = np.where(y ^ (rng.random(len(y)) < 0.05), "prize", "hello")
    X = pd.DataFrame({"note": [f"{word} {i}" for i, word in enumerate(words)]})
    X["size"] = rng.normal(size=len(y))
    counter = TfidfVectorizer(token_pattern="[a-z]+")
    member = make_pipeline(
        make_column_transformer((counter, "note")), LogisticRegression()
    )
    model = sm.CommitteeClassifier([("text", member)], random_state=0)
    model.fit(X[:21_000], y[:21_000])
    chances = model.predict_proba(X[21_000:])[:, 1]
    expected = np.where(words[21_000:] == "prize", 0.19 / 0.23, 0.01 / 0.77)
    assert_allclose(chances, expected, atol=0.03)


def test_a_member_gets_the_users_dtypes_and_time_zone():
    X = pd.DataFrame(
        {
            "at": pd.date_range("2020", periods=80, freq="5h", tz="Asia/Tokyo"),
            "shop": pd.Categorical(np.arange(80) % 4 * 10),
            "floor": np.arange(80) % 3,
        }
    )
    y = (X["at"].dt.hour + X["shop"].astype(float) + 5 * X["floor"] ** 2).to_numpy()
    as_text = FunctionTransformer(pd.DataFrame.astype, kw_args={"dtype": str})
    columns = make_column_transformer(
        (FunctionTransformer(lambda X: X["at"].dt.hour.to_frame()), ["at"]),
        (
            OneHotEncoder(handle_unknown="ignore"),
            make_column_selector(dtype_include="category"),
        ),
        (make_pipeline(as_text, OneHotEncoder()), ["floor"]),
    )
    member = make_pipeline(columns, Ridge(1e-6))
    model = committee(member, KFold(2)).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-3)
    in_utc = X.assign(at=X["at"].dt.tz_convert("UTC"))
    assert_allclose(model.predict(in_utc), y, atol=1e-3)
    # Explanations and larger networks have only the cells to go by.
    cells = model.encoder_.schema.read(X)
    graph = model.network_.to_graph()
    assert_allclose(graph.evaluate(graph.output, cells)[:, 0], y, atol=1e-3)
    cells[0, 1] = -1  # an unseen level leaves the other rows alone
    assert_allclose(graph.evaluate(graph.output, cells)[1:, 0], y[1:], atol=1e-3)


def test_an_ordered_category_keeps_its_codes_in_any_kind_of_table():
    sizes = ["small", "medium", "large"]
    X = pd.DataFrame({"size": pd.Categorical(sizes * 20, sizes, ordered=True)})
    codes = FunctionTransformer(lambda X: X["size"].cat.codes.to_frame())
    member = make_pipeline(make_column_transformer((codes, ["size"])), Ridge(1e-6))
    model = committee(member).fit(X, np.arange(60) % 3)
    new = pl.DataFrame({"size": ["large", "medium"]})
    assert_allclose(model.predict(new), [2, 1], atol=1e-3)


def test_a_member_that_works_in_place_leaves_the_table_alone(rng):
    X = rng.normal(50, 1, (40, 1))
    before = X.copy()
    columns = make_column_transformer(("passthrough", [0]))
    member = make_pipeline(StandardScaler(copy=False), columns, Ridge(1e-6))
    assert committee(member).fit(X, before[:, 0]).score(X, before[:, 0]) > 0.999
    assert_array_equal(X, before)


def test_a_member_may_name_its_categorical_columns():
    X = pd.DataFrame({"shop": list("abcd") * 20})
    member = HistGradientBoostingRegressor(
        categorical_features=["shop"], min_samples_leaf=2, max_iter=40
    )
    y = np.arange(80) % 4
    assert committee(member).fit(X, y).score(X, y) > 0.9


class NamesItsCategories(Unweighted):
    def __init__(self, cat_features=None):
        self.cat_features = cat_features

    def fit(self, X, y):
        self.levels_ = set(X[self.cat_features[0]])
        return super().fit(X, y)


def test_other_libraries_name_their_categories_in_other_words():
    X = pd.DataFrame({"shop": list("abcd") * 20})
    model = committee(NamesItsCategories(["shop"])).fit(X, np.arange(80))
    assert fitted_members(model)[0].levels_ == set("abcd")


def test_a_members_class_weight_names_the_users_labels(rng):
    member = LogisticRegression(class_weight={"late": 50})
    model = sm.CommitteeClassifier([("only", member)], cv=2, random_state=0)
    model.fit(rng.normal(size=(60, 1)), ["early", "late"] * 30)
    assert model.transform([[0]])[0, 1] > 0.9


def test_a_member_that_picks_columns_is_scored_on_the_validation_set(rng):
    X = pd.DataFrame({"x": rng.normal(size=80)})
    member = make_pipeline(make_column_transformer(("passthrough", ["x"])), Ridge(1e-6))
    model = committee(member).fit(X[:50], X["x"][:50], X_val=X[50:], y_val=X["x"][50:])
    assert model.member_scores_ == pytest.approx(1)


def test_a_fold_may_lack_a_class():
    """Each fold has two of the classes, which must not take each other's places."""
    X = np.linspace(0, 3, 90, endpoint=False)[:, None]
    y = X[:, 0].astype(int)
    model = sm.CommitteeClassifier([("line", LogisticRegression(C=100))], cv=KFold(3))
    graph = model.fit(X, y).network_.to_graph()
    folds = [step.name for step in graph.steps if step.name.endswith("/classes")]
    folds = [name for name in folds if not name.startswith("log")]
    assert len(folds) == 3
    for missing, node in enumerate(folds):
        probabilities = graph.evaluate(node, X)
        assert not probabilities[:, missing].any()
        assert np.mean(probabilities.argmax(axis=1) == y) > 0.63
    assert np.isfinite(model.predict_proba(X)).all()


def test_our_own_member_checks_its_targets(rng):
    X = rng.normal(size=(40, 1))
    with pytest.raises(ValueError, match="family='poisson' needs y >= 0"):
        committee(sm.MixtureOfExperts(family="poisson")).fit(X, X[:, 0])


@pytest.mark.parametrize("name", ["noise scale", "X", "committee", "a/b"])
def test_a_member_may_have_the_name_of_any_node(name, rng):
    X = rng.normal(size=(40, 1))
    model = sm.CommitteeRegressor([(name, Ridge(1e-6))], cv=2).fit(X, X[:, 0])
    assert_allclose(model.predict_quantiles(X, 0.5), X[:, 0], atol=1e-3)
