"""How estimators and modules are pickled."""

from typing import Any

from sklearn.base import BaseEstimator

FORMAT = 1


class Stored(BaseEstimator):
    """An object with parameters, whose pickles carry a format number."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        stored_format = state.pop("_format")
        if stored_format > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {stored_format}, "
                f"but the installed skmodular reads formats up to {FORMAT}. "
                "Upgrade skmodular to open it."
            )
        super().__setstate__(state)


def publish(namespace: dict[str, Any]) -> None:
    """Pickle a package's classes under its name, so that their files can move."""
    for name in namespace["__all__"]:
        if isinstance(namespace[name], type):
            namespace[name].__module__ = namespace["__name__"]
