"""PyTorch tensors and CuPy arrays give what numpy arrays give. Cases whose library or GPU is missing are skipped."""

import concurrent.futures
import contextlib
import gc
import random
import subprocess
import sys

import links
import numpy as np
import pytest
import qcrx
from qcrx import nr

STALL_CYCLES = 30_000_000  # Long enough for work on a wrong stream to overtake it.
FORMAT = nr.allocate(mcs=16, prbs=30, c_init=12345)


class Torch:
    def __init__(self, device):
        self.xp, self.device = pytest.importorskip("torch"), device
        self.backend = device
        if device == "cuda" and not self.xp.cuda.is_available():
            pytest.skip("PyTorch has no GPU")

    def put(self, array, dtype=None):
        return self.xp.from_numpy(np.array(array)).to(self.device, dtype and getattr(self.xp, dtype))

    def get(self, tensor):
        assert isinstance(tensor, self.xp.Tensor) and tensor.device.type == self.device and not tensor.requires_grad
        return (tensor.float() if tensor.dtype == self.xp.bfloat16 else tensor).cpu().numpy()

    def new_stream(self):
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def stall(self):
        self.xp.cuda._sleep(STALL_CYCLES)

    def synchronize(self):
        self.xp.cuda.synchronize()


class Cupy:
    backend = "cuda"

    def __init__(self):
        self.xp = pytest.importorskip("cupy")
        source = 'extern "C" __global__ void stall(int n) { for (auto t = clock64(); clock64() - t < n;); }'
        self._stall = self.xp.RawKernel(source, "stall")

    def put(self, array, dtype=None):
        if dtype == "bfloat16":
            pytest.skip("numpy has no bfloat16 to compare with")
        return self.xp.asarray(np.array(array, dtype))

    def get(self, array):
        assert isinstance(array, self.xp.ndarray)
        return array.get()

    def new_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def stall(self):
        self._stall((1,), (1,), (np.int32(STALL_CYCLES),))

    def synchronize(self):
        self.xp.cuda.Device().synchronize()


def open_library(name):
    if name != "torch-cpu" and not qcrx.device_count():
        pytest.skip("there is no GPU")
    return Cupy() if name == "cupy" else Torch(name.removeprefix("torch-"))


@pytest.fixture(scope="module", params=["torch-cpu", "torch-cuda", "cupy"])
def library(request):
    return open_library(request.param)


@pytest.fixture(scope="module", params=["torch-cuda", "cupy"])
def card(request):
    return open_library(request.param)


@pytest.fixture(scope="module")
def code():
    return qcrx.Code("wifi-648-1/2", k_info=301)  # Neither k nor n_sent fills whole bytes.


def random_bits(*shape):
    return links.random_bits(*shape).astype(np.int8)


def noisy(sent, sigma=0.8):
    return links.noisy_llr(sent, sigma).astype(np.float32)


def assert_same(library, array, expected):
    np.testing.assert_array_equal(library.get(array), np.asarray(expected), strict=True)


def assert_same_result(library, result, expected):
    for name in (name for name in dir(expected) if not name.startswith("_")):
        if getattr(expected, name) is not None:
            assert_same(library, getattr(result, name), getattr(expected, name))


@pytest.mark.parametrize("name", ["wifi-1944-1/2", "nr-bg2-2", "nr-bg1-384", "dvbs2-16200-1/2", "ccsds-c2"])
def test_encoder_matches_the_hosts(library, name):
    code = qcrx.Code(name)
    for frames in [(), (0,), (3, 0), (2, 17)]:
        bits = random_bits(*frames, code.k)
        assert_same(library, code.encode(library.put(bits)), code.encode(bits))


def test_encoder_of_frames_shorter_than_a_byte(library):
    code = qcrx.Code(np.array([[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]]))
    bits = random_bits(37, code.k)
    sent = library.get(code.encode(library.put(bits)))
    assert not (sent @ code.matrix().T % 2).any()
    np.testing.assert_array_equal(sent[:, code.message_places], bits)


@pytest.mark.parametrize("dtype", "bool uint8 int16 int32 int64 float16 bfloat16 float32 float64".split())
def test_bits_of_any_dtype(library, code, dtype):
    bits = random_bits(5, code.k)
    assert_same(library, code.encode(library.put(bits, dtype)), code.encode(bits))


@pytest.mark.parametrize(
    "dtype, value", [("int8", -1), ("int16", 256), ("int64", 2**32 + 1), ("float16", np.nan), ("float64", 1 + 2**-40)]
)
def test_the_first_value_that_is_no_bit_is_named(library, code, dtype, value):
    bits = np.zeros((2, 40, code.k), dtype)
    bits[1, 7, 300] = bits[1, 39, 0] = value
    with pytest.raises(ValueError, match=rf"bits\[1, 7, 300\] is {value}, but a bit"):
        code.encode(library.put(bits))


