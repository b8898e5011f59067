"""Calibrating ARTMAP's votes, and protecting its old classes from new ones.

Votes are coarse, and say little where labels are noisy. So they are pooled with a
naive Bayes model of the classes' running moments, with factors from validation rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._base import TRUST, Job, log_shares
from .._data import Record, Rows, Split, joined_rows, stratified_head, to_mean_one
from .._numerics import above_zero, add_moments, fit_calibration
from .._utils import Array, Rng
from ._moments import class_mass, means_and_variances, no_moments
from ._voters import Voter, VoterSettings, mean_over_voters, train_voters

# The classes' frequencies count as this share of a vote: no probability is zero.
_PRIOR_VOTES = 0.1
# Keeps naive Bayes finite in a column that is constant within each class.
_VARIANCE_SMOOTHING = 1e-4
# Far from all classes, or in many columns, naive Bayes is overconfident. Differences
# in log-likelihood beyond about this size are compressed.
_COMPRESSION_SCALE = 5
# Calibration trains trial voters, on at most this many rows.
_TRIAL_ROWS = 6000
# Where the search for the factors of the votes and of the moments starts.
_FIRST_FACTORS = np.array([1.0, 0.1])
# A late class's rows are mixed with at most this many times as many of the others.
_REHEARSED = 4


@dataclass(frozen=True, eq=False)
class Pooling(Record):
    """How `ARTMAPClassifier` combines its votes with naive Bayes."""

    factors: Array  # of the two kinds of evidence
    offsets: Array  # of the classes, beyond the log prior


def smoothed(votes: Array, voters: list[Voter]) -> Array:
    """The votes, with a little added in proportion to the classes' frequencies."""
    mass = voters[0].counts.sum(axis=0)
    return votes + _PRIOR_VOTES / len(voters) * mass / mass.sum()


def evidence(shares: Array, moments: Array, X: Array) -> Array:
    """What the votes and the moments add to the log prior: (n_rows, n_classes, 2)."""
    mass = class_mass(moments)
    from_votes = np.log(above_zero(shares)) - log_shares(mass)
    has_rows = mass > 0
    return np.stack([from_votes, _naive_bayes(moments, X)], axis=2) * has_rows[:, None]


def _naive_bayes(moments: Array, X: Array) -> Array:
    """Log-likelihoods under shared variances, relative to each row's best class."""
    mass = class_mass(moments)
    means, variances = means_and_variances(moments)
    slopes = means / (mass @ variances / mass.sum() + _VARIANCE_SMOOTHING)
    scores = X @ slopes.T - 0.5 * np.vecdot(slopes, means)
    deficits = scores.max(axis=1, keepdims=True) - scores
    return -np.arcsinh(deficits / _COMPRESSION_SCALE) * _COMPRESSION_SCALE


def fit_pooling(job: Job, settings: VoterSettings, n_voters: int) -> Pooling:
    """Fit the pooling to the evidence of trial voters on each split's validation rows.

    Without a split the training rows serve, and few rows give small factors.
    """
    all_rows = replace(job.rows, weight=to_mean_one(job.rows.weight))
    n_classes = job.rows.y.shape[1]
    empty = [settings.empty_voter(n_classes)] * n_voters
    scores = []
    parts = []
    for split in job.splits or [Split(all_rows, all_rows, job.encoder)]:
        training = stratified_head(split.training, _TRIAL_ROWS)
        validation = stratified_head(split.validation, _TRIAL_ROWS)
        scores.append(_trial_evidence(empty, training, validation, settings, job.rng))
        parts.append(validation)
    rows = joined_rows(parts, np.concatenate(scores))
    prior = log_shares(job.rows.class_mass)
    factors, offsets = fit_calibration(
        rows.X,
        rows,
        prior,
        _FIRST_FACTORS,
        trust=TRUST if job.splits else 0.0,
        with_offsets=None if job.splits else False,
    )
    return Pooling(factors, offsets - prior)


def _trial_evidence(
    voters: list[Voter],
    training: Rows,
    validation: Rows,
    settings: VoterSettings,
    rng: Rng,
) -> Array:
    """The evidence on the validation rows, once the voters have learned the others."""
    X = settings.variant.patterns(training.X)[:]
    X_val = settings.variant.patterns(validation.X)[:]
    y = training.labels
    n_classes = training.y.shape[1]
    voters = list(train_voters(voters, X, y, settings, rng))
    moments = no_moments(n_classes, X.shape[1])
    moments = add_moments(moments, n_classes, X, training.weight, y)
    votes = mean_over_voters(voters, settings, settings.variant.votes)
    return evidence(smoothed(votes(X_val), voters), moments, X_val)


def with_rehearsal(
    X: Array, y: Array, moments: Array, votes: Callable[[Array], Array], rng: Rng
) -> tuple[Array, Array]:
    """A batch, mixed with synthetic rows of the old classes that it lacks.

    Without them, nothing stops a new class's categories from spreading over the old.
    """
    absent = np.setdiff1d(np.flatnonzero(class_mass(moments)), y)
    if not len(absent):
        return X, y
    labels = rng.choice(absent, len(X) * min(len(absent), _REHEARSED))
    means, variances = means_and_variances(moments)
    synthetic = rng.normal(means[labels], np.sqrt(variances[labels]))
    is_recognized = votes(synthetic).argmax(axis=1) == labels
    X = np.vstack([X, synthetic[is_recognized]])
    y = np.concatenate([y, labels[is_recognized]])
    order = rng.permutation(len(X))
    return X[order], y[order]
