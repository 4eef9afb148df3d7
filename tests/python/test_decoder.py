"""qcrx.Decoder, with arrays on the host."""

import pickle

import numpy as np
import pytest
import qcrx
from links import VECTORS, noisy_llr, random_bits

CODE = qcrx.Code("wifi-648-1/2", k_info=301)
BITS = random_bits(6, CODE.k)
LLR = noisy_llr(CODE.encode(BITS))


@pytest.fixture(scope="module")
def decoder():
    with qcrx.Decoder(CODE) as decoder:
        yield decoder


def assert_same(result, other):
    for field in ("bits", "ok", "iterations", "soft"):
        assert np.array_equal(getattr(result, field), getattr(other, field)), field


def test_a_stored_vector_gives_its_messages():
    vector = VECTORS / "llr" / "ccsds-ar4ja-4096-1_2-threshold"
    steps = np.fromfile(vector.with_suffix(".i8"), np.int8).reshape(8, -1)
    result = qcrx.Decoder("ccsds-ar4ja-4096-1/2").decode(steps)
    assert result.ok.all()
    assert np.packbits(result.bits).tobytes() == vector.with_suffix(".expected").read_bytes()


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0), (2, 3, 5)])
def test_leading_dimensions_are_kept(decoder, shape):
    bits = random_bits(*shape, CODE.k)
    result = decoder.decode(noisy_llr(CODE.encode(bits)), soft=True)
    assert np.array_equal(result.bits, bits) and result.ok.all()
    assert (result.ok.shape, result.iterations.shape, result.soft.shape) == (shape, shape, (*shape, CODE.n))
    assert (result.bits.dtype, result.ok.dtype, result.iterations.dtype) == (np.int8, bool, np.int32)


def unaligned_and_read_only(llr):
    return np.frombuffer(b"\0" + llr.astype(np.float32).tobytes(), np.float32, offset=1).reshape(llr.shape)


@pytest.mark.parametrize("convert", [
    np.ndarray.tolist, np.asfortranarray, unaligned_and_read_only, lambda llr: llr.astype(">f4"),
    lambda llr: llr.astype(np.float16), lambda llr: np.repeat(llr, 2, 1)[:, ::2], lambda llr: llr.astype(int).tolist(),
    lambda llr: (8 * llr).astype(np.int8), lambda llr: np.asfortranarray((8 * llr).astype(np.int8)),
])
def test_llrs_may_be_in_any_array(decoder, convert):
    llr = LLR.round().clip(-15, 15)
    assert_same(decoder.decode(convert(llr), soft=True), decoder.decode(llr, soft=True))


def test_huge_llrs_saturate(decoder):
    signs = 1 - 2 * CODE.encode(BITS)
    for magnitude in (1e300, np.inf):
        assert np.array_equal(decoder.decode(signs.astype(float) * magnitude).bits, BITS)


def test_soft_output_has_the_codewords_signs(decoder):
    soft = decoder.decode(LLR, soft=True).soft
    assert np.array_equal(soft[:, CODE.sent_places] < 0, CODE.encode(BITS))
    assert decoder.decode(LLR).soft is None


def test_noise_and_silence_fail(decoder):
    llr = np.stack([LLR[0], np.random.default_rng(3).normal(size=CODE.n_sent), np.zeros(CODE.n_sent)])
    assert decoder.decode(llr).ok.tolist() == [True, False, False]


def test_the_iteration_limit_may_be_the_calls():
    decoder = qcrx.Decoder(CODE, algorithm="min-sum", iterations=7, no_early_stop=True)
    assert [decoder.decode(LLR[0], iterations=limit).iterations for limit in (3, None, 60)] == [3, 7, 60]


@pytest.mark.parametrize("option", [{"algorithm": "spa"}, {"schedule": "flooding"}, {"scale": 0.5}, {"offset": 0}])
def test_options_take_effect_and_are_pickled(decoder, option):
    other = qcrx.Decoder(CODE, **option)
    result = other.decode(LLR, soft=True)
    assert np.array_equal(result.bits, BITS) and not np.array_equal(result.soft, decoder.decode(LLR, soft=True).soft)
    assert_same(pickle.loads(pickle.dumps(other)).decode(LLR, soft=True), result)


def test_it_says_what_it_runs_on():
    decoder = qcrx.Decoder(CODE, backend="cpu", simd="off", threads=3, batch=5)
    decoder.prepare()
    decoder.decode(LLR)
    assert (decoder.backend, decoder.kernel_name, decoder.batch, decoder.warning) == ("cpu", "portable", 5, None)
    assert "3 threads" in decoder.device_name
    assert qcrx.Decoder(CODE, threads="auto").device_name == qcrx.Decoder(CODE).device_name


def test_a_long_batch_is_decoded_in_parts(monkeypatch):
    whole = qcrx.Decoder(CODE, backend="cpu").decode(LLR, soft=True)
    monkeypatch.setattr("qcrx._decoder._LLRS_PER_CPU_CALL", 1)
    for batch in (2, 4):
        assert_same(qcrx.Decoder(CODE, backend="cpu", batch=batch).decode(LLR, soft=True), whole)


def test_a_nan_is_named(decoder):
    llr = LLR.reshape(2, 3, -1).copy()
    llr[1, 2, 17] = np.nan
    with pytest.raises(ValueError, match=r"llr\[1, 2, 17\] is NaN"):
        decoder.decode(llr)


@pytest.mark.parametrize("llr, error, words", [
    (LLR.T, ValueError, r"shape \(625, 6\).*n_sent = 625"),
    (LLR.ravel(), ValueError, r"shape \(3750,\)"),
    *((LLR.astype(dtype), TypeError, f"dtype {dtype}") for dtype in ("uint8", "int32", "bool", "complex64", "object")),
    ({}, TypeError, "not dict"),
])
def test_bad_llrs_are_named(decoder, llr, error, words):
    with pytest.raises(error, match=words):
        decoder.decode(llr)


@pytest.mark.parametrize("options, error, words", [
    ({"iteration": 5}, TypeError, "no option 'iteration'.*iterations"),
    ({"iterations": 0}, ValueError, "iterations is 0"),
    ({"threads": -1}, ValueError, "threads is -1"),
    ({"threads": 2000}, ValueError, "^threads is 2000"),
    ({"batch": 10**9}, ValueError, "^batch is 1000000000"),
    ({"algorithm": "bp"}, ValueError, "'min-sum', 'spa'"),
    ({"algorithm": "spa", "scale": 0.8}, ValueError, "for min-sum"),
    ({"scale": float("nan")}, ValueError, "scale is nan"),
    ({"no_early_stop": "no"}, TypeError, "True or False"),
    ({"backend": "cpu", "device": 1}, ValueError, "names a GPU"),
    ({"backend": "cuda", "device": 200}, qcrx.DeviceError, "GPU|CUDA"),
])
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        qcrx.Decoder(CODE, **options)
