"""The kinds of array that lie on a GPU: PyTorch's and CuPy's.

All work goes on the stream that is current in the caller's library, and all memory comes from that library's
allocator, which hands a freed array only to later work on the same stream. So a temporary may be dropped while kernels
still use it. The caller's own array may belong to another stream, so no call returns before it has been read.
"""

import abc
import ctypes
import math
import sys
from ctypes import byref, c_int, c_size_t, c_uint32
from typing import Any

import numpy as np

from .._arrays import BIT_DTYPES, STEP_DTYPES, VALUE_DTYPES, Array, dtype_error, nan_error, not_a_bit_error
from .._library import Pointer, Status, check, declare
from .._structs import MEMORY_DEVICE

_quantize = declare("qcrx_python_quantize", Status, c_int, Pointer, Pointer, Pointer, Pointer)
_pack = declare("qcrx_python_pack", Status, c_int, Pointer, Pointer, Pointer, Pointer)
_unpack = declare("qcrx_python_unpack", Status, c_int, Pointer, Pointer, Pointer, c_size_t, c_uint32)

_FLOATS = ("float16", "bfloat16", "float32", "float64")
_ELEMENT_TYPES = (*_FLOATS, "int8", "int16", "int32", "int64")  # element_type, in python/native/card/kernels.h
_READ_AS = {"bool": "int8", "uint8": "int8", "uint16": "int16", "uint32": "int32", "uint64": "int64"}


class _CheckedArray(ctypes.Structure):
    _fields_ = [
        ("values", Pointer),
        ("type", c_int),
        ("n_rows", c_size_t),
        ("row_length", c_size_t),
        ("first_fault", Pointer),
    ]


class Card(abc.ABC):
    """A `Kind` for one call. Its methods take C-contiguous arrays."""

    memory = MEMORY_DEVICE
    device: int | None
    stream: int | None

    @abc.abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: str) -> Array: ...

    @abc.abstractmethod
    def address(self, array: Array) -> int: ...

    @abc.abstractmethod
    def _dtype(self, array: Array) -> str: ...

    @abc.abstractmethod
    def _as_float32(self, array: Array) -> Array: ...

    @abc.abstractmethod
    def _upload(self, array: Array) -> Array: ...

    def llr_steps(self, llr: Array, name: str) -> Array:
        dtype = self._dtype(llr)
        if dtype == "int8":
            return llr
        if dtype not in _FLOATS:
            raise dtype_error(name, dtype, STEP_DTYPES)
        steps = self.empty(llr.shape, "int8")
        self._quantize_or_refuse(self.address(steps), llr, name)
        return steps

    def llr_values(self, llr: Array, name: str) -> tuple[Array, str]:
        dtype = self._dtype(llr)
        if dtype in ("int8", "int16"):
            return llr, dtype
        if dtype not in _FLOATS:
            raise dtype_error(name, dtype, VALUE_DTYPES)
        self._quantize_or_refuse(None, llr, name)
        return self._as_float32(llr), "float32"

    def packed(self, bits: Array, name: str) -> Array:
        dtype = self._dtype(bits)
        if dtype not in _ELEMENT_TYPES and dtype not in _READ_AS:
            raise dtype_error(name, dtype, BIT_DTYPES)
        packed = self.empty((*bits.shape[:-1], (bits.shape[-1] + 7) // 8), "uint8")
        first = self._first_fault(_pack, self.address(packed), bits)
        if first is not None:
            raise not_a_bit_error(name, bits.shape, first, bits.reshape(-1)[first].item())
        return packed

    def unpacked(self, packed: Array, n_bits: int) -> Array:
        rows = packed.shape[:-1]
        bits = self.empty((*rows, n_bits), "int8")
        check(_unpack(self.device, self.stream, self.address(bits), self.address(packed), math.prod(rows), n_bits))
        return bits

    def give(self, array: Array) -> Array:
        return self._upload(array) if isinstance(array, np.ndarray) else array

    def _quantize_or_refuse(self, steps: int | None, llr: Array, name: str) -> None:
        first = self._first_fault(_quantize, steps, llr)
        if first is not None:
            raise nan_error(name, llr.shape, first)

    def _first_fault(self, convert: Any, output: int | None, array: Array) -> int | None:
        """Runs a conversion that checks each value, and waits for it."""
        dtype, on_card, first = self._dtype(array), self.empty((), "int64"), ctypes.c_int64()
        checked = _CheckedArray(
            values=self.address(array),
            type=_ELEMENT_TYPES.index(_READ_AS.get(dtype, dtype)),
            n_rows=math.prod(array.shape[:-1]),
            row_length=array.shape[-1],
            first_fault=self.address(on_card),
        )
        check(convert(self.device, self.stream, output, byref(checked), byref(first)))
        return first.value if first.value >= 0 else None


class Tensors(Card):
    def __init__(self, tensor: Array) -> None:
        self._torch = sys.modules["torch"]
        self._place = tensor.device
        self.device = self._place.index
        self.stream = self._torch.cuda.current_stream(self.device).cuda_stream

    def contiguous(self, tensor: Array) -> Array:
        return (tensor.detach() if tensor.requires_grad else tensor).resolve_neg().contiguous()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._torch.empty(size=shape, dtype=getattr(self._torch, dtype), device=self._place)

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def _dtype(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def _as_float32(self, array: Array) -> Array:
        return array.float()

    def _upload(self, array: Array) -> Array:
        return self._torch.from_numpy(array).to(self._place)


class CupyArrays(Card):
    """CuPy works on its current device, which need not be the array's."""

    def __init__(self, array: Array) -> None:
        self._cupy = sys.modules["cupy"]
        self._place = array.device
        self.device = self._place.id
        self.stream = self._cupy.cuda.get_current_stream(self.device).ptr

    def contiguous(self, array: Array) -> Array:
        with self._place:
            return self._cupy.asarray(array, order="C")

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        with self._place:
            return self._cupy.empty(shape, dtype)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def _dtype(self, array: Array) -> str:
        return str(array.dtype.name)

    def _as_float32(self, array: Array) -> Array:
        with self._place:
            return array.astype("float32", copy=False)

    def _upload(self, array: Array) -> Array:
        with self._place:
            return self._cupy.asarray(array)
