"""qcrx.gnuradio, in real flowgraphs from GNU Radio's own transmitter and encoders."""

import gc
import os
import re
import subprocess
import sys
import time
import weakref
import zlib
from pathlib import Path

import numpy as np
import pytest
import qcrx
from links import noisy_llr, random_bits, recording

pytest.importorskip("gnuradio.gr", reason="GNU Radio is not installed")

import pmt
import qcrx.gnuradio
from gnuradio import analog, blocks, digital, dtv, fec, gr, pdu

WIFI = qcrx.Code("wifi-648-1/2")
RECORDING = recording()


def tag(offset, key, value):
    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": pmt.to_pmt(value)})


def tags_of(sink, key):
    return [(tag.offset, pmt.to_python(tag.value)) for tag in sink.tags() if str(tag.key) == key]


def connected(*chain):
    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(*chain, sink)
    return graph, sink


def run(*chain):
    graph, sink = connected(*chain)
    graph.run()
    return sink


def soft_bits(bits, code=WIFI, **options):
    return blocks.vector_source_f(-noisy_llr(code.encode(bits), 0.5).ravel(), **options)


class Trickle(gr.sync_block):
    """A slow consumer, which takes a few items at a time."""

    def __init__(self):
        super().__init__("trickle", [np.uint8], [np.uint8])

    def work(self, inputs, outputs):
        n_items = min(len(outputs[0]), 5000)
        outputs[0][:n_items] = inputs[0][:n_items]
        time.sleep(0.001)
        return n_items


def test_long_frames_from_gnu_radios_dvbs2_encoder():
    bits = random_bits(5, 32400)
    noisy, sigma = blocks.add_ff(), 0.8
    decoder = qcrx.gnuradio.Decoder("dvbs2-64800-1/2", llr_scale=2 / sigma**2, batch=2)
    graph, sink = connected(blocks.vector_source_b(bits.ravel().tolist()),
                            dtv.dvb_ldpc_bb(dtv.STANDARD_DVBS2, dtv.FECFRAME_NORMAL, dtv.C1_2, dtv.MOD_OTHER),
                            digital.chunks_to_symbols_bf([-1, 1]), noisy, decoder)
    graph.connect(analog.noise_source_f(analog.GR_GAUSSIAN, sigma, 1), (noisy, 1))
    graph.run()
    assert np.array_equal(sink.data(), bits.ravel())
    assert tags_of(sink, "ldpc_ok") == [(32400 * frame, True) for frame in range(5)]
    assert sum(count for _, count in tags_of(sink, "ldpc_iterations")) == decoder.status()["iterations"] > 10


def test_an_alist_from_gnu_radios_fec_encoder():
    alist = os.path.join(gr.prefix(), "share/gnuradio/fec/ldpc/n_0300_k_0152_gap_03.alist")
    encoder = fec.ldpc_par_mtrx_encoder_make(alist, 3)
    bits = random_bits(7 * encoder.get_input_size())
    sink = run(blocks.vector_source_b(bits.tolist()), fec.encoder(encoder, 1, 1), digital.chunks_to_symbols_bf([-4, 4]),
               qcrx.gnuradio.Decoder(qcrx.Code(alist, message="last")))
    assert np.array_equal(sink.data(), bits)


def test_packed_messages_carry_their_frames_tags():
    bits = random_bits(4, WIFI.k)
    source = soft_bits(bits, tags=[tag(0, "packet_len", 648), tag(3 * 648 + 5, "mark", 7)])
    sink = run(source, blocks.multiply_const_ff(-1),
               qcrx.gnuradio.Decoder(WIFI, positive_bit=0, packed=True, tags=False, length_tag="packet_len", batch=3))
    assert bytes(sink.data()) == np.packbits(bits, axis=1).tobytes()
    assert tags_of(sink, "packet_len") == [(41 * frame, 41) for frame in range(4)]
    assert (tags_of(sink, "mark"), tags_of(sink, "ldpc_ok")) == ([(3 * 41, 7)], [])


