"""The LDPC decoder as a block."""

import math
import time
from typing import Any, Literal

import numpy as np
import pmt

from .. import _decoder
from .._arguments import choice, real, switch
from .._arrays import Array
from .._code import Code
from ._worker import Block, Worker

_MAX_BATCH_LLRS = 1 << 25
_FRAMES_BEFORE_ADVICE = 16
_OK, _ITERATIONS = pmt.intern("ldpc_ok"), pmt.intern("ldpc_iterations")


class _Worker(Worker):
    """Gathers LLRs into a batch, so that a frame may be longer than the scheduler's buffers."""

    def __init__(
        self, decoder: _decoder.Decoder, scale: float, packed: bool, length_tag: str, tags: bool, deadline_s: float
    ) -> None:
        super().__init__("qcrx_decoder", np.float32)
        self._decoder, self._scale, self._is_packed, self._deadline_s = decoder, scale, packed, deadline_s
        self._length_key = pmt.intern(length_tag) if length_tag else None
        self._tags_results = tags
        self._n_sent = n_sent = decoder.code.n_sent
        self._llr = np.empty(min(decoder.batch, _MAX_BATCH_LLRS // n_sent) * n_sent, np.float32)
        self._n_held = 0
        self._held_tags: list[tuple[int, Any, Any]] = []  # By frame.
        self._due_s = math.inf
        self.counts = {"frames": 0, "frames_failed": 0, "iterations": 0, "llrs_invalid": 0, "llrs_dropped": 0}
        if decoder.warning:
            self.log.warn(decoder.warning)

    def accept(self, items: Array) -> int:
        items = items[: len(self._llr) - self._n_held]
        if len(items):
            self._hold(items)
        if self._n_held == len(self._llr) or time.monotonic() >= self._due_s:
            self._decode()
        return len(items)

    def finish(self) -> None:
        if self._n_held >= self._n_sent:
            self._decode()
        if self._n_held:
            self.log.warn(f"the input ended {self._n_held} LLRs into a frame of {self._n_sent}; they are dropped")
            self.counts["llrs_dropped"] += self._n_held
        self._n_held, self._held_tags = 0, []

    def _hold(self, items: Array) -> None:
        for place, key, value in self.input_tags(len(items)):
            if self._length_key is None or not pmt.eq(key, self._length_key):
                self._held_tags.append(((self._n_held + place) // self._n_sent, key, value))
        llr = self._llr[self._n_held :][: len(items)]
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(items, self._scale, out=llr)
            if np.isnan(llr.min()):
                self._erase_nans(llr)
        self._n_held += len(items)
        if self._n_held >= self._n_sent:
            self._due_s = min(self._due_s, time.monotonic() + self._deadline_s)

    def _erase_nans(self, llr: Array) -> None:
        is_nan = np.isnan(llr)
        if self.counts["llrs_invalid"] == 0:
            self.log.warn(f"LLR {self.nitems_read(0) + is_nan.argmax()} is NaN; it and any others are taken as 0")
        self.counts["llrs_invalid"] += int(is_nan.sum())
        llr[is_nan] = 0

    def _decode(self) -> None:
        n_frames, n_left = divmod(self._n_held, self._n_sent)
        result = self._decoder.decode(self._llr[: n_frames * self._n_sent].reshape(n_frames, -1))
        self._llr[:n_left] = self._llr[self._n_held - n_left : self._n_held]
        self._n_held, self._due_s = n_left, math.inf
        messages = np.packbits(result.bits, axis=-1) if self._is_packed else result.bits.view(np.uint8)
        self.emit(messages.ravel(), self._take_tags(result, messages.shape[1]))
        self._count(result)

    def _take_tags(self, result: _decoder.Result, frame_items: int) -> list[tuple[int, Any, Any]]:
        n_frames = len(result.ok)
        tags = [tag for tag in self._held_tags if tag[0] < n_frames]
        self._held_tags = [(0, key, value) for frame, key, value in self._held_tags if frame == n_frames]
        if self._length_key is not None:
            length = pmt.from_long(frame_items)
            tags += [(frame, self._length_key, length) for frame in range(n_frames)]
        if self._tags_results:
            tags += [(frame, _OK, pmt.from_bool(ok)) for frame, ok in enumerate(result.ok.tolist())]
            tags += [(frame, _ITERATIONS, pmt.from_long(n)) for frame, n in enumerate(result.iterations.tolist())]
        return [(frame * frame_items, key, value) for frame, key, value in sorted(tags, key=lambda tag: tag[0])]

    def _count(self, result: _decoder.Result) -> None:
        counts, n_before = self.counts, self.counts["frames"]
        counts["frames"] += len(result.ok)
        counts["frames_failed"] += int(np.count_nonzero(~result.ok))
        counts["iterations"] += int(result.iterations.sum())
        if n_before < _FRAMES_BEFORE_ADVICE <= counts["frames"] == counts["frames_failed"]:
            self.log.warn("no frame has decoded: check the code, `positive_bit`, `llr_scale`, and where frames start")


class Decoder(Block):
    """Decodes a stream of float soft bits, in frames of `code.n_sent` from its first item, into message bits.

    A frame that fails still gives its best guess. An input tag moves to the first item of its frame's message.

    Args:
        code: A `qcrx.Code`, or what makes one.
        positive_bit: The bit that a positive value favours: 1 as in GNU Radio, or 0 for log(P0 / P1).
        llr_scale: A soft bit times this is an LLR in whole units.
        packed: Give 8 bits to a byte, MSB first, and pad each message to a whole byte. Otherwise a bit to a byte.
        tags: Tag each message with `ldpc_ok` and `ldpc_iterations`.
        length_tag: If given, tag each message with its length under this key, for tagged-stream blocks.
        deadline: Milliseconds that a frame may wait for its batch to fill.
        options: Those of `qcrx.Decoder`.
    """

    def __init__(
        self,
        code: Code | str,
        *,
        positive_bit: Literal[0, 1] = 1,
        llr_scale: float = 1.0,
        packed: bool = False,
        tags: bool = True,
        length_tag: str = "",
        deadline: float = 10,
        **options: Any,
    ) -> None:
        if not 0 < real("llr_scale", llr_scale) < math.inf:
            raise ValueError(f"llr_scale is {llr_scale}, but must be above 0, and finite")
        if not real("deadline", deadline) >= 0:
            raise ValueError(f"deadline is {deadline}, but must be 0 or more")
        scale = -llr_scale if choice("positive_bit", positive_bit, (0, 1)) else llr_scale
        decoder = _decoder.Decoder(code, **options)
        worker = _Worker(decoder, scale, switch("packed", packed), length_tag, switch("tags", tags), deadline / 1e3)
        super().__init__(worker)
        self._counts = worker.counts

    def status(self) -> dict[str, int]:
        """Totals: frames, frames_failed, iterations, llrs_invalid (NaN) and llrs_dropped (of a last, partial frame)."""
        return dict(self._counts)
