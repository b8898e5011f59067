"""ART 2-A and ART 3, whose categories are directions.

ART 2-A is Carpenter, Grossberg and Rosen's (1991) algebraic form of ART 2. Its
patterns are of unit length, so the match ``I . z`` is a cosine. ART 3 (Carpenter and
Grossberg, 1990) shares the patterns and the learning here, and differs in the search,
which chemical transmitters drive.
"""

import numpy as np

from .._data import Readable, derived, zero_padded
from .._utils import Array, kernel
from ._continuous import Continuous
from ._resonance import Categories

_DEFAULT_RATE = 0.05
# The noise threshold, as a share of the highest that the paper allows.
_NOISE_SHARE = 0.01
# So that rounding does not break ties.
_MATCH_TOLERANCE = 1e-12

# ART 3: the Euler step, the base rate of release, and the winner's activity.
_TIME_STEP = 0.005
_RELEASE = 0.1
_ACTIVITY = 100.0
_STEPS_TO_RESET = 5
# The search is limited to this many nodes and resets.
_N_CONTENDERS = 8
_MAX_RESETS = 100
_NONE_ACTIVE = -1


def noise_floor(width: int) -> float:
    """The threshold theta, which must lie below ``1 / sqrt(width)``."""
    return _NOISE_SHARE / np.sqrt(width)


def unit_patterns(X: Array) -> Array:
    """``N(threshold(N(x)))``, where N scales to unit length. A zero row stays zero."""
    unit = _unit_rows(X)
    return _unit_rows(np.where(np.abs(unit) > noise_floor(X.shape[1]), unit, 0))


def _unit_rows(X: Array) -> Array:
    lengths = np.sqrt(np.vecdot(X, X))[:, None]
    return X / np.where(lengths > 0, lengths, 1)


class Analog(Continuous):
    """The `Variant` whose rows are directions: the columns are scaled, not shifted."""

    scaling = "size"
    ignores_zero_rows = True
    has_transmitters = False

    def patterns(self, X: Readable) -> Readable:
        encoder = self.encoder
        return derived(
            lambda X: unit_patterns(encoder.encode(X)), X, width=encoder.width
        )

    def no_templates(self) -> Array:
        return np.empty((0, self.encoder.width))

    def categories(
        self, templates: Array, vigilance: float, choice: float, rate: float | None
    ) -> Categories:
        if choice >= templates.shape[1] ** -0.5:
            raise ValueError(
                "ART 2 and 3 need choice < 1 / sqrt(n_features), or no category could "
                f"outbid an unused node. Got {choice}."
            )
        return AnalogCategories(
            templates, vigilance, choice, rate or _DEFAULT_RATE, self.has_transmitters
        )

    def readable(self, templates: Array) -> Array:
        return self.encoder.decode(templates)


class AnalogWithTransmitters(Analog):
    """The `Variant` for ART 3."""

    has_transmitters = True


class AnalogCategories:
    """Templates of unit length."""

    def __init__(
        self,
        templates: Array,
        vigilance: float,
        choice: float,
        learning_rate: float,
        has_transmitters: bool,
    ) -> None:
        self.count = len(templates)
        self._weights = np.array(templates)
        self._vigilance = vigilance - _MATCH_TOLERANCE
        self._choice = float(choice)
        self._learning_rate = float(learning_rate)
        self._has_transmitters = has_transmitters

    @property
    def templates(self) -> Array:
        return self._weights[: self.count]

    @property
    def capacity(self) -> int:
        return len(self._weights)

    def reserve(self, capacity: int) -> None:
        """Make room for exactly `capacity` categories."""
        self._weights = zero_padded(self.templates, capacity)

    def present(self, X: Array, labels: Array, learn: bool) -> tuple[int, bool]:
        n_done, self.count = _present(
            X,
            labels,
            self._weights,
            self.count,
            self._vigilance,
            self._choice,
            self._learning_rate if learn else 0.0,
            noise_floor(X.shape[1]),
            self._has_transmitters,
        )
        return n_done, learn

    def matches(self, X: Array) -> Array:
        return X @ self.templates.T


