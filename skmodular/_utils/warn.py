"""Warnings that point at the user's own line."""

import sys
import warnings

from sklearn.exceptions import ConvergenceWarning

_LIBRARIES = {"skmodular", "sklearn", "joblib", "contextlib"}


def warn_unconverged(message: str) -> None:
    """Issue a ConvergenceWarning from the nearest caller outside the libraries."""
    frame, level = sys._getframe(), 1
    while frame.f_back:
        if frame.f_globals.get("__name__", "").split(".")[0] not in _LIBRARIES:
            break
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ConvergenceWarning, stacklevel=level)
