"""Reading text in ONNX as `Schema.read` does: without regard to blanks or case.

ONNX can neither strip nor fold text, but it can match regular expressions. Each level's
number is put together from its bits, with one expression for each bit.
"""

import re
import sys
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from .._data import MISSING_WORDS, UNSEEN, Schema
from ._writer import Writer

# The runtime limits the size of an expression, so levels are matched in groups.
_GROUP_SIZE = 255


def codes_of_text(writer: Writer, schema: Schema, column: int, text: str) -> str:
    """Each cell's level, `UNSEEN`, or NaN if it is missing."""
    levels = schema.levels[column]
    folded = [str(level).casefold() for level in levels]
    n_alike = Counter(folded)
    firsts = {word: code for code, word in reversed(list(enumerate(folded)))}
    in_any_case = {code: f"(?i:{_spellings(levels[code])})" for code in firsts.values()}
    exactly = {
        code: _spellings(level)
        for code, level in enumerate(levels)
        if n_alike[folded[code]] > 1
    }
    codes = writer.Where(is_missing(writer, text), np.nan, float(UNSEEN))
    # A later match takes the place of an earlier one.
    for patterns in in_any_case, exactly:
        items = list(patterns.items())
        for start in range(0, len(items), _GROUP_SIZE):
            group = dict(items[start : start + _GROUP_SIZE])
            codes = _with_matches(writer, text, group, codes)
    return codes


def parsed_numbers(writer: Writer, text: str) -> str:
    known = writer.Where(is_missing(writer, text), np.array("nan", object), text)
    for word, digit in ("True", "1"), ("False", "0"):
        is_word = _matches(writer, text, [word])
        known = writer.Where(is_word, np.array(digit, object), known)
    return writer.number(known)


def is_missing(writer: Writer, text: str) -> str:
    return _matches(writer, text, ["", *map(_literal, MISSING_WORDS)])


def _with_matches(
    writer: Writer, text: str, patterns: dict[int, str], codes: str
) -> str:
    """The `codes`, with that of its pattern for each text that matches one."""
    n_bits = len(patterns).bit_length()
    numbered = list(enumerate(patterns.values(), start=1))
    bits = [
        _matches(writer, text, [pattern for k, pattern in numbered if k >> bit & 1])
        for bit in range(n_bits)
    ]
    values = 2.0 ** np.arange(n_bits)[:, None]
    numbers = writer.MatMul(writer.number(writer.join(bits)), values)
    table = np.resize(np.array([0, *patterns], float), 2**n_bits)
    found = writer.Gather(table, writer.integer(numbers))
    return writer.Where(writer.Greater(numbers, 0.0), found, codes)


def _matches(writer: Writer, text: str, patterns: list[str]) -> str:
    choices = "|".join(patterns)
    return writer.RegexFullMatch(text, pattern=f"{_blanks()}(?:{choices}){_blanks()}")


def _spellings(level: Any) -> str:
    """A level that was a number may also be written with more zeros."""
    literal = _literal(str(level))
    if isinstance(level, str) or not re.fullmatch(r"-?[0-9.]+", str(level)):
        return literal
    sign, digits = re.split(r"(?=[0-9])", str(level), maxsplit=1)
    zeros = "0*" if "." in digits else r"(?:\.0*)?"
    return f"{sign}0*{_literal(digits)}{zeros}"


def _literal(text: str) -> str:
    return "".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in text)


@cache
def _blanks() -> str:
    """All that Python strips."""
    characters = map(chr, range(sys.maxunicode + 1))
    return f"[{_literal(''.join(filter(str.isspace, characters)))}]*"
