"""qcrx tx: DVB-S2 and DVB-S2X against GNU Radio's transmitter, and the command's streams and errors."""

import json

import numpy as np
import pytest

BARE = ("--sample-rate", "1M", "--symbol-rate", "1M")
LEVEL = 0.25


@pytest.fixture
def peer(dvbs2_signal):
    return dvbs2_signal


def symbols_of(qcrx, packets, *options):
    samples = qcrx.run("tx", "--input", "-", "--output", "-", *BARE, *options, input=packets.tobytes()).stdout
    return np.frombuffer(samples, np.complex64) / LEVEL


@pytest.mark.parametrize(("frame", "n_modes"), [("normal", 28 + 38), ("short", 24 + 17)])
def test_every_modcod_equals_gnu_radio(qcrx, peer, frame, n_modes):
    packets = peer.make_packets(150, np.random.default_rng(1))
    modcods = [f"{mode.constellation}-{mode.rate}" for mode in peer.all_modes()
               if mode.frame == frame and not mode.vlsnr_symbols]
    assert len(modcods) == n_modes
    for index, modcod in enumerate(modcods):
        mode = peer.parse_mode(modcod, frame, pilots=index % 2 == 0)
        gold, rolloff = index * 4001, (0.35, 0.25, 0.2, 0.15, 0.1, 0.05, 0.2)[index % 7]
        expected = peer.encode(peer.dtv_bbframes(packets, mode, 2, rolloff), mode, gold).ravel()
        ours = symbols_of(qcrx, packets, "--modcod", modcod, "--frame", frame, f"--pilots={mode.pilots}",
                          "--gold", gold, "--rolloff", rolloff, "--frames", 3)
        assert np.abs(ours[:len(expected)] - expected).max() < 1e-3, modcod


def test_reserved_frames_have_their_headers_and_lengths(qcrx, peer):
    packets = peer.make_packets(4, np.random.default_rng(1))
    names = [f"reserved-{pls}" for pls in peer.RESERVED_SYMBOLS]
    ours = symbols_of(qcrx, packets, "--modcod", ",".join([*names, "qpsk-11/45"]), "--frames", len(names) + 1)
    assert len(ours) == sum(peer.RESERVED_SYMBOLS.values()) + peer.parse_mode("qpsk-11/45").symbols
    starts = dict(zip(peer.RESERVED_SYMBOLS, np.cumsum([0, *peer.RESERVED_SYMBOLS.values()]), strict=False))
    for pls in (128, 193, 255):
        expected = peer.reserved_plframe(pls, 0)
        assert np.abs(ours[starts[pls]:starts[pls] + len(expected)] - expected).max() < 1e-3, pls


def test_changing_modes_and_dummies_equal_gnu_radio(qcrx, peer):
    names = ["qpsk-1/4:short:pilots", "32apsk-8/9", "128apsk-7/9:pilots", "8psk-3/5:short"]
    modes = [peer.parse_mode(name, "normal", False) for name in names]
    packets = peer.make_packets(150, np.random.default_rng(2))
    frames = [peer.encode([bits], mode, 0).ravel()
              for bits, mode in zip(peer.numpy_bbframes(packets, modes, 0.05, ccm=False), modes, strict=True)]
    expected = np.concatenate([*frames, peer.dummy_plframe(0)])
    ours = symbols_of(qcrx, packets, "--modcod", ",".join([*names, "dummy"]), "--rolloff", 0.05)
    assert np.abs(ours[:len(expected)] - expected).max() < 1e-3


