"""What runs on an executor's workers. Each thread keeps its decoder from one task to the next."""

import ctypes
import errno
import itertools
import os
import socket
import threading
import uuid
import weakref
from ctypes import byref, c_char_p, c_size_t, c_uint
from typing import NamedTuple

from .._handle import Handle
from .._library import VERSION, Pointer, Status, check, declare
from ._plan import Part, Plan

Report = tuple[str, bytes]  # The worker's name, and a ber_report.

_create = declare("qcrx_python_ber_worker_create", Status, Pointer, Pointer, c_uint, c_uint)
_destroy = declare("qcrx_python_ber_worker_destroy", None, Pointer)
_run = declare("ber_worker_run", Status, Pointer, c_char_p, Pointer)
_free = declare("free", None, Pointer, library=ctypes.CDLL(None))


class Job(NamedTuple):
    """All that a new worker needs. It comes with every task, so that any worker can take any of them."""

    version: str
    sweep_id: str
    recipe: list[Part]
    n_threads: int


def _claim_index(owner: object, sweep_id: str) -> int:
    """The lowest number that no other worker of this sweep holds on this host, for as long as `owner` lives.

    The claim is a name in Linux's abstract socket namespace, which leaves no file and is free once its holder dies.
    Nothing listens on it.
    """
    claim = socket.socket(socket.AF_UNIX)
    weakref.finalize(owner, claim.close)
    for index in itertools.count():
        try:
            claim.bind(f"\0qcrx-ber-{sweep_id}-{index}")
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return index


class _Worker:
    def __init__(self, job: Job) -> None:
        if job.version != VERSION:
            raise RuntimeError(f"the sweep runs qcrx {job.version}, but its worker on {os.uname().nodename} {VERSION}")
        self.name = uuid.uuid4().hex
        self.sweep_id = job.sweep_id
        self.index = _claim_index(self, job.sweep_id) if b"devices" in job.recipe[0].options else 0
        plan, worker = Plan(job.recipe), ctypes.c_void_p()
        check(_create(byref(worker), plan.pointer, self.index, job.n_threads))
        self._handle = Handle("worker", worker.value, _destroy, needs=plan)

    def run(self, frames: bytes) -> bytes:
        report = ctypes.POINTER(c_size_t)()  # It starts with its size.
        with self._handle as worker:
            check(_run(worker, frames, byref(report)))
        try:
            return ctypes.string_at(report, report[0])
        finally:
            _free(report)


_this_thread = threading.local()


def run_range(job: Job, frames: bytes) -> Report:
    """The task. It changes nothing outside its worker, so an executor may run it again after losing one."""
    worker: _Worker | None = getattr(_this_thread, "worker", None)
    if worker is None or worker.sweep_id != job.sweep_id:
        worker = _this_thread.worker = None  # The last sweep's decoder goes first.
        worker = _this_thread.worker = _Worker(job)
    return worker.name, worker.run(frames)
