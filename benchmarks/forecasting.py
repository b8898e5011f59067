"""A forecast from raw timestamps, beside one from calendar features made by hand."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

from skmodular import CommitteeRegressor
from skmodular.datasets import make_demand

MONTH = 31 * 24


def with_features_by_hand(X: pd.DataFrame) -> pd.DataFrame:
    times = pd.DatetimeIndex(X["time"])
    daily = 2 * np.pi * times.hour / 24
    yearly = 2 * np.pi * times.day_of_year / 365.25
    return X.assign(
        time=np.arange(len(X)),
        weekday=times.day_name(),
        cos_daily=np.cos(daily),
        sin_daily=np.sin(daily),
        cos_yearly=np.cos(yearly),
        sin_yearly=np.sin(yearly),
    )


def error_on_last_month(X: pd.DataFrame, y: np.ndarray, cv: object, seed: int) -> float:
    model = CommitteeRegressor(cv=cv, random_state=seed).fit(X[:-MONTH], y[:-MONTH])
    return root_mean_squared_error(y[-MONTH:], model.predict(X[-MONTH:]))


def against_features_by_hand(seeds: Sequence[int]) -> None:
    for cv in None, TimeSeriesSplit(3, test_size=MONTH):
        raw = []
        by_hand = []
        for seed in seeds:
            X, y = make_demand(random_state=seed)
            raw.append(error_on_last_month(X, y, cv, seed))
            by_hand.append(error_on_last_month(with_features_by_hand(X), y, cv, seed))
        print(f"cv={cv}: RMSE {np.mean(raw):.2f} raw, {np.mean(by_hand):.2f} by hand")