@kernel
def _present(
    X: Array,
    labels: Array,
    weights: Array,
    count: int,
    vigilance: float,
    choice: float,
    rate: float,
    floor: float,
    has_transmitters: bool,
) -> tuple[int, int]:
    matches = np.empty(len(weights))
    for i in range(len(X)):
        pattern = X[i]
        uncommitted = 0.0
        for j in range(len(pattern)):
            uncommitted += choice * abs(pattern[j])
        _products(weights, pattern, matches[:count])
        # A category must also outbid an unused node, whose weights all equal `choice`.
        least_match = max(vigilance, uncommitted)
        winner = -1
        best = -np.inf
        for k in range(count):
            if matches[k] > best + _MATCH_TOLERANCE:
                winner = k
                best = matches[k]
        if best < least_match or uncommitted == 0:
            winner = -1
        elif has_transmitters:
            winner, _ = transmitter_search(
                pattern, weights[:count], matches, least_match
            )

        if rate and winner >= 0:
            _learn(weights[winner], pattern, rate, floor)
        elif rate and uncommitted > 0:
            if count == len(weights):
                return i, count
            winner = count
            count += 1
            for j in range(len(pattern)):
                weights[winner, j] = pattern[j]
        labels[i] = winner
    return len(X), count


@kernel
def _products(weights: Array, pattern: Array, products: Array) -> None:
    for k in range(len(products)):
        total = 0.0
        for j in range(len(pattern)):
            total += weights[k, j] * pattern[j]
        products[k] = total


@kernel
def _learn(template: Array, pattern: Array, rate: float, floor: float) -> None:
    """``z <- N(rate * N(psi) + (1 - rate) * z)``; psi is the input on z's support."""
    psi_squares = 0.0
    for j in range(len(pattern)):
        psi_squares += pattern[j] ** 2 * (abs(template[j]) > floor)
    if psi_squares == 0:
        return
    squares = 0.0
    for j in range(len(pattern)):
        psi = pattern[j] * (abs(template[j]) > floor)
        template[j] = rate * psi / np.sqrt(psi_squares) + (1 - rate) * template[j]
        squares += template[j] ** 2
    for j in range(len(pattern)):
        template[j] /= np.sqrt(squares)


@kernel
def transmitter_search(
    pattern: Array, weights: Array, matches: Array, least_match: float
) -> tuple[int, int]:
    """ART 3's winner and its count of resets. Some category must match.

    Each path has free transmitter u, which starts at its weight z, and bound
    transmitter v. With a signal S and the node's activity x, it releases ``R = 0.1 u S
    (x + 1)``: ``du/dt = z - u - R`` and ``dv/dt = R - v``. The node with most v wins. A
    reset clears v and leaves u depleted, so that the next choice leans away from the
    failed node.
    """
    width = len(pattern)
    peak = 0.0
    for j in range(width):
        peak = max(peak, abs(pattern[j]))
    # The signal is faster than linear, so choice stresses what the match does not.
    signal = np.empty(width)
    inputs = np.empty(len(weights))
    for j in range(width):
        signal[j] = pattern[j] * abs(pattern[j]) / peak**2
    _products(weights, signal, inputs)
    contenders = _contenders(inputs, matches, least_match)

    free = np.empty((len(contenders), width))
    bound = np.zeros((len(contenders), width))
    for c in range(len(contenders)):
        for j in range(width):
            free[c, j] = weights[contenders[c], j]
    for n_resets in range(_MAX_RESETS):
        active = _release(weights, contenders, signal, free, bound, _NONE_ACTIVE)
        if matches[contenders[active]] >= least_match:
            return contenders[active], n_resets
        for _ in range(_STEPS_TO_RESET):
            _release(weights, contenders, signal, free, bound, active)
        bound.fill(0)
    return contenders[-1], _MAX_RESETS


@kernel
def _contenders(inputs: Array, matches: Array, least_match: float) -> Array:
    """The nodes of strongest input, ending with the strongest one that matches."""
    contenders = np.empty(_N_CONTENDERS, np.intp)
    for c in range(_N_CONTENDERS):
        must_match = c == _N_CONTENDERS - 1
        strongest = -1
        strength = -np.inf
        for k in range(len(inputs)):
            if inputs[k] > strength and (not must_match or matches[k] >= least_match):
                strongest = k
                strength = inputs[k]
        contenders[c] = strongest
        inputs[strongest] = -np.inf
        if matches[strongest] >= least_match:
            return contenders[: c + 1]
    return contenders


@kernel
def _release(
    weights: Array,
    contenders: Array,
    signal: Array,
    free: Array,
    bound: Array,
    active: int,
) -> int:
    """One Euler step on every path; gives the node with most bound transmitter."""
    leader = 0
    most = -np.inf
    for c in range(len(contenders)):
        gain = _RELEASE * (1 + _ACTIVITY * (c == active))
        total = 0.0
        for j in range(len(signal)):
            released = gain * abs(signal[j]) * free[c, j]
            weight = weights[contenders[c], j]
            free[c, j] += _TIME_STEP * (weight - free[c, j] - released)
            bound[c, j] += _TIME_STEP * (released - bound[c, j])
            # A negative input drives an off-channel, which inhibits where z > 0.
            total += np.sign(signal[j]) * bound[c, j]
        if total > most:
            leader = c
            most = total
    return leader
