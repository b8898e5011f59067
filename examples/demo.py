"""
A committee, and six other estimators
=====================================

The regressors predict rents from a generated table with text, dates, gaps and typing
errors. The committee comes first, and needs no tuning. Each other estimator is tuned by
``GridSearchCV`` inside a ``Pipeline``. All are scored on rows that they never saw,
beside a baseline from scikit-learn. The clusterers group wines without labels, and are
scored against the true cultivars.
"""

import matplotlib.pyplot as plt
from rich.console import Console
from rich.progress import track
from rich.table import Table
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler

from skmodular import (
    ARTClusterer,
    CascadeCorrelationRegressor,
    CommitteeRegressor,
    CounterpropagationRegressor,
    MaxEntropyClusterer,
    MixtureOfExperts,
    RBFNetRegressor,
)
from skmodular.datasets import make_rents

# The baseline needs the table cleaned for it.
CLEANING = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["district", "condition"]),
    (
        make_pipeline(SimpleImputer(), QuantileTransformer(n_quantiles=99)),
        ["area", "built"],
    ),
)
REGRESSORS = [
    (CommitteeRegressor(random_state=0),),
    (CascadeCorrelationRegressor(random_state=0), "activation", ["tanh", "gaussian"]),
    (RBFNetRegressor(random_state=0), "n_units", [8, 32]),
    (MixtureOfExperts(random_state=0), "n_experts", [2, 8]),
    (CounterpropagationRegressor(random_state=0), "n_units", [10, 20, 40]),
    (make_pipeline(CLEANING, Ridge()), "ridge__alpha", [1, 10, 100]),
]
CLUSTERERS = [
    (ARTClusterer(), "n_clusters", [2, 3, 4]),
    (MaxEntropyClusterer(random_state=0), "n_clusters", [2, 3, 4]),
    (KMeans(n_init=10, random_state=0), "n_clusters", [3]),
]

table = Table("data", "estimator", "chosen", "test score")


def evaluate(data, split, steps, metric, model, parameter=None, values=()):
    """Search any parameter, add the result to the table and return the predictions."""
    X_train, X_test, y_train, y_test = split
    pipeline = Pipeline([*steps, ("model", model)])
    if parameter:
        search = GridSearchCV(pipeline, {f"model__{parameter}": values}, cv=3)
        pipeline = search.fit(X_train, y_train).best_estimator_
        chosen = f"{parameter}={search.best_params_[f'model__{parameter}']}"
    else:
        pipeline.fit(X_train, y_train)
        chosen = "no search"
    predicted = pipeline.predict(X_test)
    name = type(model[-1] if isinstance(model, Pipeline) else model).__name__
    if type(model).__module__.startswith("sklearn"):
        name += " (baseline)"
    score = f"{metric[0]} {metric[1](y_test, predicted):.2f}"
    table.add_row(data, name, chosen, score)
    return f"{name}\n{score}", predicted


figure, axes = plt.subplots(3, 3, figsize=(12, 11), layout="constrained")

split = train_test_split(*make_rents(1000, random_state=0), random_state=1)
for ax, candidate in zip(axes.flat[:6], track(REGRESSORS, "Regressors"), strict=True):
    title, predicted = evaluate("rents", split, [], ("R²", r2_score), *candidate)
    ax.scatter(split[3], predicted, s=14)
    ax.axline((1000, 1000), slope=1, color="gray", linewidth=1)
    ax.set(title=title, xlabel="observed", ylabel="predicted")
table.add_section()

split = train_test_split(*load_wine(return_X_y=True), test_size=0.4, random_state=1)
steps = [("scale", StandardScaler()), ("project", PCA(2))]
plane = Pipeline(steps).fit(split[0]).transform(split[1])
for ax, candidate in zip(axes.flat[6:], track(CLUSTERERS, "Clusterers"), strict=True):
    title, labels = evaluate(
        "wine", split, steps, ("ARI", adjusted_rand_score), *candidate
    )
    ax.scatter(*plane[labels >= 0].T, c=labels[labels >= 0], s=18)
    ax.scatter(*plane[labels < 0].T, color="gray", marker="x")
    ax.set(title=title, xlabel="first component", ylabel="second component")

Console().print(table)
figure.savefig("demo.png", dpi=90)
print("The figure is in demo.png.")
