"""The decoder of transport blocks."""

import ctypes
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable
from ctypes import byref, c_uint64
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _library
from .._arguments import UINT32_MAX, UINT64_MAX, real, whole, whole_or_default
from .._arrays import Array, Kind, leading_shape, take
from .._code import bytes_for_bits
from .._decoder import MAX_ITERATIONS, AnyDecoder, DecoderOptions, c_decoder_options, require_reachable
from .._handle import Handle
from .._library import Pointer, check, declare, text
from . import _structs
from ._format import Format

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BLOCK, _RESULT = np.dtype(_structs.TransportBlock), np.dtype(_structs.Result)

_create = declare("qcrx_nr_decoder_create", _library.Status, Pointer, Pointer)
_destroy = declare("qcrx_nr_decoder_destroy", None, Pointer)
_run = declare("qcrx_nr_decoder_run", _library.Status, Pointer, Pointer)
_release = declare("qcrx_nr_decoder_release", _library.Status, Pointer, c_uint64)
_get_status = declare("qcrx_nr_decoder_get_status", _library.Status, Pointer, Pointer)


class Harq(NamedTuple):
    """Which HARQ buffer a block uses. For a batch, each field is one value, or an array on the host with one a block.

    A buffer is freed when its block is good. When memory runs out, the one that was used longest ago makes room.
    """

    id: int | Array
    """Any 64-bit number, such as one made of the RNTI and the process. No two blocks in a call may share one."""
    new_data: bool | Array
    """True starts the buffer afresh. False adds to it, unless its tag or its sizes show that it is another block's."""
    tag: int | Array = 0
    """A 32-bit number that changes with each new block, such as the NDI."""


class Block(NamedTuple):
    """In a slot: a transport block, or a batch of them with one format."""

    format: Format
    llr: Array
    harq: Harq | None = None


class Result:
    """Decoded transport blocks, with the leading shape of their LLRs, and in their kind of array. Counts are int32."""

    def __init__(self, bits: Array, verdicts: Array, kind: Kind) -> None:
        self.bits = bits
        """The payloads: int8, of shape (..., tb_size). A block that fails still gets its best guess."""
        self._verdicts, self._kind = verdicts, kind

    def __repr__(self) -> str:
        return f"<qcrx.nr.Result: {np.count_nonzero(self._verdicts['ok'])} of {self._verdicts.size} ok>"

    def _field(self, name: str, dtype: str = "int32") -> Array:
        """The library's verdicts are on the host, so only those that are read are copied to a GPU."""
        return self._kind.give(self._verdicts[name].astype(dtype))

    @functools.cached_property
    def ok(self) -> Array:
        """Whether its CRCs hold, on bits that the LLRs decided: silence is not a block of zeros."""
        return self._field("ok", "bool")

    @functools.cached_property
    def parity_ok(self) -> Array:
        """Whether every LDPC check holds. A block may be good without that."""
        return self._field("parity_ok", "bool")

    @functools.cached_property
    def iterations(self) -> Array:
        """The most that one of its code blocks took."""
        return self._field("n_iterations")

    @functools.cached_property
    def transmissions(self) -> Array:
        """That were combined, with this one. 1 for a retransmission means that its buffer was lost."""
        return self._field("n_transmissions")

    @functools.cached_property
    def code_blocks_failed(self) -> Array:
        return self._field("n_code_blocks_failed")

    @functools.cached_property
    def code_blocks_skipped(self) -> Array:
        """They passed before, and were not decoded again."""
        return self._field("n_code_blocks_skipped")


@dataclasses.dataclass(frozen=True)
class Status:
    harq_buffers: int
    harq_bytes_used: int
    harq_evictions: int
    """Buffers that made room for another."""
    warning: str | None
    """Why the decoder is slower than it could be."""


