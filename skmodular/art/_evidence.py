"""Turning ARTMAP's votes into probabilities that hold, and protecting its old classes.

Votes are coarse, and say little where labels are noisy. So they are pooled with a
naive Bayes model of the classes' running moments, as far as validation rows ask.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._base import TRUST, Job, log_shares
from .._data import Split, joined_rows, stratified_head, to_mean_one
from .._numerics import above_zero, add_moments, fit_calibration
from .._utils import Array, Rng
from ._voters import Voter, VoterSettings, mean_over_voters, train_voters

# The classes' frequencies count as this share of a vote: no probability is zero.
_PRIOR_VOTES = 0.1
_TRIAL_ROWS = 6000
# Where the search for the factors of the votes and of the moments starts.
_FIRST_FACTORS = np.array([1.0, 0.1])
# A late class's rows are mixed with at most this many times as many of the others.
_REHEARSED = 4


def smoothed(votes: Array, voters: list[Voter]) -> Array:
    mass = voters[0][2].sum(axis=0)
    return votes + _PRIOR_VOTES / len(voters) * mass / mass.sum()


def evidence(shares: Array, moments: Array, X: Array) -> Array:
    """What the votes and the moments add to the log prior: (n_rows, n_classes, 2)."""
    mass = moments[:, 0, 0]
    means, variances = _means_and_variances(moments)
    pulls = means / (mass @ variances / mass.sum() + 1e-4)
    scores = X @ pulls.T - 0.5 * np.vecdot(pulls, means)
    # Far from all classes, or in many columns, naive Bayes is absurdly sure.
    scores = -np.arcsinh((scores.max(axis=1, keepdims=True) - scores) / 5) * 5
    return (
        np.stack([np.log(above_zero(shares)) - log_shares(mass), scores], axis=2)
        * (mass > 0)[:, None]
    )


def fit_pooling(
    job: Job, settings: VoterSettings, n_voters: int
) -> tuple[Array, Array]:
    """The factors of the evidence and the classes' offsets, from a trial on each split.

    With nothing to validate on, they are as modest as the number of rows calls for.
    """
    own = replace(job.rows, weight=to_mean_one(job.rows.weight))
    scores, parts, n_classes = [], [], job.rows.y.shape[1]
    for training, validation, _ in job.splits or [Split(own, own, job.encoder)]:
        training, validation = (
            stratified_head(rows, _TRIAL_ROWS) for rows in (training, validation)
        )
        X, unseen = (
            settings.variant.patterns(rows.X)[:] for rows in (training, validation)
        )
        empty = [settings.empty_voter(n_classes)] * n_voters
        voters = list(train_voters(empty, X, training.labels, settings, job.rng))
        moments = add_moments(
            np.zeros((0, 3, X.shape[1])), n_classes, X, training.weight, training.labels
        )
        votes = mean_over_voters(voters, settings, settings.variant.votes)(unseen)
        scores.append(evidence(smoothed(votes, voters), moments, unseen))
        parts.append(validation)
    rows, prior = (
        joined_rows(parts, np.concatenate(scores)),
        log_shares(job.rows.class_mass),
    )
    trust, with_offsets = (TRUST, None) if job.splits else (0.0, False)
    factors, offsets = fit_calibration(
        rows.X, rows, prior, _FIRST_FACTORS, trust, with_offsets
    )
    return factors, offsets - prior


def with_rehearsal(
    X: Array, y: Array, moments: Array, votes: Callable[[Array], Array], rng: Rng
) -> tuple[Array, Array]:
    """A batch, mixed with imagined rows of the old classes that it lacks.

    Without them, nothing stops a new class's categories from spreading over the old.
    """
    absent = np.setdiff1d(np.flatnonzero(moments[:, 0, 0]), y)
    if not len(absent):
        return X, y
    labels = rng.choice(absent, len(X) * min(len(absent), _REHEARSED))
    means, variances = _means_and_variances(moments)
    imagined = rng.normal(means[labels], np.sqrt(variances[labels]))
    is_true = votes(imagined).argmax(axis=1) == labels
    order = rng.permutation(len(X) + is_true.sum())
    return np.vstack([X, imagined[is_true]])[order], np.r_[y, labels[is_true]][order]


def _means_and_variances(moments: Array) -> tuple[Array, Array]:
    means, squares = moments[:, 1:].swapaxes(0, 1) / np.maximum(moments[:, 0], 1e-300)
    return means, np.maximum(squares - means**2, 0)
