"""The bases of the estimators, and the steps that every fit takes."""

from .classifier import Classifier
from .clusterer import Quantizer
from .job import (
    ENCODED_INPUT,
    PREDICTION,
    Job,
    Result,
    finish,
    finish_readout,
    in_memory,
    run_starts,
    sampled,
    without_outliers,
)
from .methods import fit_method, partial_fit_method, row_by_row
from .network import Needs, NetworkEstimator
from .progress import Progress
from .regressor import Regressor
from .restarts import first_best, restarts
from .smoothing import input_noise_level, noise_to_signal, with_noise_penalty
from .stream import can_stream, classifier_partial_fit, regressor_partial_fit
