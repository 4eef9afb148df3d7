"""The presets, sent over ZeroMQ by a GNU Radio flowgraph that shares no code with qcrx."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

SAMPLES_PER_SYMBOL = 4
N_FRAMES = 12
QPSK_FIRST_BIT_ON_I = [1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]
QPSK_FIRST_BIT_ON_Q = [1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j]
POINTS = {"bpsk": [1, -1], "qpsk": QPSK_FIRST_BIT_ON_I, "oqpsk": QPSK_FIRST_BIT_ON_I}


def bits_of(hexadecimal, count=None):
    return np.unpackbits(np.frombuffer(bytes.fromhex(hexadecimal), np.uint8), count=count)


@pytest.fixture
def codewords(qcrx):
    """codewords(code) gives two, from other people's encoders if QCRX_REFERENCE has them, and else from ours."""
    def find(code):
        sizes = qcrx.json("code", "info", code, "--json")[0]
        if os.environ.get("QCRX_REFERENCE"):
            with Path(os.environ["QCRX_REFERENCE"], "codewords", f"{code.split('-')[0]}.tsv").open() as file:
                rows = [row["codeword"] for row in csv.DictReader(file, delimiter="\t") if row["name"] == code]
        else:
            messages = np.packbits(np.random.default_rng(1).integers(0, 2, (2, sizes["k"])), axis=1)
            rows = [qcrx.run("encode", "--code", code, "--input", "-", "--output", "-", input=message.tobytes())
                    .stdout.hex() for message in messages]
        return [bits_of(row, sizes["n_sent"]) for row in rows[:2]]

    return find


def shortened_c2_codewords(codeword):
    """Turning every circulant of a codeword gives another. Sums of those can start with the 18 zeros."""
    blocks = codeword.reshape(16, 511)
    words = [np.roll(blocks, turn, axis=1).ravel() for turn in range(18 + N_FRAMES)]
    for bit in range(18):
        pivot = words.pop(next(index for index, word in enumerate(words) if word[bit]))
        words = [word ^ pivot if word[bit] else word for word in words]
    return [np.pad(word[18:], (0, 2)) for word in words]


def transmit(words, sync_word, points, offset, esn0_db):
    """Starts the flowgraph, and returns it with its ZeroMQ port."""
    from gnuradio import blocks, channels, digital, filter, gr, zeromq

    sync, length, k = bits_of(sync_word).tolist(), len(words[0]), SAMPLES_PER_SYMBOL
    graph = gr.top_block()
    framer = blocks.stream_mux(gr.sizeof_char, [len(sync), length])
    # The start of one more frame pushes the last through the filters.
    graph.connect(blocks.vector_source_b(sync * len(words) + sync), (framer, 0))
    graph.connect(blocks.vector_source_b(np.concatenate([*words, words[0][:200]]).tolist()),
                  digital.additive_scrambler_bb(0xA9, 0xFF, 7, length), (framer, 1))
    pulse = np.array(filter.firdes.root_raised_cosine(1, k, 1, 0.35, 16 * k + 1))
    rails, joined = blocks.complex_to_float(), blocks.float_to_complex()
    graph.connect(framer, blocks.pack_k_bits_bb(len(points).bit_length() - 1),
                  digital.chunks_to_symbols_bc([point / abs(point) for point in points]),
                  filter.interp_fir_filter_ccf(k, pulse / np.linalg.norm(pulse)), rails)
    graph.connect((rails, 0), (joined, 0))
    graph.connect((rails, 1), blocks.delay(gr.sizeof_float, k // 2 if offset else 0), (joined, 1))
    channel = channels.channel_model(10 ** (-esn0_db / 20), 0.02 / k, 1 + 20e-6, [np.exp(2j)], 1)
    sink = zeromq.push_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:*")
    graph.connect(joined, channel, sink)
    graph.start()
    return graph, sink.last_endpoint().rstrip("\0").rsplit(":", 1)[1]


def receive(qcrx, root, preset, graph, port):
    try:
        return qcrx.run("rx", "-c", root / "conf" / f"{preset}.ini", "--input", f"zmq+pull://127.0.0.1:{port}",
                        "--sample-rate", f"{SAMPLES_PER_SYMBOL}M", "--symbol-rate", "1M", "--output", "-",
                        "--idle-exit", 1).stdout
    finally:
        graph.stop()
        graph.wait()


def packets_of(words, n_bytes):
    return b"".join(np.packbits(word[:8 * n_bytes]).tobytes() for word in words)


def test_wifi(qcrx, root, codewords, gnuradio):
    words = codewords("wifi-1944-1/2") * (N_FRAMES // 2)
    sender = transmit(words, "034776C7272895B0FCB88938D8D76A4F", QPSK_FIRST_BIT_ON_Q, False, esn0_db=3)
    assert receive(qcrx, root, "wifi-qpsk", *sender) == packets_of(words, 121)


@pytest.mark.parametrize(("modulation", "esn0_db"), [("bpsk", 0), ("qpsk", 3), ("oqpsk", 3)])
def test_ccsds_ar4ja(qcrx, root, codewords, gnuradio, modulation, esn0_db):
    words = codewords("ccsds-ar4ja-1024-1/2") * (N_FRAMES // 2)
    sender = transmit(words, "034776C7272895B0", POINTS[modulation], modulation == "oqpsk", esn0_db)
    assert receive(qcrx, root, f"ccsds-ar4ja-{modulation}", *sender) == packets_of(words, 128)


@pytest.mark.parametrize(("modulation", "esn0_db"), [("bpsk", 4.5), ("qpsk", 7.5), ("oqpsk", 7.5)])
def test_ccsds_c2(qcrx, root, codewords, gnuradio, modulation, esn0_db):
    words = shortened_c2_codewords(codewords("ccsds-c2")[0])
    sender = transmit(words, "1ACFFC1D", POINTS[modulation], modulation == "oqpsk", esn0_db)
    assert receive(qcrx, root, f"ccsds-c2-{modulation}", *sender) == packets_of(words, 892)
