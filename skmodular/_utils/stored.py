"""How estimators, modules and encoders are pickled."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, TypeVar

FORMAT = 3

Kind = TypeVar("Kind", bound=type)
State = dict[str, Any]
# Brings an object's attributes from one format to the next, in place.
Migration = Callable[[State], None]

_public_classes: dict[str, type] = {}
_migrations: dict[tuple[type, int], Migration] = {}


def storable(cls: Kind) -> Kind:
    """Give a class's pickles a format number, and its public name for its path."""
    base: Any = cls
    get_state = base.__getstate__
    set_state = base.__setstate__

    def __getstate__(self: object) -> State:
        return {**get_state(self), "_format": FORMAT}

    def __setstate__(self: object, state: State) -> None:
        set_state(self, _migrated(type(self), dict(state)))

    def __reduce_ex__(self: object, protocol: int) -> str | tuple[object, ...]:
        name = type(self).__name__
        if _public_classes.get(name) is not type(self):
            return object.__reduce_ex__(self, protocol)
        return new_instance, (name,), self.__getstate__()

    base.__getstate__ = __getstate__
    base.__setstate__ = __setstate__
    base.__reduce_ex__ = __reduce_ex__
    return cls


def register_public(namespace: dict[str, Any]) -> None:
    """Store the classes of a package's ``__all__`` by name, so that files can move."""
    _public_classes.update({name: namespace[name] for name in namespace["__all__"]})


def new_instance(name: str) -> Any:
    """An empty instance of a public class. Pickles call this function."""
    return object.__new__(_public_classes[name])


new_instance.__module__ = "skmodular"


def migration(cls: type, old_format: int) -> Callable[[Migration], None]:
    """Register a step from `old_format` to the next, for `cls` and its subclasses."""
    return partial(_migrations.__setitem__, (cls, old_format))


def _migrated(cls: type, state: State) -> State:
    stored_format = state.pop("_format")
    if stored_format > FORMAT:
        raise ValueError(
            f"This {cls.__name__} was stored in format {stored_format}, but the "
            f"installed skmodular reads formats up to {FORMAT}. Upgrade skmodular to "
            "open it."
        )
    for old_format in range(stored_format, FORMAT):
        # A parameter that came later has its default.
        for name, parameter in signature(cls).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)
        for ancestor in cls.__mro__:
            if (ancestor, old_format) in _migrations:
                _migrations[ancestor, old_format](state)
    return state
