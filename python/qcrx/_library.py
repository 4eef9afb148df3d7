"""Loads the C libraries that lie in the package, and turns their failures into exceptions.

ctypes releases the GIL for every call.
"""

import ctypes
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

Status = ctypes.c_int
Pointer = ctypes.c_void_p

OK, ERR_ARGUMENT, ERR_INPUT, ERR_MEMORY, ERR_DEVICE, ERR_SYSTEM, AGAIN, END = range(8)

_FOLDER = Path(__file__).parent / "lib"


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


@functools.cache
def load(name: str) -> ctypes.CDLL:
    """The package's lib<name>.so. Raises FileNotFoundError if it was not built, and OSError if it cannot load."""
    paths = sorted(_FOLDER.glob(f"lib{name}.so*"))
    if not paths:
        raise FileNotFoundError(f"there is no lib{name} in {_FOLDER}")
    return ctypes.CDLL(str(paths[0]))


try:
    lib = load("qcrx")
except OSError as error:
    raise ImportError(f"qcrx cannot load its C library: {error}. `pip install` builds it.") from None


def declare(name: str, result: Any, *arguments: Any, library: ctypes.CDLL = lib) -> Callable[..., Any]:
    """A C function, with the types of its result and its arguments."""
    function = library[name]
    function.restype, function.argtypes = result, arguments
    return function


VERSION: str = declare("qcrx_version", ctypes.c_char_p)().decode()
_last_error = declare("qcrx_last_error", ctypes.c_char_p)


def private(name: str) -> str:
    """The link name of a function that src/base/private_api.h exports."""
    return f"qcrx_private_{VERSION}_{name}"


def text(string: bytes) -> str:
    """A line from the libraries, with the options that it names in backticks spelt as keywords."""
    line = string.decode(errors="replace")
    return re.sub(r"`[a-z0-9-]+(?=`| =)", lambda option: option[0].replace("-", "_"), line)


def check(status: int) -> None:
    """Raises the exception for a failed call, with the cause that the library gave on this thread."""
    if status != OK:
        raise _EXCEPTIONS.get(status, RuntimeError)(text(_last_error()))
