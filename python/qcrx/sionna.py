"""Stand-ins for the decoders of Sionna 2, which must be installed.

    from qcrx.sionna import LDPC5GDecoder, TBDecoder

    decoder = LDPC5GDecoder(encoder, cn_schedule="layered")

For speed, give either of them cn_schedule="layered". The default is Sionna's, flooding, which reproduces its error
rates, but is over ten times slower on a GPU and loses more frames.

They take Sionna's encoders and arguments, give its shapes and types, and read its LLRs, which are log(P1 / P0). An
argument that they cannot honour raises a ValueError that names it.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

try:
    import torch
    from sionna.phy import Block
    from sionna.phy.fec.ldpc import LDPC5GEncoder
    from sionna.phy.nr import TBEncoder
except ImportError as error:
    raise ImportError(f"qcrx.sionna needs Sionna 2 and PyTorch: {error}") from error

from . import nr
from ._arguments import choice, switch, whole
from ._arrays import leading_shape, nan_error
from ._code import Code
from ._decoder import MAX_ITERATIONS, Decoder, DecoderOptions

__all__ = ["LDPC5GDecoder", "TBDecoder"]

_CHECK_NODE_RULES: dict[str, DecoderOptions] = {
    "boxplus-phi": {"algorithm": "spa"},
    "boxplus": {"algorithm": "spa"},
    "minsum": {"algorithm": "min-sum", "scale": 1},
    "min": {"algorithm": "min-sum", "scale": 1},
    "offset-minsum": {"algorithm": "min-sum", "offset": 0.5},
}
_SCHEDULES = ("flooding", "layered")
_LEAST_LLR_MAX = 20  # A lower limit would have to clip the decoder's messages.
_GRAPH_OF_MESSAGE_COLUMNS = {22: 1, 10: 2}
_CERTAIN_LLR = 1e4  # In place of infinities, two of which may sum to NaN.
_CORE_ROWS = 4
_PUNCTURED_COLUMNS = 2


def _refuse(name: str, reason: str) -> NoReturn:
    raise ValueError(f"qcrx cannot honour {name}: {reason}")


def _refuse_messages(**arguments: object) -> None:
    for name, value in arguments.items():
        if value:
            _refuse(name, "the decoder's messages never leave its kernels")


def _require_type(encoder: object, wanted: type) -> None:
    if not isinstance(encoder, wanted):
        raise TypeError(f"encoder must be Sionna's {wanted.__name__}, not {type(encoder).__name__}")


def _iterations(name: str, value: int) -> int:
    return whole(name, value, least=1, most=MAX_ITERATIONS)


def _decoder_options(device: str, cn_update: Any, vn_update: Any, cn_schedule: Any) -> DecoderOptions:
    for name, value in {"cn_update": cn_update, "vn_update": vn_update, "cn_schedule": cn_schedule}.items():
        if not isinstance(value, str):
            _refuse(name, f"its kernels take a rule by name, and no {type(value).__name__}")
    choice("cn_update", cn_update, tuple(_CHECK_NODE_RULES))
    choice("vn_update", vn_update, ("sum",))
    choice("cn_schedule", cn_schedule, _SCHEDULES)
    place = torch.device(device)
    return {
        **_CHECK_NODE_RULES[cn_update],
        "schedule": cn_schedule,
        "backend": "cuda" if place.type == "cuda" else "cpu",
        "device": place.index or 0,
    }


def _base_graph(encoder: LDPC5GEncoder) -> int:
    """The encoder's own, which is not always the standard's choice."""
    return _GRAPH_OF_MESSAGE_COLUMNS[encoder.k_ldpc // encoder.z]


def _code_of(encoder: LDPC5GEncoder, n_sent: int) -> Code:
    """The code that sends the start of the circular buffer, with only the rows that it needs."""
    n_parity = n_sent + _PUNCTURED_COLUMNS * encoder.z - encoder.k
    rows = max(_CORE_ROWS, math.ceil(n_parity / encoder.z))
    return Code(f"nr-bg{_base_graph(encoder)}-{encoder.z}", rows=rows, k_info=encoder.k, n_sent=n_sent)


def _opposite(llr: torch.Tensor) -> torch.Tensor:
    """log(P0 / P1), as floats: Sionna's integers are whole units too."""
    return -(llr if llr.is_floating_point() else llr.float()).detach()


@contextlib.contextmanager
def _naming_nan(given: torch.Tensor, name: str) -> Iterator[None]:
    """A decoder finds a NaN in the LLRs that we have rearranged. This names its place in the caller's."""
    try:
        yield
    except ValueError:
        if given.isnan().any():
            raise nan_error(name, given.shape, int(given.isnan().byte().argmax())) from None
        raise


