"""A caller's samples, as the bytes of the receiver's format."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._arrays import Array, refuse_nan, take

_PIECE_SAMPLES = 1 << 20  # What must be converted is converted in pieces, as a recording may not fit in memory twice.


class SampleFormat:
    """From SigMF's name for it, such as "ci16_le"."""

    def __init__(self, name: str) -> None:
        self.name = name.removesuffix("_le")
        value_bytes = int(name.split("_")[0][2:]) // 8
        self.is_complex = name[0] == "c"
        self.sample_bytes = value_bytes * (2 if self.is_complex else 1)
        self.dtype: np.dtype[Any] | None = None  # numpy has no integers of 3 bytes.
        if value_bytes != 3:
            order = ">" if name.endswith("_be") else "<"
            is_complex_float = name.startswith("cf")
            self.dtype = np.dtype(order + (f"c{self.sample_bytes}" if is_complex_float else f"{name[1]}{value_bytes}"))

    def _refuse_dtype(self, given: "np.dtype[Any]") -> TypeError:
        wanted = "bytes" if self.dtype is None else "complex numbers" if self.dtype.kind == "c" else self.dtype.name
        way_out = ""
        if given.kind in "iuf" and given.itemsize <= 4:
            value = f"{given.kind}{8 * given.itemsize}"
            pairs = "view them as complex64" if given.kind == "f" else f'give format="c{value}"'
            way_out = f'; if they are I and Q in turn, {pairs}, and if they are real, give format="r{value}"'
        return TypeError(f"samples has dtype {given}, but the format is {self.name}, which takes {wanted}{way_out}")

    def _checked(self, samples: Array) -> Array:
        """With one sample to a row."""
        given, dtype = samples.dtype, self.dtype
        if dtype is None or given.kind != dtype.kind or (dtype.kind in "iu" and given.itemsize != dtype.itemsize):
            raise self._refuse_dtype(given)
        if not self.is_complex or dtype.kind == "c":
            if samples.ndim != 1:
                raise ValueError(f"samples has shape {samples.shape}, but must have 1 axis")
        elif samples.ndim == 1 and len(samples) % 2 == 0:
            samples = samples.reshape(-1, 2)
        elif samples.shape[1:] != (2,):
            raise ValueError(f"samples has shape {samples.shape}, but I and Q need the shape (n, 2) or (2 * n,)")
        if dtype.kind in "fc":
            refuse_nan(samples, "samples")
        return samples

    def pieces(self, samples: Any) -> Iterator[Array]:
        """Contiguous arrays of whole samples. A fault is raised before the first of them."""
        if isinstance(samples, bytes | bytearray) or (isinstance(samples, memoryview) and samples.itemsize == 1):
            raw = np.frombuffer(samples, np.uint8)
            if len(raw) % self.sample_bytes:
                raise ValueError(f"samples has {len(raw)} bytes, but a sample of {self.name} has {self.sample_bytes}")
            yield raw
            return
        kind, samples = take(samples, "samples")
        if kind.device is not None:
            raise ValueError(f"samples is on the device cuda:{kind.device}, but must be on the host")
        if samples.shape != (0,):
            samples = self._checked(samples)
        for first in range(0, len(samples), _PIECE_SAMPLES):
            yield np.ascontiguousarray(samples[first : first + _PIECE_SAMPLES], self.dtype)
