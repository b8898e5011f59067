"""The base of the fitted objects that describe a table."""

from dataclasses import dataclass, fields
from typing import Any

from .._utils import storable


@storable
@dataclass(frozen=True, eq=False)
class Record:
    """An immutable dataclass whose fields, but not its caches, are stored."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
