"""The LDPC decoder."""

import ctypes
import dataclasses
import functools
import math
from ctypes import byref, c_char_p, c_int, c_size_t
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from . import _structs
from ._arguments import choice, real, switch, whole, whole_or_default
from ._arrays import Array, Kind, leading_shape, take
from ._code import Code, bytes_for_bits
from ._handle import Closable, Handle
from ._library import Pointer, Status, check, declare, text

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._card.decoder import CardDecoding

BACKENDS = ("auto", "cuda", "cpu")
MAX_ITERATIONS = 10_000
_MAX_THREADS, _MAX_BATCH = 1024, 1 << 24
_LLRS_PER_CPU_CALL = 1 << 23  # Python sees Ctrl-C only between calls.
_FRAME_RESULT = np.dtype(_structs.FrameResult)
_SOFT_BYTES = ctypes.sizeof(ctypes.c_float)

_device_count = declare("qcrx_device_count", c_size_t)
_create = declare("qcrx_decoder_create", Status, Pointer, Pointer, c_size_t, Pointer)
_destroy = declare("qcrx_decoder_destroy", None, Pointer)
_backend = declare("qcrx_decoder_backend", c_int, Pointer)
_device_name = declare("qcrx_decoder_device_name", c_char_p, Pointer)
_max_batch_frames = declare("qcrx_decoder_max_batch_frames", c_size_t, Pointer)
_prepare = declare("qcrx_decoder_prepare", Status, Pointer)
_kernel_name = declare("qcrx_decoder_kernel_name", c_char_p, Pointer, c_size_t)
_warning = declare("qcrx_decoder_warning", c_char_p, Pointer)
_run = declare("qcrx_decoder_run", Status, Pointer, Pointer)


def device_count() -> int:
    """How many usable GPUs there are: 0 without a driver, or in a build without CUDA."""
    return int(_device_count())


class DecoderOptions(TypedDict, total=False):
    """The keywords that every decoder takes. None asks for the default."""

    backend: Literal["auto", "cuda", "cpu"]
    """"auto" takes a GPU if there is one. "cuda" never falls back."""
    device: int
    """Which GPU. Default: 0."""
    threads: int | Literal["auto"] | None
    """For the CPU. Default: one for each core."""
    simd: Literal["auto", "off"]
    """"off" keeps the CPU to its portable code."""
    algorithm: Literal["auto", "min-sum", "spa"]
    """"auto" is min-sum, and then sum-product ("spa") on the frames that it left unsolved."""
    schedule: Literal["layered", "flooding"]
    iterations: int | None
    """The most for each algorithm that runs. Default: 50."""
    no_early_stop: bool
    """Run every iteration, even once parity holds."""
    scale: float | None
    """Min-sum's factor. Without this or `offset`, both are tuned for the code."""
    offset: float | None
    """Min-sum's offset, in whole LLR units."""


def _min_sum_correction(given: dict[str, Any]) -> tuple[float, float]:
    if "scale" not in given and "offset" not in given:
        return 0, 0
    if given.get("algorithm") == "spa":
        raise ValueError('scale and offset are for min-sum, but the algorithm is "spa"')
    scale = real("scale", given.get("scale", 1))
    if not 0 < scale <= 1:
        raise ValueError(f"scale is {scale}, but must be above 0, and at most 1")
    return scale, real("offset", given.get("offset", 0))


