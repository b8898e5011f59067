"""What a module is, graphs of modules, and the one training loop."""

from .graph import FEATURES, INPUT, READOUT, TARGET, Graph, Step, plain_step
from .module import Cost, Module, Start, Weights, require_shape
from .optimizers import BATCH_SIZE, Descent, PerArray
from .training import (
    VALIDATION_FRACTION,
    EarlyStopping,
    Training,
    epochs_for,
    warn_if_short,
)
