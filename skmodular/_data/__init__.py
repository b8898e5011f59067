"""From the user's table to the rows that a solver sees."""

from .blocks import Sums, map_blocks, row_blocks, zero_padded
from .calendars import DAY, FIRST_WEEKDAY, WEEKDAYS, Calendar
from .categories import GAP, cells_by_place, n_places, places_of, positions
from .chunks import AllRows, Chunks
from .curves import median_scales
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
from .domain import Domain, fit_domain
from .dtypes import in_time_zones
from .encoder import Encoder, affine_encoder
from .encoding import ColumnNeeds, fit_encoder
from .filling import with_gaps_filled
from .frames import library_of, names_of
from .given import Given
from .imputing import Imputer
from .kinds import CATEGORY, DATE, NUMBER_COLUMN, ORDERED
from .level_slopes import slopes_that_differ
from .levels import type_of_levels
from .lines import with_lines_that_fit, without_curves
from .merging import distinct_rows, merge_duplicates, number_rows
from .monotone import Monotone, require_two_classes
from .observations import Observations
from .record import Record
from .rows import Rows, Source, joined_rows, unlabelled
from .sampling import (
    dense_rows,
    evenly_spaced,
    first_rows,
    gather,
    sample_size,
    stratified_head,
    weighted_sample,
)
from .scaling import Scaling, column_bounds, fit_scaling, is_one_row
from .schema import MISSING_WORDS, UNSEEN, Schema, column_positions, require_names
from .splits import (
    Split,
    is_too_small_to_split,
    n_splits_for,
    validation_masks,
    with_chunk_groups,
)
from .streaming import (
    after_batch,
    in_local_times,
    with_local_times,
    with_room_for_levels,
)
from .target_encoding import encode_rows, with_target_means
from .targets import (
    class_positions,
    find_classes,
    one_hot,
    read_groups,
    read_labels,
    read_values,
    require_target,
)
from .views import Readable, as_floats, derived, picked, whole
from .warming import after_warm_up, with_later_columns, with_possible_codes
from .weights import (
    OpenClassWeight,
    check_weights,
    class_factors,
    discounted_for_groups,
    drop_zero_weights,
    independent_weights,
    mean_weight,
    require_weight,
    to_mean_one,
    weigh_classes,
)