class LDPC5GDecoder(Block):
    """Stands in for sionna.phy.fec.ldpc.LDPC5GDecoder. For speed, give it cn_schedule="layered".

    With `hard_out`, a frame stops once its parity holds.
    """

    def __init__(
        self,
        encoder: LDPC5GEncoder,
        cn_update: str = "boxplus-phi",
        vn_update: str = "sum",
        cn_schedule: str = "flooding",
        hard_out: bool = True,
        return_infobits: bool = True,
        num_iter: int = 20,
        llr_max: float | None = 20.0,
        v2c_callbacks: Sequence[Any] | None = None,
        c2v_callbacks: Sequence[Any] | None = None,
        prune_pcm: bool = True,
        return_state: bool = False,
        harq_mode: bool = False,
        precision: str | None = None,
        device: str | None = None,
    ) -> None:
        super().__init__(precision=precision, device=device)
        _require_type(encoder, LDPC5GEncoder)
        _refuse_messages(v2c_callbacks=v2c_callbacks, c2v_callbacks=c2v_callbacks, return_state=return_state)
        if llr_max is not None and not llr_max >= _LEAST_LLR_MAX:
            _refuse("llr_max", f"it is {llr_max}, but must be None or at least {_LEAST_LLR_MAX}")
        self._encoder = encoder
        self._llr_max = None if llr_max is None else float(llr_max)
        self._hard_out = switch("hard_out", hard_out)
        self._return_infobits = switch("return_infobits", return_infobits)
        self._harq_mode = switch("harq_mode", harq_mode)
        self.num_iter = num_iter

        options = _decoder_options(self.device, cn_update, vn_update, cn_schedule)
        options["no_early_stop"] = not hard_out
        is_pruned = switch("prune_pcm", prune_pcm) and not harq_mode
        self._decoder = Decoder(_code_of(encoder, encoder.n if is_pruned else encoder.n_cb_comp), **options)
        columns = torch.as_tensor(self._decoder.code.sent_places[: encoder.n], device=self.device)
        self._sent_columns = columns if encoder.num_bits_per_symbol is None else columns[encoder.out_int]

    @property
    def encoder(self) -> LDPC5GEncoder:
        return self._encoder

    @property
    def code(self) -> Code:
        """What it decodes once the interleaver is undone, for `qcrx.Decoder`. Sionna has no such property."""
        return self._decoder.code

    @property
    def llr_max(self) -> float | None:
        return self._llr_max

    @property
    def num_iter(self) -> int:
        return self._num_iter

    @num_iter.setter
    def num_iter(self, num_iter: int) -> None:
        self._num_iter = _iterations("num_iter", num_iter)

    @torch.compiler.disable
    def call(
        self,
        llr_ch: torch.Tensor,
        /,
        *,
        rv: Sequence[int] | None = None,
        num_iter: int | None = None,
        msg_v2c: None = None,
    ) -> torch.Tensor:
        """Decodes LLRs of shape (..., n), or with `harq_mode` (..., len(rv), n), into (..., k) or (..., n)."""
        _refuse_messages(msg_v2c=msg_v2c is not None)
        if not self._hard_out and llr_ch.requires_grad and torch.is_grad_enabled():
            _refuse("requires_grad", "its soft output has no gradient; detach llr_ch, or use torch.no_grad()")
        rv = [0] if rv is None else list(rv)
        if rv != [0] and not self._harq_mode:
            _refuse("rv", f"it is {rv}, which needs harq_mode=True")
        iterations = self._num_iter if num_iter is None else _iterations("num_iter", num_iter)
        leading_shape(llr_ch, "llr_ch", "n", self._encoder.n)

        needs_posteriors = not (self._hard_out and self._return_infobits)
        llr = self._recover_rate(llr_ch, rv)
        with _naming_nan(llr_ch, "llr_ch"):
            result = self._decoder.decode(llr, iterations=iterations, soft=needs_posteriors)
        return (self._output_of(result.soft) if needs_posteriors else result.bits).to(self.dtype)

    def _recover_rate(self, llr_ch: torch.Tensor, rv: list[int]) -> torch.Tensor:
        """Undoes the interleaver, and adds each transmission into its place in the circular buffer."""
        llr, n_buffer_bits = _opposite(llr_ch), self._decoder.code.n_sent
        if qm := self._encoder.num_bits_per_symbol:
            llr = llr.unflatten(-1, (-1, int(qm))).transpose(-1, -2).flatten(-2)
        if not self._harq_mode and n_buffer_bits == llr.shape[-1]:
            return llr
        starts = self._encoder.get_start_positions_comp(rv)
        has_rv_axis = self._harq_mode and (len(rv) > 1 or llr.dim() > 2 and llr.shape[-2] == 1)
        if has_rv_axis and llr.shape[-2:-1] != (len(rv),):
            raise ValueError(f"llr_ch has shape {tuple(llr.shape)}, but axis -2 must be len(rv) = {len(rv)}")
        transmissions = llr.unbind(-2) if has_rv_axis else [llr]
        buffer = llr.new_zeros((*transmissions[0].shape[:-1], n_buffer_bits))
        for start, transmission in zip(starts, transmissions):
            places = torch.arange(start, start + llr.shape[-1], device=llr.device) % n_buffer_bits
            buffer.index_add_(-1, places, transmission.clamp(-_CERTAIN_LLR, _CERTAIN_LLR))
        return buffer

    def _output_of(self, posteriors: torch.Tensor) -> torch.Tensor:
        logits = -posteriors[..., slice(self._encoder.k) if self._return_infobits else self._sent_columns]
        if self._hard_out:
            return logits > 0
        return logits if self._llr_max is None else logits.clamp(-self._llr_max, self._llr_max)