def test_long_messages_become_pdus():
    code, graph, store = qcrx.Code("dvbs2-64800-9/10"), gr.top_block(), blocks.message_debug()
    bits, to_pdus = random_bits(3, code.k), pdu.tagged_stream_to_pdu(gr.types.byte_t, "packet_len")
    decoder = qcrx.gnuradio.Decoder(code, length_tag="packet_len")
    graph.connect(blocks.vector_source_f(8.0 * code.encode(bits).ravel() - 4), decoder, to_pdus)
    graph.msg_connect(to_pdus, "pdus", store, "store")
    graph.run()
    fields, messages = zip(*(pmt.to_python(store.get_message(i)) for i in range(store.num_messages())))
    assert np.array_equal(messages, bits) and all(field["ldpc_ok"] for field in fields)
    assert decoder._worker.inlet.min_output_buffer(0) > code.n_sent


def test_failures_nans_and_a_partial_frame_are_counted():
    llr = np.concatenate([np.full(648, -4.0), np.zeros(648), np.ones(100)])
    llr[9] = np.nan
    decoder = qcrx.gnuradio.Decoder(WIFI)
    assert tags_of(run(blocks.vector_source_f(llr), decoder), "ldpc_ok") == [(0, True), (324, False)]
    assert decoder.status().items() >= {"frames": 2, "frames_failed": 1, "llrs_invalid": 1, "llrs_dropped": 100}.items()


def test_a_slow_consumer_loses_nothing(monkeypatch):
    monkeypatch.setattr("qcrx.gnuradio._worker._BUFFER_ITEMS", 4096)
    bits, slow = random_bits(900, WIFI.k), Trickle()
    sink = run(soft_bits(bits), qcrx.gnuradio.Decoder(WIFI, batch=400, deadline=1e6), slow)
    assert np.array_equal(sink.data(), bits.ravel())
    assert tags_of(sink, "ldpc_ok") == [(WIFI.k * frame, True) for frame in range(900)]


def test_a_frame_does_not_wait_for_more_input():
    bits = random_bits(WIFI.k)
    source = pdu.pdu_to_tagged_stream(gr.types.float_t)
    graph, sink = connected(source, qcrx.gnuradio.Decoder(WIFI))
    graph.start()
    llr = 8.0 * WIFI.encode(bits) - 4
    source._post(pmt.intern("pdus"), pmt.cons(pmt.PMT_NIL, pmt.init_f32vector(len(llr), llr.tolist())))
    while len(sink.data()) < WIFI.k:
        time.sleep(0.01)
    graph.stop()
    graph.wait()
    assert np.array_equal(sink.data(), bits)


def test_a_head_downstream_ends_an_endless_flowgraph():
    bits = random_bits(WIFI.k)
    sink = run(soft_bits(bits, repeat=True), qcrx.gnuradio.Decoder(WIFI, tags=False), blocks.head(1, 3 * WIFI.k))
    assert np.array_equal(sink.data(), np.tile(bits, 3))


def test_a_block_with_no_reference_lives_until_it_has_finished():
    decoder = qcrx.gnuradio.Decoder(WIFI)
    graph, sink = connected(soft_bits(random_bits(WIFI.k)), decoder)
    worker = weakref.ref(decoder._worker)
    del decoder
    gc.collect()
    graph.run()
    gc.collect()
    assert (len(sink.data()), worker()) == (WIFI.k, None)


def test_a_failure_ends_the_flowgraph():
    decoder = qcrx.gnuradio.Decoder(WIFI)
    decoder._worker._decoder.close()
    assert not run(soft_bits(random_bits(WIFI.k), repeat=True), decoder).data()
    assert "closed" in str(decoder.error())


def test_the_receiver_gives_the_whole_stream_each_time_it_runs():
    source = blocks.vector_source_b(list(RECORDING.raw), vlen=2)
    receiver = qcrx.gnuradio.Receiver(sample_rate=2e6, format="ci8", length_tag="packet_len")
    graph, sink = connected(source, receiver)
    graph.run()
    assert bytes(sink.data()) == RECORDING.expected
    assert tags_of(sink, "packet_len") == [(start, 188) for start in range(0, len(RECORDING.expected), 188)]
    source.rewind()
    graph.run()
    assert bytes(sink.data()) == 2 * RECORDING.expected


