"""Warnings that point at the user's own line."""

import sys
import warnings
from types import FrameType

from sklearn.exceptions import ConvergenceWarning

_LIBRARIES = {"skmodular", "sklearn", "joblib", "contextlib"}


def warn_unconverged(message: str) -> None:
    """Issue a ConvergenceWarning from the nearest caller outside the libraries."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and _package_of(frame) in _LIBRARIES:
        frame = frame.f_back
        level += 1
    warnings.warn(message, ConvergenceWarning, stacklevel=level)


def _package_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").split(".")[0]
