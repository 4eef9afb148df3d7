"""From the arguments of `ber` to the C plan, by way of plain data that can be sent to a worker."""

import ctypes
import os
import weakref
from collections.abc import Iterable, Mapping
from ctypes import byref, c_char_p, c_size_t, c_uint
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array
from .._code import Code, name_and_file
from .._library import Pointer, Status, check, check_options, declare

CodeSource: TypeAlias = "Code | str | os.PathLike[str] | Array"

_create = declare("qcrx_python_ber_plan_create", Status, Pointer)
_destroy = declare("qcrx_python_ber_plan_destroy", None, Pointer)
_add = declare("qcrx_python_ber_plan_add", Status, Pointer, Pointer, c_char_p, c_char_p, c_size_t)
_count_workers = declare("ber_plan_count_workers", c_uint, Pointer)
count_cores = declare("cpu_core_count", c_uint)


class Part(NamedTuple):
    """One code, and all the options as text. A matrix file travels whole, as a worker may not see the disk."""

    name: bytes | None
    file: bytes | None
    options: dict[bytes, bytes]


def _as_text(keyword: str, value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes | os.PathLike):
        if b"\0" in os.fsencode(value):
            raise ValueError(f"{keyword} holds a null character")
        return os.fsencode(value)
    if isinstance(value, Iterable):
        return b",".join(_as_text(keyword, item) for item in value)
    return str(value).encode()


def _spell(options: Mapping[str, Any]) -> dict[bytes, bytes]:
    given = {keyword: value for keyword, value in options.items() if value is not None}
    return {keyword.replace("_", "-").encode(): _as_text(keyword, value) for keyword, value in given.items()}


def _make_part(source: "CodeSource | None", options: dict[bytes, bytes]) -> Part:
    if source is None:
        return Part(None, None, options)
    if isinstance(source, Code):
        name, file, _ = source._recipe
        return Part(os.fsencode(name), file, _spell(source._keywords) | options)
    name, file = name_and_file(source, may_be_shifts=b"lifting" in options)
    return Part(os.fsencode(name), file, options)


def make_recipe(code: Any, options: Mapping[str, Any]) -> list[Part]:
    """A list of rows is one matrix, and any other list holds codes."""
    is_several = isinstance(code, list | tuple) and not (code and np.ndim(code[0]) == 1)
    if is_several and not code:
        raise ValueError("the list of codes is empty")
    spelt = _spell(options)
    return [_make_part(source, spelt) for source in (code if is_several else [code])]


class Plan:
    """The curves and their points. It never changes, and touches no GPU."""

    def __init__(self, recipe: list[Part]) -> None:
        self.pointer = plan = ctypes.c_void_p()
        self._recipe = recipe  # The C plan points into it.
        check(_create(byref(plan)))
        weakref.finalize(self, _destroy, plan).atexit = False
        for name, file, options in recipe:
            words = [word for pair in options.items() for word in pair]
            check_options(_add(plan, (c_char_p * (len(words) + 1))(*words), name, file, len(file or b"")))

    def count_workers(self) -> int:
        """One for each of its devices. For "all" this starts CUDA, after which a fork cannot use it."""
        return int(_count_workers(self.pointer))