@pytest.mark.parametrize("frames", [(), (0,), (2, 3, 5), (70,)])
def test_decoder_matches_numpy_in_one_batch_or_several(library, code, frames):
    bits = random_bits(*frames, code.k)
    llr = noisy(code.encode(bits))
    decoder = qcrx.Decoder(code, backend=library.backend, batch=32)
    expected = decoder.decode(llr, soft=True)
    assert_same_result(library, decoder.decode(library.put(llr), soft=True), expected)
    np.testing.assert_array_equal(expected.bits[expected.ok], bits[expected.ok])
    assert np.sum(expected.ok) >= 0.8 * np.size(expected.ok)


@pytest.mark.parametrize("dtype", ["int8", "float16", "bfloat16", "float32", "float64"])
def test_llrs_of_any_dtype_round_and_saturate_as_on_the_host(library, code, dtype):
    values = np.round(16 * noisy(code.encode(random_bits(9, code.k)))) / 16  # Half of them are ties.
    values[0, :4] = 15.9375, -500, np.inf, -np.inf
    llr = library.put(np.clip(8 * values, -127, 127) if dtype == "int8" else values, dtype)
    decoder = qcrx.Decoder(code, backend=library.backend, iterations=1)
    assert_same_result(library, decoder.decode(llr, soft=True), decoder.decode(library.get(llr), soft=True))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_views_are_read_as_they_look(library, code, dtype):
    llr = noisy(code.encode(random_bits(6, code.k))).astype(dtype)
    decoder = qcrx.Decoder(code, backend=library.backend)
    expected = decoder.decode(llr, soft=True)
    transposed, stepped = library.put(llr.T.copy()).T, library.put(llr.repeat(2, axis=1))[:, ::2]
    misaligned = library.put(np.insert(llr, 0, 0))[1:].reshape(llr.shape)
    for view in (transposed, stepped, misaligned):
        assert_same_result(library, decoder.decode(view, soft=True), expected)


