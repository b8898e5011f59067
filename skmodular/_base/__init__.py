"""The bases of the estimators, and the steps that every fit takes."""

from .calibration import (
    CALIBRATION,
    TRUST,
    calibrated,
    can_calibrate,
    class_shifts,
    expected_power,
    log_shares,
    power_and_offsets,
    with_calibration,
)
from .classifier import Classifier
from .clusterer import Quantizer
from .descending import input_noise_level, train, without_costs
from .estimator import Estimator, TargetReader
from .floors import Floor
from .intervals import Intervals, optimism
from .job import (
    ENCODED_INPUT,
    PREDICTION,
    SCALED_TARGET,
    EncodedJob,
    Job,
    RawJob,
    Result,
    ScaledJob,
)
from .learner import ASSESSED_ROWS, Learner, predictions
from .methods import fit_method, partial_fit_method, row_by_row
from .needs import Needs, WeightMeaning
from .network import NetworkEstimator
from .noise import NOISE_SCALE, with_noise_scale
from .nonnegative import floored, least_values, without_floor
from .observing import observed
from .partial_fit import can_stream, classifier_partial_fit, regressor_partial_fit
from .preparing import Holdout, Past, encoded, prepare
from .progress import UNWATCHED, Progress
from .regressor import Regressor
from .restarts import first_best, restarts
from .shrinking import shrinkage, shrunk
from .solving import (
    finish,
    finish_readout,
    in_memory,
    mean_error,
    run_starts,
    sampled,
    total_ratio,
    with_mean_kept,
)
from .stream import MEMORY
from .stream_state import KeptRows, RunningAverage, SolverMemory, Stream, TargetBounds
from .supplied import fit_with_weights, starting_centers
from .warm_up import warm_up
