"""Plumbing that knows nothing of tables or networks."""

from .jit import exact_kernel, finite_kernel, kernel
from .params import (
    CLASS_WEIGHT,
    COUNT,
    COUNT_OR_ZERO,
    ESTIMATOR,
    FRACTION,
    N_JOBS,
    NON_NEGATIVE,
    NUMBER,
    POSITIVE,
    RATE,
    SHARE,
    UNIT_INTERVAL,
    Constraints,
    between,
    check_params,
    counts_in,
    one_of,
    output_container,
    settings_of,
)
from .random import make_rng, seeded_clone
from .stored import State, migration, new_instance, register_public, storable
from .threads import in_processes, in_threads, jobs_of, run_serially, serial_blas
from .types import Array, Method, Rng, Seed, Table
from .warn import warn_unconverged
