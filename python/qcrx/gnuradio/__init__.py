"""Blocks for GNU Radio 3.10: the receiver and the LDPC decoder.

`python3 -m qcrx.gnuradio` adds them to GNU Radio Companion.
"""

try:
    from gnuradio import gr  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"qcrx.gnuradio needs GNU Radio 3.10, which this Python cannot import: {error}. Use GNU Radio's own Python, "
        "or a virtual environment made from it with --system-site-packages."
    ) from None

from ._decoder import Decoder
from ._receiver import Receiver

__all__ = ["Decoder", "Receiver"]