@pytest.mark.smoke
def test_a_recording_describes_itself_and_comes_back(qcrx, tmp_path):
    meta, sent = tmp_path / "s.sigmf-meta", tmp_path / "sent.ts"
    qcrx.run("tx", "--output", meta, "--sent", sent, "--format", "ci8", "--sample-rate", "2.4M", "--symbol-rate", "1M",
             "--gold", 7, "--modcod", "8psk-2/3", "--frame", "short", "--pilots", "--frames", 6,
             "--esn0", 10, "--cfo", 0.05, "--sco", 20)
    fields = json.loads(meta.read_text())["global"]
    assert [fields[key] for key in ("core:datatype", "core:sample_rate", "dvbs2:symbol_rate", "dvbs2:rolloff",
                                    "dvbs2:gold_code")] == ["ci8", 2.4e6, 1e6, 0.2, 7]
    received = qcrx.run("rx", "--input", meta, "--output", "-", "--summary", tmp_path / "summary").stdout
    assert received == sent.read_bytes()
    assert len(received) == 6 * 1319 // 188 * 188
    summary = json.loads((tmp_path / "summary").read_text())
    assert summary["esn0_db"] == pytest.approx(10, abs=0.2)
    assert summary["cfo_hz"] == pytest.approx(50e3, abs=100)


def test_the_seed_alone_sets_the_samples(qcrx):
    first, again, other = (qcrx.run("tx", "--output", "-", "--frames", 1, "--esn0", 5, "--seed", seed).stdout
                           for seed in (1, 1, 2))
    assert first == again != other


def test_a_seamless_recording_loops_without_loss(qcrx, tmp_path):
    sent = tmp_path / "sent.ts"
    period = qcrx.run("tx", "--output", "-", "--sent", sent, "--seamless", "--frame", "short", "--frames", 5,
                      "--esn0", 6, "--cfo", 0.013, "--sco", 50).stdout
    received = qcrx.run("rx", "--input", "-", "--output", "-", "--sample-rate", "2M", "--symbol-rate", "1M",
                        input=3 * period + period[:2000]).stdout
    assert received == 3 * sent.read_bytes()


def test_sends_to_a_receiver_over_zeromq(qcrx, tmp_path):
    endpoint, sent = f"ipc://{tmp_path}/samples", tmp_path / "sent.ts"
    sender = qcrx.start("tx", "--output", f"zmq+push:{endpoint}", "--sent", sent, "--frames", 4, "--esn0", 5)
    received = qcrx.run("rx", "--input", f"zmq+pull:{endpoint}", "--output", "-", "--sample-rate", "2M",
                        "--idle-exit", 2).stdout
    assert sender.wait() == 0
    assert received == sent.read_bytes()


@pytest.mark.parametrize(("options", "payload", "words"), [
    ("--modcod qpsk-7/8", b"", "qpsk-7/8"),
    ("--modcod qpsk-9/10:short", b"", "9/10"),
    ("--modcod qpsk-1/2:long", b"", '"long"'),
    ("--modcod qpsk-11/45:normal", b"", "only for short frames"),
    ("--modcod 256apsk-3/4 --frame short", b"", "only for normal frames"),
    ("--modcod qpsk-1/2,reserved-132", b"", "no PLS value that DVB-S2X reserves"),
    ("--modcod dummy", b"", "must carry data"),
    ("--sample-rate 1.1M --symbol-rate 1M", b"", "needs 1.2"),
    ("--frequency-offset 1.5M", b"", "the samples reach"),
    ("--seamless --phase-noise 1", b"", "seamless"),
    ("--payload gse", b"", "--payload bbframe"),
    ("--payload bbframe --isi 1", b"", "--isi"),
    ("--crc", b"", "only for --waveform framed"),
    ("--waveform framed --code wifi-648-1/2 --pilots", b"", "only for --waveform dvbs2"),
    ("", b"G" * 188 + b"x" * 188, "byte 188 does not start with 0x47"),
    ("", b"G" * 200, "byte 188 is cut short"),
    ("--payload bbframe", bytes(4000), "4026 bytes a frame"),
    ("--payload bbframe", b"x" * 4026, "no valid header"),
])
def test_names_what_is_wrong(qcrx, options, payload, words):
    assert words in qcrx.error("tx", "--input", "-", "--output", "-", *options.split(), input=payload)


def test_bad_options_leave_the_output_alone(qcrx, tmp_path):
    output = tmp_path / "kept"
    output.write_text("kept")
    assert "absent.ts" in qcrx.error("tx", "--input", tmp_path / "absent.ts", "--output", output)
    qcrx.error("tx", "--modcod", "none", "--output", output)
    assert output.read_text() == "kept"
