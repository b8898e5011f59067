"""Plumbing that knows nothing of tables or networks."""

from .jit import exact_kernel, finite_kernel, kernel
from .params import (
    CLASS_WEIGHT,
    COUNT,
    EFFORT,
    ESTIMATOR,
    FRACTION,
    MONOTONIC_CST,
    N_JOBS,
    NON_NEGATIVE,
    NUMBER,
    POSITIVE,
    RATE,
    REPEATS,
    SHARE,
    SPLITTER,
    UNIT_INTERVAL,
    UNITS,
    Constraints,
    between,
    check_params,
    check_quantiles,
    counts_in,
    one_of,
    output_container,
    require_at_most,
    settings_of,
    take_rows,
)
from .random import make_rng, seeded_clone
from .stored import State, migration, new_instance, register_public, storable
from .threads import in_processes, in_threads, jobs_of, run_serially, serial_blas
from .types import Array, Method, Rng, Seed, Signs, Table
from .warn import warn_unconverged
