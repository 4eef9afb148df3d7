"""Loads the C libraries that lie in the package, and turns their failures into exceptions.

ctypes releases the GIL for every call.
"""

import ctypes
import re
from collections.abc import Callable
from typing import Any

from ._install import load_decoder

Status = ctypes.c_int
Pointer = ctypes.c_void_p

OK, ERR_ARGUMENT, ERR_INPUT, ERR_MEMORY, ERR_DEVICE, ERR_SYSTEM, AGAIN, END = range(8)


class DeviceError(RuntimeError):
    """There is no usable GPU, or it failed."""

    __module__ = "qcrx"


_EXCEPTIONS = {
    ERR_ARGUMENT: ValueError,
    ERR_INPUT: ValueError,
    ERR_MEMORY: MemoryError,
    ERR_DEVICE: DeviceError,
    ERR_SYSTEM: OSError,
}

_KEYWORDS = {  # By the fields that they fill, which messages name.
    "lbrm_tb_size_bits": "lbrm_tb_size",
    "n_block_rows": "rows",
    "n_dmrs_res": "dmrs_res",
    "n_layers": "layers",
    "n_message_bits": "k_info",
    "n_overhead_res": "overhead_res",
    "n_prbs": "prbs",
    "n_ref_bits": "n_ref",
    "n_sent_bits": "n_sent",
    "n_symbols": "symbols",
    "tb_size_bits": "tb_size",
}


lib = load_decoder()


def declare(name: str, result: Any, *arguments: Any, library: ctypes.CDLL = lib) -> Callable[..., Any]:
    """A C function, with the types of its result and its arguments."""
    function = library[name]
    function.restype, function.argtypes = result, arguments
    return function


VERSION: str = declare("qcrx_version", ctypes.c_char_p)().decode()
_last_error = declare("qcrx_last_error", ctypes.c_char_p)


def text(string: bytes) -> str:
    """A line from the libraries, with the options that it names in backticks spelt as keywords."""
    line = string.decode(errors="replace")
    return re.sub(r"(?<=`)[a-z0-9_-]+(?=`| =)", lambda name: _KEYWORDS.get(name[0], name[0].replace("-", "_")), line)


def check(status: int) -> None:
    """Raises the exception for a failed call, with the cause that the library gave on this thread."""
    if status != OK:
        raise _EXCEPTIONS.get(status, RuntimeError)(text(_last_error()))


def check_options(status: int) -> None:
    """As `check`, for a call that took keywords by name. An unknown one is a TypeError, as it is in Python."""
    if status != OK and _last_error().startswith(b"unknown option"):
        raise TypeError(text(_last_error()).replace("-", "_"))
    check(status)
