"""Checks on plain arguments, which ctypes would otherwise wrap round or truncate without a word."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

UINT32_MAX, UINT64_MAX = 2**32 - 1, 2**64 - 1


def whole(name: str, value: Any, least: int = 0, most: int = UINT32_MAX) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}, but must be from {least} to {most}")
    return number


def whole_or_default(name: str, value: Any, most: int = UINT32_MAX) -> int:
    """A positive integer, or for None the 0 that asks the libraries for their default."""
    return 0 if value is None else whole(name, value, 1, most)


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, choices: Sequence[Any]) -> int:
    """The value's place among the choices, which is its number in the C enum."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices.index(value)
