"""LDPC codes and their encoders."""

import ctypes
import functools
import itertools
import math
import os
import weakref
from ctypes import byref, c_char_p, c_size_t
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _structs
from ._arguments import choice, whole_or_default
from ._arrays import Array, leading_shape, take
from ._handle import Handle
from ._library import Pointer, Status, check, declare
from ._matrix import as_matrix_file

_MAX_FILE_BYTES = 1 << 29

_open = declare("qcrx_code_open", Status, Pointer, c_char_p, Pointer)
_from_memory = declare("qcrx_python_code_from_memory", Status, Pointer, c_char_p, c_char_p, c_size_t, Pointer)
_close = declare("qcrx_code_close", None, Pointer)
_builtin_name = declare("qcrx_code_builtin_name", c_char_p, c_size_t)
_message_bits = declare("qcrx_code_message_bits", c_size_t, Pointer)
_sent_bits = declare("qcrx_code_sent_bits", c_size_t, Pointer)
_codeword_bits = declare("qcrx_code_codeword_bits", c_size_t, Pointer)
_describe = declare("qcrx_python_describe_code", None, Pointer, Pointer)
_copy_edges = declare("qcrx_python_copy_edges", Status, Pointer, Pointer, Pointer)
_copy_places = declare("qcrx_python_copy_places", Status, Pointer, Pointer, Pointer)
_encode = declare("qcrx_encode", Status, Pointer, Pointer, c_size_t, Pointer)


def builtin_codes() -> list[str]:
    """The names of the built-in codes."""
    return [name.decode() for name in itertools.takewhile(bool, map(_builtin_name, itertools.count()))]


def bytes_for_bits(n_bits: int) -> int:
    return (n_bits + 7) // 8


def _read_if_file(name: str) -> bytes | None:
    """A matrix file's bytes. Anything else is left for the library to open, or to refuse."""
    if not os.path.isfile(name) or os.path.getsize(name) > _MAX_FILE_BYTES or name in builtin_codes():
        return None
    with open(name, "rb") as file:
        return file.read()


def name_and_file(source: "str | os.PathLike[str] | Array", may_be_shifts: bool) -> tuple[str, bytes | None]:
    """What the library opens: a built-in code's name, or a name and the bytes of a matrix file."""
    if not isinstance(source, str | os.PathLike):
        return "matrix", as_matrix_file(source, may_be_shifts)
    name = os.fsdecode(source)
    if "\0" in name:
        raise ValueError(f"{name!r} is neither a built-in code nor a file")
    return name, _read_if_file(name)


