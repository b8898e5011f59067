"""How often a mixture's 95% confidence intervals cover the true coefficients."""

import numpy as np
from scipy.special import expit

from skmodular import MixtureOfExperts

from .measure import show

N_DRAWS = 1000
N_ROWS = 400
SHARE = 0.7
INTERCEPTS = np.array([1.0, -1.0])
TARGETS = {
    "gaussian": lambda rng, eta, n: rng.normal(eta, 0.5),
    "student": lambda rng, eta, n: eta + 0.4 * rng.standard_t(4, N_ROWS),
    "poisson": lambda rng, eta, n: rng.poisson(n * np.exp(eta)),
    "negative_binomial": lambda rng, eta, n: rng.poisson(
        n * np.exp(eta) * rng.gamma(8, 1 / 8, N_ROWS)
    ),
    "binomial": lambda rng, eta, n: rng.binomial(n, expit(eta)),
    "gamma": lambda rng, eta, n: np.exp(eta) * rng.gamma(8, 1 / 8, N_ROWS),
}
COUNTS = "poisson", "negative_binomial", "binomial"
# Each family with slopes of its own, and two with a shared slope.
CASES = [(family, False) for family in TARGETS] + [
    ("gaussian", True),
    ("poisson", True),
]


def coverage(cases: list[tuple[str, bool]] = CASES) -> None:
    rows = []
    for family, is_shared in cases:
        hits = [_are_covered(family, is_shared, seed) for seed in range(N_DRAWS)]
        shares = 100 * np.mean(hits, axis=0)
        name = f"{family}, shared slope" if is_shared else family
        rows.append((name, shares.mean(), shares.min(), shares.max()))
    show("95% intervals of two experts", ["", "mean", "lowest", "highest"], rows)


def _are_covered(family: str, is_shared: bool, seed: int) -> np.ndarray:
    """For each term of the summary, in one simulated table."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 2, N_ROWS)
    exposure = rng.integers(10, 30, N_ROWS)
    experts = (rng.random(N_ROWS) > SHARE) * 1
    slopes = np.array([0.4, 0.4 if is_shared else -0.3])
    y = TARGETS[family](rng, INTERCEPTS[experts] + slopes[experts] * x, exposure)
    model = MixtureOfExperts(
        2,
        family=family,
        solver="em",
        alpha=0,
        gate_features=[],
        shared_features=[0] if is_shared else None,
        random_state=seed,
    )
    model.fit(x[:, None], y, exposure=exposure if family in COUNTS else None)
    table = model.summary().to_frame()
    of_experts = [*INTERCEPTS, slopes[0]] if is_shared else np.c_[INTERCEPTS, slopes]
    truth = np.append(of_experts, np.log((1 - SHARE) / SHARE))
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()
