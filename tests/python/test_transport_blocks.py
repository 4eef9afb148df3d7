"""qcrx.nr, with arrays on the host."""

import csv
import hashlib
import pickle

import numpy as np
import pytest
from links import noisy_llr, random_bits
from qcrx import nr

FORMAT = nr.allocate(mcs=9, prbs=6)
BITS = random_bits(3, FORMAT.tb_size)


@pytest.fixture
def decoder():
    with nr.Decoder() as decoder:
        yield decoder


def clean_llr(format, bits):
    return 8.0 - 16 * format.encode(bits)


def seeded_payload(seed, n_bits):
    payload = bytearray()
    while 8 * len(payload) < n_bits:
        seed = (1664525 * seed + 1013904223) % 2**32
        payload.append(seed >> 24)
    return np.unpackbits(np.frombuffer(payload, np.uint8), count=n_bits)


def test_the_known_answers_as_one_slot(root, decoder):
    with (root / "tests" / "nr" / "transport-blocks.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    blocks, payloads = [], []
    for row in rows:
        format = nr.Format(tb_size=int(row["A"]), target_rate=float(row["R1024"]) / 1024, qm=int(row["Qm"]),
                           layers=int(row["layers"]), n_sent=int(row["G"]), rv=int(row["rv"]), n_ref=int(row["Nref"]))
        payloads.append(seeded_payload(int(row["seed"]), format.tb_size))
        sent, layout = format.encode(payloads[-1]), format.layout
        assert hashlib.sha256(np.packbits(sent)).hexdigest() == row["sha256"], row["name"]
        assert [layout.n_code_blocks, layout.lifting, layout.first_bit] == [int(row[key]) for key in ("C", "Z", "k0")]
        blocks.append((format, 100 * (1 - 2 * sent)))
    assert len(rows) == 44
    for row, payload, result in zip(rows, payloads, decoder.decode_slot(blocks)):
        assert result.ok == (row["alone"] == "yes") == np.array_equal(result.bits, payload), row["name"]


def test_an_allocation_gives_the_standards_sizes():
    format = nr.allocate(mcs=27, mcs_table="256qam", prbs=273, layers=4, rv=3)
    assert (format.tb_size, format.n_sent, format.qm, format.target_rate) == (1277992, 1362816, 8, 948 / 1024)
    assert format == nr.allocate(mcs=27, mcs_table=2, prbs=273, layers=4).replace(rv=3)
    assert pickle.loads(pickle.dumps(format)).layout == format.layout
    assert nr.lbrm_tb_size(prbs=273, max_layers=4, max_qm=8) == 1277992


def test_a_reserved_mcs_keeps_the_first_size():
    again = nr.allocate(mcs=30, prbs=4, first=FORMAT, rv=2)
    assert again == FORMAT.replace(qm=4, n_sent=4 * 156 * 4, rv=2)


@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_leading_dimensions_are_kept(decoder, shape):
    bits = random_bits(*shape, FORMAT.tb_size)
    result = decoder.decode(FORMAT, noisy_llr(FORMAT.encode(bits), 0.5))
    assert np.array_equal(result.bits, bits) and result.ok.all()
    assert result.ok.shape == result.iterations.shape == shape


@pytest.mark.parametrize("dtype, scale", [("int8", None), (">i2", 1 / 1024), ("float16", None), ("float64", 100)])
def test_llr_types_and_scales(decoder, dtype, scale):
    llr = noisy_llr(FORMAT.encode(BITS), 0.5).clip(-15, 15) / (scale or (1 / 8 if dtype == "int8" else 1))
    assert np.array_equal(decoder.decode(FORMAT, np.asfortranarray(llr.astype(dtype)), llr_scale=scale).bits, BITS)


def test_scrambling_must_match(decoder):
    format = FORMAT.replace(c_init=nr.c_init(rnti=0, n_id=0))
    llr = clean_llr(format, BITS)
    assert decoder.decode(format, llr).ok.all() and not decoder.decode(FORMAT, llr).ok.any()


def test_the_iteration_limit_may_be_the_calls():
    decoder = nr.Decoder(algorithm="min-sum", iterations=7)
    noise = np.random.default_rng(1).normal(size=FORMAT.n_sent)
    assert [decoder.decode(FORMAT, noise, iterations=limit).iterations for limit in (3, None)] == [3, 7]


def test_harq_combines_only_a_blocks_own_transmissions(decoder):
    llr, is_even = clean_llr(FORMAT, BITS), np.arange(FORMAT.n_sent) % 2 == 0  # Half of them are too few.
    ids = np.array([7, 8, 2**63 + 1], np.uint64)
    assert not decoder.decode(FORMAT, llr * is_even, nr.Harq(ids, new_data=True)).ok.any()
    assert decoder.status().harq_buffers == 3
    result = decoder.decode(FORMAT, llr * ~is_even, nr.Harq(ids, [False, True, False], tag=[0, 0, 1]))
    assert (result.ok.tolist(), result.transmissions.tolist()) == ([True, False, False], [2, 1, 1])
    assert np.array_equal(result.bits[0], BITS[0])
    decoder.release(2**63 + 1)
    assert decoder.status().harq_buffers == 1


def test_a_slot_may_hold_batches_or_nothing(decoder):
    other = nr.allocate(mcs=20, prbs=25)
    bits = random_bits(other.tb_size)
    results = decoder.decode_slot([nr.Block(FORMAT, clean_llr(FORMAT, BITS)),
                                   nr.Block(other, clean_llr(other, bits), nr.Harq(1, True))])
    assert np.array_equal(results[0].bits, BITS) and np.array_equal(results[1].bits, bits)
    assert decoder.decode_slot([]) == []


def test_bad_blocks_are_named(decoder):
    llr = clean_llr(FORMAT, BITS)
    with_nan = llr.copy()
    with_nan[2, 5] = np.nan
    for blocks, error, words in [
        ([(FORMAT, llr), (FORMAT, with_nan)], ValueError, r"blocks\[1\].llr\[2, 5\] is NaN"),
        ([(FORMAT, llr[:, 1:])], ValueError, f"n_sent = {FORMAT.n_sent}"),
        ([(FORMAT, llr.astype(np.int32))], TypeError, "int32"),
        ([(FORMAT, llr), (FORMAT, llr.astype(np.int8))], TypeError, "int8.*float32"),
        ([FORMAT, llr], TypeError, r"blocks\[0\] must be a Block"),
        ([(llr, FORMAT)], TypeError, "Format"),
        ([(FORMAT, llr, 3)], TypeError, "Harq"),
        ([(FORMAT, llr, nr.Harq([1, 2], True))], ValueError, r"harq.id has shape \(2,\)"),
        ([(FORMAT, llr, nr.Harq([1, 2, -3], True))], ValueError, "harq.id is -3"),
        ([(FORMAT, llr, nr.Harq(1, True))], ValueError, "HARQ"),
    ]:
        with pytest.raises(error, match=words):
            decoder.decode_slot(blocks)
    with pytest.raises(ValueError, match="llr_scale is 0"):
        decoder.decode(FORMAT, llr, llr_scale=0)
    assert decoder.status().harq_buffers == 0


@pytest.mark.parametrize("make, words", [
    (lambda: FORMAT.replace(rv=4), "`rv`"),
    (lambda: FORMAT.replace(n_sent=1001), "`n_sent`"),
    (lambda: FORMAT.replace(target_rate=658), "`target_rate`"),
    (lambda: nr.allocate(mcs=5, prbs=276), "`prbs`"),
    (lambda: nr.allocate(mcs=30, prbs=6), "retransmission"),
    (lambda: nr.allocate(mcs=5, prbs=6, mcs_table="16qam"), "'64qam'"),
    (lambda: nr.c_init(rnti=65536, n_id=0), "rnti is 65536"),
    (lambda: FORMAT.encode(BITS[:, 1:]), f"tb_size = {FORMAT.tb_size}"),
])
def test_what_the_standard_forbids_is_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_a_format_needs_a_rate_or_a_graph():
    with pytest.raises(TypeError, match="target_rate, or base_graph"):
        FORMAT.replace(target_rate=None)
