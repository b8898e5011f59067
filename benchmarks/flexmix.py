"""EM beside R's flexmix, where Rscript has it."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from skmodular import MixtureOfExperts

from .measure import show, timed
from .r import has_r, run_r
from .tables import Table

# The table, its experts, the starts, and the iterations or 0 for convergence.
CASES = [
    ("tone", 2, 20, 0),
    ("mcycle", 3, 20, 0),
    ("mcycle", 4, 20, 0),
    ("kin8nm", 8, 1, 60),
]


def compare(tables: list[Table], seed: int) -> None:
    by_name, with_peer, rows = (
        {table.name: table for table in tables},
        has_r("flexmix"),
        [],
    )
    for name, n_experts, n_init, n_iter in (
        case for case in CASES if case[0] in by_name
    ):
        table = by_name[name]
        limits = {"max_iter": n_iter, "tol": 0} if n_iter else {}
        model = MixtureOfExperts(
            n_experts, solver="em", alpha=0, n_init=n_init, random_state=seed, **limits
        )
        seconds = timed(model.fit, table.X, table.y, repeat=2)[1]
        ours = (
            seconds,
            model.log_density(table.X, table.y).sum(),
            model.noise_std_.min() / table.y.std(),
        )
        theirs = (
            run_r(
                "flexmix.R",
                scale(table.X),
                table.y,
                n_experts,
                n_init,
                n_iter,
                seed,
                "gaussian",
            )
            if with_peer
            else [np.nan] * 2
        )
        rows.append((f"{name}, {n_experts} experts", *ours, *theirs))
    if rows:
        header = [
            "",
            "seconds",
            "log-likelihood",
            "least noise / SD",
            "flexmix seconds",
            "its log-likelihood",
        ]
        show("Mixtures by EM", header, rows)


def counts(tables: list[Table], seed: int) -> None:
    """Three Poisson experts under a gate, for 50 iterations."""
    for table in (table for table in tables if table.name == "doctor_visits"):
        X = scale(pd.get_dummies(table.X.dropna(axis=1), drop_first=True, dtype=float))
        model = MixtureOfExperts(
            3,
            family="poisson",
            solver="em",
            alpha=0,
            max_iter=50,
            tol=0,
            random_state=seed,
        )
        rows = [
            (
                "ours",
                timed(model.fit, X, table.y, repeat=2)[1],
                model.log_density(X, table.y).sum(),
            )
        ]
        if has_r("flexmix"):
            rows.append(
                ("flexmix", *run_r("flexmix.R", X, table.y, 3, 1, 50, seed, "poisson"))
            )
        show("Poisson mixtures by EM", ["", "seconds", "log-likelihood"], rows)
