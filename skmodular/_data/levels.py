"""The levels of a category, and which of them a new value is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from .dates import as_datetime, is_period

# From here on, a float cannot tell neighbouring whole numbers apart.
LARGEST_WHOLE = 2**53
_HASH_BYTES = 6
_TRUTH_VALUES = {"true": 1, "false": 0}


def is_missing(cell: Any) -> bool:
    if cell is None or type(cell).__name__ == "NAType":
        return True
    return not isinstance(cell, np.ndarray) and bool(cell != cell)


def level_of(cell: Any) -> Any:
    """A cell as a plain Python value, or None for a gap."""
    if isinstance(cell, str):
        return str(cell).strip() or None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, np.generic):
        cell = cell.item()
    if is_missing(cell):
        return None
    if isinstance(cell, complex):
        raise ValueError("Complex data not supported. Pass its two parts as columns.")
    if isinstance(cell, float | Decimal):
        # A column of whole numbers turns to floats as soon as it has a gap.
        is_exact = isinstance(cell, Decimal) or abs(cell) < LARGEST_WHOLE
        return int(cell) if is_exact and float(cell).is_integer() else float(cell)
    if isinstance(cell, bytes):
        return level_of(cell.decode())
    if isinstance(cell, timedelta):  # pandas spells its own subclass otherwise
        return timedelta(cell.days, cell.seconds, cell.microseconds)
    return cell if isinstance(cell, int | date | time) or is_period(cell) else str(cell)


def as_number(level: Any) -> float | None:
    """The level as a number, or None. Python would read a code like "1_2" as 12."""
    try:
        return None if "_" in str(level) else float(level)
    except (TypeError, ValueError):
        return None


def storable(level: Any) -> Any:
    return level if isinstance(level, str | int | float) else str(level)


def type_of_levels(levels: Iterable[Any]) -> str:
    """Either "numbers", if doubles can hold them all, or "text"."""
    fit = (isinstance(n, int | float) and abs(n) <= LARGEST_WHOLE for n in levels)
    return "numbers" if all(fit) else "text"


def digest_of(level: Any) -> int:
    """A whole number that depends on the level alone, and that a float can hold."""
    return int.from_bytes(
        blake2b(str(level).encode(), digest_size=_HASH_BYTES).digest()
    )


class LevelIndex:
    """Finds a value among some levels.

    Two texts are the same level only if they are spelled alike, since "401.10" is not
    "401.1". Where one side is not text, the value decides.
    """

    def __init__(self, levels: list[Any]) -> None:
        self.levels = levels
        self._spellings = {str(level): code for code, level in enumerate(levels)}

    def matches(self, level: Any) -> list[int]:
        """The codes of the levels that `level` may be."""
        spelled = self._spellings.get(str(level))
        is_text = isinstance(level, str)
        if spelled is not None and (is_text or not self._is_text(spelled)):
            return [spelled]
        value = _value_of(level)
        codes = self._by_value.get(value, [])
        if isinstance(value, float) and (abs(value) >= LARGEST_WHOLE or not codes):
            codes = self._by_rounded_value.get(_rounded(value), [])
        # Levels that were dates are stored as text.
        if is_text and not isinstance(value, datetime):
            return [code for code in codes if not self._is_text(code)][:1]
        return codes if codes or spelled is None else [spelled]

    def in_any_case(self, text: str) -> int | None:
        return self._folded.get(text.casefold())

    @cached_property
    def are_words(self) -> bool:
        """Whether there are levels, and none has a value."""
        return bool(self.levels) and not self._by_value

    def _is_text(self, code: int) -> bool:
        return isinstance(self.levels[code], str)

    @cached_property
    def _folded(self) -> dict[str, int]:
        pairs = reversed(self._spellings.items())
        return {text.casefold(): code for text, code in pairs}

    @cached_property
    def _by_value(self) -> dict[Hashable, list[int]]:
        codes = defaultdict(list)
        for code, level in enumerate(self.levels):
            if (value := _value_of(level)) is not None:
                codes[value].append(code)
        return dict(codes)

    @cached_property
    def _by_rounded_value(self) -> dict[float, list[int]]:
        rounded: dict[float, list[int]] = defaultdict(list)
        for value, codes in self._by_value.items():
            if isinstance(value, int | float):
                rounded[_rounded(value)] += codes
        return dict(rounded)


def joined_levels(known: Iterable[Any], found: Iterable[Any]) -> list[Any]:
    """The known levels, and then the new ones in order: numbers before text."""
    old = LevelIndex(list({str(level): level for level in known}.values()))
    new = [level for level in found if not (old.levels and old.matches(level))]
    texts = LevelIndex([level for level in new if isinstance(level, str)])
    others = [
        storable(level)
        for level in new
        if not isinstance(level, str) and not texts.matches(level)
    ]
    levels = dict.fromkeys(others + texts.levels)
    return old.levels + sorted(
        levels, key=lambda level: (isinstance(level, str), level)
    )


def _value_of(level: Any) -> Hashable | None:
    """The number or the date that a level stands for, if any."""
    if isinstance(level, int | float):
        return level
    if not isinstance(level, str):
        return as_datetime(level)
    number = as_number(level)
    if number is None:
        return as_datetime(level) or _TRUTH_VALUES.get(level.casefold())
    if not np.isfinite(number):
        return None
    return level_of(Decimal(level))


def _rounded(number: float) -> float:
    """As a narrower column holds it: single precision, or a float for a long code."""
    is_fraction = abs(number) < LARGEST_WHOLE and number % 1
    return float(np.float32(number) if is_fraction else number)
