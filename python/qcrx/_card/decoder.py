"""Decoding from and to a GPU's memory. Python allocates the results while the card decodes."""

import ctypes
import math
import weakref
from ctypes import byref, c_int, c_size_t, c_uint32

from .._arrays import Array, Kind
from .._code import Code
from .._library import Pointer, Status, check, declare

_create = declare("qcrx_python_decoding_create", Status, c_int, Pointer, Pointer)
_destroy = declare("qcrx_python_decoding_destroy", None, Pointer)
_start = declare("qcrx_python_decoding_start", Status, *[Pointer] * 5, c_size_t, c_uint32)
_finish = declare("qcrx_python_decoding_finish", Status, *[Pointer] * 5)


class CardDecoding:
    """Serves one decoder, whose lock the caller holds."""

    def __init__(self, code: Code, device: int) -> None:
        self._k = code.k
        self._pointer = ctypes.c_void_p()
        check(_create(device, byref(self._pointer), code._pointer))
        weakref.finalize(self, _destroy, self._pointer).atexit = False

    def run(
        self, decoder: ctypes.c_void_p, kind: Kind, steps: Array, frames: tuple[int, ...], limit: int, soft: Array
    ) -> tuple[Array, Array, Array]:
        """Returns the bits, the verdicts and the iterations, and fills `soft` unless that is None."""
        address, empty, outputs = kind.address, kind.empty, (0, 0, 0)
        soft_address = None if soft is None else address(soft)
        try:
            check(_start(self._pointer, decoder, kind.stream, address(steps), soft_address, math.prod(frames), limit))
            bits, ok, iterations = empty((*frames, self._k), "int8"), empty(frames, "bool"), empty(frames, "int32")
            outputs = address(bits), address(ok), address(iterations)
        finally:
            check(_finish(self._pointer, decoder, *outputs))
        return bits, ok, iterations
