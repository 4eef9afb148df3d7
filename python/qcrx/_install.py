"""Finds what was compiled for this package, and says what is lacking where a part cannot be used."""

import ctypes
import functools
from pathlib import Path

LIBRARY_FOLDER = Path(__file__).parent / "lib"


class ReceiverMissingError(ImportError):
    """The receiver needs libraries that this machine lacks, or lacked when qcrx was built."""

    __module__ = "qcrx"


def load_decoder() -> ctypes.CDLL:
    """The library that holds everything but the receiver."""
    try:
        return ctypes.CDLL(str(LIBRARY_FOLDER / "libqcrx-python.so"))
    except OSError as error:
        raise ImportError(f"qcrx cannot load its C library: {error}. `pip install` builds it.") from None


@functools.cache
def load_receiver() -> ctypes.CDLL:
    """The receiver's library. Raises ReceiverMissingError."""
    try:
        return ctypes.CDLL(str(LIBRARY_FOLDER / "libqcrx-python-receiver.so"))
    except OSError as error:
        raise ReceiverMissingError(f"the receiver needs liquid-dsp and FFTW: {error}") from None
