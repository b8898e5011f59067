"""Random, ordinary problems, on which any default fit should do well.

A design lays out the columns and the rows. When a fault slips past the survey, add a
function under `@design` that draws tables of the kind that showed it. A problem depends
only on its design's name, its seed and its task, so the others stay as they were.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.stats import rankdata
from sklearn.utils.class_weight import compute_sample_weight

TRAINING_SIZES = (100, 300, 1000, 3000)
N_NEW_ROWS = 3000
# The signal's standard deviation, where the noise has about 1.
SIGNAL_STRENGTHS = (0, 0.7, 2, 5)


@dataclass(frozen=True)
class Problem:
    """Rows to train on, and new rows to be judged on."""

    X: pd.DataFrame
    y: np.ndarray
    X_new: pd.DataFrame
    y_new: np.ndarray
    sample_weight: np.ndarray | None = None
    groups: np.ndarray | None = None
    # Errors added to `y` for the estimator. The reference models are spared them.
    contamination: np.ndarray | None = None
    # A column of zeros and ones, whose effect is too faint to show in the loss.
    treatment: str | None = None
    name: str = ""


# A target draws y. Each call of its second argument gives another signal of the rows.
Signal = Callable[[], np.ndarray]
Target = Callable[[Generator, Signal], np.ndarray]


def continuous(rng: Generator, signal: Signal) -> np.ndarray:
    return 40 + 8 * rng.normal(signal())


def counts(rng: Generator, signal: Signal) -> np.ndarray:
    return rng.poisson(3 * _relative_rate(signal())).astype(float)


def mostly_zero_amounts(rng: Generator, signal: Signal) -> np.ndarray:
    n_payments = rng.poisson(0.2 * _relative_rate(signal()))
    return rng.gamma(shape=3 * n_payments, scale=250)


def two_classes(rng: Generator, signal: Signal) -> np.ndarray:
    return (rng.logistic(signal()) > 0).astype(int)


def rare_class(rng: Generator, signal: Signal) -> np.ndarray:
    risk = rng.logistic(signal())
    return (risk > np.quantile(risk, 0.92)).astype(int)


def several_classes(rng: Generator, signal: Signal) -> np.ndarray:
    utilities = [rng.gumbel(signal()) for _ in range(5)]
    return np.argmax(utilities, axis=0)


def _relative_rate(signal: np.ndarray) -> np.ndarray:
    """A log link, bounded so that a handful of rows do not decide the loss."""
    return np.exp(2 * np.tanh(signal / 3))


NUMERIC_TARGETS = (continuous, counts, mostly_zero_amounts)
CLASS_TARGETS = (two_classes, rare_class, several_classes)


@dataclass(frozen=True)
class Draw:
    """What a design is given: random numbers, a size and a kind of target."""

    rng: Generator
    n_rows: int
    target: Target
    strength: float

    @property
    def n_total(self) -> int:
        return self.n_rows + N_NEW_ROWS

    def measurements(self, n_columns: int) -> pd.DataFrame:
        """Independent normal columns."""
        values = self.rng.normal(size=(self.n_total, n_columns))
        return pd.DataFrame(values).add_prefix("x")

    def outcome(self, X: pd.DataFrame) -> np.ndarray:
        """Targets that depend on some of the columns."""
        return self.target(self.rng, lambda: self.strength * _signal(self.rng, X))

    def split(self, X: pd.DataFrame, y: np.ndarray) -> Problem:
        """Train on the first rows, and keep the others as new ones."""
        n_rows = self.n_rows
        return Problem(X.iloc[:n_rows], y[:n_rows], X.iloc[n_rows:], y[n_rows:])

    def problem(self, X: pd.DataFrame) -> Problem:
        return self.split(X, self.outcome(X))


def _signal(rng: Generator, X: pd.DataFrame) -> np.ndarray:
    """A sum of the effects of some columns, at times with an interaction."""
    n_relevant = rng.integers(1, X.shape[1], endpoint=True)
    relevant = rng.permutation(X.columns)[:n_relevant]
    is_linear = rng.random() < 0.5
    effects = [_effect(rng, X[name], is_linear) for name in relevant]
    if n_relevant > 1 and rng.random() < 0.3:
        effects.append(_standardized(effects[0] * effects[1]))
    return _standardized(rng.normal(size=len(effects)) @ np.array(effects))


def _effect(rng: Generator, column: pd.Series, is_linear: bool) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column):
        codes, levels = pd.factorize(column)
        return _standardized(rng.normal(size=len(levels))[codes])
    values = _standardized(column.to_numpy(float))
    if is_linear:
        return values
    knots = np.linspace(-2, 2, 5)
    return _standardized(np.interp(values, knots, rng.normal(size=len(knots))))


def _standardized(values: np.ndarray) -> np.ndarray:
    if np.allclose(values, values[0]):
        return np.zeros(len(values))
    return (values - values.mean()) / values.std()


def _as_text(codes: np.ndarray) -> np.ndarray:
    return np.char.add("level ", codes.astype(str))


class Design(NamedTuple):
    build: Callable[[Draw], Problem]
    targets: tuple[Target, ...]


DESIGNS: dict[str, Design] = {}


def design(*targets: Target) -> Callable[[Any], Any]:
    """Register a design for the given kinds of target, or else for all."""

    def register(build: Callable[[Draw], Problem]) -> Callable[[Draw], Problem]:
        DESIGNS[build.__name__] = Design(
            build, targets or NUMERIC_TARGETS + CLASS_TARGETS
        )
        return build

    return register


@design()
def mixed_columns_with_gaps(draw: Draw) -> Problem:
    rng = draw.rng
    X = draw.measurements(rng.integers(1, 12))
    X["income"] = rng.lognormal(10, 0.8, len(X))
    X["visits"] = rng.poisson(2, len(X))
    X["is_member"] = rng.binomial(1, 0.1, len(X))
    X["channel"] = _as_text(rng.integers(3, size=len(X)))
    X["town"] = _as_text(rng.geometric(0.15, len(X)))
    y = draw.outcome(X)
    is_missing = rng.random(X.shape) < rng.uniform(0, 0.15, X.shape[1])
    return draw.split(X.mask(is_missing), y)


@design()
def correlated_columns(draw: Draw) -> Problem:
    """Each column is like the last, and the target may depend on their differences."""
    steps = draw.measurements(draw.rng.choice([4, 12, 40]))
    step_size = draw.rng.choice([0.05, 0.4])
    X = (step_size * steps).cumsum(axis=1).add(steps["x0"], axis=0)
    causes = steps if draw.rng.random() < 0.5 else X
    return draw.split(X, draw.outcome(causes))


@design(continuous)
def sum_of_amounts(draw: Draw) -> Problem:
    """The target is linear in many columns that all have long tails."""
    X = np.exp(draw.measurements(draw.rng.choice([5, 15, 30])))
    total = draw.strength * _standardized(X.sum(axis=1).to_numpy())
    return draw.split(X, draw.target(draw.rng, lambda: total))


@design()
def few_valued_columns(draw: Draw) -> Problem:
    """Answers to a questionnaire, so that rows are often equal by chance."""
    n_answers = draw.rng.integers(2, 6, size=draw.rng.integers(2, 9))
    answers = draw.rng.integers(n_answers, size=(draw.n_total, len(n_answers)))
    return draw.problem(pd.DataFrame(answers).add_prefix("question"))


@design()
def balanced_panel(draw: Draw) -> Problem:
    """Every combination of firm, year and treatment occurs equally often."""
    n_repeats = draw.rng.choice([1, 2, 5])
    n_firms = draw.n_rows // (10 * n_repeats)
    factors = [_as_text(np.arange(n_firms)), range(2015, 2020), [0, 1]]
    cells = pd.MultiIndex.from_product(factors, names=["firm", "year", "treated"])
    order = np.arange(draw.n_total) % len(cells)
    return draw.problem(cells[order].to_frame(index=False))


@design(two_classes)
def weighted_factorial(draw: Draw) -> Problem:
    """Two weighted rows for each cell, which must not pass for a table of counts."""
    n_cells = draw.n_rows // 2
    cell = np.arange(draw.n_total) % n_cells
    X = pd.DataFrame({"dose": cell // 10, "site": _as_text(cell % 10)})
    weight = draw.rng.integers(500, 3000, draw.n_rows)
    return replace(draw.problem(X), sample_weight=weight)


@design()
def entity_with_attributes(draw: Draw) -> Problem:
    """A shop's chain and floor area follow from the shop."""
    rng = draw.rng
    n_shops = max(5, draw.n_rows // rng.choice([5, 20, 60]))
    shop = rng.integers(n_shops, size=draw.n_total)
    X = draw.measurements(rng.integers(2))
    X["shop"] = _as_text(shop)
    X["chain"] = _as_text(shop % 4)
    X["floor_area"] = rng.uniform(50, 900, n_shops)[shop]
    return draw.problem(X)


def _replicated(problem: Problem, n_copies: int) -> Problem:
    rows = np.arange(len(problem.y)).repeat(n_copies)
    X = problem.X.iloc[rows].reset_index(drop=True)
    return replace(problem, X=X, y=problem.y[rows])


@design()
def exact_replicates(draw: Draw) -> Problem:
    """A join has repeated every row."""
    originals = draw.problem(draw.measurements(draw.rng.integers(2, 12)))
    return _replicated(originals, draw.rng.integers(2, 5))


@design()
def near_replicates(draw: Draw) -> Problem:
    """Each sample has one target, and its columns were measured several times."""
    problem = exact_replicates(draw)
    error = draw.rng.normal(0, draw.rng.choice([0.002, 0.02]), problem.X.shape)
    return replace(problem, X=problem.X + error)


@design(continuous, mostly_zero_amounts)
def replicates_in_one_column(draw: Draw) -> Problem:
    """Other cases lie as near as a case's own replicates."""
    problem = _replicated(draw.problem(draw.measurements(1)), n_copies=4)
    jitter = draw.rng.normal(0, 0.003, problem.X.shape)
    return replace(problem, X=problem.X + jitter)


@design()
def grouped_replicates(draw: Draw) -> Problem:
    """A patient's visits share an effect that says nothing of new patients."""
    rng = draw.rng
    patient = np.arange(draw.n_total) // rng.choice([4, 10])
    traits = draw.measurements(rng.integers(3, 10))
    X = traits.iloc[patient].reset_index(drop=True)
    X += rng.normal(0, rng.choice([0, 0.1]), X.shape)

    def signal() -> np.ndarray:
        patient_effect = rng.normal(0, 1.5, patient.max() + 1)
        return draw.strength * _signal(rng, X) + patient_effect[patient]

    problem = draw.split(X, draw.target(rng, signal))
    return replace(problem, groups=patient[: draw.n_rows])


@design(rare_class, mostly_zero_amounts)
def ab_test(draw: Draw) -> Problem:
    """Many visitors in two arms, of whom few buy."""
    rng = draw.rng
    draw = replace(draw, n_rows=10 * draw.n_rows)
    is_treated = rng.binomial(1, 0.5, draw.n_total)
    device = rng.integers(3, size=draw.n_total)
    X = pd.DataFrame({"arm": _as_text(is_treated), "device": _as_text(device)})
    lift = rng.choice([1, 1.3, 3, 20])
    has_bought = rng.binomial(1, 0.06 * lift**is_treated / (1 + lift))
    if draw.target is rare_class:
        return draw.split(X, has_bought)
    return draw.split(X, has_bought * rng.gamma(4, 15, len(X)))


@design(rare_class)
def faint_lift(draw: Draw) -> Problem:
    """A treatment raises a rare outcome by a little, which many rows make certain."""
    draw = replace(draw, n_rows=max(100 * draw.n_rows, 100_000))
    n_levels = {"is_treated": 2, "device": 3, "is_new": 2}
    codes = draw.rng.integers(list(n_levels.values()), size=(draw.n_total, 3))
    X = pd.DataFrame(codes, columns=list(n_levels))
    has_bought = draw.rng.binomial(1, 0.03 * 1.4 ** X["is_treated"])
    return replace(draw.split(X, has_bought), treatment="is_treated")


@design(continuous, two_classes)
def three_distinct_rows(draw: Draw) -> Problem:
    """Three recipes, each of which was made many times."""
    recipe = draw.rng.integers(3, size=draw.n_total)
    recipes = draw.measurements(draw.rng.integers(1, 6))
    return draw.problem(recipes.iloc[recipe].reset_index(drop=True))


@design(several_classes)
def balanced_class_of_a_few_rows(draw: Draw) -> Problem:
    """Weights make up for a class of a few rows. In new rows it is common."""
    rng = draw.rng
    draw = replace(draw, n_rows=10 * draw.n_rows)
    y = rng.integers(3, size=draw.n_total)
    y[: draw.n_rows] %= 2
    y[rng.choice(draw.n_rows, rng.integers(3, 7), replace=False)] = 2
    X = draw.measurements(4) + 4 * np.eye(4)[y]
    problem = draw.split(X, y)
    return replace(problem, sample_weight=compute_sample_weight("balanced", problem.y))


@design(counts, *CLASS_TARGETS)
def table_of_counts(draw: Draw) -> Problem:
    """Each combination of the columns and the target is one row, with its count."""
    draw = replace(draw, n_rows=10 * draw.n_rows)
    n_levels = draw.rng.integers(2, 5, size=draw.rng.integers(2, 5))
    codes = draw.rng.integers(n_levels, size=(draw.n_total, len(n_levels)))
    people = draw.problem(pd.DataFrame(_as_text(codes)).add_prefix("factor"))
    tally = people.X.assign(y=people.y).value_counts(sort=False).reset_index()
    return replace(
        people,
        X=tally[people.X.columns],
        y=tally["y"].to_numpy(),
        sample_weight=tally["count"].to_numpy(),
    )


@design(several_classes)
def many_small_classes(draw: Draw) -> Problem:
    rng = draw.rng
    n_classes = rng.integers(10, 30)
    draw = replace(draw, n_rows=n_classes * rng.integers(3, 7))
    y = np.arange(draw.n_total) % n_classes
    scatter = draw.measurements(rng.integers(4, 16))
    centres = rng.normal(0, rng.choice([2, 6]), (n_classes, scatter.shape[1]))
    return draw.split(scatter + centres[y], y)


@design(continuous, several_classes)
def lookup_by_category(draw: Draw) -> Problem:
    """A product fixes its price or its department, with no noise."""
    rng = draw.rng
    n_products = min(rng.choice([6, 25, 80]), draw.n_rows // 4)
    product = np.arange(draw.n_total) % n_products
    X = draw.measurements(rng.integers(3))
    X["product"] = _as_text(product)
    answers = draw.target(rng, lambda: np.zeros(n_products))
    return draw.split(X, answers[product])


@design(*NUMERIC_TARGETS)
def one_outlying_target(draw: Draw) -> Problem:
    """One target was mistyped, and lies far above the others."""
    problem = draw.problem(draw.measurements(draw.rng.integers(2, 10)))
    contamination = np.zeros(draw.n_rows)
    distance = draw.rng.choice([50, 1000]) * problem.y.std()
    contamination[draw.rng.integers(draw.n_rows)] = distance
    return replace(problem, contamination=contamination)


@design()
def survey_weights(draw: Draw) -> Problem:
    """Who is sampled depends on the target too, so the weights cannot be ignored."""
    rng = draw.rng
    census = replace(draw, n_rows=20 * draw.n_rows)
    X = census.measurements(rng.integers(2, 8))
    X["region"] = _as_text(rng.integers(6, size=len(X)))
    population = census.problem(X)
    target_rank = rankdata(population.y) / census.n_rows
    propensity = np.exp(1.5 * target_rank + 0.5 * np.tanh(population.X["x0"]))
    inclusion = draw.n_rows * propensity.to_numpy() / propensity.sum()
    is_sampled = rng.random(census.n_rows) < inclusion
    weight = 100 / inclusion[is_sampled]
    return replace(
        population,
        X=population.X[is_sampled],
        y=population.y[is_sampled],
        sample_weight=weight.round() if rng.random() < 0.5 else weight,
    )


def targets_of(name: str, has_classes: bool) -> list[Target]:
    targets = DESIGNS[name].targets
    return [target for target in targets if (target in CLASS_TARGETS) == has_classes]


def designs_for(has_classes: bool) -> list[str]:
    return [name for name in DESIGNS if targets_of(name, has_classes)]


def draw_problem(
    name: str, seed: int, has_classes: bool, n_rows: int | None = None
) -> Problem:
    """A problem of the named design. Successive seeds take its targets in turn."""
    rng = np.random.default_rng([crc32(name.encode()), seed, has_classes])
    targets = targets_of(name, has_classes)
    target = targets[seed % len(targets)]
    size = rng.choice(TRAINING_SIZES)
    draw = Draw(rng, n_rows or size, target, rng.choice(SIGNAL_STRENGTHS))
    problem = DESIGNS[name].build(draw)
    while np.ptp(problem.y) == 0:
        problem = DESIGNS[name].build(draw)
    if has_classes:
        problem = _without_unseen_classes(problem)
    height, width = problem.X.shape
    description = f"{name}, seed {seed}: {height} x {width}, {target.__name__}"
    return replace(problem, name=description)


def _without_unseen_classes(problem: Problem) -> Problem:
    is_seen = np.isin(problem.y_new, problem.y)
    return replace(problem, X_new=problem.X_new[is_seen], y_new=problem.y_new[is_seen])


def endless_problems(has_classes: bool) -> Iterator[Problem]:
    """Every design with seed 0, then every design with seed 1, and so on."""
    for seed in count():
        for name in designs_for(has_classes):
            yield draw_problem(name, seed, has_classes)
