"""The bases of the estimators, and the steps that every fit takes."""

from .calibration import (
    CALIBRATION,
    TRUST,
    log_shares,
    on_validation,
    power_and_offsets,
    with_calibration,
    with_mean_kept,
)
from .classifier import Classifier
from .clusterer import Quantizer
from .descending import input_noise_level, train, without_costs
from .estimator import Estimator
from .job import (
    ENCODED_INPUT,
    PREDICTION,
    Job,
    Result,
    finish,
    finish_readout,
    in_memory,
    mean_error,
    on_raw_columns,
    run_starts,
    sampled,
)
from .methods import fit_method, partial_fit_method, row_by_row
from .network import Needs, NetworkEstimator
from .preparing import raw_job, with_splits, with_validation_set
from .progress import UNWATCHED, Progress
from .regressor import Regressor
from .restarts import first_best, restarts
from .stream import (
    can_stream,
    classifier_partial_fit,
    learn_batch,
    regressor_partial_fit,
)
from .supplied import fit_with_weights, starting_centers
from .warm_up import warm_up
