"""What the blocks share: keeping work back, and still finishing it when a finite flowgraph ends.

The scheduler ends a block that waits for input as soon as its upstream has ended, with no last call, and Python cannot
ask an input whether it has ended. So each of our blocks is hierarchical: a copy block, whose end can be seen, feeds a
worker that never waits in the scheduler, and ends itself. The copy also gives the worker a large input buffer.
"""

import collections
import time
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, gr

from .._arrays import Array

_BUFFER_ITEMS = 1 << 20
_PAUSE_S = 0.005
_WORK_DONE = -1

# A flowgraph holds no reference to a Python block, and crashes if the block has been collected.
_unfinished: set["Worker"] = set()


class Worker(gr.basic_block):  # type: ignore[misc]
    """Turns items into bytes. It takes nothing in until all that it has emitted has left, so its memory is bounded."""

    def __init__(self, name: str, item_type: Any) -> None:
        super().__init__(name, [item_type], [np.uint8])
        self.item_bytes = np.dtype(item_type).itemsize
        self.inlet = blocks.copy(self.item_bytes)
        self.inlet.set_min_output_buffer(0, _BUFFER_ITEMS)
        self.set_min_output_buffer(0, _BUFFER_ITEMS)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.log = gr.logger(name)
        self.error: Exception | None = None
        self._output = np.empty(0, np.uint8)
        self._n_output_sent = 0
        self._tags: collections.deque[tuple[int, Any, Any]] = collections.deque()
        self._is_finishing = False
        _unfinished.add(self)

    def accept(self, items: Array) -> int:
        """Takes as many of the items as it can, and returns how many. It is also called, with none, while idle."""
        raise NotImplementedError

    def finish(self) -> None:
        """Emits all that was kept back, as the input has ended."""
        raise NotImplementedError

    def emit(self, output: Array, tags: list[tuple[int, Any, Any]]) -> None:
        """At most once in each call of those two. A tag is (place in `output`, key, value), in order of place."""
        self._output, self._n_output_sent = output, 0
        self._tags.extend(tags)

    def input_tags(self, n_items: int) -> list[tuple[int, Any, Any]]:
        """Those on the first items that `accept` was given, in the same form."""
        first = self.nitems_read(0)
        tags = [(tag.offset - first, tag.key, tag.value) for tag in self.get_tags_in_window(0, 0, n_items)]
        return sorted(tags, key=lambda tag: tag[0])

    def start(self) -> bool:
        _unfinished.add(self)
        return True

    def stop(self) -> bool:
        if self.detail().done():  # And not merely stopped or locked.
            _unfinished.discard(self)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0]

    def general_work(self, input_items: list[Array], output_items: list[Array]) -> int:
        try:
            return self._work(input_items[0], output_items[0])
        except Exception as error:  # It would end only this thread, and the flowgraph would never finish.
            self.error = error
            self.log.error(f"{type(error).__name__}: {error}")
            return _WORK_DONE

    def _work(self, items: Array, room: Array) -> int:
        if not self._has_output():
            if self._is_finishing:
                self._is_finishing = False  # The flowgraph may run again.
                return _WORK_DONE
            self._advance(items)
        return self._send(room)

    def _has_output(self) -> bool:
        return self._n_output_sent < len(self._output)

    def _advance(self, items: Array) -> None:
        if len(items) == 0 and self.inlet.detail().done() and self.inlet.nitems_written(0) == self.nitems_read(0):
            self.finish()
            self._is_finishing = True
            return
        n_taken = self.accept(items)
        self.consume(0, n_taken)
        if n_taken == len(items) < _BUFFER_ITEMS // 8 and not self._has_output():
            time.sleep(_PAUSE_S)  # Lets input gather, as each call into Python is costly.

    def _send(self, room: Array) -> int:
        part = self._output[self._n_output_sent :][: len(room)]
        room[: len(part)] = part
        start = self.nitems_written(0) - self._n_output_sent
        self._n_output_sent += len(part)
        while self._tags and self._tags[0][0] < self._n_output_sent:
            place, key, value = self._tags.popleft()
            self.add_item_tag(0, start + place, key, value, pmt.PMT_F)
        return len(part)


class Block(gr.hier_block2):  # type: ignore[misc]
    """Connects a worker. Its stream output may be left open."""

    def __init__(self, worker: Worker, message_ports: tuple[str, ...] = ()) -> None:
        super().__init__(worker.name(), gr.io_signature(1, 1, worker.item_bytes), gr.io_signature(1, 1, 1))
        self._worker = worker
        self.connect(self, worker.inlet, worker, self)
        self.connect(worker, blocks.null_sink(1))  # The scheduler would end a block with no output early.
        for port in message_ports:
            self.message_port_register_hier_out(port)
            self.msg_connect(worker, port, self, port)

    def error(self) -> Exception | None:
        """What made the block end early, if anything did. It has also been logged."""
        return self._worker.error
