"""`in_domain`, which every supervised estimator takes as its method."""

from typing import Any

from .._data import as_floats, map_blocks
from .._utils import Array, Table
from .methods import row_by_row


@row_by_row
def in_domain(self: Any, X: Table, by_column: bool = False) -> Array:
    """Return whether each row resembles the training rows: its applicability domain.

    A row is outside if it has a value clearly beyond its column's range, a new level of
    a column that has few, a value that its other columns contradict, or mostly gaps. A
    later date alone does not put it outside.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    by_column : bool, default=False
        Whether to answer for each cell, which shows the columns at fault.

    Returns
    -------
    ndarray of bool, of shape (n_samples,) or (n_samples, n_features)
    """
    self._require_fitted()
    if self.domain_ is None:
        raise ValueError(
            f"This {type(self).__name__} was stored before it had a domain. Fit it "
            "again to use in_domain."
        )

    def of_block(cells: Array) -> Array:
        is_inside = self.domain_.contains(cells) & ~self._far_cells(cells)
        return is_inside if by_column else is_inside.all(axis=1)

    schema = self.encoder_.schema.without_orders
    return map_blocks(of_block, as_floats(self._read_unconverted(X, schema)))