def _for_each_block(name: str, value: Any, most: int, shape: tuple[int, ...]) -> Any:
    if isinstance(value, int):
        return whole(name, value, most=most)
    kind, values = take(value, name)
    if kind.device is not None:
        raise ValueError(f"{name} is on the device cuda:{kind.device}, but must be on the host")
    if values.dtype.kind not in "biu" and values.size:
        raise TypeError(f"{name} has dtype {values.dtype}, but must be integers")
    for extreme in (values.min(initial=0), values.max(initial=0)):
        whole(name, int(extreme), most=most)
    try:
        return np.broadcast_to(values, shape).ravel()
    except ValueError:
        raise ValueError(f"{name} has shape {values.shape}, but the blocks have shape {shape}") from None


class _Batch:
    """A Block whose arrays are as the library takes them. It keeps them alive."""

    def __init__(self, block: Block, name: str, device: int | None) -> None:
        self.format, llr, self.harq = block
        if not isinstance(self.format, Format):
            raise TypeError(f"the format must be a qcrx.nr.Format, not {type(self.format).__name__}")
        if not isinstance(self.harq, Harq | None):
            raise TypeError(f"harq must be a qcrx.nr.Harq or None, not {type(self.harq).__name__}")
        self.kind, llr = take(llr, name, dtype_of_lists="float32")
        require_reachable(self.kind, name, device)
        self.shape = leading_shape(llr, name, "n_sent", self.format.n_sent)
        self.n_blocks = math.prod(self.shape)
        self.llr, self.llr_type = self.kind.llr_values(llr, name)
        self.payloads = self.kind.empty((*self.shape, bytes_for_bits(self.format.tb_size)), "uint8")

    def describe(self) -> bytearray:
        """An array of qcrx_nr_transport_block."""
        first = _structs.TransportBlock(
            ctypes.addressof(self.format._struct), self.kind.address(self.llr), self.kind.address(self.payloads)
        )
        described = bytearray(first) * self.n_blocks
        if self.n_blocks > 1:
            blocks, index = np.frombuffer(described, _BLOCK), np.arange(self.n_blocks, dtype=np.uint64)
            blocks["llr"] += index * int(self.format.n_sent) * np.dtype(self.llr_type).itemsize
            blocks["payload"] += index * self.payloads.shape[-1]
        if self.harq and self.n_blocks:
            harq = np.frombuffer(described, _BLOCK)["harq"]
            is_new = _for_each_block("harq.new_data", self.harq.new_data, 1, self.shape)
            harq["mode"] = np.where(is_new, _structs.HARQ_NEW_DATA, _structs.HARQ_COMBINE)
            harq["id"] = _for_each_block("harq.id", self.harq.id, UINT64_MAX, self.shape)
            harq["tag"] = _for_each_block("harq.tag", self.harq.tag, UINT32_MAX, self.shape)
        return described

    def result(self, verdicts: Array, first: int) -> Result:
        bits = self.kind.give(self.kind.unpacked(self.payloads, self.format.tb_size))
        return Result(bits, verdicts[first : first + self.n_blocks].reshape(self.shape), self.kind)


def _as_block(given: Any, index: int) -> Block:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise TypeError(f"blocks[{index}] must be a Block, (format, llr) or (format, llr, harq)")
    return Block(*given)


def _where(kind: Kind) -> str:
    return "the host" if kind.device is None else f"cuda:{kind.device}"


def _require_alike(batches: list[_Batch]) -> None:
    first = batches[0]
    for i, batch in enumerate(batches):
        if batch.llr_type != first.llr_type:
            raise TypeError(f"blocks[{i}].llr is {batch.llr_type}, but the slot's first block has {first.llr_type}")
        if batch.kind.device != first.kind.device:
            raise ValueError(f"blocks[{i}].llr is on {_where(batch.kind)}, but the first is on {_where(first.kind)}")
        if batch.kind.stream != first.kind.stream:
            raise ValueError(f"blocks[{i}].llr is ordered on another stream than the slot's first block")


def _scale_or_default(llr_scale: float | None) -> float:
    if llr_scale is not None and not 0 < ctypes.c_float(real("llr_scale", llr_scale)).value < math.inf:
        raise ValueError(f"llr_scale is {llr_scale}, but must be above 0, and finite")
    return llr_scale or 0


