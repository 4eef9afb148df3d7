"""Kinds of array: the one place that knows where a caller's arrays lie, and what to give back.

`take` gives the kind and the array in the form that the kind works on. Encoders and decoders are written once, over
the methods of `Kind`.
"""

import ctypes
import functools
import sys
from typing import Any, Protocol, TypeAlias

import numpy as np

from ._library import ERR_INPUT, Pointer, Status, check, declare
from ._structs import MEMORY_HOST

Array: TypeAlias = Any
"""A numpy array, a PyTorch tensor or a CuPy array. Results are of the kind that was given."""

STEP_DTYPES = "floats in whole units, or int8 in steps of 1/8"
VALUE_DTYPES = "floats, int8 or int16"
BIT_DTYPES = "integers, bools or floats, all 0 or 1"

_quantize = declare("qcrx_llr_quantize", Status, Pointer, Pointer, ctypes.c_size_t)


class Kind(Protocol):
    """Arrays that a method returns are C-contiguous. `name` is the argument's, for messages."""

    memory: int  # qcrx_memory
    device: int | None  # Which GPU holds the arrays; None for the host.
    stream: int | None  # The cudaStream_t that orders work on them.

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array: ...

    def address(self, array: Array) -> int: ...

    def llr_steps(self, llr: Array, name: str) -> Array:
        """int8 steps, from floats in whole units or from int8. Refuses a NaN."""

    def llr_values(self, llr: Array, name: str) -> tuple[Array, str]:
        """LLRs as "int8", "int16" or "float32", and which of those it is. Refuses a NaN."""

    def packed(self, bits: Array, name: str) -> Array:
        """Bytes, MSB first along the last axis. Refuses a value that is not a bit."""

    def unpacked(self, packed: Array, n_bits: int) -> Array:
        """The reverse, as int8."""

    def give(self, array: Array) -> Array:
        """One of this kind's arrays, or a numpy array, as the caller's type."""


def place(name: str, shape: tuple[int, ...], flat_index: int) -> str:
    """Names an element, as in llr[2, 17]."""
    return f"{name}[{', '.join(str(i) for i in np.unravel_index(flat_index, shape))}]"


def nan_error(name: str, shape: tuple[int, ...], flat_index: int) -> ValueError:
    return ValueError(f"{place(name, shape, flat_index)} is NaN")


def not_a_bit_error(name: str, shape: tuple[int, ...], flat_index: int, value: object) -> ValueError:
    return ValueError(f"{place(name, shape, flat_index)} is {value}, but a bit must be 0 or 1")


def dtype_error(name: str, dtype: object, wanted: str) -> TypeError:
    return TypeError(f"{name} has dtype {dtype}, but must be {wanted}")


def leading_shape(array: Array, name: str, size_name: str, size: int) -> tuple[int, ...]:
    """The shape without its last axis, which must be of this size."""
    shape = tuple(array.shape)
    if not shape or shape[-1] != size:
        raise ValueError(f"{name} has shape {shape}, but its last axis must be {size_name} = {size}")
    return shape[:-1]


def _as_c_array(array: Array, dtype: str) -> Array:
    with np.errstate(over="ignore"):  # A double that is too large becomes infinite, and then saturates.
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def refuse_nan(llr: Array, name: str) -> None:
    if llr.size and np.isnan(llr.min()):
        raise nan_error(name, llr.shape, np.isnan(llr).argmax())


class Numpy:
    memory = MEMORY_HOST
    device: int | None = None
    stream: int | None = None

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def llr_steps(self, llr: Array, name: str) -> Array:
        if llr.dtype == np.int8:
            return np.ascontiguousarray(llr)
        if llr.dtype.kind != "f":
            raise dtype_error(name, llr.dtype, STEP_DTYPES)
        values, steps = _as_c_array(llr, "float32"), np.empty(llr.shape, np.int8)
        status = _quantize(self.address(steps), self.address(values), values.size)
        if status == ERR_INPUT:
            refuse_nan(values, name)
        check(status)
        return steps

    def llr_values(self, llr: Array, name: str) -> tuple[Array, str]:
        dtype = "float32" if llr.dtype.kind == "f" else llr.dtype.name
        if dtype not in ("int8", "int16", "float32"):
            raise dtype_error(name, llr.dtype, VALUE_DTYPES)
        values = _as_c_array(llr, dtype)
        if dtype == "float32":
            refuse_nan(values, name)
        return values, dtype

    def packed(self, bits: Array, name: str) -> Array:
        if bits.dtype.kind not in "biuf":
            raise dtype_error(name, bits.dtype, BIT_DTYPES)
        ones = bits.astype(bool, copy=False)
        wrong = ones != bits
        if wrong.any():
            first = wrong.argmax()
            raise not_a_bit_error(name, bits.shape, first, bits.flat[first])
        return np.ascontiguousarray(np.packbits(ones, axis=-1))

    def unpacked(self, packed: Array, n_bits: int) -> Array:
        return np.unpackbits(packed, axis=-1, count=n_bits).view(np.int8)

    def give(self, array: Array) -> Array:
        return array[()] if array.ndim == 0 else array


class HostTensors(Numpy):
    """PyTorch tensors on the CPU, which share their memory with numpy arrays."""

    def give(self, array: Array) -> Array:
        return sys.modules["torch"].from_numpy(array)


_DLPACK_CUDA = 2
NUMPY, _HOST_TENSORS = Numpy(), HostTensors()


@functools.cache
def _card_kinds() -> Any:
    from ._card import arrays

    return arrays


def _take_tensor(tensor: Any, name: str) -> tuple[Kind, Array]:
    if tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise TypeError(f"{name} is a sparse or nested tensor, but must be a dense one")
    if tensor.is_cuda:
        kind = _card_kinds().Tensors(tensor)
        return kind, kind.contiguous(tensor)
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on the device {tensor.device}, but must be on the CPU or on a CUDA GPU")
    if tensor.is_floating_point():
        tensor = tensor.float() if tensor.element_size() < 4 else tensor  # numpy has no bfloat16.
    return _HOST_TENSORS, tensor.detach().resolve_conj().resolve_neg().numpy()


def _is_on_a_gpu(array: Any) -> bool:
    """numpy would copy some such arrays to the host without a word."""
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] == _DLPACK_CUDA


def take(array: Any, name: str, dtype_of_lists: str | None = None) -> tuple[Kind, Array]:
    """The kind of a caller's array, and the array as that kind's methods take it."""
    torch = sys.modules.get("torch")  # A caller that has a tensor has imported it.
    if torch and isinstance(array, torch.Tensor):
        return _take_tensor(array, name)
    cupy = sys.modules.get("cupy")
    if cupy and isinstance(array, cupy.ndarray):
        kind = _card_kinds().CupyArrays(array)
        return kind, kind.contiguous(array)
    if _is_on_a_gpu(array):
        raise TypeError(f"{name} is of type {type(array).__name__}, and on a GPU; pass torch.from_dlpack({name})")
    try:
        values = np.asarray(array)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} is no array of numbers: {error}") from None
    if values.ndim == 0 and values.dtype.kind in "OSU":
        raise TypeError(f"{name} must be an array, not {type(array).__name__}")
    if dtype_of_lists and isinstance(array, list | tuple) and values.dtype == np.int64:
        values = values.astype(dtype_of_lists)
    return NUMPY, values