class Code:
    """An LDPC code. It never changes, so threads may share it. A pickle holds its matrix, and so needs no file.

    Args:
        source: One of `builtin_codes()`, such as "wifi-1944-1/2"; the path of a matrix file; a parity-check matrix,
            from numpy or scipy.sparse; or, with `lifting`, a base matrix of shifts, with -1 for an empty block.
        lifting: The size of the circulants.
        rows: 5G NR: keep only this many block rows, for a higher rate.
        k_info: Shorten to this many message bits. The rest are known zeros, and are not sent.
        n_sent: Puncture: send only this many bits, and drop the last parity bits.
        message: Where the message lies in the codeword, as far as the other bits can be solved from it there.
    """

    def __init__(
        self,
        source: "str | os.PathLike[str] | Array",
        *,
        lifting: int | None = None,
        rows: int | None = None,
        k_info: int | None = None,
        n_sent: int | None = None,
        message: Literal["first", "last"] = "first",
    ) -> None:
        options = {
            "lifting": whole_or_default("lifting", lifting),
            "n_block_rows": whole_or_default("rows", rows),
            "n_message_bits": whole_or_default("k_info", k_info),
            "n_sent_bits": whole_or_default("n_sent", n_sent),
            "message": choice("message", message, ("first", "last")),
        }
        self.__setstate__((*name_and_file(source, may_be_shifts=lifting is not None), options))

    def __getstate__(self) -> tuple[str, bytes | None, dict[str, int]]:
        return self._recipe

    def __setstate__(self, recipe: tuple[str, bytes | None, dict[str, int]]) -> None:
        name, content, options = self._recipe = recipe
        self._pointer = code = ctypes.c_void_p()
        c_options = _structs.CodeOptions(**options)
        if content is None:
            check(_open(byref(code), os.fsencode(name), byref(c_options)))
        else:
            check(_from_memory(byref(code), os.fsencode(name), content, len(content), byref(c_options)))
        weakref.finalize(self, _close, code).atexit = False
        self._card_encoders: dict[int | None, Handle] = {}
        self._description = _structs.Description()
        _describe(byref(self._description), code)
        self._k: int = _message_bits(code)
        self._n_sent: int = _sent_bits(code)
        self._n: int = _codeword_bits(code)

    @property
    def _keywords(self) -> dict[str, Any]:
        """Those that made the code."""
        options = self._recipe[2]
        fields = {"lifting": "lifting", "rows": "n_block_rows", "k_info": "n_message_bits", "n_sent": "n_sent_bits"}
        sizes = {keyword: options[field] or None for keyword, field in fields.items()}
        return {**sizes, "message": ("first", "last")[options["message"]]}

    def __repr__(self) -> str:
        return f"<qcrx.Code {self.name}: k={self.k}, n_sent={self.n_sent}>"

    @property
    def name(self) -> str:
        """The built-in name, the path, or "matrix"."""
        return os.fsdecode(self._description.name)

    @property
    def k(self) -> int:
        """Message bits: the encoder's input, and the decoder's output."""
        return self._k

    @property
    def n_sent(self) -> int:
        """Bits that are sent: the encoder's output, and the decoder's input."""
        return self._n_sent

    @property
    def n(self) -> int:
        """Codeword bits: the columns of H, sent or not."""
        return self._n

    @property
    def m(self) -> int:
        """Checks: the rows of H."""
        return int(self._description.n_checks)

    @property
    def rate(self) -> float:
        """k / n_sent."""
        return self._k / self._n_sent

    @property
    def lifting(self) -> int:
        """The size of the circulants; 1 for a matrix with no structure."""
        return int(self._description.lifting)

    @property
    def message_places(self) -> NDArray[np.intp]:
        """The column of H that holds each message bit."""
        return self._places[0].astype(np.intp)

    @property
    def sent_places(self) -> NDArray[np.intp]:
        """The column of H that holds each sent bit."""
        return self._places[1].astype(np.intp)

    @functools.cached_property
    def _places(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        of_message, of_sent = np.empty(self.k, np.uint32), np.empty(self.n_sent, np.uint32)
        check(_copy_places(of_message.ctypes.data, of_sent.ctypes.data, self._pointer))
        return of_message, of_sent

    def matrix(self, *, sparse: bool = False) -> Any:
        """H, of shape (m, n): a numpy array, or with `sparse` a scipy.sparse.csr_matrix."""
        rows, columns = np.empty((2, self._description.n_edges), np.uint32)
        check(_copy_edges(rows.ctypes.data, columns.ctypes.data, self._pointer))
        if sparse:
            import scipy.sparse

            return scipy.sparse.csr_matrix((np.ones(len(rows), np.int8), (rows, columns)), shape=(self.m, self.n))
        dense = np.zeros((self.m, self.n), np.int8)
        dense[rows, columns] = 1
        return dense

    def encode(self, bits: Array) -> Array:
        """Turns messages of 0s and 1s, of shape (..., k), into the bits to send: int8, of shape (..., n_sent)."""
        kind, bits = take(bits, "bits")
        frames = leading_shape(bits, "bits", "k", self._k)
        messages = kind.packed(bits, "bits")
        sent = kind.empty((*frames, bytes_for_bits(self._n_sent)), "uint8")
        if kind.device is None:
            check(_encode(self._pointer, kind.address(messages), math.prod(frames), kind.address(sent)))
        else:
            from ._card.encoders import encode_frames

            encode_frames(kind, self._pointer, self._card_encoders, messages, sent)
        return kind.give(kind.unpacked(sent, self._n_sent))