class Decoder(AnyDecoder):
    """Decodes transport blocks of any format, on a GPU or on the CPU. Threads may share it, and then take turns.

    Args:
        harq_bytes: For all HARQ buffers. Each code block in one takes 26,400. Default: 128 MiB.
        max_code_blocks: The most that are decoded at once. A call takes any number. Default: 512.
        options: See `qcrx.DecoderOptions`.
    """

    def __init__(
        self, *, harq_bytes: int | None = None, max_code_blocks: int | None = None, **options: "Unpack[DecoderOptions]"
    ) -> None:
        ldpc_options = c_decoder_options(options)
        c_options = _structs.DecoderOptions(
            decoder=ctypes.addressof(ldpc_options),
            harq_bytes=whole_or_default("harq_bytes", harq_bytes, UINT64_MAX),
            max_code_blocks=whole_or_default("max_code_blocks", max_code_blocks),
        )
        decoder = ctypes.c_void_p()
        check(_create(byref(decoder), byref(c_options)))
        self._handle = Handle("decoder", decoder.value, _destroy)
        status = _structs.DecoderStatus()
        check(_get_status(decoder, byref(status)))
        self._note_device(status.backend, ldpc_options.device, status.device_name)

    def __repr__(self) -> str:
        return f"<qcrx.nr.Decoder on {self._device_name}>"

    def status(self) -> Status:
        status = _structs.DecoderStatus()
        with self._handle as decoder:
            check(_get_status(decoder, byref(status)))
            warning = text(status.warning) if status.warning else None
        return Status(status.n_harq_buffers, status.harq_bytes_used, status.n_harq_evictions, warning)

    def release(self, harq_id: int) -> None:
        """Frees the HARQ buffer of a block that is given up, if it has one."""
        with self._handle as decoder:
            check(_release(decoder, whole("harq_id", harq_id, most=UINT64_MAX)))

    def decode(
        self,
        format: Format,
        llr: Array,
        harq: Harq | None = None,
        *,
        llr_scale: float | None = None,
        iterations: int | None = None,
    ) -> Result:
        """Decodes blocks of one format from their LLRs, of shape (..., n_sent): floats, int8 or int16.

        Args:
            harq: Without it, nothing is kept.
            llr_scale: A value times this is log(P0 / P1). Default: 1 for floats, and 1/8 for integers.
            iterations: This call's limit, in place of the decoder's.
        """
        return self._decode([_Batch(Block(format, llr, harq), "llr", self._device)], llr_scale, iterations)[0]

    def decode_slot(
        self,
        blocks: Iterable[Block | tuple[Format, Array] | tuple[Format, Array, Harq | None]],
        *,
        llr_scale: float | None = None,
        iterations: int | None = None,
    ) -> list[Result]:
        """As `decode`, for unlike blocks in one pass. Their LLRs must be of one dtype, and on one device."""
        batches = [_Batch(_as_block(block, i), f"blocks[{i}].llr", self._device) for i, block in enumerate(blocks)]
        if not batches:
            return []
        _require_alike(batches)
        return self._decode(batches, llr_scale, iterations)

    def _decode(self, batches: list[_Batch], llr_scale: float | None, iterations: int | None) -> list[Result]:
        blocks = np.frombuffer(b"".join([batch.describe() for batch in batches]), _BLOCK)
        *firsts, n_blocks = itertools.accumulate([batch.n_blocks for batch in batches], initial=0)
        verdicts = np.empty(n_blocks, _RESULT)
        kind = batches[0].kind
        slot = _structs.Slot(
            transport_blocks=blocks.ctypes.data,
            n_transport_blocks=n_blocks,
            results=verdicts.ctypes.data,
            llr_type=_structs.LLR_TYPES.index(batches[0].llr_type),
            llr_scale=_scale_or_default(llr_scale),
            max_iterations=whole_or_default("iterations", iterations, MAX_ITERATIONS),
            llr_memory=kind.memory,
            output_memory=kind.memory,
            stream=kind.stream,
        )
        with self._handle as decoder:
            check(_run(decoder, byref(slot)))
        return [batch.result(verdicts, first) for batch, first in zip(batches, firsts)]
