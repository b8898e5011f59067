"""Numerical building blocks, on arrays and rows."""

from .activations import ACTIVATIONS, activate, activate_cascade, activation_codes
from .calibration import fit_calibration
from .kmeans import kmeans, lloyd, start_centers
from .linking import clear_count, link_prototypes, ward_joins
from .logistic import curvature, fit_softmax
from .mixtures import MIN_NOISE, posterior
from .moments import add_moments, spheres_from
from .polynomials import polynomial_factors
from .prototypes import (
    cell_sums,
    distances_to_own,
    fill_from_nearest,
    masked_cell_sums,
    masked_distances,
    nearest,
    neighbor_widths,
    squared_distances,
)
from .ridge import (
    column_sums,
    fit_ridge,
    most_probable_penalty,
    normal_equations,
    relevance,
    slopes_only,
    solve_ridge,
    with_ones,
)
from .softmax import (
    above_zero,
    are_probabilities,
    exp_in_place,
    shifted_exp,
    softmax,
    softmax_backward,
)
from .spheres import Spheres
from .trees import levels, n_branches, sibling_sums
