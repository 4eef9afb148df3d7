"""The functions of qcrx/receiver.h."""

import ctypes
import functools
from ctypes import c_char_p, c_double, c_size_t, c_uint64

from .._install import load_receiver
from .._library import Pointer, Status, declare


class Functions:
    def __init__(self, library: ctypes.CDLL) -> None:
        function = functools.partial(declare, library=library)
        self.create = function("qcrx_receiver_create", Status, Pointer, Pointer, Pointer, c_size_t)
        self.destroy = function("qcrx_receiver_destroy", None, Pointer)
        self.format = function("receiver_handle_format", c_char_p, Pointer)
        self.push = function("qcrx_receiver_push", Status, Pointer, Pointer, c_size_t, Pointer, c_double)
        self.mark_gap = function("qcrx_receiver_mark_gap", Status, Pointer, c_uint64)
        self.flush = function("qcrx_receiver_flush", Status, Pointer)
        self.pull = function("qcrx_receiver_pull", Status, Pointer, Pointer, c_double)
        self.get_status = function("qcrx_receiver_get_status", Status, Pointer, Pointer)
        self.get_carrier_status = function("qcrx_receiver_get_carrier_status", Status, Pointer, c_size_t, Pointer)
        self.next_message = function("qcrx_receiver_next_message", Status, Pointer, c_char_p, c_size_t)
        # For a pull that does not wait. Beside a busy thread, taking the GIL back would cost 5 ms for each packet.
        self.pull_with_gil = ctypes.PYFUNCTYPE(Status, Pointer, Pointer, c_double)(("qcrx_receiver_pull", library))


@functools.cache
def functions() -> Functions:
    return Functions(load_receiver())
