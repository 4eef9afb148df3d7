"""Samples in, and packets out."""

import ctypes
import dataclasses
import numbers
import os
from collections.abc import Iterable
from ctypes import byref
from typing import Any

import numpy as np

from .._arguments import UINT64_MAX, whole
from .._arrays import Array
from .._code import Code
from .._handle import Closable, Handle
from .._library import AGAIN, END, OK, check, check_options, text
from . import _status, _structs
from ._functions import functions
from ._samples import SampleFormat

_WAIT_S = 0.1  # Python sees Ctrl-C only between calls.


@dataclasses.dataclass(slots=True)
class Packet:
    """The packets' data, end to end, is what `qcrx rx` writes to a file."""

    data: bytes
    sample: int
    """The first sample of the frame that completed the packet, counted over all that the receiver has taken."""
    carrier: int
    """With `carriers`, its carrier's index. Otherwise 0."""
    stream: int | None
    """DVB-S2's input stream identifier, if the carrier has one."""
    flagged: bool
    """It is known to be damaged, as a TS packet with its error indicator set is."""
    is_file_header: bool
    """It is no packet, but what a file of them starts with: pcap's header, for GSE and Wi-Fi."""
    payload_offset: int = 0
    """In a pcap record, the bytes before the IP packet or the MPDU: its header, and radiotap's."""

    @property
    def payload(self) -> bytes:
        """The packet without such headers. An MPDU ends in its FCS."""
        return self.data[self.payload_offset :]


def _copy_of(packet: _structs.Packet) -> Packet:
    stream = None if packet.stream == _structs.NO_STREAM else packet.stream
    data = packet.data[: packet.n_bytes]
    return Packet(data, packet.sample, packet.carrier, stream, packet.flagged, packet.is_file_header,
                  packet.payload_offset)


def _as_option_text(name: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, str | os.PathLike):
        if "\0" in os.fsdecode(value):
            raise ValueError(f"{name} is {value!r}, which holds a NUL")
        return os.fsdecode(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return ",".join(_as_option_text(name, item) for item in value)
    hint = "; give the code's name or path" if isinstance(value, Code) else ""
    raise TypeError(f"{name} must be a number, a string, a bool or a list, not {type(value).__name__}{hint}")


def _c_options(options: dict[str, Any]) -> "ctypes.Array[_structs.Option]":
    pairs = [
        _structs.Option(name.replace("_", "-").encode(), os.fsencode(_as_option_text(name, value)))
        for name, value in options.items()
        if value is not None
    ]
    return (_structs.Option * len(pairs))(*pairs)


class Receiver(Closable):
    """Turns I/Q samples into packets, on threads of its own.

        with qcrx.Receiver(sample_rate=2e6) as rx:
            packets = rx.process(samples) + rx.flush()

    The packets depend on the samples alone, and not on how they were divided among calls. Threads may share a receiver,
    and then take turns; `status`, `carriers` and `messages` do not wait for theirs. It does not survive fork.
    Closing it does not flush it.

    Args:
        options: Those of `qcrx rx` that describe the signal, the queues and the decoder, with _ for -. `sample_rate`
            is required. A value is a number, a bool, a list, a path, or a string as the command takes it. None asks for
            the default.

    Raises:
        ReceiverMissingError: Its library was not built, or cannot load. The message says what it lacks.
    """

    def __init__(self, **options: Any) -> None:
        self._c = functions()
        c_options, rx = _c_options(options), ctypes.c_void_p()
        check_options(self._c.create(byref(rx), None, c_options, len(c_options)))
        self._handle = Handle("receiver", rx.value, self._c.destroy)
        self._format = SampleFormat(self._c.format(rx).decode())
        self._packets: list[Packet] = []  # Pulled, and kept for the next call if this one is interrupted.

    @property
    def sample_bytes(self) -> int:
        """Of one sample in the receiver's format, I and Q together."""
        return self._format.sample_bytes

    def process(self, samples: Array | bytes) -> list[Packet]:
        """Takes any number of samples, and returns the packets that are ready. The rest come from later calls.

        With the default format, samples are complex numbers. With one of integers, such as "ci16", they are of that
        type, with the shape (n, 2) or (2 * n,). Bytes, as read from a file or a radio, are taken as they are.
        """
        with self._handle as rx:
            for piece in self._format.pieces(samples):
                self._push(rx, piece)
            status = self._pull_ready(rx)
            if status not in (AGAIN, END) and not self._packets:  # A failure comes again, after its packets.
                check(status)
            return self._hand_over()

    def flush(self) -> list[Packet]:
        """Ends the signal, and returns its last packets. Another may follow, and its carrier is acquired afresh.

        If the receiver has failed, this raises the cause, and `process([])` still returns what it had decoded.
        """
        with self._handle as rx:
            check(self._c.flush(rx))
            while (status := self._pull_ready(rx)) == AGAIN:
                if (status := self._pull(rx, _structs.Packet(), _WAIT_S)) not in (OK, AGAIN):
                    break
            if status != END:
                check(status)
            return self._hand_over()

    def mark_gap(self, n_lost: int = 0) -> None:
        """Says that the next sample does not continue the last. `n_lost` is counted, and moves Wi-Fi's times on."""
        with self._handle as rx:
            check(self._c.mark_gap(rx, whole("n_lost", n_lost, most=UINT64_MAX)))

    def status(self) -> dict[str, Any]:
        """Lock, mode, Es/N0, counts and channel, with the keys of `qcrx rx --status`. What is unknown is None."""
        status = _structs.Status()
        with self._handle.for_report() as rx:
            check(self._c.get_status(rx, byref(status)))
            return _status.as_dict(status)

    def carriers(self) -> list[dict[str, Any]]:
        """The status of each carrier that has been seen, by its packets' `carrier`."""
        status, carriers = _structs.Status(), []
        with self._handle.for_report() as rx:
            check(self._c.get_status(rx, byref(status)))
            for index in range(status.n_carriers):
                check(self._c.get_carrier_status(rx, index, byref(status)))
                carriers.append(_status.as_dict(status))
        return carriers

    def messages(self) -> list[str]:
        """The lines of advice that have come since the last call, such as why there is no lock."""
        line, lines = ctypes.create_string_buffer(_structs.MESSAGE_BYTES), []
        with self._handle.for_report() as rx:
            while (status := self._c.next_message(rx, line, len(line))) != AGAIN:
                check(status)
                lines.append(text(line.value))
        return lines

    def _push(self, rx: ctypes.c_void_p, piece: Array) -> None:
        """The queues are bounded, so a push stops short until packets have been pulled."""
        sample_bytes, n_taken = self._format.sample_bytes, ctypes.c_size_t()
        address, n_left = piece.ctypes.data, piece.nbytes // sample_bytes
        while (status := self._c.push(rx, address, n_left, byref(n_taken), _WAIT_S)) == AGAIN:
            address += n_taken.value * sample_bytes
            n_left -= n_taken.value
            self._pull_ready(rx)  # If it fails, so does the next push.
        check(status)

    def _pull(self, rx: ctypes.c_void_p, packet: _structs.Packet, timeout_s: float) -> int:
        status: int = (self._c.pull if timeout_s else self._c.pull_with_gil)(rx, byref(packet), timeout_s)
        if status == OK:
            self._packets.append(_copy_of(packet))
        return status

    def _pull_ready(self, rx: ctypes.c_void_p) -> int:
        packet = _structs.Packet()
        while (status := self._pull(rx, packet, 0)) == OK:
            pass
        return status

    def _hand_over(self) -> list[Packet]:
        packets, self._packets = self._packets, []
        return packets