@pytest.mark.parametrize("name", ["torch-cpu", "torch-cuda"])
def test_tensors_that_need_gradients_or_are_lazily_negated(code, name):
    library, bits = open_library(name), random_bits(1, code.k)
    decoder, llr = qcrx.Decoder(code, backend=library.backend), library.put(noisy(code.encode(bits), 0.5))
    assert_same(library, decoder.decode(library.xp._neg_view(-llr)).bits, bits)
    assert_same(library, decoder.decode(llr.requires_grad_() * 1).bits, bits)
    with pytest.raises(TypeError, match="llr is a sparse"):
        decoder.decode(llr.to_sparse())
    with pytest.raises(ValueError, match="llr is on the device meta"):
        decoder.decode(llr.to("meta"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_the_first_nan_is_named_and_the_decoder_goes_on(library, code, dtype):
    decoder, llr = qcrx.Decoder(code, backend=library.backend), np.ones((3, 20, code.n_sent))
    llr[1, 4, 5] = llr[2, 19, -1] = np.nan
    with pytest.raises(ValueError, match=r"llr\[1, 4, 5\] is NaN"):
        decoder.decode(library.put(llr, dtype))
    assert library.get(decoder.decode(library.put(llr[0], dtype)).ok).all()


def test_wrong_shapes_and_dtypes_are_named(library, code):
    decoder = qcrx.Decoder(code, backend=library.backend)
    with pytest.raises(ValueError, match=rf"llr has shape \(2, 9\), but its last axis must be n_sent = {code.n_sent}"):
        decoder.decode(library.put(np.ones((2, 9))))
    with pytest.raises(ValueError, match=r"llr has shape \(\)"):
        decoder.decode(library.put(1.0))
    for dtype in ("int32", "uint8", "bool", "complex64"):
        with pytest.raises(TypeError, match=f"llr has dtype {dtype}"):
            decoder.decode(library.put(np.ones(code.n_sent, dtype)))
    with pytest.raises(TypeError, match="bits has dtype complex64"):
        code.encode(library.put(np.ones(code.k, "complex64")))


def test_a_decoder_on_the_cpu_refuses_an_array_on_the_card(card, code):
    with pytest.raises(ValueError, match="llr is on the device cuda:0, but the decoder runs on the CPU"):
        qcrx.Decoder(code, backend="cpu").decode(card.put(np.ones(code.n_sent)))


def test_another_librarys_array_on_a_gpu_is_not_copied_to_the_host(code):
    class Foreign(list):
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(TypeError, match="bits is of type Foreign, and on a GPU"):
        code.encode(Foreign([0] * code.k))


def random_format(draw):
    """Any size that the standard's segmentation can cut, whole bytes or not."""
    while True:
        tb_size, qm, layers = round(2 ** draw.uniform(4.6, 15.5)), draw.choice([1, 2, 4, 6, 8, 10]), draw.randint(1, 4)
        n_symbols = max(1, round(tb_size / 2 ** draw.uniform(-4, 0) / (qm * layers)))
        limit, c_init = draw.choice([None, draw.randint(500, 20000)]), draw.choice([None, draw.getrandbits(31)])
        try:
            return nr.Format(tb_size=tb_size, n_sent=n_symbols * qm * layers, qm=qm, layers=layers, n_ref=limit,
                             base_graph=draw.randint(1, 2), rv=draw.randint(0, 3), c_init=c_init)
        except ValueError:
            pass


def test_transport_blocks_encode_as_on_the_host(library):
    draw, largest = random.Random(1), nr.allocate(mcs=27, mcs_table="256qam", prbs=273, layers=4, c_init=1)
    cases = [(random_format(draw), draw.choice([(), (2, 3)])) for _ in range(40)]
    for format, blocks in [(largest, (2,)), (FORMAT, (0,)), *cases]:
        bits = random_bits(*blocks, format.tb_size)
        assert_same(library, format.encode(library.put(bits)), format.encode(bits))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float16", "bfloat16", "float32", "float64"])
def test_transport_blocks_decode_as_from_the_host(library, dtype):
    bits = random_bits(2, 2, FORMAT.tb_size)
    values = noisy(FORMAT.encode(bits), 0.5) * (8 if dtype.startswith("int") else 1)
    llr, decoder = library.put(values.clip(-127, 127), dtype), nr.Decoder(backend=library.backend)
    result = decoder.decode(FORMAT, llr)
    assert_same_result(library, result, decoder.decode(FORMAT, library.get(llr)))
    assert_same(library, result.bits, bits)


def test_a_transport_blocks_nan_is_named_and_spoils_no_harq_buffer(library):
    decoder, bits, second = nr.Decoder(backend=library.backend), random_bits(FORMAT.tb_size), FORMAT.replace(rv=2)
    first_llr, llr = noisy(FORMAT.encode(bits), 0.9), noisy(second.encode(bits), 0.9)
    assert not library.get(decoder.decode(FORMAT, library.put(first_llr), nr.Harq(1, new_data=True)).ok)
    with pytest.raises(ValueError, match=r"llr\[0\] is NaN"):
        decoder.decode(second, library.put(llr * np.nan), nr.Harq(1, new_data=False))
    result = decoder.decode(second, library.put(llr), nr.Harq(1, new_data=False))
    assert library.get(result.transmissions) == 2
    assert_same(library, result.bits, bits)


def round_trip(card, coder, decode, bits):
    """Each input is right only after a stall on the current stream, and is spoilt as soon as its call returns."""
    source, late_bits = card.put(bits), card.put(1 - bits)
    card.synchronize()
    card.stall()
    late_bits[...] = source
    sent = coder.encode(late_bits)
    late_bits[...] = 0
    steps = 32 * sent - 16
    card.stall()
    steps *= -1
    result = decode(steps)
    steps[...] = 0
    return card.get(result.bits)


@pytest.mark.parametrize("is_default_stream", [True, False])
def test_work_is_ordered_on_the_current_stream(card, code, is_default_stream):
    decoder, nr_decoder = qcrx.Decoder(code, batch=32), nr.Decoder()
    cases = [(code, decoder.decode, random_bits(n_frames, code.k)) for n_frames in (20, 200)]
    cases.append((FORMAT, lambda llr: nr_decoder.decode(FORMAT, llr), random_bits(3, FORMAT.tb_size)))
    for coder, decode, bits in 2 * cases:  # A first call loads kernels, which waits for every stream.
        with contextlib.nullcontext() if is_default_stream else card.new_stream():
            np.testing.assert_array_equal(round_trip(card, coder, decode, bits), bits)


def test_threads_on_their_own_streams_share_a_code_and_a_decoder(card, code):
    decoder = qcrx.Decoder(code)

    def link(n_frames):
        bits = random_bits(n_frames, code.k)
        with card.new_stream():
            return np.array_equal(round_trip(card, code, decoder.decode, bits), bits)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(link, range(100, 112)))


def test_results_outlive_their_code_and_decoder(card):
    code, bits = qcrx.Code("nr-bg2-64"), random_bits(50, 640)
    result = qcrx.Decoder(code).decode(16 - 32 * code.encode(card.put(bits)))
    del code
    gc.collect()
    assert_same(card, result.bits, bits)


def test_the_pytorch_example_recovers_blocks_by_harq(root):
    pytest.importorskip("torch")
    output = subprocess.check_output([sys.executable, root / "examples/python/nr_link.py"], text=True)
    _, lost, lost_after_harq, wrong = zip(*(map(float, line.split()) for line in output.splitlines()[2:]))
    assert lost[0] == lost[1] == 40 and lost[-1] == 0
    assert not any(lost_after_harq[2:]) and not any(wrong)
