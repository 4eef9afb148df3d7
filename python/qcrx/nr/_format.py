"""A transport block's sizes, and its encoder."""

import ctypes
import dataclasses
import functools
import math
import threading
from ctypes import byref, c_uint32
from typing import Any, Literal

from .._arguments import choice, real, switch, whole, whole_or_default
from .._arrays import Array, leading_shape, take
from .._code import bytes_for_bits
from .._handle import Handle
from .._library import Pointer, Status, check, declare
from . import _structs

McsTable = Literal["64qam", "256qam", "low-rate", "1024qam", "precoded", "precoded-low-rate", 1, 2, 3, 4]
_MCS_TABLES = ("64qam", "256qam", "low-rate", "1024qam", "precoded", "precoded-low-rate")

_allocate = declare("qcrx_nr_allocate", Status, Pointer, Pointer)
_lbrm_tb_size = declare("qcrx_nr_lbrm_tb_size", Status, Pointer, c_uint32, c_uint32, c_uint32)
_get_layout = declare("qcrx_nr_get_layout", Status, Pointer, Pointer)
_create_encoder = declare("qcrx_nr_encoder_create", Status, Pointer)
_destroy_encoder = declare("qcrx_nr_encoder_destroy", None, Pointer)
_encode = declare("qcrx_nr_encode", Status, Pointer, Pointer, Pointer, Pointer)


class _ThreadsOwn(threading.local):
    """An encoder serves one thread at a time, so each thread that encodes has its own."""

    encoder: Handle | None = None

    def get_encoder(self) -> Handle:
        if not self.encoder:
            encoder = ctypes.c_void_p()
            check(_create_encoder(byref(encoder)))
            self.encoder = Handle("encoder", encoder.value, _destroy_encoder)
        return self.encoder


_threads_own = _ThreadsOwn()


@dataclasses.dataclass(frozen=True)
class Layout:
    """How a format is cut into code blocks. Capital letters are the standard's names."""

    base_graph: int
    lifting: int
    """Z"""
    n_code_blocks: int
    """C"""
    n_block_bits: int
    """K': a code block with its CRC, and without filler."""
    n_filler_bits: int
    """F"""
    n_buffer_bits: int
    """Ncb"""
    first_bit: int
    """k0"""
    n_sent_bits: int
    """E, for the first `n_shorter` blocks. The rest send qm * layers more."""
    n_shorter: int
    n_tb_crc_bits: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Format:
    """One transmission of a transport block. A value that the standard forbids raises a ValueError with the rule.

    A retransmission keeps the size, the target rate and the buffer's limit, and may `replace` the rest.
    """

    tb_size: int
    """A: payload bits, without the CRC."""
    n_sent: int
    """G: a multiple of qm * layers."""
    target_rate: float | None = None
    """R, as in 658 / 1024. It is the MCS's, never A / G, and chooses the base graph."""
    qm: int = 2
    """Bits a symbol."""
    layers: int = 1
    rv: int = 0
    """The redundancy version."""
    base_graph: int | None = None
    """1 or 2, in place of the target rate's choice."""
    n_ref: int | None = None
    """Nref, for a limited buffer."""
    lbrm_tb_size: int | None = None
    """Or TBS_LBRM, from which Nref follows: see `lbrm_tb_size()`."""
    c_init: int | None = None
    """Scramble, starting from this: see `c_init()`."""

    def __post_init__(self) -> None:
        if self.target_rate is None and self.base_graph is None:
            raise TypeError("a Format needs target_rate, or base_graph in its place")
        self.layout  # noqa: B018 - Refuses a bad format here, and not at its first use.

    @functools.cached_property
    def _struct(self) -> _structs.Format:
        return _structs.Format(
            target_rate=0 if self.target_rate is None else real("target_rate", self.target_rate),
            tb_size_bits=whole("tb_size", self.tb_size),
            n_sent_bits=whole("n_sent", self.n_sent),
            qm=whole("qm", self.qm),
            n_layers=whole("layers", self.layers),
            rv=whole("rv", self.rv),
            base_graph=whole_or_default("base_graph", self.base_graph),
            n_ref_bits=whole("n_ref", self.n_ref or 0),
            lbrm_tb_size_bits=whole("lbrm_tb_size", self.lbrm_tb_size or 0),
            scrambled=self.c_init is not None,
            c_init=whole("c_init", self.c_init or 0),
        )

    @functools.cached_property
    def layout(self) -> Layout:
        layout = _structs.Layout()
        check(_get_layout(byref(layout), byref(self._struct)))
        return Layout(**{field.name: getattr(layout, field.name) for field in dataclasses.fields(Layout)})

    def replace(self, **changes: Any) -> "Format":
        """A copy with other values, as in `format.replace(rv=2)`."""
        return dataclasses.replace(self, **changes)

    def encode(self, bits: Array) -> Array:
        """Turns payloads of 0s and 1s, of shape (..., tb_size), into the bits to send: int8, (..., n_sent)."""
        kind, bits = take(bits, "bits")
        blocks = leading_shape(bits, "bits", "tb_size", self.tb_size)
        payloads = kind.packed(bits, "bits")
        sent = kind.empty((*blocks, bytes_for_bits(self.n_sent)), "uint8")
        if kind.device is None:
            self._encode_on_host(kind.address(payloads), math.prod(blocks), kind.address(sent))
        else:
            from .._card.encoders import encode_transport_blocks

            encode_transport_blocks(kind, self._struct, payloads, sent)
        return kind.give(kind.unpacked(sent, self.n_sent))

    def _encode_on_host(self, payloads: int, n_blocks: int, sent: int) -> None:
        payload_bytes, sent_bytes = bytes_for_bits(self._struct.tb_size_bits), bytes_for_bits(self._struct.n_sent_bits)
        with _threads_own.get_encoder() as encoder:
            for i in range(n_blocks):
                check(_encode(encoder, byref(self._struct), payloads + i * payload_bytes, sent + i * sent_bytes))


