"""src/measure/ber/sweep.h, with its ranges and reports as bytes and its rows as dicts."""

import ctypes
import itertools
import os
from ctypes import byref, c_bool, c_char, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint32, c_uint64
from typing import Any

from .._library import Pointer, Status, check, declare, text
from ._plan import Plan

Point = dict[str, Any]


class _Field(ctypes.Structure):
    """record_field, of src/measure/record.h."""

    _fields_ = (("key", c_char * 28), ("type", c_int), ("count", c_uint64), ("real", c_double), ("text", c_char * 256))

    def value(self) -> Any:
        """A real has the ten digits of the command's JSON, so that the two are equal."""
        return (None, bool(self.count), self.count, float(f"{self.real:.10g}"), os.fsdecode(self.text))[self.type]


_create = declare("ber_sweep_create", Status, Pointer, Pointer)
_destroy = declare("ber_sweep_destroy", None, Pointer)
_deal = declare("ber_sweep_deal", c_bool, Pointer, c_uint, Pointer)
_accept = declare("qcrx_python_ber_accept", Status, Pointer, c_char_p, c_size_t)
_save = declare("ber_sweep_save", Status, Pointer)
_is_done = declare("ber_sweep_is_done", c_bool, Pointer)
_warning = declare("ber_sweep_warning", c_char_p, Pointer)
_next_row = declare("ber_sweep_next_row", c_bool, Pointer, c_bool, Pointer)
_current_row = declare("ber_sweep_current_row", c_bool, Pointer, Pointer)
_field = declare("qcrx_python_record_field", ctypes.POINTER(_Field), Pointer, c_uint32)
_RANGE_BYTES = declare("qcrx_python_ber_range_bytes", c_size_t)()
_RECORD_BYTES = declare("qcrx_python_record_bytes", c_size_t)()


class Sweep:
    """It exists within a `with`, and serves one thread."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._pointer = ctypes.c_void_p()
        self._row = ctypes.create_string_buffer(_RECORD_BYTES)

    def __enter__(self) -> "Sweep":
        check(_create(byref(self._pointer), self._plan.pointer))
        return self

    def __exit__(self, *exception: object) -> None:
        _destroy(self._pointer)

    def is_done(self) -> bool:
        return bool(_is_done(self._pointer))

    def deal(self, n_workers: int) -> bytes | None:
        frames = ctypes.create_string_buffer(_RANGE_BYTES)
        return frames.raw if _deal(self._pointer, n_workers, frames) else None

    def accept(self, report: bytes) -> None:
        check(_accept(self._pointer, report, len(report)))

    def save(self) -> None:
        check(_save(self._pointer))

    def warning(self) -> str:
        return text(_warning(self._pointer) or b"")

    def take_finished_points(self) -> list[Point]:
        points = []
        while _next_row(self._pointer, False, self._row):
            points.append(self._read_row())
        return points

    def unfinished_point(self) -> list[Point]:
        """The first one, if it has frames."""
        return [self._read_row()] if _current_row(self._pointer, self._row) else []

    def _read_row(self) -> Point:
        fields = itertools.takewhile(bool, (_field(self._row, index) for index in itertools.count()))
        return {field.contents.key.decode(): field.contents.value() for field in fields}