def test_the_receiver_gives_messages_with_its_stream_left_open():
    graph, receiver = gr.top_block(), qcrx.gnuradio.Receiver(sample_rate=2e6)
    stores = {port: blocks.message_debug() for port in ("packets", "status")}
    graph.connect(blocks.vector_source_c(np.append(RECORDING.samples, np.nan)), receiver)
    for port, store in stores.items():
        graph.msg_connect(receiver, port, store, "store")
    graph.run()
    packets, statuses = ([pmt.to_python(s.get_message(i)) for i in range(s.num_messages())] for s in stores.values())
    assert b"".join(data.tobytes() for _, data in packets) == RECORDING.expected
    assert packets[0][0].keys() == {"sample", "carrier", "flagged", "payload_offset"}
    assert (statuses[-1]["packets"], statuses[-1]["samples_invalid"]) == (len(packets), 1)


def test_wifi_gives_a_pcap_file_and_a_pdu_for_each_mpdu():
    receiver, store = qcrx.gnuradio.Receiver(waveform="wifi", sample_rate=20e6), blocks.message_debug()
    graph, sink = connected(blocks.vector_source_c(recording("wifi/ldpc").samples), receiver)
    graph.msg_connect(receiver, "packets", store, "store")
    graph.run()
    pdus = [pmt.to_python(store.get_message(i)) for i in range(store.num_messages())]
    assert bytes(sink.data())[24:] == b"".join(data.tobytes() for _, data in pdus)
    assert {zlib.crc32(data[fields["payload_offset"]:]) for fields, data in pdus} == {0x2144DF1C}


def test_the_receiver_follows_a_radios_tags():
    n_samples = len(RECORDING.samples)
    tags = [tag(0, "rx_time", (5, 0.5)), tag(0, "rx_freq", 1e9), tag(1000, "rx_time", (5, 0.5005)),
            tag(1000, "rx_freq", 1e9), tag(n_samples, "rx_time", (6, 0.5)), tag(2 * n_samples, "rx_freq", 2e9)]
    retuned = RECORDING.samples * np.exp(2j * np.pi * 0.15 * np.arange(n_samples))
    source = blocks.vector_source_c(np.concatenate([RECORDING.samples, RECORDING.samples, retuned]), tags=tags)
    receiver = qcrx.gnuradio.Receiver(sample_rate=2e6)
    assert bytes(run(source, receiver).data()) == 3 * RECORDING.expected
    assert (receiver.status()["gaps"], receiver.status()["samples_dropped"]) == (1, 2_000_000 - n_samples)


def ids_in(path, indent):
    return re.findall(rf"^{indent}id: (\w+)", path.read_text(), re.MULTILINE)


def link_stock_blocks(folder, flowgraph):
    """Only the definitions that it uses, as Companion takes seconds to read all of GNU Radio's."""
    wanted = {"options", *ids_in(flowgraph, indent="  ")}
    folder.mkdir()
    for path in Path(gr.prefix(), "share/gnuradio/grc/blocks").iterdir():
        if path.name.endswith(".domain.yml") or wanted.intersection(ids_in(path, indent="")):
            (folder / path.name).symlink_to(path)


def test_companion_compiles_the_example_and_it_carries_a_stream(root, tmp_path):
    example = root / "examples" / "dvbs2_link.grc"
    link_stock_blocks(tmp_path / "stock", example)
    environment = os.environ | {"HOME": str(tmp_path), "GR_CONF_GRC_GLOBAL_BLOCKS_PATH": str(tmp_path / "stock")}

    def call(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    call(sys.executable, "-m", "qcrx.gnuradio")
    call("grcc", "-o", ".", example)
    packets = np.random.default_rng(1).integers(0, 256, (150, 188), np.uint8)
    packets[:, 0] = 0x47
    packets.tofile(tmp_path / "in.ts")
    printed = call(sys.executable, "dvbs2_link.py")
    received = (tmp_path / "out.ts").read_bytes()
    n_frames = printed.count("Value: #t")
    assert n_frames >= 6 and "Value: #f" not in printed
    assert received == packets[: n_frames * 4016 // 188].tobytes()