def allocate(
    *,
    mcs: int,
    prbs: int,
    mcs_table: McsTable = "64qam",
    layers: int = 1,
    symbols: int = 14,
    dmrs_res: int = 12,
    overhead_res: int = 0,
    pi2_bpsk: bool = False,
    first: Format | None = None,
    **rest: Any,
) -> Format:
    """The format that TS 38.214 gives an allocation and an MCS.

    Args:
        mcs_table: By its name, or by its number in the standard.
        dmrs_res: In each PRB, the resource elements that DMRS keeps from data.
        overhead_res: xOverhead. It lowers tb_size, and not n_sent.
        pi2_bpsk: Whether pi/2-BPSK is configured, for the two precoded tables.
        first: For a retransmission: the first transmission's format. All but n_sent, qm and layers stay as there.
        rest: Other fields of the `Format`, such as rv and c_init.
    """
    is_numbered = mcs_table in range(1, len(_MCS_TABLES) + 1)
    allocation = _structs.Allocation(
        mcs_table=int(mcs_table) if is_numbered else 1 + choice("mcs_table", mcs_table, _MCS_TABLES),
        mcs=whole("mcs", mcs),
        n_prbs=whole("prbs", prbs),
        n_layers=whole("layers", layers),
        n_symbols=whole("symbols", symbols),
        n_dmrs_res=whole("dmrs_res", dmrs_res),
        n_overhead_res=whole("overhead_res", overhead_res),
        pi2_bpsk=switch("pi2_bpsk", pi2_bpsk),
    )
    found = _structs.Format.from_buffer_copy(first._struct) if first else _structs.Format()
    check(_allocate(byref(found), byref(allocation)))
    fields = {"n_sent": found.n_sent_bits, "qm": found.qm, "layers": found.n_layers, **rest}
    if first:
        return first.replace(**fields)
    return Format(**{"tb_size": found.tb_size_bits, "target_rate": found.target_rate, **fields})


def lbrm_tb_size(*, prbs: int, max_layers: int, max_qm: int) -> int:
    """TBS_LBRM, for the widest bandwidth part, the most layers, and the highest modulation that are configured."""
    n_bits = c_uint32()
    check(_lbrm_tb_size(byref(n_bits), whole("prbs", prbs), whole("max_layers", max_layers), whole("max_qm", max_qm)))
    return n_bits.value


def c_init(*, rnti: int, n_id: int, codeword: int = 0) -> int:
    """Where TS 38.211's scrambling starts. `codeword` is 0 on the uplink, and 0 or 1 on the downlink."""
    rnti, n_id = whole("rnti", rnti, most=0xFFFF), whole("n_id", n_id, most=1023)
    return (rnti << 15) + (whole("codeword", codeword, most=1) << 14) + n_id
