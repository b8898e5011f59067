"""What kind of column some values make, where the dtype does not say."""

import re
import warnings
from collections import Counter
from datetime import timedelta
from itertools import islice
from typing import Any

from .dates import as_datetime, is_spelled_date, seconds_of_time
from .levels import LARGEST_WHOLE, as_number

NUMBER_COLUMN = "number"
DATE = "date"
TIME = "time"
DURATION = "duration"
CATEGORY = "category"
ORDERED = "ordered"
EMPTY = "empty"

# Text with more distinct numbers than this is a column of numbers, however it was read.
_MAX_NUMBERS_AS_LEVELS = 20
# Also with decimal commas, thousands separators, a currency or a percent sign.
_LIKE_A_NUMBER = re.compile(
    r"[-+]?[$€£]?(\d*|\d{1,3}([., ']\d{3})+)([.,]\d+)?(?<=\d)([eE][-+]?\d+)? ?[%€]?"
)
# More distinct dates or sentences than this are not meant as a category's levels.
_MAX_TEXTS_AS_LEVELS = 30
_WORDS_PER_SENTENCE = 5
_SAMPLE_LEVELS = 200
# Codes recur, whereas amounts that were padded with zeros seldom do.
_ROWS_PER_CODE = 5
# An ID has more levels than this, and this share of its rows have one of their own.
_FEW_NAMES = 20
_ID_SHARE = 0.9

# How many rows have each level. Gaps are left out.
Counts = Counter[Any]


def kind_of(counts: Counts, name: str) -> str:
    """The kind of a column of text or objects."""
    if not counts:
        return CATEGORY
    if all(isinstance(level, timedelta) for level in counts):
        return DURATION
    if all(map(as_datetime, counts)):
        return DATE
    if all(seconds_of_time(level) is not None for level in counts):
        return TIME
    stray = next((level for level in counts if as_number(level) is None), None)
    if stray is None:
        return CATEGORY if _are_codes(counts) else NUMBER_COLUMN
    _refuse_spoiled_numbers(counts, name, stray)
    refuse_spelled_dates(counts, name)
    return CATEGORY


def has_leading_zeros(counts: Counts) -> bool:
    """Whether the levels are whole numbers, of which some are padded."""
    if not all(str(level).isdecimal() for level in counts):
        return False
    return any(len(text) > 1 and text[0] == "0" for text in map(str, counts))


def recur_like_codes(counts: Counts) -> bool:
    return counts.total() >= _ROWS_PER_CODE * len(counts)


def are_long(counts: Counts) -> bool:
    """Whether the levels are whole numbers, of which some are too long for a float."""
    if not all(str(level).removeprefix("-").isdecimal() for level in counts):
        return False
    return any(abs(int(level)) > LARGEST_WHOLE for level in counts)


def are_long_codes(counts: Counts) -> bool:
    """Long integers that seldom recur, and stay apart as floats, are measurements."""
    return recur_like_codes(counts) or 2 * len(set(map(float, counts))) <= len(counts)


def is_id(counts: Counts) -> bool:
    n_single = sum(count == 1 for count in counts.values())
    return len(counts) > _FEW_NAMES and n_single > _ID_SHARE * counts.total()


def warn_of_lost_meaning(counts: Counts, name: str) -> None:
    """For a column of text that is read as a category, but is hardly meant as one."""
    if len(counts) <= _MAX_TEXTS_AS_LEVELS:
        return
    sample = list(islice(counts, _SAMPLE_LEVELS))
    n_dates = sum(is_spelled_date(str(level)) for level in sample)
    n_words = sum(len(str(level).split()) for level in sample)
    if 2 * n_dates > len(sample):
        stray = next((level for level in counts if not is_spelled_date(level)), None)
        warnings.warn(
            f"Column {name} looks like dates, but is read as a category because it "
            f"holds {stray!r}. Convert it with pandas.to_datetime(errors='coerce').",
            stacklevel=2,
        )
    elif n_words >= _WORDS_PER_SENTENCE * len(sample) and not recur_like_codes(counts):
        warnings.warn(
            f"Column {name} holds sentences, but text is read as a category, so their "
            "words are ignored. To use them, put make_column_transformer("
            f"(TfidfVectorizer(), {name}), ...) before the model, as the guide to "
            "tables shows.",
            stacklevel=2,
        )


def _are_codes(counts: Counts) -> bool:
    if has_leading_zeros(counts) and recur_like_codes(counts):
        return True
    if not are_long(counts):
        return False
    return any(isinstance(level, str) for level in counts) or are_long_codes(counts)


def _refuse_spoiled_numbers(counts: Counts, name: str, stray: Any) -> None:
    n_numbers = sum(bool(_LIKE_A_NUMBER.fullmatch(str(level))) for level in counts)
    if n_numbers > max(_MAX_NUMBERS_AS_LEVELS, len(counts) / 2):
        raise ValueError(
            f"Column {name} looks like numbers, but holds the text {stray!r}. Convert "
            "it to numbers, for instance with read_csv's decimal, thousands or "
            "na_values, or make it categorical if these are codes."
        )


def refuse_spelled_dates(counts: Counts, name: str) -> None:
    if len(counts) > _MAX_TEXTS_AS_LEVELS and all(map(is_spelled_date, counts)):
        example = next(level for level in counts if not as_datetime(level))
        raise ValueError(
            f"Column {name} holds dates such as {example!r}, but only YYYY-MM-DD is "
            "read from text. Convert it with pandas.to_datetime and its format, or "
            "make it categorical if these are labels."
        )
