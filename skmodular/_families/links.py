"""The links between a mean and a linear predictor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._utils import Array

# These keep the links and their inverses finite.
MIN_MEAN = 1e-30
MAX_LOG_MEAN = 100.0
MIN_PROBABILITY = 1e-12


class LinkFunction(NamedTuple):
    """`slope` takes a mean, and gives its derivative by the linear predictor."""

    link: Callable[[Array], Array]
    mean: Callable[[Array], Array]
    slope: Callable[[Array], Array]


LINKS = {
    "identity": LinkFunction(link=np.asarray, mean=np.asarray, slope=np.ones_like),
    "log": LinkFunction(
        link=lambda mean: np.log(np.maximum(mean, MIN_MEAN)),
        mean=lambda eta: np.exp(np.clip(eta, -MAX_LOG_MEAN, MAX_LOG_MEAN)),
        slope=np.asarray,
    ),
    "logit": LinkFunction(
        link=lambda mean: logit(np.clip(mean, MIN_PROBABILITY, 1 - MIN_PROBABILITY)),
        mean=expit,
        slope=lambda mean: mean * (1 - mean),
    ),
}
