"""The structs of qcrx/nr.h. Each class's docstring is its name in C."""

import ctypes
from ctypes import c_bool, c_char_p, c_double, c_float, c_int, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p

from .._structs import Sized

HARQ_OFF, HARQ_NEW_DATA, HARQ_COMBINE = range(3)
LLR_TYPES = ("int8", "int16", "float32")


class Format(Sized):
    """qcrx_nr_format"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("target_rate", c_double),
        ("tb_size_bits", c_uint32),
        ("n_sent_bits", c_uint32),
        ("qm", c_uint32),
        ("n_layers", c_uint32),
        ("rv", c_uint32),
        ("base_graph", c_uint32),
        ("n_ref_bits", c_uint32),
        ("lbrm_tb_size_bits", c_uint32),
        ("scrambled", c_uint32),
        ("c_init", c_uint32),
    ]


class Allocation(Sized):
    """qcrx_nr_allocation"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("mcs_table", c_int),
        ("mcs", c_uint32),
        ("n_prbs", c_uint32),
        ("n_layers", c_uint32),
        ("n_symbols", c_uint32),
        ("n_dmrs_res", c_uint32),
        ("n_overhead_res", c_uint32),
        ("pi2_bpsk", c_uint32),
    ]


class Layout(Sized):
    """qcrx_nr_layout"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("base_graph", c_uint32),
        ("lifting", c_uint32),
        ("n_code_blocks", c_uint32),
        ("n_block_bits", c_uint32),
        ("n_filler_bits", c_uint32),
        ("n_buffer_bits", c_uint32),
        ("first_bit", c_uint32),
        ("n_sent_bits", c_uint32),
        ("n_shorter", c_uint32),
        ("n_tb_crc_bits", c_uint32),
    ]


class DecoderOptions(Sized):
    """qcrx_nr_decoder_options"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("decoder", c_void_p),
        ("harq_bytes", c_size_t),
        ("max_code_blocks", c_size_t),
    ]


class Harq(ctypes.Structure):
    """qcrx_nr_harq"""

    _fields_ = [("mode", c_int), ("tag", c_uint32), ("id", c_uint64)]


class Result(ctypes.Structure):
    """qcrx_nr_result"""

    _fields_ = [
        ("ok", c_bool),
        ("parity_ok", c_bool),
        ("n_iterations", c_uint16),
        ("n_transmissions", c_uint16),
        ("n_code_blocks_failed", c_uint16),
        ("n_code_blocks_skipped", c_uint16),
        ("reserved", c_uint16 * 3),
    ]


class TransportBlock(Sized):
    """qcrx_nr_transport_block"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("format", c_void_p),
        ("llr", c_void_p),
        ("payload", c_void_p),
        ("harq", Harq),
        ("code_block_results", c_void_p),
    ]


class Slot(Sized):
    """qcrx_nr_slot"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("transport_blocks", c_void_p),
        ("n_transport_blocks", c_size_t),
        ("code_blocks", c_void_p),
        ("n_code_blocks", c_size_t),
        ("results", c_void_p),
        ("llr_type", c_int),
        ("llr_scale", c_float),
        ("max_iterations", c_uint32),
        ("llr_memory", c_int),
        ("output_memory", c_int),
        ("reserved", c_uint32),
        ("stream", c_void_p),
    ]


class DecoderStatus(Sized):
    """qcrx_nr_decoder_status"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("backend", c_int),
        ("n_harq_buffers", c_uint32),
        ("device_name", c_char_p),
        ("warning", c_char_p),
        ("harq_bytes_used", c_size_t),
        ("n_harq_evictions", c_uint64),
    ]
