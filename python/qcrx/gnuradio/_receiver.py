"""The receiver as a block."""

import itertools
import time
from typing import Any

import numpy as np
import pmt

from .. import _receiver
from .._arguments import real
from .._arrays import Array
from ._worker import Block, Worker

_STATUS_PERIOD_S = 1
_PACKETS, _STATUS = pmt.intern("packets"), pmt.intern("status")
_RX_TIME, _RX_FREQ = pmt.intern("rx_time"), pmt.intern("rx_freq")


def _without_none(fields: dict[str, Any]) -> Any:
    return pmt.to_pmt({key: value for key, value in fields.items() if value is not None})


def _as_pdu(packet: _receiver.Packet) -> Any:
    fields = {name: getattr(packet, name) for name in ("sample", "carrier", "stream", "flagged", "payload_offset")}
    return pmt.cons(_without_none(fields), pmt.init_u8vector(len(packet.data), list(packet.data)))


class _Worker(Worker):
    def __init__(self, receiver: _receiver.Receiver, sample_rate_hz: float, length_tag: str) -> None:
        super().__init__("qcrx_receiver", (np.uint8, (receiver.sample_bytes,)))
        self._receiver, self._sample_rate_hz = receiver, sample_rate_hz
        self._length_key = pmt.intern(length_tag) if length_tag else None
        self._status_due_s = 0.0
        self._frequency: Any = None
        self._clock: tuple[int, int, float] | None = None  # A sample, and its time in whole and fractional seconds.
        self.message_port_register_out(_PACKETS)
        self.message_port_register_out(_STATUS)

    def accept(self, items: Array) -> int:
        packets, start = [], 0
        for place, key, value in self.input_tags(len(items)):
            if pmt.eq(key, _RX_TIME) or pmt.eq(key, _RX_FREQ):
                packets += self._process(items[start:place])
                start = place
                if pmt.eq(key, _RX_TIME):
                    self._follow_clock(self.nitems_read(0) + place, pmt.to_python(value))
                else:
                    packets += self._follow_frequency(value)
        self._deliver(packets + self._process(items[start:]))
        if time.monotonic() >= self._status_due_s:
            self._report()
        return len(items)

    def finish(self) -> None:
        self._deliver(self._receiver.flush())
        self._report()
        self._clock = None

    def _process(self, items: Array) -> list[_receiver.Packet]:
        """As bytes, so that a NaN is counted, and does not end the flowgraph."""
        return self._receiver.process(items.reshape(-1).data)

    def _follow_clock(self, sample: int, stamp: Any) -> None:
        """A radio stamps the first sample after an overflow with its time."""
        if not isinstance(stamp, tuple) or len(stamp) != 2:
            return
        before, self._clock = self._clock, (sample, *stamp)
        if before:
            elapsed_s = (stamp[0] - before[1]) + (stamp[1] - before[2])
            if n_lost := round(elapsed_s * self._sample_rate_hz) - (sample - before[0]):
                self._receiver.mark_gap(max(n_lost, 0))

    def _follow_frequency(self, frequency: Any) -> list[_receiver.Packet]:
        before, self._frequency = self._frequency, frequency
        return [] if before is None or pmt.equal(before, frequency) else self._receiver.flush()

    def _deliver(self, packets: list[_receiver.Packet]) -> None:
        if not packets:
            return
        if not pmt.is_null(self.message_subscribers(_PACKETS)):
            for packet in packets:
                if not packet.is_file_header:
                    self.message_port_pub(_PACKETS, _as_pdu(packet))
        tags = []
        if self._length_key is not None:
            lengths = [len(packet.data) for packet in packets if packet.data]
            starts = itertools.accumulate(lengths, initial=0)
            tags = [(start, self._length_key, pmt.from_long(length)) for start, length in zip(starts, lengths)]
        self.emit(np.frombuffer(b"".join(packet.data for packet in packets), np.uint8), tags)

    def _report(self) -> None:
        self._status_due_s = time.monotonic() + _STATUS_PERIOD_S
        for line in self._receiver.messages():
            self.log.warn(line)
        self.message_port_pub(_STATUS, _without_none(self._receiver.status()))


class Receiver(Block):
    """Receives a stream of samples: complex, or with `format` such as "ci16", pairs of integers.

    The stream output has the packets end to end, as `qcrx rx` writes them. The message port "packets" has each as a
    PDU, and "status" has `status()` as a dictionary every second, and at the end. Any of the three may be left open.

    An `rx_time` tag that jumps marks a gap, and an `rx_freq` tag that changes starts a new signal.

    Args:
        length_tag: If given, tag each packet in the stream with its length under this key.
        options: Those of `qcrx.Receiver`.
    """

    def __init__(self, *, sample_rate: float, length_tag: str = "", **options: Any) -> None:
        sample_rate = real("sample_rate", sample_rate)
        receiver = _receiver.Receiver(sample_rate=sample_rate, **options)
        super().__init__(_Worker(receiver, sample_rate, length_tag), message_ports=("packets", "status"))
        self._receiver = receiver

    def status(self) -> dict[str, Any]:
        """As `qcrx.Receiver.status`."""
        return self._receiver.status()

    def carriers(self) -> list[dict[str, Any]]:
        """As `qcrx.Receiver.carriers`."""
        return self._receiver.carriers()