def _format_of(encoder: TBEncoder) -> nr.Format:
    """Unscrambled, so that one format serves every stream. Sionna does not publish qm or the layers."""
    ldpc = encoder.ldpc_encoder
    format = nr.Format(
        tb_size=encoder.tb_size,
        n_sent=encoder.n,
        qm=encoder._num_bits_per_symbol,
        layers=encoder._num_layers,
        base_graph=_base_graph(ldpc),
    )
    if (format.layout.n_code_blocks, format.layout.lifting) != (encoder.num_cbs, ldpc.z):
        _refuse(
            "the encoder's target_coderate",
            f"it gives {encoder.num_cbs} code blocks with Z = {ldpc.z}, where TS 38.212 has "
            f"{format.layout.n_code_blocks} with Z = {format.layout.lifting} on base graph {format.base_graph}",
        )
    return format


class TBDecoder(Block):
    """Stands in for sionna.phy.nr.TBDecoder. For speed, give it cn_schedule="layered", which Sionna's lacks.

    A block is good only on bits that its LLRs decided: silence is not a block of zeros.
    """

    def __init__(
        self,
        encoder: TBEncoder,
        num_bp_iter: int = 20,
        cn_update: str = "boxplus-phi",
        vn_update: str = "sum",
        precision: str | None = None,
        device: str | None = None,
        *,
        cn_schedule: str = "flooding",
    ) -> None:
        super().__init__(precision=precision, device=device)
        _require_type(encoder, TBEncoder)
        self._encoder = encoder
        self._format = _format_of(encoder)
        self._options = _decoder_options(self.device, cn_update, vn_update, cn_schedule)
        self._options["iterations"] = _iterations("num_bp_iter", num_bp_iter)
        self._decoder = nr.Decoder(**self._options)
        zeros = torch.zeros(1, encoder.num_tx, encoder.n, dtype=self.dtype, device=self.device)
        scrambling = zeros if encoder.scrambler is None else encoder.scrambler(zeros)
        self._signs = 2 * scrambling[0].to(self.dtype) - 1  # They descramble, and give our sign too.

    def __getstate__(self) -> dict[str, Any]:
        """Models are copied and saved whole, and a copy makes a decoder of its own."""
        return {**super().__getstate__(), "_decoder": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "_decoder": nr.Decoder(**state["_options"])})

    @property
    def tb_size(self) -> int:
        return self._format.tb_size

    @property
    def k(self) -> int:
        return self._format.tb_size

    @property
    def n(self) -> int:
        return self._format.n_sent

    @torch.compiler.disable
    def call(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Decodes LLRs of shape (..., n), or (..., num_tx, n), into the payloads and whether each one's CRC holds."""
        blocks, n_streams = leading_shape(inputs, "inputs", "n", self.n), self._encoder.num_tx
        if math.prod(blocks) % n_streams:
            raise ValueError(f"inputs has shape {tuple(inputs.shape)}, but the encoder has {n_streams} streams")
        llr = inputs.detach().reshape(-1, n_streams, self.n) * self._signs
        with _naming_nan(inputs, "inputs"):
            result = self._decoder.decode(self._format, llr.reshape(inputs.shape))
        bits = torch.nn.functional.pad(result.bits, (0, -self._encoder.k_padding))  # A negative length cuts.
        return bits.to(self.dtype), result.ok
