"""A receiver's status, with the keys of `qcrx rx --status`."""

import math
from typing import Any

from .._decoder import BACKENDS
from .._library import text
from . import _structs

_COUNTS = (
    "samples", "samples_dropped", "samples_invalid", "gaps", "sync_losses", "frames", "frames_failed", "frames_retried",
    "frames_skipped", "frames_reserved", "frames_unreceivable", "packets", "packets_flagged", "packets_dropped",
)  # fmt: skip
_REALS = (
    "esn0_db", "esn0_latest_db", "link_margin_db", "cfo_hz", "symbol_rate_hz", "rolloff", "iterations_mean",
    "sample_queue_fill", "frame_queue_fill", "seconds", "drift_hz_per_s", "phase_noise_deg", "compression_db",
    "am_pm_deg", "isi_db", "frequency_offset_hz",
)  # fmt: skip


def _text_or_none(string: bytes | None) -> str | None:
    return text(string) if string else None


def _channel(status: _structs.Status) -> dict[str, Any]:
    tones = zip(status.tone_offset_hz[: status.n_tones], status.tone_level_db)
    channel = {
        "tones": [{"offset_hz": offset_hz, "level_db": level_db} for offset_hz, level_db in tones],
        "response_gain_db": list(status.response_gain_db),
        "response_delay_symbols": list(status.response_delay_symbols),
    }
    return channel if status.channel_measured else dict.fromkeys(channel)


def _unreceivable(status: _structs.Status) -> dict[str, int] | None:
    counts = zip(status.unreceivable_kinds, status.n_unreceivable_of_kind)
    return {text(kind): count for kind, count in counts if kind} if status.is_packet_radio else None


def as_dict(status: _structs.Status) -> dict[str, Any]:
    reals = {key: getattr(status, key) for key in _REALS}
    return {
        "backend": BACKENDS[status.backend],
        "device": _text_or_none(status.device_name),
        "frontend": _text_or_none(status.frontend),
        "locked": status.locked,
        "ever_locked": status.ever_locked,
        "on_air": status.on_air,
        "mode": _text_or_none(status.mode),
        "fault": _text_or_none(status.fault),
        "reason": _text_or_none(status.reason),
        **{key: getattr(status, f"n_{key}") for key in _COUNTS},
        "unreceivable": _unreceivable(status),
        "payload_bytes": status.n_packet_bytes,
        "carriers_refused": status.n_carriers_refused,
        "streams": [stream for stream, is_seen in enumerate(status.stream_seen) if is_seen],
        "inverted": status.inverted if status.ever_locked else None,
        "gold_code": status.gold_code if status.root_code else None,
        "root_code": status.root_code or None,
        **{key: value if math.isfinite(value) else None for key, value in reals.items()},
        **_channel(status),
    }
