"""Training the networks that vote in ARTMAP."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._data import Readable, Record, picked, zero_padded
from .._utils import Array, Rng, in_threads
from ._resonance import (
    Categories,
    LabelledCategories,
    explaining_the_limit,
    learning_pass,
)
from ._variants import VotingVariant

# A vigilance that any match passes, even that of a row far outside the bounds.
_NO_VIGILANCE = -1e300
SEED_LIMIT = 2**31


@dataclass(frozen=True, eq=False)
class Voter(Record):
    """The categories of one of the networks that vote in `ARTMAPClassifier`."""

    templates: Array
    classes: Array  # the class that each category stands for
    counts: Array  # how many rows of each class each category has won


@dataclass(frozen=True)
class VoterSettings:
    variant: VotingVariant
    vigilance: float
    choice: float
    learning_rate: float
    max_categories: int
    n_passes: int

    def categories(self, voter: Voter) -> LabelledCategories:
        return self.variant.categories(
            voter.templates,
            self.vigilance,
            self.choice,
            self.learning_rate,
            voter.classes,
        )

    def empty_voter(self, n_classes: int) -> Voter:
        return Voter(
            templates=self.variant.no_templates(),
            classes=np.empty(0, np.intp),
            counts=np.empty((0, n_classes), np.int32),
        )


def mean_over_voters(
    voters: list[Voter],
    settings: VoterSettings,
    measure: Callable[[Categories, Array, Array], Array],
) -> Callable[[Array], Array]:
    """A function of patterns. `measure` gets a voter's categories and counts too."""
    # Every row gets a class, however poor its best match.
    settings = replace(settings, vigilance=_NO_VIGILANCE)
    networks = [(settings.categories(voter), voter.counts) for voter in voters]

    def mean(X: Array) -> Array:
        results = [measure(categories, counts, X) for categories, counts in networks]
        return np.mean(results, axis=0)

    return mean


def train_voters(
    voters: list[Voter], X: Readable, y: Array, settings: VoterSettings, rng: Rng
) -> Iterator[Voter]:
    """The first voter takes the rows as they come, and each other in a random order."""
    seeds = rng.integers(SEED_LIMIT, size=len(voters))

    def train(i: int) -> Voter:
        if i == 0:
            return _trained(voters[i], X, y, settings)
        order = np.random.default_rng(seeds[i]).permutation(len(X))
        return _trained(voters[i], picked(X, order), y[order], settings)

    return in_threads(train, list(range(len(voters))))


def _trained(voter: Voter, X: Readable, y: Array, settings: VoterSettings) -> Voter:
    categories = settings.categories(voter)
    counts = voter.counts
    limit = settings.max_categories
    for _ in range(settings.n_passes):
        with explaining_the_limit(settings.vigilance, limit):
            winners, changed = learning_pass(categories, X, limit, y)
        counts = zero_padded(counts, categories.count)
        np.add.at(counts, (winners, y), np.int32(1))
        if not changed:
            break
    return Voter(categories.templates.copy(), categories.classes.copy(), counts)