def c_decoder_options(options: DecoderOptions) -> _structs.DecoderOptions:
    for name in sorted(options.keys() - DecoderOptions.__annotations__.keys()):
        raise TypeError(f"a decoder has no option {name!r}; it takes {', '.join(DecoderOptions.__annotations__)}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if given.get("backend") == "cpu" and given.get("device"):
        raise ValueError('device names a GPU, but the backend is "cpu"')
    scale, offset = _min_sum_correction(given)
    threads = given.get("threads")
    return _structs.DecoderOptions(
        backend=choice("backend", given.get("backend", "auto"), BACKENDS),
        algorithm=choice("algorithm", given.get("algorithm", "auto"), ("auto", "min-sum", "spa")),
        schedule=choice("schedule", given.get("schedule", "layered"), ("layered", "flooding")),
        device=whole("device", given.get("device", 0)),
        n_threads=whole_or_default("threads", None if threads == "auto" else threads, _MAX_THREADS),
        max_iterations=whole_or_default("iterations", given.get("iterations"), MAX_ITERATIONS),
        scale=scale,
        offset=offset,
        no_early_stop=switch("no_early_stop", given.get("no_early_stop", False)),
        no_simd=choice("simd", given.get("simd", "auto"), ("auto", "off")),
    )


def require_reachable(kind: Kind, name: str, device: int | None) -> None:
    """A decoder takes arrays on the host, and those on its own GPU."""
    if kind.device is not None and kind.device != device:
        where = "the CPU" if device is None else f"GPU {device}"
        raise ValueError(f"{name} is on the device cuda:{kind.device}, but the decoder runs on {where}")


@dataclasses.dataclass(eq=False, slots=True)
class Result:
    """What `Decoder.decode` gives, with the leading shape of its LLRs, and in their kind of array."""

    bits: Array
    """The messages: int8, of shape (..., k). A frame that fails still gets its best guess."""
    ok: Array
    """Whether every parity check holds. False too if every LLR was zero."""
    iterations: Array
    """int32. With the algorithm "auto", those of both passes together."""
    soft: Array = None
    """If asked for: the posterior LLRs of all codeword bits, as float32 in whole units, of shape (..., n)."""


class AnyDecoder(Closable):
    """What this decoder and that of 5G NR share."""

    def _note_device(self, backend: int, device: int, name: bytes) -> None:
        self._backend: str = BACKENDS[backend]
        self._device = device if self._backend == "cuda" else None
        self._device_name = text(name)

    @property
    def backend(self) -> str:
        """Either "cuda" or "cpu"."""
        return self._backend

    @property
    def device_name(self) -> str:
        """Such as "NVIDIA H100"."""
        return self._device_name


class Decoder(AnyDecoder):
    """Decodes one code, on a GPU or on the CPU. Threads may share it, and then take turns.

    A pickle holds the code and the options, and makes a new decoder.

    Args:
        code: A `Code`, or what makes one.
        batch: The most frames that are decoded at once. Default: enough to fill the device.
        options: See `DecoderOptions`.
    """

    def __init__(self, code: Code | str, *, batch: int | None = None, **options: "Unpack[DecoderOptions]") -> None:
        self._code = code = code if isinstance(code, Code) else Code(code)
        self._options = {"batch": batch, **options}
        c_options = c_decoder_options(options)
        c_options.max_batch_frames = whole_or_default("batch", batch, _MAX_BATCH)
        decoder = ctypes.c_void_p()
        check(_create(byref(decoder), byref(code._pointer), 1, byref(c_options)))
        self._handle = Handle("decoder", decoder.value, _destroy, needs=code)
        self._note_device(_backend(decoder), c_options.device, _device_name(decoder))
        self._batch: int = _max_batch_frames(decoder)
        self._frames_per_cpu_call = self._batch * math.ceil(_LLRS_PER_CPU_CALL / (self._batch * code.n_sent))

    def __getstate__(self) -> dict[str, Any]:
        return {"code": self._code, **self._options}

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Decoder.__init__(self, **arguments)

    def __repr__(self) -> str:
        return f"<qcrx.Decoder of {self._code.name} on {self._device_name}>"

    @property
    def code(self) -> Code:
        return self._code

    @property
    def batch(self) -> int:
        """The most frames that are decoded at once. `decode` takes any number."""
        return self._batch

    @property
    def kernel_name(self) -> str | None:
        """The kernel that decoded the latest batch, or on the CPU its instruction set."""
        with self._handle as decoder:
            name = _kernel_name(decoder, 0)
            return text(name) if name else None

    @property
    def warning(self) -> str | None:
        """Why the decoder is slower than it could be, as when it could not use the machine's GPU."""
        with self._handle.for_report() as decoder:
            line = _warning(decoder)
            return text(line) if line else None

    def prepare(self) -> None:
        """Compiles a GPU's fastest kernel now. Otherwise a busy decoder does so in the background."""
        with self._handle as decoder:
            check(_prepare(decoder))

    def close(self) -> None:
        super().close()
        vars(self).pop("_on_card", None)

    def decode(self, llr: Array, *, iterations: int | None = None, soft: bool = False) -> Result:
        """Decodes frames of log(P0 / P1), of shape (..., n_sent).

        Args:
            llr: Floats are in whole units, and int8 in steps of 1/8. Floats are rounded to those steps.
            iterations: This call's limit, in place of the decoder's.
            soft: Also give the posterior LLRs.
        """
        code = self._code
        kind, llr = take(llr, "llr", dtype_of_lists="float32")
        require_reachable(kind, "llr", self._device)
        frames = leading_shape(llr, "llr", "n_sent", code.n_sent)
        steps = kind.llr_steps(llr, "llr")
        limit = whole_or_default("iterations", iterations, MAX_ITERATIONS)
        posteriors = kind.empty((*frames, code.n), "float32") if soft else None
        with self._handle as decoder:
            if kind.device is not None:
                outputs = self._on_card.run(decoder, kind, steps, frames, limit, posteriors)
                return Result(*outputs, posteriors)
            outputs = self._run_on_host_arrays(decoder, kind, steps, limit, posteriors)
        bits, ok, n_iterations = map(kind.give, outputs)
        return Result(bits, ok, n_iterations, kind.give(posteriors) if soft else None)

    @functools.cached_property
    def _on_card(self) -> "CardDecoding":
        from ._card.decoder import CardDecoding

        return CardDecoding(self._code, self._device or 0)

    def _run_on_host_arrays(
        self, decoder: ctypes.c_void_p, kind: Kind, steps: Array, limit: int, soft: Array
    ) -> tuple[Array, Array, Array]:
        frames, k = steps.shape[:-1], self._code.k
        messages, results = kind.empty((*frames, bytes_for_bits(k)), "uint8"), np.empty(frames, _FRAME_RESULT)
        batch = _structs.Batch(
            n_frames=math.prod(frames),
            llr=kind.address(steps),
            messages=kind.address(messages),
            results=kind.address(results),
            soft=None if soft is None else kind.address(soft),
            max_iterations=limit,
        )
        if self._device is None:
            self._run_all_but_last_part(decoder, batch)
        check(_run(decoder, byref(batch)))
        return kind.unpacked(messages, k), results["parity_ok"].copy(), results["n_iterations"].astype(np.int32)

    def _run_all_but_last_part(self, decoder: ctypes.c_void_p, batch: _structs.Batch) -> None:
        """Decodes a long batch in parts, so that Ctrl-C can stop it, and leaves the last part in `batch`."""
        code, n_frames = self._code, self._frames_per_cpu_call
        while (n_left := batch.n_frames - n_frames) > 0:
            batch.n_frames = n_frames
            check(_run(decoder, byref(batch)))
            batch.n_frames = n_left
            batch.llr += n_frames * code.n_sent
            batch.messages += n_frames * bytes_for_bits(code.k)
            batch.results += n_frames * _FRAME_RESULT.itemsize
            if batch.soft:
                batch.soft += n_frames * code.n * _SOFT_BYTES
