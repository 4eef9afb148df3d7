"""The encoders on a GPU. They hold only tables there: each call's workspace comes from the caller's allocator."""

import ctypes
import functools
import math
from ctypes import byref, c_int, c_size_t
from typing import Any

from .._arrays import Array, Kind
from .._handle import Handle
from .._library import Pointer, Status, check, declare

_create = declare("qcrx_python_encoder_create", Status, c_int, Pointer, Pointer)
_destroy = declare("qcrx_python_encoder_destroy", Status, c_int, Pointer)
_workspace_bytes = declare("gpu_encoder_workspace_bytes", c_size_t, Pointer, c_size_t)
_encode = declare("qcrx_python_encode", Status, c_int, Pointer, Pointer, Pointer, Pointer, c_size_t, Pointer)

_nr_create = declare("qcrx_python_nr_encoder_create", Status, c_int, Pointer)
_nr_destroy = declare("qcrx_python_nr_encoder_destroy", Status, c_int, Pointer)
_nr_workspace_bytes = declare("qcrx_python_nr_workspace_bytes", Status, c_int, Pointer, Pointer, Pointer, c_size_t)
_nr_encode = declare("qcrx_python_nr_encode", Status, c_int, *[Pointer] * 5, c_size_t, Pointer)


def _open(create: Any, destroy: Any, device: int | None, *arguments: Any) -> Handle:
    encoder = ctypes.c_void_p()
    try:
        check(create(device, byref(encoder), *arguments))
    except Exception:
        destroy(device, encoder)
        raise
    return Handle("encoder", encoder.value, functools.partial(destroy, device))


def encode_frames(kind: Kind, code: Pointer, encoders: dict[int | None, Handle], messages: Array, sent: Array) -> None:
    """Enqueues qcrx_encode. `encoders` keeps the code's encoder for each GPU."""
    if kind.device not in encoders:
        encoders.setdefault(kind.device, _open(_create, _destroy, kind.device, code))
    n_frames = math.prod(messages.shape[:-1])
    with encoders[kind.device] as encoder:
        workspace = kind.empty((_workspace_bytes(encoder, n_frames),), "uint8")
        work = kind.address(workspace), kind.address(messages), n_frames, kind.address(sent)
        check(_encode(kind.device, kind.stream, encoder, *work))


@functools.cache
def _nr_encoder(device: int | None) -> Handle:
    return _open(_nr_create, _nr_destroy, device)


def encode_transport_blocks(kind: Kind, format: ctypes.Structure, payloads: Array, sent: Array) -> None:
    """Enqueues qcrx_nr_encode for each row."""
    n_blocks, n_bytes = math.prod(payloads.shape[:-1]), c_size_t()
    with _nr_encoder(kind.device) as encoder:
        check(_nr_workspace_bytes(kind.device, byref(n_bytes), encoder, byref(format), n_blocks))
        workspace = kind.empty((n_bytes.value,), "uint8")
        work = kind.address(workspace), byref(format), kind.address(payloads), n_blocks, kind.address(sent)
        check(_nr_encode(kind.device, kind.stream, encoder, *work))
