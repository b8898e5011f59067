"""Temporary."""

import os


def P(k, d):
    return (
        type(d)(float(os.environ.get(k, d)))
        if not isinstance(d, int)
        else float(os.environ.get(k, d))
    )
