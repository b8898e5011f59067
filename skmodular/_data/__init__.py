"""From the user's table to the rows that a solver sees."""

from .blocks import Sums, map_blocks, row_blocks, zero_padded
from .chunks import AllRows, Chunks
from .columns import CATEGORY, NUMBER_COLUMN, ORDERED
from .dask import (
    computed,
    has_rows,
    in_turn,
    is_dask,
    placeholder,
    refuse_dask,
    row_parts,
    stack_parts,
)
from .encoder import Encoder, affine_encoder
from .encoding import Encoding, fit_encoder
from .merging import distinct_rows, merge_duplicates
from .rows import Rows, unlabelled
from .sampling import (
    dense_rows,
    first_rows,
    gather,
    sample_size,
    stratified_head,
    weighted_sample,
)
from .scaling import Scaling, column_bounds, fit_scaling, is_one_row
from .schema import Schema, column_positions, require_names
from .splits import mark_validation, mark_validation_by_content, split
from .streaming import after_batch, with_room_for_levels
from .target_encoding import encode_rows, with_lines_that_fit, with_target_means
from .targets import (
    class_positions,
    find_classes,
    one_hot,
    read_labels,
    read_values,
    require_target,
)
from .views import Readable, as_floats, derived, picked
from .weights import (
    MAX_REPEATED,
    check_weights,
    class_factors,
    count_observations,
    downweight_outliers,
    drop_zero_weights,
    mean_weight,
    require_weight,
    to_mean_one,
    weigh_classes,
    without_later_classes,
)
