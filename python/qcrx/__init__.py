"""LDPC codes and their decoder, on a GPU or on the CPU; 5G NR transport blocks; and the receiver.

    code = qcrx.Code("wifi-1944-1/2")
    sent = code.encode(bits)                   # (..., k) -> (..., n_sent)
    result = qcrx.Decoder(code).decode(llr)    # log(P0 / P1) -> result.bits, result.ok, result.iterations

Keywords are the options of the qcrx command, with _ for -. Encoding, decoding and receiving release the GIL.
"""

from . import nr
from ._ber import ber
from ._code import Code, builtin_codes
from ._decoder import Decoder, DecoderOptions, Result, device_count
from ._install import ReceiverMissingError
from ._library import VERSION as __version__
from ._library import DeviceError
from ._receiver import Packet, Receiver

__all__ = [
    "Code",
    "Decoder",
    "DecoderOptions",
    "DeviceError",
    "Packet",
    "Receiver",
    "ReceiverMissingError",
    "Result",
    "__version__",
    "ber",
    "builtin_codes",
    "device_count",
    "nr",
]
