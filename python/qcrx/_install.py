"""Loads what was compiled for this package, and says what is lacking where a part cannot be used."""

import ctypes
import functools
import os

from _qcrx_launcher import LIBRARY_FOLDER, RECEIVER_LIBRARIES, why_not_built, why_not_loaded


class ReceiverMissingError(ImportError):
    """The receiver needs libraries that this machine lacks, or lacked when qcrx was built."""

    __module__ = "qcrx"


def load_decoder() -> ctypes.CDLL:
    """The library that holds everything but the receiver."""
    try:
        return ctypes.CDLL(os.path.join(LIBRARY_FOLDER, "libqcrx-python.so"))
    except OSError as error:
        raise ImportError(f"qcrx cannot load its C library: {error}. `pip install` builds it.") from None


@functools.cache
def load_receiver() -> ctypes.CDLL:
    """The receiver's library. Raises ReceiverMissingError."""
    path = os.path.join(LIBRARY_FOLDER, "libqcrx-python-receiver.so")
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        if os.path.exists(path):
            reason = why_not_loaded(str(error), list(RECEIVER_LIBRARIES))
        else:
            reason = why_not_built(RECEIVER_LIBRARIES)
        raise ReceiverMissingError(f"the receiver is not available: {reason}") from None
