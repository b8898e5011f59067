"""Training the networks that vote in ARTMAP."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data import Readable, picked, zero_padded
from .._utils import Array, Rng, in_threads
from ._fuzzy import Fuzzy
from ._resonance import explaining_the_limit, learning_pass

# A voter's templates, each one's class, and how many rows of each class it has won.
Voter = tuple[Array, Array, Array]


@dataclass(frozen=True)
class VoterSettings:
    variant: Fuzzy
    vigilance: float
    choice: float
    learning_rate: float
    max_categories: int
    n_passes: int

    def categories(self, voter: Voter) -> Any:
        return self.variant.categories(
            voter[0], self.vigilance, self.choice, self.learning_rate, voter[1]
        )

    def empty_voter(self, n_classes: int) -> Voter:
        counts = np.empty((0, n_classes), np.int32)
        return self.variant.no_templates(), np.empty(0, np.intp), counts


def mean_over_voters(
    voters: list[Voter],
    settings: VoterSettings,
    measure: Callable[[Any, Array, Array], Array],
) -> Callable[[Array], Array]:
    """A function of patterns. `measure` gets a voter's categories and counts too."""
    # Every row gets a class, however poor its best match.
    settings = replace(settings, vigilance=-1e300)
    ready = [(settings.categories(voter), voter[2]) for voter in voters]
    return lambda X: np.mean([measure(*voter, X) for voter in ready], axis=0)


def train_voters(
    voters: list[Voter], X: Readable, y: Array, settings: VoterSettings, rng: Rng
) -> Iterator[Voter]:
    """The first voter takes the rows as they come, and each other in its own order."""
    seeds = rng.integers(2**31, size=len(voters))

    def train(i: int) -> Voter:
        if not i:
            return _trained(voters[i], X, y, settings)
        order = np.random.default_rng(seeds[i]).permutation(len(X))
        return _trained(voters[i], picked(X, order), y[order], settings)

    return in_threads(train, list(range(len(voters))))


def _trained(voter: Voter, X: Readable, y: Array, settings: VoterSettings) -> Voter:
    categories, counts, limit = (
        settings.categories(voter),
        voter[2],
        settings.max_categories,
    )
    for _ in range(settings.n_passes):
        with explaining_the_limit(settings.vigilance, limit):
            winners, changed = learning_pass(categories, X, limit, y)
        counts = zero_padded(counts, categories.count)
        np.add.at(counts, (winners, y), np.int32(1))
        if not changed:
            break
    return categories.templates.copy(), categories.classes.copy(), counts
