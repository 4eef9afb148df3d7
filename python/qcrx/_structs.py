"""The structs of qcrx/code.h and qcrx/decoder.h. Each class's docstring is its name in C."""

import ctypes
from ctypes import c_bool, c_char_p, c_float, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_void_p
from typing import Any

MEMORY_HOST, MEMORY_DEVICE = range(2)


class Sized(ctypes.Structure):
    """The base of the structs whose first field is their own size."""

    def __init__(self, *values: Any, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), *values, **fields)


class CodeOptions(Sized):
    """qcrx_code_options"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("lifting", c_uint32),
        ("n_block_rows", c_uint32),
        ("n_message_bits", c_uint32),
        ("n_sent_bits", c_uint32),
        ("message", c_int),
        ("reserved", c_uint32),
    ]


class Description(ctypes.Structure):
    """code_description"""

    _fields_ = [("name", c_char_p), ("lifting", c_uint32), ("n_checks", c_uint32), ("n_edges", c_uint32)]


class DecoderOptions(Sized):
    """qcrx_decoder_options"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("backend", c_int),
        ("algorithm", c_int),
        ("schedule", c_int),
        ("device", c_uint32),
        ("n_threads", c_uint32),
        ("max_iterations", c_uint32),
        ("max_batch_frames", c_uint32),
        ("scale", c_float),
        ("offset", c_float),
        ("no_early_stop", c_uint8),
        ("no_simd", c_uint8),
        ("reserved", c_uint8 * 2),
    ]


class FrameResult(ctypes.Structure):
    """qcrx_frame_result"""

    _fields_ = [("n_iterations", c_uint16), ("parity_ok", c_bool), ("reserved", c_uint8)]


class Batch(Sized):
    """qcrx_batch"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("n_frames", c_size_t),
        ("code_of", c_void_p),
        ("llr", c_void_p),
        ("messages", c_void_p),
        ("results", c_void_p),
        ("soft", c_void_p),
        ("stream", c_void_p),
        ("memory", c_int),
        ("reserved", c_uint32),
        ("n_block_rows_of", c_void_p),
        ("max_iterations", c_uint32),
        ("reserved_2", c_uint32),
    ]
