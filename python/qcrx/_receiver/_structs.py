"""The structs of qcrx/receiver.h. Each class's docstring is its name in C."""

import ctypes
from ctypes import c_bool, c_char, c_char_p, c_double, c_float, c_int, c_int32, c_size_t, c_uint8, c_uint32, c_uint64

from .._structs import Sized

NO_STREAM = -1
MESSAGE_BYTES = 768
RESPONSE_POINTS = 32
MAX_TONES = 8
MAX_FRAME_KINDS = 24


class Option(ctypes.Structure):
    """qcrx_option"""

    _fields_ = [("name", c_char_p), ("value", c_char_p)]


class Packet(Sized):
    """qcrx_packet"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("data", ctypes.POINTER(c_char)),
        ("n_bytes", c_size_t),
        ("sample", c_uint64),
        ("carrier", c_uint32),
        ("stream", c_int32),
        ("flagged", c_bool),
        ("is_file_header", c_bool),
        ("payload_offset", ctypes.c_uint16),
        ("reserved", c_uint8 * 4),
    ]


class Status(Sized):
    """qcrx_receiver_status"""

    _fields_ = [
        ("struct_bytes", c_size_t),
        ("backend", c_int),
        ("carrier", c_uint32),
        ("device_name", c_char_p),
        ("frontend", c_char_p),
        ("mode", c_char * 48),
        ("locked", c_bool),
        ("ever_locked", c_bool),
        ("inverted", c_bool),
        ("reserved", c_uint8 * 5),
        ("n_samples", c_uint64),
        ("n_samples_dropped", c_uint64),
        ("n_samples_invalid", c_uint64),
        ("n_gaps", c_uint64),
        ("n_sync_losses", c_uint64),
        ("n_frames", c_uint64),
        ("n_frames_failed", c_uint64),
        ("n_frames_retried", c_uint64),
        ("n_frames_skipped", c_uint64),
        ("n_message_bits", c_uint64),
        ("n_packets", c_uint64),
        ("n_packets_flagged", c_uint64),
        ("n_packets_dropped", c_uint64),
        ("n_packet_bytes", c_uint64),
        ("esn0_db", c_double),
        ("esn0_latest_db", c_double),
        ("cfo_hz", c_double),
        ("symbol_rate_hz", c_double),
        ("rolloff", c_double),
        ("iterations_mean", c_double),
        ("sample_queue_fill", c_double),
        ("frame_queue_fill", c_double),
        ("seconds", c_double),
        ("idle_s", c_double),
        ("stream_seen", c_bool * 256),
        ("link_margin_db", c_double),
        ("fault", c_char_p),
        ("reason", c_char * 384),
        ("drift_hz_per_s", c_double),
        ("isi_db", c_double),
        ("compression_db", c_double),
        ("am_pm_deg", c_double),
        ("phase_noise_deg", c_double),
        ("response_gain_db", c_float * RESPONSE_POINTS),
        ("response_delay_symbols", c_float * RESPONSE_POINTS),
        ("tone_offset_hz", c_float * MAX_TONES),
        ("tone_level_db", c_float * MAX_TONES),
        ("n_tones", c_uint32),
        ("channel_measured", c_bool),
        ("on_air", c_bool),
        ("reserved_at_end", c_uint8 * 2),
        ("frequency_offset_hz", c_double),
        ("first_sample", c_uint64),
        ("last_sample", c_uint64),
        ("n_carriers", c_uint32),
        ("n_carriers_refused", c_uint32),
        ("n_frames_reserved", c_uint64),
        ("gold_code", c_uint32),
        ("root_code", c_uint32),
        ("n_frames_unreceivable", c_uint64),
        ("n_unreceivable_of_kind", c_uint64 * MAX_FRAME_KINDS),
        ("unreceivable_kinds", c_char_p * MAX_FRAME_KINDS),
        ("is_packet_radio", c_bool),
        ("reserved_after_kinds", c_uint8 * 7),
    ]
