"""qcrx.Code."""

import pickle

import numpy as np
import pytest
import qcrx
from links import random_bits

HAMMING = [[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]]
WIFI = qcrx.Code("wifi-648-1/2")


def test_the_built_in_codes_are_those_of_the_index(root):
    rows = [line.split("\t") for line in (root / "data" / "codes" / "index.tsv").read_text().splitlines()[1:]]
    assert qcrx.builtin_codes() == [row[0] for row in rows]
    for name, _, k, n, m, z, *_ in rows[::29]:
        code = qcrx.Code(name)
        assert (code.name, code.k, code.n, code.m, code.lifting) == (name, int(k), int(n), int(m), int(z))


def test_a_hamming_code_gives_its_known_codewords():
    sent = qcrx.Code(HAMMING).encode([[1, 0, 0, 0], [1, 0, 1, 1]])
    assert sent.tolist() == [[1, 0, 0, 0, 1, 1, 0], [1, 0, 1, 1, 0, 1, 0]]


@pytest.mark.parametrize("name, options", [("wifi-648-3/4", {}), ("wimax-576-1/2", {"message": "last"}),
                                           ("wifi-648-1/2", {"k_info": 301}), ("dvbs2-16200-8/9", {})])
def test_codewords_hold_the_message_and_satisfy_the_matrix(name, options):
    code = qcrx.Code(name, **options)
    bits, codewords = random_bits(3, code.k), np.zeros((3, code.n), np.uint8)
    codewords[:, code.sent_places] = code.encode(bits)
    assert np.array_equal(codewords[:, code.message_places], bits)
    assert not np.any(np.einsum("mn,fn->mf", code.matrix().view(np.uint8), codewords) % 2)


def test_the_options_shape_a_5g_code():
    code = qcrx.Code("nr-bg2-16", rows=10, k_info=150, n_sent=270)
    assert (code.k, code.n_sent, code.n, code.m, code.rate) == (150, 270, 320, 160, 150 / 270)
    assert code.sent_places.tolist() == [*range(32, 150), *range(160, 312)]


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.bool_, lambda h: h.astype(">f4")])
def test_a_dense_matrix_is_the_same_code(convert):
    code, bits = qcrx.Code(convert(WIFI.matrix())), random_bits(2, WIFI.k)
    assert code.lifting == 27
    assert np.array_equal(code.encode(bits), WIFI.encode(bits))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil"])
def test_a_sparse_matrix_is_the_same_code(layout):
    pytest.importorskip("scipy")
    assert np.array_equal(qcrx.Code(WIFI.matrix(sparse=True).asformat(layout)).matrix(), WIFI.matrix())


def test_a_sparse_matrix_may_store_zeros_but_not_other_values():
    matrix = pytest.importorskip("scipy.sparse").csr_matrix(np.ones((3, 7)))
    matrix.data[:] = np.ravel(HAMMING)
    assert qcrx.Code(matrix).matrix().tolist() == HAMMING and matrix.nnz == 21
    with pytest.raises(ValueError, match=r"matrix\[0, 0\] is 2"):
        qcrx.Code(2 * matrix)


def test_a_base_matrix_is_lifted():
    shifts = [[0, 3, -1, 2, 0], [4, -1, 1, 0, 2]]
    blocks = [[np.roll(np.eye(5), shift, axis=1) * (shift >= 0) for shift in row] for row in shifts]
    assert np.array_equal(qcrx.Code(shifts, lifting=5).matrix(), np.block(blocks))


def test_a_pickle_needs_no_file(tmp_path):
    path = tmp_path / "hamming.txt"
    np.savetxt(path, HAMMING, "%d")
    pickled = pickle.dumps(qcrx.Code(path, k_info=3))
    path.unlink()
    code = pickle.loads(pickled)
    assert (code.name, code.k, code.matrix().tolist()) == (str(path), 3, HAMMING)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0), (2, 3, 5)])
def test_leading_dimensions_are_kept(shape):
    bits = random_bits(*shape, WIFI.k)
    sent = WIFI.encode(bits)
    assert (sent.shape, sent.dtype) == ((*shape, WIFI.n_sent), np.int8)
    assert all(np.array_equal(sent[index], WIFI.encode(bits[index])) for index in np.ndindex(shape))


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.asfortranarray, lambda bits: bits.astype(bool),
                                     lambda bits: bits.astype(">f8"), lambda bits: np.repeat(bits, 2, 1)[:, ::2]])
def test_bits_may_be_in_any_array(convert):
    bits = random_bits(3, WIFI.k)
    assert np.array_equal(WIFI.encode(convert(bits)), WIFI.encode(bits))


@pytest.mark.parametrize("bits, error, words", [
    (np.zeros((2, 5)), ValueError, r"shape \(2, 5\).*k = 4"),
    (1, ValueError, r"shape \(\)"),
    ([[0, 1, 0, 1], [0, 0, 256, 0]], ValueError, r"bits\[1, 2\] is 256"),
    ([0, -1, 0, 0], ValueError, r"bits\[1\] is -1"),
    ([0, 0.5, 0, 0], ValueError, r"bits\[1\] is 0.5"),
    ([0, 0, 0, np.nan], ValueError, r"bits\[3\] is nan"),
    (np.zeros(4, complex), TypeError, "complex128"),
    ("0101", TypeError, "not str"),
    (None, TypeError, "not NoneType"),
])
def test_bad_bits_are_named(bits, error, words):
    with pytest.raises(error, match=words):
        qcrx.Code(HAMMING).encode(bits)


@pytest.mark.parametrize("source, options, error, words", [
    ("wifi-1944-1/3", {}, ValueError, "neither a built-in code nor a file.*wifi-1944-"),
    ("wifi-648-1/2\0", {}, ValueError, "neither"),
    ("wifi-648-1/2", {"k_info": 1000}, ValueError, "k_info"),
    ("wifi-648-1/2", {"n_sent": 2**32 + 600}, ValueError, "n_sent is 4294967896"),
    ("wifi-648-1/2", {"n_sent": 600.5}, TypeError, "n_sent must be an integer"),
    ("wifi-648-1/2", {"message": "middle"}, ValueError, "'first', 'last'"),
    ([1, 0, 1], {}, ValueError, r"shape \(3,\)"),
    (np.zeros((3, 7)), {}, ValueError, "no ones"),
    ([[0, 3, -1], [2, 1, 0]], {}, ValueError, "lifting"),
    ([[1, np.nan, 1], [1, 1, 0]], {}, ValueError, "nan in row 1 and column 2"),
    (np.ones((2, 4), complex), {}, TypeError, "complex128"),
    (None, {}, TypeError, "a name, a path or a matrix, not NoneType"),
])
def test_bad_codes_are_named(source, options, error, words):
    with pytest.raises(error, match=words):
        qcrx.Code(source, **options)
