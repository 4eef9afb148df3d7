"""Transport blocks of 5G NR's shared channel (TS 38.212), with HARQ.

    format = qcrx.nr.allocate(mcs=16, prbs=52)
    sent = format.encode(bits)                        # (..., tb_size) -> (..., n_sent)
    result = qcrx.nr.Decoder().decode(format, llr)    # result.bits, result.ok
"""

from ._decoder import Block, Decoder, Harq, Result, Status
from ._format import Format, Layout, allocate, c_init, lbrm_tb_size

__all__ = ["Block", "Decoder", "Format", "Harq", "Layout", "Result", "Status", "allocate", "c_init", "lbrm_tb_size"]
